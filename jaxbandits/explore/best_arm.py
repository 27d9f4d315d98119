"""Best-arm identification without a model: a sampling rule and a stopping rule over counts and means."""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from jaxbandits.beliefs import ArmStats
from jaxbandits.core import Explorer, Module, Param, PyTree, Spec, Stream, Verdict, argmax, checks, static
from jaxbandits.core.arms import first_highest, one_hot
from jaxbandits.explore.stopping import THRESHOLDS
from jaxbandits.families import Family, Pairs
from jaxbandits.families.base import check_family


class Search(NamedTuple):
    """An explorer's state: the rewards so far, and whatever else its sampling rule remembers."""

    stats: ArmStats
    memory: PyTree


class SamplingRule(Module):
    """Scores the arms; the explorer pulls each arm once, and then the one with the highest score."""

    def init(self, arms: int) -> PyTree:
        return None

    def scores(self, family: Family, state: Search, pairs: Pairs, stream: Stream) -> Array:
        raise NotImplementedError(f"{type(self).__name__} must define `scores`")

    def remember(self, family: Family, state: Search, pairs: Pairs, pulled: Array) -> PyTree:
        """The memory after `pulled` more pulls of each arm, which `state.stats` and `pairs` include."""
        return state.memory

    def aimed_at(self, level: float) -> Self | None:
        return None


class BestArm(Explorer, broadcasts=True):
    """Finds an arm within `epsilon` of the best, and recommends the arm with the highest mean.

    Attributes:
        family: The kind of reward.
        rule: How to choose the next pull. The guarantee does not depend on it.
        threshold: "mixture", which is proven, or "heuristic", which is not.
        epsilon: How far below the best an acceptable arm may be.
    """

    family: Family
    rule: SamplingRule
    threshold: str = static(default="mixture")
    epsilon: Param = 0.0

    def __post_init__(self) -> None:
        check_family(self.family)
        checks.one_of("threshold", self.threshold, THRESHOLDS)
        self.epsilon = checks.nonnegative("epsilon", self.epsilon)

    @property
    def tolerance(self) -> Param:
        return self.epsilon

    def aimed_at(self, level: float) -> Self | None:
        rule = self.rule.aimed_at(level)
        return None if rule is None else self._with(rule=rule)

    def pairs(self, stats: ArmStats, stream: Stream | None = None) -> Pairs:
        """The empirical leader against every arm. Without a stream, a tie goes to the first arm."""
        means = jnp.where(stats.counts > 0, stats.means, -jnp.inf)
        leader = first_highest(means) if stream is None else argmax(means, stream.fork(0))
        return Pairs(leader, stats.sizes, stats.means, self.epsilon)

    def init(self, spec: Spec) -> Search:
        self.family.check_arms(spec.arms)
        return Search(ArmStats.empty(spec.arms, self.family.needs_variances), self.rule.init(spec.arms))

    def select(self, state: Search, context: PyTree, stream: Stream) -> Array:
        if len(state.stats.counts) == 1:
            return jnp.zeros_like(state.stats.pulls)
        scores = self.rule.scores(
            state.stats.estimate(self.family), state, self.pairs(state.stats, stream), stream.fork(1)
        )
        return argmax(state.stats.unpulled_first(scores), stream)

    def update(self, state: Search, context: PyTree, arm: Array, reward: Array) -> Search:
        return self._after(state, state.stats.add(arm, reward), one_hot(arm, len(state.stats.counts)))

    def absorb(self, state: Search, counts: Array, means: Array, variances: Array | None = None) -> Search:
        """The state after `counts` more pulls of each arm, whose rewards average to `means`."""
        return self._after(state, state.stats.absorb(counts, means, variances), counts)

    def _after(self, state: Search, stats: ArmStats, pulled: Array) -> Search:
        return Search(
            stats,
            self.rule.remember(
                stats.estimate(self.family), Search(stats, state.memory), self.pairs(stats), pulled
            ),
        )

    def verdict(self, state: Search, context: PyTree, stream: Stream) -> Verdict:
        pairs = self.pairs(state.stats, stream)
        return Verdict(
            pairs.leader, THRESHOLDS[self.threshold](state.stats.estimate(self.family), state.stats, pairs)
        )

    def observed(self, state: Search) -> ArmStats:
        return state.stats
