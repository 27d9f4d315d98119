"""Progression, treatment and outcomes together."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandits.core import Module, Param, Stream, checks, static
from jaxbandits.core.arms import draw
from jaxbandits.envs.alzheimers import values
from jaxbandits.envs.alzheimers.effects import ARMS, ContinuousEffects, SixStates, TwoStates
from jaxbandits.envs.alzheimers.policies import POLICIES
from jaxbandits.envs.alzheimers.progression import Progression, Record

_AT_BASELINE = 3


class Simulator(Module):
    """Every parameter is a leaf, so outcomes can be differentiated in them. `simulator` builds one.

    Attributes:
        progression: The untreated course.
        effects: `TwoStates`, `SixStates` or `ContinuousEffects`.
        epsilon: The chance that the behaviour policy picks an arm at random.
        policy: "diagnosis" or "covariates".
    """

    progression: Progression
    effects: Any
    epsilon: Param = 0.1
    policy: str = static(default="diagnosis")

    def __post_init__(self) -> None:
        self.epsilon = checks.probability("epsilon", self.epsilon)
        checks.one_of("policy", self.policy, POLICIES)

    def patient(self, stream: Stream, years: int) -> Record:
        """One patient's visits 0 … years, along the first axis of each value. It is pure.

        `outcome` is each arm's potential ADAS13: the untreated one plus `effect`, kept within 0 to 85.
        Nobody is treated at baseline. Later, the arm is chosen from the visit before.
        """
        first = self.progression.baseline(stream.at(0))
        effect, (low, high, *_) = self.effects.of(first, self.progression.prior), values.VARIABLES["ADAS13"]

        def visit(untreated: Record, chances: Array, last_diagnosis: Param, stream: Stream) -> Record:
            arm, outcome = (
                draw(chances, stream.fork(1).uniform()),
                jnp.clip(untreated["ADAS13"] + effect, low, high),
            )
            record = untreated | {"ADAS13": outcome[arm], "arm": arm, "state": self.effects.state(first)}
            record["diagnosis"] = self.progression.diagnose(record, last_diagnosis, stream.fork(2))
            record["measured_ratio"] = first["amyloid_ratio"] + values.RATIO_NOISE * stream.fork(3).normal()
            return record | {"effect": effect, "outcome": outcome, "propensity": chances}

        def year(carry: tuple[Record, Record], number: Array) -> tuple[tuple[Record, Record], Record]:
            untreated, last = self.progression.next_year(carry[0], stream.at(number)), carry[1]
            chances = (1 - self.epsilon) * POLICIES[self.policy](last) + self.epsilon / ARMS
            return (untreated, visit(untreated, chances, last["diagnosis"], stream.at(number))), last

        start = first, visit(first, jnp.eye(ARMS)[0], _AT_BASELINE, stream.at(0))
        return lax.scan(
            year, jax.tree.map(lambda x: jnp.asarray(x, x.dtype), start), jnp.arange(1, years + 2)
        )[1]


def simulator(
    variant: str = "two_states",
    gamma: Param = 2.0,
    epsilon: Param = 0.1,
    policy: str = "diagnosis",
    progression: Progression | None = None,
) -> Simulator:
    """The simulator with its calibrated defaults.

    Args:
        variant: "two_states", "six_states" or "continuous".
        gamma: How much effects differ between states. The continuous variant does not use it.
        epsilon: The chance of a random arm. Above zero, every arm can be given to everyone.
        policy: The behaviour policy, "diagnosis" or "covariates".
        progression: The untreated course, such as one from `learn.progression`.
    """
    checks.one_of("variant", variant, ("two_states", "six_states", "continuous"))
    effects = (
        ContinuousEffects()
        if variant == "continuous"
        else (TwoStates if variant == "two_states" else SixStates)(gamma)
    )
    return Simulator(progression or Progression.calibrated(), effects, epsilon, policy)
