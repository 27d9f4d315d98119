"""Each arm's count and mean reward."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbandits.core import Agent, PyTree, Spec, once, put, take
from jaxbandits.core.arms import larger, total
from jaxbandits.families import Family


class ArmStats(NamedTuple):
    """Counts and running means.

    Attributes:
        pulls: The pulls of all arms.
        counts: Each arm's pulls, as integers.
        means: Each arm's mean reward; 0 before its first pull.
        residues: What rounding has left out of `means`. Without it a float32 mean stops moving.
        variances: Each arm's mean squared deviation, or None if nothing needs it.
    """

    pulls: Array
    counts: Array
    means: Array
    residues: Array
    variances: Any = None

    @staticmethod
    def empty(arms: int, variances: bool = False) -> "ArmStats":
        zeros = jnp.zeros(arms)
        return ArmStats(
            jnp.zeros((), jnp.int32), jnp.zeros(arms, jnp.int32), zeros, zeros, zeros if variances else None
        )

    def estimate(self, family: Family) -> Family:
        """`family`, with whatever it leaves unknown estimated from these rewards."""
        return family.given(self.counts, self.means, self.variances)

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
        moved, variances = mean + change, self.variances
        if variances is not None:
            before = take(variances, arm)
            variances = put(
                variances, arm, once(before + ((reward - mean) * (reward - moved) - before) / count)
            )
        return ArmStats(
            self.pulls + 1,
            put(self.counts, arm, count),
            put(self.means, arm, moved),
            put(self.residues, arm, change - (moved - mean)),
            variances,
        )

    def absorb(self, counts: Array, means: Array, variances: Any = None) -> "ArmStats":
        """Add `counts` more pulls of each arm, whose rewards have these `means` and, if kept, `variances`."""
        merged = self.counts + counts
        share = counts / larger(merged, 1)
        change = once((means - self.means - self.residues) * share + self.residues)
        moved = self.means + change
        if self.variances is not None:
            variances = self.variances + share * (
                variances - self.variances + (1 - share) * (means - self.means) ** 2
            )
        return ArmStats(self.pulls + total(counts), merged, moved, change - (moved - self.means), variances)

    @property
    def batch(self) -> tuple[Array, ...]:
        """These rewards, as the arguments of `absorb`."""
        return (self.counts, self.means) + (() if self.variances is None else (self.variances,))


class StatsAgent(Agent):
    """An agent whose whole state is its `ArmStats`."""

    def init(self, spec: Spec) -> ArmStats:
        return ArmStats.empty(spec.arms)

    def update(self, state: ArmStats, context: PyTree, arm: Array, reward: Array) -> ArmStats:
        return state.add(arm, reward)

    def observed(self, state: ArmStats) -> ArmStats:
        return state
