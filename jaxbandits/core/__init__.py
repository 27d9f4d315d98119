"""The pytree base class, the protocols, random streams and choice among arms."""

from jaxbandits.core.arms import argmax, once, one_hot, put, take
from jaxbandits.core.module import Module, Param, PyTree, static
from jaxbandits.core.protocols import Agent, Environment, Explorer, Optimum, Policy, Spec, Verdict
from jaxbandits.core.random import Stream

__all__ = [
    "Agent",
    "Environment",
    "Explorer",
    "Module",
    "Optimum",
    "Param",
    "Policy",
    "PyTree",
    "Spec",
    "Stream",
    "Verdict",
    "argmax",
    "once",
    "one_hot",
    "put",
    "static",
    "take",
]
