"""Exploration in batches: an explorer that learns only between them, and a rule that fills each."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandits.beliefs import ArmStats
from jaxbandits.core import Explorer, Module, Param, PyTree, Spec, Stream, Verdict, checks, once
from jaxbandits.core.arms import first_highest
from jaxbandits.core.batching import BatchExplorer, places

MAX_BATCH = 2**20


class BatchRule(Module):
    """Fills a batch of `batch_size` pulls."""

    batch_size: Param

    def __post_init__(self) -> None:
        self.batch_size = whole_leaf("batch_size", self.batch_size, 1, MAX_BATCH)

    def plan(self, explorer: Any, state: Any, context: PyTree, stream: Stream) -> Array:
        raise NotImplementedError(f"{type(self).__name__} must define `plan`")

    def suited(self, explorer: Any) -> Any:
        """`explorer`, with whatever in it must follow this rule's parameters."""
        return explorer

    def length(self, stats: ArmStats, arm: Array) -> Array:
        """The size of a batch that starts from `stats` and holds `arm`."""
        return self.batch_size


def whole_leaf(name: str, value: Param, least: int, most: int = checks.MAX_COUNT) -> Param:
    return value if checks.traced(value) else np.int32(checks.whole(name, value, least, most))


class Batching(NamedTuple):
    """The explorer's state when this batch began, and the batch's rewards so far."""

    before: PyTree
    pending: ArmStats
    last_arm: Array


class Batched(BatchExplorer, broadcasts=True):
    """Plays `explorer` in batches, and stops only between them. It keeps that explorer's guarantee.

    Attributes:
        explorer: Gives the belief and the stopping rule. It must define `absorb` and `observed`.
        rule: Fills each batch.
    """

    explorer: Any
    rule: BatchRule

    def __post_init__(self) -> None:
        if not isinstance(self.explorer, Explorer) or not hasattr(self.explorer, "absorb"):
            raise TypeError(
                f"explorer must be an unbatched Explorer with `absorb`, got {self.explorer!r:.60}"
            )
        self.explorer = self.rule.suited(self.explorer)

    @property
    def family(self) -> Any:
        return self.explorer.family

    @property
    def tolerance(self) -> Param:
        return self.explorer.tolerance

    @property
    def short_runs(self) -> bool:
        return True

    def prepare(self) -> Self:
        return self._with(explorer=self.explorer.prepare())

    def aimed_at(self, level: float) -> Self | None:
        aimed = self.explorer.aimed_at(level)
        return None if aimed is None else self._with(explorer=aimed)

    def init(self, spec: Spec) -> Batching:
        before = self.explorer.init(spec)
        variances = self.explorer.observed(before).variances is not None
        return Batching(before, ArmStats.empty(spec.arms, variances), jnp.int32(-1))

    def between_batches(self, state: Batching) -> Array:
        return state.pending.pulls == 0

    def plan(self, state: Batching, context: PyTree, stream: Stream) -> Array:
        """It uses the stream of the batch's first pull, so every pull of the batch finds the same plan."""
        first = stream.at(self.explorer.observed(state.before).pulls)
        return self.rule.plan(self.explorer, state.before, context, first)

    def finish_batch(self, state: Batching, counts: Array, means: Array, last_arm: Array) -> Batching:
        return Batching(self.explorer.absorb(state.before, counts, means), state.pending, last_arm)

    def select(self, state: Batching, context: PyTree, stream: Stream) -> Array:
        left = self.plan(state, context, stream) > state.pending.counts
        return first_highest(jnp.where(left, -places(len(left), state.last_arm), -len(left)))

    def update(self, state: Batching, context: PyTree, arm: Array, reward: Array) -> Batching:
        state = Batching(state.before, state.pending.add(arm, reward), jnp.asarray(arm, jnp.int32))
        ends = once(state.pending.pulls >= self.rule.length(self.explorer.observed(state.before), arm))
        fresh = Batching(self._so_far(state), jax.tree.map(jnp.zeros_like, state.pending), state.last_arm)
        return jax.tree.map(lambda a, b: jnp.where(ends, a, b), fresh, state)

    def _so_far(self, state: Batching) -> PyTree:
        return self.explorer.absorb(state.before, *state.pending.batch)

    def verdict(self, state: Batching, context: PyTree, stream: Stream) -> Verdict:
        """Within a batch there is no evidence, and the recommendation includes the batch's rewards so far."""
        between, settled = self.between_batches(state), self.explorer.verdict(state.before, context, stream)
        latest = jax.lax.cond(
            jnp.all(between),
            lambda: settled.arm,
            lambda: self.explorer.verdict(self._so_far(state), context, stream).arm,
        )
        return Verdict(
            jnp.where(between, settled.arm, latest), jnp.where(between, settled.evidence, -jnp.inf)
        )

    def observed(self, state: Batching) -> ArmStats:
        return self.explorer.observed(state.before).absorb(*state.pending.batch)
