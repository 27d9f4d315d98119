"""Patients who belong to one of a few hidden subtypes."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandits import families
from jaxbandits.bounds.latent import state_optima, state_optimum
from jaxbandits.core import Environment, Optimum, Param, Stream, checks, static, take
from jaxbandits.core.arms import draw
from jaxbandits.envs.stationary import gaussian_means
from jaxbandits.models.latent import LatentModel, check_model
from jaxbandits.models.orderings import check_orderings


class Patient(NamedTuple):
    state: Array
    context: Array | None
    means: Array


class Subtyped(Environment):
    """Gaussian rewards around each patient's own means. A subclass gives `model`, `state` and `init`."""

    def _check_state(self: Any) -> None:
        if self.state is not None and not checks.traced(self.state):
            self.state = np.int32(checks.whole("state", self.state, 0, self.model.states - 1))

    def _draw_state(self: Any, stream: Stream) -> Array:
        return (
            draw(jnp.asarray(self.model.prior), stream.uniform())
            if self.state is None
            else jnp.asarray(self.state)
        )

    @property
    def arms(self: Any) -> int:
        return self.model.arms

    @property
    def family(self: Any) -> families.Gaussian:
        return families.Gaussian(self.model.noise)

    def context(self, state: Patient, stream: Stream) -> Array | None:
        return state.context

    def reward(self: Any, state: Patient, context: Array | None, arm: Array, stream: Stream) -> Array:
        return take(state.means, arm) + take(self.model.noise, arm) * stream.normal()

    def batch_means(self: Any, state: Patient, context: Array | None, counts: Array, stream: Stream) -> Array:
        return gaussian_means(state.means, self.model.noise, counts, stream)

    def true_means(self, state: Patient, context: Array | None) -> Array:
        return state.means

    def group(self, state: Patient) -> Array:
        return state.state


class Latent(Subtyped, broadcasts=True):
    """A patient from a `LatentModel`. Their baseline context, if the model has one, shows at every step.

    Attributes:
        model: The truth. An agent may hold another model.
        state: The patient's state. By default each run draws one from the prior.
        level_spread: The standard deviation of the offset that each patient adds to all arms. By
            default 0 if the model's level is known, and otherwise three times the mean noise.
    """

    model: LatentModel
    state: Param = None
    level_spread: Param = None

    def __post_init__(self) -> None:
        check_model(self.model)
        self._check_state()
        if self.level_spread is None:
            self.level_spread = 3 * self.model.noise.mean() if self.model.level == "unknown" else 0.0
        self.level_spread = checks.nonnegative("level_spread", self.level_spread)
        checks.resolvable("the offsets", 3 * self.level_spread, self.model.noise)

    def init(self, stream: Stream) -> Patient:
        state = self._draw_state(stream)
        context = self.model.draw_context(state, stream.fork(0))
        return Patient(
            state, context, self.model.means_at(context)[state] + self.level_spread * stream.normal()
        )

    def optimum(self, epsilon: Param) -> Optimum | None:
        """For a drawn state: the mean of the states' times, and the shares of all their pulls."""
        if self.model.means_vary:
            return None
        table = self.model.table(None, epsilon)
        if self.state is not None:
            return state_optimum(table, self.model.noise, self.state)
        weights, times = state_optima(table, self.model.noise)
        shares = self.model.prior * jnp.where(jnp.any(times > 0), times, 1)
        return Optimum(
            jnp.sum(shares[:, None] * weights, axis=0) / jnp.sum(shares), jnp.sum(self.model.prior * times)
        )

    def lower_bound(self, state: Patient, level: Param, epsilon: Param) -> Array:
        table = self.model.table(state.context if self.model.means_vary else None, epsilon)
        if self.model.means_vary:
            return state_optimum(table, self.model.noise, state.state).time * level
        return state_optima(table, self.model.noise).time[state.state] * level


class Preference(Subtyped, broadcasts=True):
    """A patient whose state fixes the order of the arms, and perhaps not their scale.

    Attributes:
        orderings: (states, arms): each row lists the arms, the best first.
        noise: One standard deviation, or one for each arm.
        scales: "shared", or "own": each patient's means are multiplied by U(0.5, 1.5), and N(0, 3²) is added.
        values: The mean of each rank, falling. By default evenly spaced from 1.5 to -1.5.
        prior: The states' shares. Equal by default.
        state: The patient's state. By default each run draws one from the prior.
    """

    orderings: Param
    noise: Param = 1.0
    scales: str = static(default="shared")
    values: Param = None
    prior: Param = None
    state: Param = None

    def __post_init__(self) -> None:
        self.orderings = check_orderings(self.orderings)
        checks.one_of("scales", self.scales, ("shared", "own"))
        arms = self.orderings.shape[1]
        self.values = (
            np.linspace(1.5, -1.5, arms) if self.values is None else checks.real("values", self.values, 1)
        )
        checks.shape("values", self.values, (arms,))
        checks.require(
            "each fall in values", self.values[:-1] - self.values[1:], lambda x: x >= 0, "zero or more"
        )
        values = jnp.asarray(self.values) if checks.traced(self.orderings) else self.values
        self.model = LatentModel(values[self.orderings.argsort(axis=1)], self.noise, self.prior)
        self.noise, self.prior = self.model.noise, self.model.prior
        self._check_state()

    def init(self, stream: Stream) -> Patient:
        state = self._draw_state(stream)
        means = jnp.asarray(self.model.means)[state]
        if self.scales == "own":
            means = means * (0.5 + stream.fork(0).uniform()) + 3 * stream.normal()
        return Patient(state, None, means)
