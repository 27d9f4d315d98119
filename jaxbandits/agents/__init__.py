"""Regret minimisers."""

from jaxbandits.agents.classic import KLUCB, UCB, EpsilonGreedy, IndexAgent, Thompson, Uniform
from jaxbandits.agents.latent import LatentThompson, LatentUCB
from jaxbandits.agents.linear import LinearThompson, LinUCB
from jaxbandits.agents.preference import PreferenceThompson, TopArmThompson

__all__ = [
    "KLUCB",
    "UCB",
    "EpsilonGreedy",
    "IndexAgent",
    "LatentThompson",
    "LatentUCB",
    "LinUCB",
    "LinearThompson",
    "PreferenceThompson",
    "Thompson",
    "TopArmThompson",
    "Uniform",
]
