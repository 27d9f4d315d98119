"""A JAX simulation engine for choosing treatments with bandits."""

from jaxbandits import agents, bounds, envs, explore, families, models, solvers
from jaxbandits.core import Agent, Environment, Explorer, Module, Spec, Stream, Verdict, static
from jaxbandits.models import LatentModel
from jaxbandits.run import (
    Budgets,
    Comparison,
    Identification,
    Simulation,
    Trace,
    fixed_budget,
    identify,
    rollout,
    simulate,
)

__version__ = "0.1.0"

__all__ = [
    "Agent",
    "Budgets",
    "Comparison",
    "Environment",
    "Explorer",
    "Identification",
    "LatentModel",
    "Module",
    "Simulation",
    "Spec",
    "Stream",
    "Trace",
    "Verdict",
    "agents",
    "bounds",
    "envs",
    "explore",
    "families",
    "fixed_budget",
    "identify",
    "models",
    "rollout",
    "simulate",
    "solvers",
    "static",
]
