"""Regret minimisers."""

from jaxbandits.agents.classic import KLUCB, UCB, EpsilonGreedy, IndexAgent, Thompson, Uniform
from jaxbandits.agents.linear import LinearThompson, LinUCB

__all__ = ["KLUCB", "UCB", "EpsilonGreedy", "IndexAgent", "LinUCB", "LinearThompson", "Thompson", "Uniform"]
