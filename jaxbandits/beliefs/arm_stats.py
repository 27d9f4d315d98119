"""Each arm's count and mean reward."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbandits.core import Agent, PyTree, Spec, once, put, take
from jaxbandits.core.arms import larger, total


class ArmStats(NamedTuple):
    """Counts and running means.

    Attributes:
        pulls: The pulls of all arms.
        counts: Each arm's pulls, as integers.
        means: Each arm's mean reward; 0 before its first pull.
        residues: What rounding has left out of `means`. Without it a float32 mean stops moving.
    """

    pulls: Array
    counts: Array
    means: Array
    residues: Array

    @staticmethod
    def empty(arms: int) -> "ArmStats":
        return ArmStats(
            jnp.zeros((), jnp.int32), jnp.zeros(arms, jnp.int32), jnp.zeros(arms), jnp.zeros(arms)
        )

    @property
    def sizes(self) -> Array:
        """The counts as floats, at least 1 so that they can divide."""
        return larger(self.counts, 1).astype(float)

    def unpulled_first(self, scores: Array) -> Array:
        return jnp.where(self.counts == 0, jnp.inf, scores)

    def add(self, arm: Array, reward: Array) -> "ArmStats":
        count, mean = once((take(self.counts, arm) + 1, take(self.means, arm)))
        residue = take(self.residues, arm)
        change = once((reward - mean - residue) / count + residue)
        moved = mean + change
        return ArmStats(
            self.pulls + 1,
            put(self.counts, arm, count),
            put(self.means, arm, moved),
            put(self.residues, arm, change - (moved - mean)),
        )

    def absorb(self, counts: Array, means: Array) -> "ArmStats":
        """Add `counts` more pulls of each arm, whose rewards average to `means`."""
        merged = self.counts + counts
        change = once((means - self.means - self.residues) * (counts / larger(merged, 1)) + self.residues)
        moved = self.means + change
        return ArmStats(self.pulls + total(counts), merged, moved, change - (moved - self.means))


class StatsAgent(Agent):
    """An agent whose whole state is its `ArmStats`."""

    def init(self, spec: Spec) -> ArmStats:
        return ArmStats.empty(spec.arms)

    def update(self, state: ArmStats, context: PyTree, arm: Array, reward: Array) -> ArmStats:
        return state.add(arm, reward)

    def observed(self, state: ArmStats) -> ArmStats:
        return state
