"""What `identify` does between two verdicts: a pull or a whole batch. And what it counts."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbandits.core import Environment, Explorer, Stream, once, take
from jaxbandits.core.arms import first_highest, total
from jaxbandits.core.batching import BatchExplorer, places
from jaxbandits.run.lane import AGENT, REWARD, Lane, Trace, pull


class Counters(NamedTuple):
    """A run's costs so far. The last two are None unless the explorer plays in batches."""

    pulls: Any
    switches: Any
    batches: Any = None
    switches_between: Any = None

    @staticmethod
    def start(explorer: Explorer, zeros: Array) -> "Counters":
        return Counters(*[zeros] * (4 if isinstance(explorer, BatchExplorer) else 2))


def move(
    env: Environment,
    explorer: Any,
    lane: Lane,
    counters: Counters,
    last_arm: Array,
    stream: Stream,
    traced: bool,
) -> tuple[Lane, Counters, Trace]:
    """A whole batch, if the environment can draw its means and nothing needs more; otherwise one pull."""
    if counters.batches is not None and not traced and explorer.observed(lane.agent).variances is None:
        counts = explorer.plan(lane.agent, lane.context, stream.fork(AGENT))
        means = env.batch_means(lane.env, lane.context, counts, stream.fork(REWARD))
        if means is not None:
            return _batch(explorer, lane, counters, last_arm, counts, once(jnp.where(counts > 0, means, 0)))
    moved, pulled = pull(env, explorer, lane, stream)
    switched = (last_arm >= 0) & (pulled.arm != last_arm)
    counted = Counters(counters.pulls + 1, counters.switches + switched)
    if counters.batches is not None:
        opens = explorer.between_batches(lane.agent)
        counted = Counters(
            *counted[:2], counters.batches + opens, counters.switches_between + (opens & switched)
        )
    return moved, counted, pulled


def _batch(
    explorer: BatchExplorer, lane: Lane, counters: Counters, last_arm: Array, counts: Array, means: Array
) -> tuple[Lane, Counters, Trace]:
    """The trace holds the batch's last arm, and a gap that is NaN if the batch failed."""
    played = counts > 0
    ending = first_highest(jnp.where(played, places(len(counts), last_arm), -1))
    between = (last_arm >= 0) & ~take(played, last_arm)
    switches = counters.switches + total(played.astype(jnp.int32)) - 1 + between
    counted = Counters(
        once(counters.pulls + total(counts)),
        switches,
        counters.batches + 1,
        counters.switches_between + between,
    )
    moved = lane._replace(agent=explorer.finish_batch(lane.agent, counts, means, ending))
    return moved, counted, Trace(ending, None, jnp.where(jnp.isfinite(total(means)), 0, jnp.nan))
