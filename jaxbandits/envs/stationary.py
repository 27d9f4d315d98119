"""Arms whose reward distributions never change, and are the same in every run."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandits import families
from jaxbandits.bounds.unstructured import categorical_optimum, family_optimum
from jaxbandits.core import Environment, Optimum, Param, PyTree, Stream, checks, once, take
from jaxbandits.core.arms import dot, draw, larger, total
from jaxbandits.core.gamma import binomial


def gaussian_means(means: Param, noise: Param, counts: Array, stream: Stream) -> Array:
    """Each arm's mean over `counts` Gaussian rewards."""
    return means + noise * lax.rsqrt(larger(counts, 1).astype(float)) * stream.normal(len(counts))


class Gaussian(Environment, broadcasts=True):
    """Gaussian rewards.

    Attributes:
        means: Each arm's mean.
        noise: One standard deviation, or one for each arm.
    """

    means: Param
    noise: Param = 1.0

    def __post_init__(self) -> None:
        self.means = checks.real("means", self.means, 1)
        self.noise = checks.positive("noise", self.noise, 0, 1)
        checks.per_arm("noise", self.noise, self.arms)
        checks.resolvable("means", self.means, self.noise)

    @property
    def arms(self) -> int:
        return len(self.means)

    @property
    def family(self) -> families.Gaussian:
        return families.Gaussian(self.noise)

    def reward(self, state: None, context: None, arm: Array, stream: Stream) -> Array:
        return take(self.means, arm) + take(self.noise, arm) * stream.normal()

    def batch_means(self, state: None, context: None, counts: Array, stream: Stream) -> Array:
        return gaussian_means(self.means, self.noise, counts, stream)

    def true_means(self, state: None, context: None) -> Array:
        return jnp.asarray(self.means)

    def optimum(self, epsilon: Param) -> Optimum:
        return family_optimum(self.family, self.means, epsilon)


class Bernoulli(Environment, broadcasts=True):
    """Rewards that are 1 with each arm's probability in `means`, and otherwise 0."""

    means: Param

    def __post_init__(self) -> None:
        self.means = checks.probability("means", self.means, 1)

    @property
    def arms(self) -> int:
        return len(self.means)

    @property
    def family(self) -> families.Bernoulli:
        return families.Bernoulli()

    def reward(self, state: None, context: None, arm: Array, stream: Stream) -> Array:
        return (stream.uniform() < take(self.means, arm)).astype(float)

    def batch_means(self, state: None, context: None, counts: Array, stream: Stream) -> Array:
        return binomial(counts, self.means, stream) / larger(counts, 1)

    def true_means(self, state: None, context: None) -> Array:
        return jnp.asarray(self.means)

    def optimum(self, epsilon: Param) -> Optimum:
        return family_optimum(self.family, self.means, epsilon)


class Categorical(Environment, broadcasts=True):
    """Rewards from a few values, such as ratings.

    Attributes:
        values: The possible rewards.
        counts: (arms, values): how often each arm gave each value. Probabilities work too.
    """

    values: Param
    counts: Param

    def __post_init__(self) -> None:
        self.values = checks.real("values", self.values, 1)
        self.counts = checks.nonnegative("counts", self.counts, 2)
        if self.counts.shape[1] != len(self.values):
            raise ValueError(
                f"counts has {self.counts.shape[1]} columns, but there are {len(self.values)} values"
            )
        checks.require("each arm's total of counts", self.counts.sum(axis=1), lambda x: x > 0, "positive")
        if not checks.traced(self.values) and np.ptp(self.values) == 0:
            raise ValueError("values must hold at least two different rewards")
        checks.resolvable("values", self.values, self.values.max() - self.values.min())

    @property
    def arms(self) -> int:
        return len(self.counts)

    @property
    def family(self) -> families.Bounded:
        return families.Bounded(self.values.min(), self.values.max())

    @property
    def means(self) -> Array:
        columns = jnp.moveaxis(self.counts, 1, 0)
        return dot(columns, jnp.expand_dims(self.values, 1)) / total(columns)

    def reward(self, state: None, context: None, arm: Array, stream: Stream) -> Array:
        return take(self.values, draw(take(self.counts, arm), stream.uniform()))

    def batch_means(self, state: None, context: None, counts: Array, stream: Stream) -> Array:
        """A multinomial draw: each value takes a binomial share of the pulls that are left."""
        columns = jnp.moveaxis(jnp.asarray(self.counts), 1, 0)
        chances = columns / larger(lax.cumsum(columns, reverse=True), 1e-30)

        def share(number: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
            left, means = carry
            taken = binomial(left, chances[number], stream.fork(number))
            return left - taken, means + jnp.asarray(self.values)[number] * (taken / larger(counts, 1))

        return lax.fori_loop(0, len(columns), share, (counts, jnp.zeros(counts.shape)))[1]

    def true_means(self, state: PyTree, context: None) -> Array:
        return once(self.means)

    def optimum(self, epsilon: Param) -> Optimum:
        return categorical_optimum(self.values, self.counts / self.counts.sum(1, keepdims=True), epsilon)
