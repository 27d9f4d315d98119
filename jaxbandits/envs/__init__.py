"""Environments."""

from jaxbandits.envs import alzheimers
from jaxbandits.envs.continuous import ContinuousLatent
from jaxbandits.envs.drawn import Random, RandomBernoulli, RandomGaussian, RandomLinear
from jaxbandits.envs.latent import Latent, Preference
from jaxbandits.envs.linear import Linear
from jaxbandits.envs.resampled import Resampled
from jaxbandits.envs.stationary import Bernoulli, Categorical, Gaussian
from jaxbandits.envs.time_effects import TimeEffects

__all__ = [
    "Bernoulli",
    "Categorical",
    "ContinuousLatent",
    "Gaussian",
    "Latent",
    "Linear",
    "Preference",
    "Random",
    "RandomBernoulli",
    "RandomGaussian",
    "RandomLinear",
    "Resampled",
    "TimeEffects",
    "alzheimers",
]
