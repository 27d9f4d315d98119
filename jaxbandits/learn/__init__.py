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
    from jaxbandits.learn.policy import policy_network

__all__ = [
    "Gain",
    "Subtypes",
    "arm_effects",
    "bradley_terry",
    "contrastive",
    "contrastive_gain",
    "ordering_agreement",
    "policy_network",
    "progression",
    "regression",
    "resampled",
    "subtypes",
]

_NEED_FLAX = dict.fromkeys(("contrastive", "contrastive_gain", "regression"), "continuous") | {
    "policy_network": "policy"
}


def __getattr__(name: str) -> Any:
    """Flax is imported on first use."""
    if name in _NEED_FLAX:
        return getattr(importlib.import_module(f"jaxbandits.learn.{_NEED_FLAX[name]}"), name)
    raise AttributeError(f"module 'jaxbandits.learn' has no attribute {name!r}")
