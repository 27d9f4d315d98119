"""Effects of time that long stretches confound with treatment."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbandits import families
from jaxbandits.core import Environment, Param, PyTree, Stream, checks, once, take


class Course(NamedTuple):
    """The wrapped state, the pulls so far, and the last pull's effect and noise."""

    inner: PyTree
    pulls: Array
    effect: Array
    noise: Array


class TimeEffects(Environment, broadcasts=True):
    """Adds drift, carry-over and autocorrelated noise to `env`. No stopping rule allows for them.

    Pull t pays effect_t + noise_t + drift·t. Runs are still scored by the means of `env`.

    Attributes:
        env: The problem without them.
        drift: Added to every arm with each pull.
        carryover: c in effect_t = (1 - c)·mean(arm) + c·effect_(t-1).
        autocorrelation: ρ in noise_t = ρ·noise_(t-1) + √(1 - ρ²)·(the noise of `env`).
    """

    env: Environment
    drift: Param = 0.0
    carryover: Param = 0.0
    autocorrelation: Param = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.env, Environment):
            raise TypeError(f"env must be a jaxbandits.Environment, got {self.env!r:.60}")
        self.drift = checks.real("drift", self.drift, 0)
        self.carryover = checks.probability("carryover", self.carryover)
        self.autocorrelation = checks.real("autocorrelation", self.autocorrelation, 0)
        checks.require("autocorrelation", self.autocorrelation, lambda x: abs(x) < 1, "above -1 and below 1")

    @property
    def arms(self) -> int:
        return self.env.arms

    @property
    def family(self) -> families.Gaussian:
        """Rewards no longer keep to their old values or range."""
        return families.Gaussian(self.env.family.spread())  # type: ignore[attr-defined]

    def init(self, stream: Stream) -> Course:
        return Course(self.env.init(stream), jnp.int32(0), jnp.zeros(()), jnp.zeros(()))

    def context(self, state: Course, stream: Stream) -> PyTree:
        return self.env.context(state.inner, stream)

    def _effect(self, state: Course, context: PyTree, arm: Array) -> tuple[Array, Array]:
        mean = once(take(self.true_means(state, context), arm))
        return mean, mean + jnp.where(state.pulls > 0, self.carryover * (state.effect - mean), 0)

    def reward(self, state: Course, context: PyTree, arm: Array, stream: Stream) -> Array:
        mean, effect = self._effect(state, context, arm)
        memory = jnp.where(state.pulls > 0, self.autocorrelation, 0)
        fresh = self.env.reward(state.inner, context, arm, stream) - mean
        return effect + memory * state.noise + jnp.sqrt(1 - memory**2) * fresh + self.drift * state.pulls

    def advance(self, state: Course, context: PyTree, arm: Array, reward: Array, stream: Stream) -> Course:
        _, effect = self._effect(state, context, arm)
        inner = self.env.advance(state.inner, context, arm, reward, stream)
        return Course(inner, state.pulls + 1, effect, reward - effect - self.drift * state.pulls)

    def true_means(self, state: Course, context: PyTree) -> Array:
        return self.env.true_means(state.inner, context)

    def group(self, state: Course) -> Array | None:
        return self.env.group(state.inner)
