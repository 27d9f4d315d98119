"""Explorers: sampling rules and stopping rules, and named recipes that combine them."""

from jaxbandits.explore.best_arm import BestArm, SamplingRule
from jaxbandits.explore.latent import LatentRule, LatentSearch
from jaxbandits.explore.latent_recipes import (
    divergence,
    latent_thompson,
    latent_top_two,
    latent_uniform,
    llpt,
    separation,
)
from jaxbandits.explore.recipes import lucb, top_two, top_two_thompson, track_and_stop, uniform

__all__ = [
    "BestArm",
    "LatentRule",
    "LatentSearch",
    "SamplingRule",
    "divergence",
    "latent_thompson",
    "latent_top_two",
    "latent_uniform",
    "llpt",
    "lucb",
    "separation",
    "top_two",
    "top_two_thompson",
    "track_and_stop",
    "uniform",
]
