"""A JAX simulation engine for choosing treatments with bandits."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxbandits import agents, bounds, envs, explore, families, models, solvers
from jaxbandits.core import Agent, Environment, Explorer, Module, Policy, Spec, Stream, Verdict, static
from jaxbandits.live import Session, Status
from jaxbandits.models import LatentModel, Log
from jaxbandits.run import (
    Budgets,
    Calibration,
    Comparison,
    Gradient,
    Identification,
    Simulation,
    Trace,
    Tuning,
    calibrate,
    collect,
    fixed_budget,
    gradient,
    identify,
    rollout,
    simulate,
    tune,
)
from jaxbandits.sweeps import Sweep, load_sweep, sweep
from jaxbandits.version import __version__

if TYPE_CHECKING:
    from jaxbandits import learn, plot, testing
    from jaxbandits.io.cohorts import read_cohort
    from jaxbandits.io.logs import read_log
    from jaxbandits.io.models import load_model, save_model
    from jaxbandits.io.study import read_study

__all__ = [
    "Agent",
    "Budgets",
    "Calibration",
    "Comparison",
    "Environment",
    "Explorer",
    "Gradient",
    "Identification",
    "LatentModel",
    "Log",
    "Module",
    "Policy",
    "Session",
    "Simulation",
    "Spec",
    "Status",
    "Stream",
    "Sweep",
    "Trace",
    "Tuning",
    "Verdict",
    "__version__",
    "agents",
    "bounds",
    "calibrate",
    "collect",
    "envs",
    "explore",
    "families",
    "fixed_budget",
    "gradient",
    "identify",
    "learn",
    "load_model",
    "load_sweep",
    "models",
    "plot",
    "read_cohort",
    "read_log",
    "read_study",
    "rollout",
    "save_model",
    "simulate",
    "solvers",
    "static",
    "sweep",
    "testing",
    "tune",
]

_FUNCTIONS = {
    "read_cohort": "cohorts",
    "read_log": "logs",
    "read_study": "study",
    "load_model": "models",
    "save_model": "models",
}


def __getattr__(name: str) -> Any:
    """What needs pandas, matplotlib or chex is imported on first use."""
    if name in ("learn", "plot", "testing"):
        return importlib.import_module(f"jaxbandits.{name}")
    if name in _FUNCTIONS:
        return getattr(importlib.import_module(f"jaxbandits.io.{_FUNCTIONS[name]}"), name)
    raise AttributeError(f"module 'jaxbandits' has no attribute {name!r}")
