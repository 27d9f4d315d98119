"""From logs to models."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxbandits.learn.disease_course import progression
from jaxbandits.learn.effects import arm_effects
from jaxbandits.learn.orderings import bradley_terry, ordering_agreement
from jaxbandits.learn.resampling import resampled
from jaxbandits.learn.subtypes import Subtypes, subtypes
from jaxbandits.learn.verdict import Gain

if TYPE_CHECKING:
    from jaxbandits.learn.continuous import contrastive, contrastive_gain, regression

__all__ = [
    "Gain",
    "Subtypes",
    "arm_effects",
    "bradley_terry",
    "contrastive",
    "contrastive_gain",
    "ordering_agreement",
    "progression",
    "regression",
    "resampled",
    "subtypes",
]


def __getattr__(name: str) -> Any:
    """Flax is imported on first use."""
    if name in ("contrastive", "contrastive_gain", "regression"):
        return getattr(importlib.import_module("jaxbandits.learn.continuous"), name)
    raise AttributeError(f"module 'jaxbandits.learn' has no attribute {name!r}")
