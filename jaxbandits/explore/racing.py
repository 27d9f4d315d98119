"""BatchRacing (Jun et al. 2016): drop arms by confidence bounds until one is left."""

import math
from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandits.beliefs import ArmStats
from jaxbandits.core import (
    Explorer,
    Param,
    PyTree,
    Spec,
    Stream,
    Verdict,
    argmax,
    checks,
    once,
    one_hot,
    static,
    take,
)
from jaxbandits.core.arms import highest, lowest, priorities
from jaxbandits.explore.batched import BatchRule
from jaxbandits.explore.best_arm import Search
from jaxbandits.families import Family
from jaxbandits.families.base import check_family
from jaxbandits.solvers.rounding import Ranking, largest_remainders, levelled


class Race(Explorer, broadcasts=True):
    """The survivors and their bounds. The radius is 2σ·√(4·log(log₂(2n)/ω)/n), with ω = √(δ/(6K))."""

    family: Family
    radius: str = static(default="proven")
    epsilon: Param = 0.0
    level: Param = -math.log(0.05)

    def __post_init__(self) -> None:
        check_family(self.family)
        self.family.spread()  # refuses an unknown noise
        checks.one_of("radius", self.radius, ("proven", "unscaled"))
        self.epsilon = checks.nonnegative("epsilon", self.epsilon)

    @property
    def tolerance(self) -> Param:
        return self.epsilon

    def aimed_at(self, level: float) -> Self:
        return self._with(level=np.float64(level))

    def init(self, spec: Spec) -> Search:
        self.family.check_arms(spec.arms)
        return Search(ArmStats.empty(spec.arms), jnp.ones(spec.arms, bool))

    def _bounds(self, state: Search) -> tuple[Array, Array]:
        """Lower and upper bounds; both -inf for an arm that was dropped."""
        stats, survives = state
        level = jnp.log(jnp.log2(2 * stats.sizes)) + (self.level + math.log(6 * len(survives))) / 2
        radius = (2 * self.family.spread() if self.radius == "proven" else 1) * jnp.sqrt(
            4 * level / stats.sizes
        )
        radius = once(stats.unpulled_first(radius))
        return jnp.where(survives, stats.means - radius, -jnp.inf), jnp.where(
            survives, stats.means + radius, -jnp.inf
        )

    def absorb(self, state: Search, counts: Array, means: Array) -> Search:
        state = state._replace(stats=state.stats.absorb(counts, means))
        lower, upper = self._bounds(state)
        return state._replace(memory=state.memory & (upper >= once(highest(lower))))

    def verdict(self, state: Search, context: PyTree, stream: Stream) -> Verdict:
        lower, upper = self._bounds(state)
        arm = argmax(jnp.where(state.memory & (state.stats.counts > 0), state.stats.means, -jnp.inf), stream)
        rival = highest(jnp.where(one_hot(arm, len(upper)), -jnp.inf, upper))
        return Verdict(arm, jnp.where(rival <= take(lower, arm) + self.epsilon, jnp.inf, -jnp.inf))

    def observed(self, state: Search) -> ArmStats:
        return state.stats


class EvenSpread(BatchRule, broadcasts=True):
    """Each pull of the batch goes to the survivor with the fewest."""

    def plan(self, explorer: Race, state: Search, context: PyTree, stream: Stream) -> Array:
        counts, survives = state.stats.counts, state.memory
        fewest = once(lowest(jnp.where(survives, counts, checks.MAX_COUNT)))
        behind = jnp.where(survives, fewest - counts, -jnp.inf)
        ranking = Ranking(behind, priorities(behind, stream))
        return largest_remainders(levelled(ranking, survives, self.batch_size), self.batch_size, ranking)
