"""Environments."""

from jaxbandits.envs.drawn import Random, RandomBernoulli, RandomGaussian, RandomLinear
from jaxbandits.envs.linear import Linear
from jaxbandits.envs.stationary import Bernoulli, Categorical, Gaussian

__all__ = [
    "Bernoulli",
    "Categorical",
    "Gaussian",
    "Linear",
    "Random",
    "RandomBernoulli",
    "RandomGaussian",
    "RandomLinear",
]
