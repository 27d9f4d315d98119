"""Playing one chunk: every method of a cell, on a range of runs. This is what a Dask worker runs."""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np

from jaxbandits.core import Environment, Param
from jaxbandits.run.comparison import Costs, Difference
from jaxbandits.run.nesting import each, inside, unseen
from jaxbandits.run.programs import precision
from jaxbandits.run.results import Moments
from jaxbandits.run.tally import Tally
from jaxbandits.sweeps.tasks import Task


class Played(NamedTuple):
    """One method's runs: their summary, each state's lower bound, and pieces of the per-run columns."""

    totals: Moments | Tally
    bounds: dict[int | None, np.ndarray]
    rows: list[dict[str, np.ndarray]]

    def merged(self, later: "Played") -> "Played":
        return Played(self.totals + later.totals, later.bounds | self.bounds, self.rows + later.rows)  # type: ignore[operator]


class Part(NamedTuple):
    """The results of one or more chunks of a cell."""

    runs: int
    methods: list[Played]
    differences: list[Difference]

    def merged(self, later: "Part") -> "Part":
        return Part(
            self.runs + later.runs,
            list(map(Played.merged, self.methods, later.methods)),
            list(map(Difference.merged, self.differences, later.differences)),
        )


@dataclasses.dataclass(frozen=True)
class Play:
    """One method's share of a chunk. Two with the same `twin` and `runs` give the same result.

    Attributes:
        twin: Names a method and environment that recur in other cells of this sweep; else None.
    """

    twin: str | None
    runs: range
    key: Param = dataclasses.field(compare=False)
    env: Environment = dataclasses.field(compare=False)
    agent: Any = dataclasses.field(compare=False)
    task: Task = dataclasses.field(compare=False)
    keep_runs: bool = dataclasses.field(compare=False)
    paired: bool = dataclasses.field(compare=False)


def play_chunk(plays: list[Play]) -> Part:
    outcomes: list[tuple] = []
    each(
        [functools.partial(_play if play.twin is None else replay, play) for play in plays],
        "sweep",
        outcomes.append,
    )
    played, costs = zip(*outcomes, strict=True)
    return Part(len(plays[0].runs), list(played), Difference.of_pairs(costs))


def play_remotely(plays: list[Play], float64: bool) -> Part:
    """`play_chunk`, on a worker that has other chunks to fill its cores with."""
    with precision(float64), inside(report=unseen, cores=1):
        return play_chunk(plays)


def _play(play: Play) -> tuple[Played, Costs | None]:
    result = play.task.play(play.key, play.env, play.agent, play.runs, play.keep_runs or play.paired)
    totals = result.moments if play.task.name == "simulate" else result.tally
    rows = [result.columns(play.runs.start)] if play.keep_runs else []
    return Played(totals, getattr(result, "bounds", {}), rows), result.costs() if play.paired else None


replay = functools.lru_cache(maxsize=16)(_play)
