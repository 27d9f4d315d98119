"""The formulas of Gaussian rewards, which also bound those of sub-Gaussian ones."""

import math

import jax.numpy as jnp
from jax import Array, lax

from jaxbandits.core import Stream, take
from jaxbandits.core.arms import larger
from jaxbandits.families.base import Family, Pairs

MIXTURE_GRID = tuple(8.0**power for power in range(-1, 5))


class SubGaussian(Family):
    """The Gaussian formulas. They divide by `noise` before squaring, so any scale works in float32."""

    def _standardised(self, pairs: Pairs) -> tuple[Array, Array]:
        """Squared gaps, and each arm's variance, in units of the leader's noise."""
        unit = 1 / take(self.spread(), pairs.leader)
        shared = jnp.ndim(self.spread()) <= jnp.ndim(pairs.leader)
        return (pairs.gaps * unit) ** 2, jnp.ones(()) if shared else (self.spread() * unit) ** 2

    def divergence(self, mean: Array, other: Array) -> Array:
        return ((mean - other) / self.spread()) ** 2 / 2

    def upper_bound(self, counts: Array, means: Array, level: Array) -> Array:
        return means + self.spread() * jnp.sqrt(2 * level) * lax.rsqrt(counts)

    def sample(self, counts: Array, means: Array, stream: Stream) -> Array:
        return means + self.spread() * lax.rsqrt(counts) * stream.normal(len(means))

    def likelihood_ratio(self, pairs: Pairs) -> Array:
        squared_gaps, variance = self._standardised(pairs)
        n_a, n_b = pairs.leader_count, pairs.counts
        return squared_gaps * (n_a * n_b) / (2 * (n_b + variance * n_a))

    def mixture(self, pairs: Pairs) -> Array:
        squared_gaps, variance = self._standardised(pairs)
        n_a, n_b = pairs.leader_count, pairs.counts
        leader_unit, rival_unit = 2 / n_a**2, 2 * variance / n_b**2
        exponents = [squared_gaps / ((n_a + k) * leader_unit + (n_b + k) * rival_unit) for k in MIXTURE_GRID]
        factors = [k * lax.rsqrt((n_a + k) * (n_b + k)) for k in MIXTURE_GRID]
        # The first exponent is the largest, so nothing overflows.
        rest = [f * jnp.exp(x - exponents[0]) for f, x in zip(factors[1:], exponents[1:], strict=True)]
        return exponents[0] + jnp.log(sum(rest, factors[0])) - math.log(len(MIXTURE_GRID))

    def divergence_ratio(self, pairs: Pairs) -> Array:
        _, variance = self._standardised(pairs)
        return (pairs.counts * (1 / pairs.leader_count)) ** 2 / variance

    def costs(self, pairs: Pairs) -> tuple[Array, Array]:
        squared_gaps, variance = self._standardised(pairs)
        leader_cost = 2 / larger(squared_gaps, 1e-12)
        return leader_cost, leader_cost * variance
