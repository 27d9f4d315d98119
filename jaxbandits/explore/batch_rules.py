"""Rules that fill a batch with few switches."""

import jax.numpy as jnp
from jax import Array, lax

from jaxbandits.beliefs import ArmStats
from jaxbandits.core import Explorer, Param, PyTree, Stream, argmax, checks, once, one_hot, take
from jaxbandits.core.arms import larger, lowest, priorities, total
from jaxbandits.explore.batched import BatchRule, whole_leaf
from jaxbandits.explore.best_arm import BestArm, Search
from jaxbandits.explore.sampling import CTracking
from jaxbandits.solvers.rounding import Ranking, in_order, largest_remainders, levelled


class _SwitchLimited(BatchRule):
    max_switches: Param

    def __post_init__(self) -> None:
        super().__post_init__()
        self.max_switches = whole_leaf("max_switches", self.max_switches, 0)
        if not checks.traced(self) and self.max_switches >= self.batch_size:
            raise ValueError(
                f"max_switches is {self.max_switches}, but a batch of {self.batch_size} pulls can hold "
                f"at most {self.batch_size - 1} switches"
            )


class _Tracking(_SwitchLimited):
    """Shares the batch among the arms with the largest C-tracking deficits."""

    def suited(self, explorer: BestArm) -> BestArm:
        return explorer._with(rule=CTracking(self.batch_size))

    def shares(self, deficits: Ranking, chosen: Array) -> Array:
        raise NotImplementedError

    def fill(self, deficits: Array, stream: Stream) -> Array:
        ranking = Ranking(deficits, priorities(deficits, stream), self.max_switches + 1)
        shares = self.shares(ranking, ranking.ranks <= self.max_switches)
        return largest_remainders(shares, self.batch_size, ranking)

    def plan(self, explorer: BestArm, state: Search, context: PyTree, stream: Stream) -> Array:
        return self.fill(state.memory, stream)


class SparseGreedy(_Tracking, broadcasts=True):
    """The batch that leaves the least positive deficit in sum."""

    def shares(self, deficits: Ranking, chosen: Array) -> Array:
        first = once(in_order(deficits, chosen, self.batch_size))
        # Handing out what is left one by one, to the largest deficit, levels the deficits.
        return jnp.where(
            once(total(first) < self.batch_size), levelled(deficits, chosen, self.batch_size), first
        )


class SparseProportional(_Tracking, broadcasts=True):
    """The batch in proportion to the chosen arms' positive deficits."""

    def shares(self, deficits: Ranking, chosen: Array) -> Array:
        positive = once(jnp.where(chosen, larger(deficits.scores, 0), 0))
        # Deficits sum to the batch size, so the largest is positive.
        return positive * once(self.batch_size / total(positive))


class Stretches(_SwitchLimited, broadcasts=True):
    """max_switches + 1 equal stretches, each chosen as if the earlier ones were already counted.

    With `growth`, a batch is one stretch of at least `growth` times its arm's pulls so far.
    """

    growth: Param = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.growth = checks.probability("growth", self.growth)
        if not checks.traced(self) and self.growth > 0 and self.max_switches > 0:
            raise ValueError("with growth a batch is a single stretch, so max_switches must be 0")

    def length(self, stats: ArmStats, arm: Array) -> Array:
        return larger(self.batch_size, (self.growth * take(stats.counts, arm)).astype(jnp.int32))

    def plan(self, explorer: BestArm, state: Search, context: PyTree, stream: Stream) -> Array:
        stats, stretches = state.stats, self.max_switches + 1
        pairs, unseen = explorer.pairs(stats, stream), once(lowest(stats.counts) == 0)

        def add_stretch(number: Array, planned: Array) -> Array:
            counts, draws = stats.counts + planned, stream.fork(number + 1)
            supposed = pairs._replace(counts=larger(counts, 1).astype(float))
            scores = explorer.rule.scores(stats.estimate(explorer.family), state, supposed, draws.fork(1))
            arm = argmax(jnp.where(unseen, -counts, scores), draws)
            return planned + one_hot(arm, len(counts)) * once((self.length(stats, arm) + number) // stretches)

        return lax.fori_loop(0, jnp.max(stretches), add_stretch, jnp.zeros_like(stats.counts))


class OneStretch(BatchRule, broadcasts=True):
    """The whole batch on the arm that the explorer selects."""

    def plan(self, explorer: Explorer, state: PyTree, context: PyTree, stream: Stream) -> Array:
        arms = len(explorer.observed(state).counts)
        return one_hot(explorer.select(state, context, stream), arms) * self.batch_size
