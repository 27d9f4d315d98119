"""Runners, and their results."""

from jaxbandits.run.budget import Budgets, fixed_budget
from jaxbandits.run.calibration import Calibration, calibrate
from jaxbandits.run.collect import collect
from jaxbandits.run.comparison import Comparison
from jaxbandits.run.gradients import Gradient, gradient
from jaxbandits.run.identification import Identification
from jaxbandits.run.identify import identify
from jaxbandits.run.lane import Trace
from jaxbandits.run.results import Simulation
from jaxbandits.run.rollout import rollout
from jaxbandits.run.simulate import simulate
from jaxbandits.run.tuning import Tuning, tune

__all__ = [
    "Budgets",
    "Calibration",
    "Comparison",
    "Gradient",
    "Identification",
    "Simulation",
    "Trace",
    "Tuning",
    "calibrate",
    "collect",
    "fixed_budget",
    "gradient",
    "identify",
    "rollout",
    "simulate",
    "tune",
]
