"""Runners, and their results."""

from jaxbandits.run.budget import Budgets, fixed_budget
from jaxbandits.run.collect import collect
from jaxbandits.run.identification import Identification
from jaxbandits.run.identify import identify
from jaxbandits.run.lane import Trace
from jaxbandits.run.results import Comparison, Simulation
from jaxbandits.run.rollout import rollout
from jaxbandits.run.simulate import simulate

__all__ = [
    "Budgets",
    "Comparison",
    "Identification",
    "Simulation",
    "Trace",
    "collect",
    "fixed_budget",
    "identify",
    "rollout",
    "simulate",
]
