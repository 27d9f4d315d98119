"""Regret minimisers."""

from jaxbandits.agents.classic import KLUCB, UCB, EpsilonGreedy, IndexAgent, Thompson, Uniform
from jaxbandits.agents.continuous import CPG, FPG, FPGThompson, Posterior
from jaxbandits.agents.latent import LatentThompson, LatentUCB
from jaxbandits.agents.linear import ContextPolicy, LinearThompson, LinUCB
from jaxbandits.agents.policies import Exp3, NetworkPolicy, SoftElim, Softmax
from jaxbandits.agents.preference import PreferenceThompson, TopArmThompson

__all__ = [
    "CPG",
    "FPG",
    "KLUCB",
    "UCB",
    "ContextPolicy",
    "EpsilonGreedy",
    "Exp3",
    "FPGThompson",
    "IndexAgent",
    "LatentThompson",
    "LatentUCB",
    "LinUCB",
    "LinearThompson",
    "NetworkPolicy",
    "Posterior",
    "PreferenceThompson",
    "SoftElim",
    "Softmax",
    "Thompson",
    "TopArmThompson",
    "Uniform",
]
