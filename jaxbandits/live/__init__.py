"""One patient at a time."""

from jaxbandits.live.session import Session
from jaxbandits.live.status import Status

__all__ = ["Session", "Status"]
