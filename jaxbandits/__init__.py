"""A JAX simulation engine for choosing treatments with bandits."""

from jaxbandits import agents, bounds, envs, explore, families, models, solvers
from jaxbandits.core import Agent, Environment, Explorer, Module, Spec, Stream, Verdict, static
from jaxbandits.models import LatentModel
from jaxbandits.run import Comparison, Identification, Simulation, Trace, identify, rollout, simulate

__version__ = "0.1.0"

__all__ = [
    "Agent",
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
    "identify",
    "models",
    "rollout",
    "simulate",
    "solvers",
    "static",
]
