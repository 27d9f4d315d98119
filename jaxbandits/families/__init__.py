"""Reward families: divergence, posterior and evidence."""

from jaxbandits.families.base import Family, Pairs
from jaxbandits.families.bernoulli import Bernoulli
from jaxbandits.families.gaussian import Bounded, Gaussian

__all__ = ["Bernoulli", "Bounded", "Family", "Gaussian", "Pairs"]
