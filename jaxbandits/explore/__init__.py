"""Explorers: sampling rules and stopping rules, and named recipes that combine them."""

from jaxbandits.explore.batch_recipes import batch_racing, batched_top_two, min_visits, sbc, spb
from jaxbandits.explore.batched import Batched, BatchRule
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
from jaxbandits.explore.wrapped import Calibrated

__all__ = [
    "BatchRule",
    "Batched",
    "BestArm",
    "Calibrated",
    "LatentRule",
    "LatentSearch",
    "SamplingRule",
    "batch_racing",
    "batched_top_two",
    "divergence",
    "latent_thompson",
    "latent_top_two",
    "latent_uniform",
    "llpt",
    "lucb",
    "min_visits",
    "sbc",
    "separation",
    "spb",
    "top_two",
    "top_two_thompson",
    "track_and_stop",
    "uniform",
]
