"""Sampling rules for arms that are unrelated."""

import math
from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandits.beliefs import ArmStats
from jaxbandits.core import Param, Stream, argmax, checks, once
from jaxbandits.core.arms import larger, lowest, total
from jaxbandits.explore.best_arm import SamplingRule, Search
from jaxbandits.families import Family, Pairs
from jaxbandits.families.sub_gaussian import SubGaussian
from jaxbandits.solvers.allocation import balance
from jaxbandits.solvers.projections import floored

_NEWTON_STEPS = 3


def plug_in_weights(family: Family, pairs: Pairs) -> Array:
    """w* at the empirical means. Costs that depend on the allocation start from the present counts."""
    for _ in range(1 if isinstance(family, SubGaussian) else 2):
        weights, _ = balance(*family.costs(pairs), pairs.is_leader, _NEWTON_STEPS)
        pairs = pairs._replace(counts=once(larger(weights, 1e-15)))
    return weights


def floored_weights(family: Family, stats: ArmStats, pairs: Pairs) -> Array:
    """C-tracking's proportions: w*, with every arm given at least (K² + t)^(-1/2)/2."""
    arms = len(stats.counts)
    weights = jnp.where(lowest(stats.counts) > 0, plug_in_weights(family, pairs), 1 / arms)
    return floored(once(weights), once(lax.rsqrt(float(arms) ** 2 + stats.pulls) / 2))


def leader_is_short(family: Family, pairs: Pairs) -> Array:
    """Whether the leader has fewer pulls than the optimality condition of w* asks for."""
    return once(total(jnp.where(pairs.is_leader, 0, family.divergence_ratio(pairs))) > 1)


def _leader_or_challenger(pull_leader: Array, pairs: Pairs, challenge: Array) -> Array:
    # Finite, so that an arm that was never pulled still comes first.
    leader_score = jnp.where(pull_leader, jnp.finfo(challenge.dtype).max, -jnp.inf)
    return once(jnp.where(pairs.is_leader, leader_score, challenge))


class DTracking(SamplingRule, broadcasts=True):
    """The least-pulled arm if its count is under √t - K/2, else the highest t·w*_a - n_a."""

    def scores(self, family: Family, state: Search, pairs: Pairs, stream: Stream) -> Array:
        pulls = state.stats.pulls.astype(float)
        starved = lowest(state.stats.counts) < jnp.sqrt(pulls) - len(pairs.counts) / 2
        return once(jnp.where(starved, 0, pulls)) * plug_in_weights(family, pairs) - pairs.counts


class CTracking(SamplingRule, broadcasts=True):
    """The arm furthest behind the running sum of w*. It keeps the deficits, which stay small in float32.

    Attributes:
        ahead: How many pulls still to come the deficits include.
    """

    ahead: Param = 1

    def init(self, arms: int) -> Array:
        return jnp.full(arms, self.ahead / arms)

    def scores(self, family: Family, state: Search, pairs: Pairs, stream: Stream) -> Array:
        return state.memory

    def remember(self, family: Family, state: Search, pairs: Pairs, pulled: Array) -> Array:
        return (
            state.memory
            - pulled
            + total(pulled.astype(jnp.int32)) * floored_weights(family, state.stats, pairs)
        )


class TopTwo(SamplingRule, broadcasts=True):
    """The leader while it is short of pulls, else the challenger with the least Z_ab + penalty·log n_b."""

    penalty: Param = 1.0

    def __post_init__(self) -> None:
        self.penalty = checks.nonnegative("penalty", self.penalty)

    def scores(self, family: Family, state: Search, pairs: Pairs, stream: Stream) -> Array:
        challenge = -family.likelihood_ratio(pairs) - self.penalty * jnp.log(pairs.counts)
        return _leader_or_challenger(leader_is_short(family, pairs), pairs, challenge)


class TopTwoThompson(SamplingRule, broadcasts=True):
    """A posterior draw's best arm with probability `leader_share`, else its rival with the least Z_ab."""

    leader_share: Param = 0.5

    def __post_init__(self) -> None:
        self.leader_share = checks.real("leader_share", self.leader_share, 0)
        checks.require("leader_share", self.leader_share, lambda x: (x > 0) & (x < 1), "above 0 and below 1")

    def scores(self, family: Family, state: Search, pairs: Pairs, stream: Stream) -> Array:
        pairs = pairs._replace(leader=argmax(once(family.sample(pairs.counts, pairs.means, stream)), stream))
        challenge = jnp.where(pairs.gaps > 0, -family.likelihood_ratio(pairs), 0)
        return _leader_or_challenger(once(stream.uniform() < self.leader_share), pairs, challenge)


class LUCB(SamplingRule, broadcasts=True):
    """In turn the leader, and the rival with the highest upper bound at log(5Kt⁴/4) + `level`."""

    level: Param = -math.log(0.05)

    def aimed_at(self, level: float) -> Self:
        return self._with(level=np.float64(level))

    def scores(self, family: Family, state: Search, pairs: Pairs, stream: Stream) -> Array:
        pulls = state.stats.pulls
        level = once(self.level + math.log(1.25 * len(pairs.counts)) + 4 * jnp.log(pulls + 1.0))
        return _leader_or_challenger(
            pulls % 2 == 0, pairs, family.upper_bound(pairs.counts, pairs.means, level)
        )


class RoundRobin(SamplingRule, broadcasts=True):
    """The least-pulled arm: equal allocation, in a new random order each round."""

    def scores(self, family: Family, state: Search, pairs: Pairs, stream: Stream) -> Array:
        return (lowest(state.stats.counts) - state.stats.counts).astype(float)
