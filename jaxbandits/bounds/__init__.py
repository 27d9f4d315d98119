"""Characteristic times, optimal allocations and lower bounds on the pulls of any valid method."""

from jaxbandits.bounds.general import (
    batched_lower_bound,
    characteristic_time,
    confidence_level,
    lower_bound,
    optimal_allocation,
    sensitivity,
)
from jaxbandits.bounds.latent import latent_lower_bound

__all__ = [
    "batched_lower_bound",
    "characteristic_time",
    "confidence_level",
    "latent_lower_bound",
    "lower_bound",
    "optimal_allocation",
    "sensitivity",
]
