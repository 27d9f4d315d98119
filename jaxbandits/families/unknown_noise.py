"""Gaussian rewards whose noise is unknown, and may differ between arms. docs/methods.md has the proof."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandits.core import Param, checks, once, take
from jaxbandits.core.arms import highest, larger, smaller, total
from jaxbandits.families.base import Pairs
from jaxbandits.families.sub_gaussian import SubGaussian

MIXTURE_GRID = 0.25, 8.0, 256.0  # six values saved no pulls, and took half as long again
_LEAST_VARIANCE = 1e-30


def _stirling_error(x: float) -> float:
    return math.lgamma(x) - (x * math.log(x) - x + math.log(2 * math.pi / x) / 2)


_SCALES = [(k * math.exp(-_stirling_error(k / 2))) ** 2 / len(MIXTURE_GRID) for k in MIXTURE_GRID]


class EstimatedGaussian(SubGaussian):
    """What `Gaussian(None)` becomes at one step.

    Attributes:
        variances: Each arm's mean squared deviation. Only this enters the proven rule.
        steadied: The same with one more deviation of the size pooled over all arms, to sample by.
        cautious: That with the arm's gap to the best as a deviation too, so an unlucky arm is tried again.
    """

    variances: Array
    steadied: Array
    cautious: Array

    @staticmethod
    def of(counts: Array, means: Array, variances: Array) -> "EstimatedGaussian":
        sizes = larger(counts, 1).astype(float)
        # Rounding can hide noise that is small beside the mean. A larger variance only lowers the evidence.
        variances = larger(variances, (means * (checks.RESOLUTION * jnp.finfo(sizes.dtype).eps)) ** 2)
        pooled = once(total(sizes * variances) / larger(total(sizes - 1), 1))
        steadied = once(larger(variances + pooled / sizes, _LEAST_VARIANCE))
        best = once(highest(jnp.where(counts > 0, means, -jnp.inf)))
        gaps = jnp.where(counts > 0, best - means, 0)
        return EstimatedGaussian(larger(variances, _LEAST_VARIANCE), steadied, steadied + gaps**2 / sizes)

    def spread(self) -> Array:
        return jnp.sqrt(self.cautious)

    def likelihood_ratio(self, pairs: Pairs) -> Array:
        """The gain under the widest prior, which unlike the true ratio is finite after one pull."""
        return _least_gain(pairs, _effects(pairs, self.steadied), MIXTURE_GRID[0])

    def mixture(self, pairs: Pairs) -> Array:
        n_a, n_b, effects = pairs.leader_count, pairs.counts, _effects(pairs, self.variances)
        k, scale = (np.reshape(x, (-1,) + (1,) * n_b.ndim) for x in (MIXTURE_GRID, _SCALES))
        gains = once(_least_gain(pairs, effects, k))
        # The first gain is the largest, so nothing overflows.
        terms = scale / ((n_a + k) * (n_b + k)) * jnp.exp(gains - gains[0])
        return gains[0] + jnp.log(total(once(terms)))

    def costs(self, pairs: Pairs) -> tuple[Array, Array]:
        (leader, rival), k = _effects(pairs, self.steadied), MIXTURE_GRID[0]
        n_a, n_b = pairs.leader_count, pairs.counts
        return once((n_a / larger(_gain(leader, n_a, k), 1e-12), n_b / larger(_gain(rival, n_b, k), 1e-12)))

    def divergence_ratio(self, pairs: Pairs) -> Array:
        leader_cost, rival_cost = self.costs(pairs)
        return leader_cost / rival_cost * (pairs.counts / pairs.leader_count) ** 2


def _effects(pairs: Pairs, variances: Array) -> tuple[Array, Array]:
    """Each squared gap, over the leader's variance and over the rival's."""
    squares = pairs.gaps**2
    return once((smaller(squares / take(variances, pairs.leader), 1e12), smaller(squares / variances, 1e12)))


def _gain(effect: Array, count: Array, k: Param) -> Array:
    """The rise of an arm's log mixture, at its least over σ, when its mean is off by √(effect·variance)."""
    share = k / (count + k)
    excess = effect * (1 - share) / (1 + share * effect)
    return (count + k) / 2 * (jnp.log1p(excess) - share * excess)


def _least_gain(pairs: Pairs, effects: tuple[Array, Array], k: Param) -> Array:
    """A bound under the two arms' gains, however the gap is split between them.

    A gain is concave in the squared distance, so it lies above its chords: from none of the gap to half, and
    from half to all. The sum of two chords is a parabola in the split.
    """
    counts = pairs.leader_count, pairs.counts
    half, whole = (
        [once(_gain(x * part, n, k)) for x, n in zip(effects, counts, strict=True)] for part in (0.25, 1)
    )

    def least(near: int, far: int) -> Array:
        rising, falling = 4 * half[near], (whole[far] - half[far]) / 0.75
        split = once(smaller(falling / larger(rising + falling, 1e-30), 0.5))
        return rising * split**2 + half[far] + falling * ((1 - split) ** 2 - 0.25)

    return smaller(least(0, 1), least(1, 0))
