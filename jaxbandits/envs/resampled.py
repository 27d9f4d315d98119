"""Patients drawn from a table of real ones."""

import jax.numpy as jnp
from jax import Array

from jaxbandits import families
from jaxbandits.core import Environment, Param, Stream, checks, take


class Resampled(Environment, broadcasts=True):
    """Each run draws a row of `means`, and each reward adds one of `residuals` drawn at random.

    `learn.resampled` makes one from a log.

    Attributes:
        means: (subjects, arms), such as a complete table of ratings.
        residuals: The noise, as a list of values that average to zero.
    """

    means: Param
    residuals: Param

    def __post_init__(self) -> None:
        self.means = checks.real("means", self.means, 2)
        residuals = checks.real("residuals", self.residuals, 1)
        self.residuals = residuals - residuals.mean()
        checks.positive("the spread of residuals", self.residuals.std())

    @property
    def arms(self) -> int:
        return self.means.shape[1]

    @property
    def family(self) -> families.Gaussian:
        """Gaussian with the residuals' spread. Its guarantee holds as far as their tails are as light."""
        return families.Gaussian(self.residuals.std())

    def init(self, stream: Stream) -> Array:
        return jnp.asarray(self.means)[stream.integers(len(self.means))]

    def reward(self, state: Array, context: None, arm: Array, stream: Stream) -> Array:
        return take(state, arm) + take(self.residuals, stream.integers(len(self.residuals)))

    def true_means(self, state: Array, context: None) -> Array:
        return state
