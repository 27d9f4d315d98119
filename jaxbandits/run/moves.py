"""What `identify` does between two verdicts, and what it counts."""

from collections.abc import Callable
from typing import Any, NamedTuple

from jax import Array

from jaxbandits.core import Environment, Explorer, Stream
from jaxbandits.run.lane import Lane, Trace, pull


class Counters(NamedTuple):
    """A run's costs so far."""

    pulls: Any
    switches: Any


class Mover(NamedTuple):
    counters: Callable[[Array], Counters]
    play: Callable[[Environment, Explorer, Lane, Counters, Array, Stream], tuple[Lane, Counters, Trace]]


def mover(env: Environment, explorer: Explorer) -> Mover:
    return Mover(lambda zeros: Counters(zeros, zeros), _one_pull)


def _one_pull(
    env: Environment, explorer: Explorer, lane: Lane, counters: Counters, last_arm: Array, stream: Stream
) -> tuple[Lane, Counters, Trace]:
    lane, pulled = pull(env, explorer, lane, stream)
    switched = (last_arm >= 0) & (pulled.arm != last_arm)
    return lane, Counters(counters.pulls + 1, counters.switches + switched), pulled
