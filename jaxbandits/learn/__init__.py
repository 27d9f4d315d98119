"""From logs to models."""

from jaxbandits.learn.continuous import contrastive, contrastive_gain, regression
from jaxbandits.learn.disease_course import progression
from jaxbandits.learn.effects import arm_effects
from jaxbandits.learn.orderings import bradley_terry, ordering_agreement
from jaxbandits.learn.resampling import resampled
from jaxbandits.learn.subtypes import Subtypes, subtypes
from jaxbandits.learn.verdict import Gain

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
