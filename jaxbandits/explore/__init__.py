"""Explorers: sampling rules and stopping rules, and named recipes that combine them."""

from jaxbandits.explore.best_arm import BestArm, SamplingRule
from jaxbandits.explore.recipes import lucb, top_two, top_two_thompson, track_and_stop, uniform

__all__ = ["BestArm", "SamplingRule", "lucb", "top_two", "top_two_thompson", "track_and_stop", "uniform"]
