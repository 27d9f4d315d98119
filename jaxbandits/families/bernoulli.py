"""Rewards that are 0 or 1."""

import math
from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandits.core import Stream, checks, once
from jaxbandits.core.arms import larger, smaller
from jaxbandits.core.gamma import beta
from jaxbandits.families.base import Family, Pairs
from jaxbandits.solvers.allocation import local_costs
from jaxbandits.solvers.roots import bisect

CLIP = 2.0**-23
_NEWTON_STEPS = 3


def _inside(mean: Array) -> Array:
    return smaller(larger(mean, CLIP), 1 - CLIP)


class Bernoulli(Family, broadcasts=True):
    """Rewards that are 0 or 1, under a Beta(1, 1) prior.

    Divergences clip means to [2^-23, 1 - 2^-23], so they and their gradients are finite at 0 and 1.
    """

    low: ClassVar[float] = 0.0
    high: ClassVar[float] = 1.0

    def check_covers(self, rewards: Family) -> None:
        if not isinstance(rewards, Bernoulli):
            raise ValueError(
                f"family is Bernoulli, but the environment's rewards are {type(rewards).__name__}, "
                "not just 0 and 1: use env.family"
            )

    def check_reward(self, reward: float) -> None:
        checks.require("reward", reward, lambda x: (x == 0) | (x == 1), "0 or 1")

    def spread(self) -> float:
        return 0.5

    def divergence(self, mean: Array, other: Array) -> Array:
        p, q = _inside(mean), _inside(other)
        # log1p keeps the digits that cancel between close means.
        ones, zeros = larger((p - q) / q, CLIP - 1), larger((q - p) / (1 - q), CLIP - 1)
        return larger(p * jnp.log1p(ones) + (1 - p) * jnp.log1p(zeros), 0)

    def upper_bound(self, counts: Array, means: Array, level: Array) -> Array:
        """Newton's method in -log(1 - q), where the divergence is convex, from a bound above the root."""
        p, budget = _inside(means), larger(level / counts, 1e-12)
        reach = smaller(
            jnp.sqrt(2 * budget * smaller(1 - p, 0.25)), budget + jnp.sqrt(budget * (budget + 2 * p))
        )
        q = once(_inside(smaller(p + reach, 1 - (1 - p) * jnp.exp(-(budget + 1 - p) / (1 - p)))))
        for _ in range(_NEWTON_STEPS):
            step = larger(self.divergence(p, q) - budget, 0) * q / larger(q - p, CLIP)
            q = once(larger(q - (1 - q) * jnp.expm1(step), p))
        return q

    def sample(self, counts: Array, means: Array, stream: Stream) -> Array:
        wins = smaller(jnp.round(counts * means), counts)
        return beta(1 + wins, 1 + counts - wins, stream)

    @jax.jit  # so that repeated calls in one step are recognised as the same
    def _closest(self, pairs: Pairs) -> tuple[Array, Array]:
        """The divergences from the leader and from each arm to the likeliest means with that arm ε ahead."""
        n_a, n_b, m_a, m_b = (
            pairs.leader_count,
            pairs.counts,
            _inside(pairs.leader_mean),
            _inside(pairs.means),
        )
        epsilon = smaller(pairs.epsilon, 1)

        def slope(x: Array) -> Array:
            y = x + epsilon
            return n_a * (x - m_a) * y * (1 - y) + n_b * (y - m_b) * x * (1 - x)

        point = lax.cond(
            jnp.any(epsilon != 0),
            lambda: bisect(slope, larger(m_b - epsilon, 0), smaller(m_a, 1 - epsilon), 20),
            lambda: m_b + (m_a - m_b) * n_a / (n_a + n_b),
        )
        return once((self.divergence(m_a, point), self.divergence(m_b, point + epsilon)))

    def likelihood_ratio(self, pairs: Pairs) -> Array:
        leader, rival = self._closest(pairs)
        return pairs.leader_count * leader + pairs.counts * rival

    def mixture(self, pairs: Pairs) -> Array:
        regrets = _coding_regret(pairs.leader_count, pairs.leader_mean) + _coding_regret(
            pairs.counts, pairs.means
        )
        return self.likelihood_ratio(pairs) - regrets

    def divergence_ratio(self, pairs: Pairs) -> Array:
        leader, rival = self._closest(pairs)
        # Between equal means both vanish, and their ratio tends to the Gaussian one.
        return jnp.where(
            rival > 1e-12, leader / larger(rival, 1e-12), (pairs.counts / pairs.leader_count) ** 2
        )

    def costs(self, pairs: Pairs) -> tuple[Array, Array]:
        leader, rival = self._closest(pairs)
        return local_costs(leader, rival, pairs.counts / pairs.leader_count)


def _coding_regret(counts: Array, means: Array) -> Array:
    """The maximum log-likelihood less the log marginal under Beta(1/2, 1/2), rounded up by at most 0.01.

    Stirling's series replaces log-gamma, whose large terms would cancel in float32.
    """

    def remainder(x: Array) -> Array:
        return jnp.where(
            x < 0.5, math.log(math.pi) / 2, math.log(2 * math.pi) / 2 - 1 / (24 * larger(x, 0.5))
        )

    spread = jnp.log(2 * math.pi**3 * counts) / 2 + 1 / (12 * counts)
    return spread - remainder(counts * means) - remainder(counts * (1 - means))
