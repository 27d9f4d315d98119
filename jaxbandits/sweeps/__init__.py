"""Grids of studies, in chunks that can be stored, resumed and sent to a cluster."""

from jaxbandits.sweeps.execution import load_sweep
from jaxbandits.sweeps.grids import sweep
from jaxbandits.sweeps.tables import Sweep

__all__ = ["Sweep", "load_sweep", "sweep"]
