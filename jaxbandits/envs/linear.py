"""Rewards that are linear in a context."""

import jax.numpy as jnp
from jax import Array

from jaxbandits import families
from jaxbandits.core import Environment, Param, Stream, checks, once, take
from jaxbandits.core.arms import dot


class Linear(Environment, broadcasts=True):
    """Each step shows a new context x ~ N(0, I), and arm a pays θ_a·x plus Gaussian noise.

    Attributes:
        coefficients: (arms, dim): each arm's θ.
        noise: One standard deviation, or one for each arm.
    """

    coefficients: Param
    noise: Param = 1.0

    def __post_init__(self) -> None:
        self.coefficients = checks.real("coefficients", self.coefficients, 2)
        self.noise = checks.positive("noise", self.noise, 0, 1)
        checks.per_arm("noise", self.noise, self.arms)

    @property
    def arms(self) -> int:
        return len(self.coefficients)

    @property
    def family(self) -> families.Gaussian:
        return families.Gaussian(self.noise)

    def context(self, state: None, stream: Stream) -> Array:
        return stream.normal(self.coefficients.shape[1])

    def reward(self, state: None, context: Array, arm: Array, stream: Stream) -> Array:
        return take(self.true_means(state, context), arm) + take(self.noise, arm) * stream.normal()

    def true_means(self, state: None, context: Array) -> Array:
        return once(dot(jnp.asarray(self.coefficients), context[None], axis=1))
