"""Regret minimisers."""

from jaxbandits.agents.classic import KLUCB, UCB, EpsilonGreedy, IndexAgent, Thompson, Uniform
from jaxbandits.agents.continuous import CPG, FPG, FPGThompson, Posterior
from jaxbandits.agents.latent import LatentThompson, LatentUCB
from jaxbandits.agents.linear import ContextPolicy, LinearThompson, LinUCB
from jaxbandits.agents.preference import PreferenceThompson, TopArmThompson

__all__ = [
    "CPG",
    "FPG",
    "KLUCB",
    "UCB",
    "ContextPolicy",
    "EpsilonGreedy",
    "FPGThompson",
    "IndexAgent",
    "LatentThompson",
    "LatentUCB",
    "LinUCB",
    "LinearThompson",
    "Posterior",
    "PreferenceThompson",
    "Thompson",
    "TopArmThompson",
    "Uniform",
]
