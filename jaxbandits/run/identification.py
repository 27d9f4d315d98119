"""The results of `identify`."""

import dataclasses
import functools
import operator
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jaxbandits import bounds
from jaxbandits.core import Environment, Param, Stream
from jaxbandits.run.intervals import mean_interval, rate_interval
from jaxbandits.run.lane import INSTANCE, Trace
from jaxbandits.run.results import NOT_KEPT, arm_table
from jaxbandits.run.stopping_loop import ARM_SHIFT, CORRECT, FAILED, STOPPED, Finished
from jaxbandits.run.tally import OUTCOMES, SAMPLED_RUNS, Group, Tally

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

_QUANTILES = {"pulls_q10": 0.1, "pulls_median": 0.5, "pulls_q90": 0.9}


@dataclasses.dataclass(eq=False, repr=False)
class Identification:
    """When and how many searches stopped. Arrays have a row for each run and a column for each δ.

    A run that did not stop has the values of its last step.

    Attributes:
        delta: The error levels, in the order given.
        runs: The number of runs.
        traces: Every pull of the first runs, if `trace` asked for them.
    """

    delta: np.ndarray
    runs: int
    traces: list[Trace]
    _record: Finished | Tally
    _stream: Stream
    _env: Environment
    _epsilon: Param

    @property
    def _rows(self) -> Finished:
        if isinstance(self._record, Tally):
            raise ValueError(NOT_KEPT)
        return self._record

    @property
    def pulls(self) -> np.ndarray:
        return self._rows.counters.pulls

    @property
    def switches(self) -> np.ndarray:
        """How often a pull's arm differed from the one before."""
        return self._rows.counters.switches

    @functools.cached_property
    def arm(self) -> np.ndarray:
        """The recommended arm."""
        return self._rows.outcome >> ARM_SHIFT

    @functools.cached_property
    def correct(self) -> np.ndarray:
        """Whether the recommended arm is within the explorer's ε of the best."""
        return (self._rows.outcome & CORRECT) > 0

    @functools.cached_property
    def stopped(self) -> np.ndarray:
        """Whether the stopping rule was met."""
        return (self._rows.outcome & STOPPED) > 0

    @functools.cached_property
    def failed(self) -> np.ndarray:
        """Whether the run first met a reward that is not finite, NaN evidence, or an arm out of range."""
        return (self._rows.outcome & FAILED) > 0

    @property
    def counts(self) -> np.ndarray:
        """(runs, arms): each arm's pulls at the end of the run, which is at the smallest δ."""
        return self._rows.counts

    @property
    def means(self) -> np.ndarray:
        """(runs, arms): each arm's mean reward at the end of the run; NaN if it was never pulled."""
        return self._rows.means

    @property
    def state(self) -> np.ndarray | None:
        """(runs,): the true latent state, if the environment has one."""
        return self._rows.group

    @functools.cached_property
    def tally(self) -> Tally:
        """The exact summary that tables are made from. Tallies of different runs add up."""
        return self._record if isinstance(self._record, Tally) else Tally.of(self._record)

    @property
    def _pooled(self) -> Group:
        return functools.reduce(operator.add, self.tally.groups.values())

    @functools.cached_property
    def _bounds(self) -> dict[int | None, np.ndarray]:
        """Each state's lower bound, averaged over the instances of its first runs."""
        level, groups = bounds.confidence_level(self.delta), self.tally.groups

        def bound(run: Param) -> jax.Array | None:
            instance = self._env.init(self._stream.at(0, run).fork(INSTANCE))
            return self._env.lower_bound(instance, level, self._epsilon)

        samples = [group.sample for group in groups.values()]
        values = jax.lax.map(bound, np.concatenate(samples), batch_size=SAMPLED_RUNS)
        if values is None:
            return dict.fromkeys(groups, np.full_like(level, np.nan))
        parts = np.split(
            np.where(level > 0, np.asarray(values, float), 0),
            np.cumsum([len(s) for s in samples[:-1]], dtype=int),
        )
        return {state: part.mean(axis=0) for state, part in zip(groups, parts, strict=True)}

    def summary(self, by_state: bool = False) -> "DataFrame":
        """A row for each δ, or for each true state and δ. docs/results.md explains the columns."""
        import pandas as pd

        groups = self.tally.groups
        if not by_state:
            bound = sum(self._bounds[state] * group.runs / self.runs for state, group in groups.items())
            return pd.DataFrame(self._table(self._pooled, np.asarray(bound)))
        if None in groups:
            raise ValueError(
                f"by_state needs an environment with latent states, not {type(self._env).__name__}"
            )
        states = sorted(groups)  # type: ignore[type-var]
        return pd.DataFrame(
            [{"state": s} | row for s in states for row in self._table(groups[s], self._bounds[s])]
        )

    def _table(self, group: Group, bound: np.ndarray) -> list[dict[str, Any]]:
        return [
            {"delta": delta} | describe(group, column, bound[column])
            for column, delta in enumerate(self.delta)
        ]

    def arms(self) -> "DataFrame":
        """A row for each arm, at the smallest δ: its pulls, its reward, and how often runs chose it."""
        pooled = self._pooled
        table = arm_table(pooled.arm_pulls, pooled.arm_rewards, self.runs)
        return table.assign(recommended=pooled.recommended[np.argmin(self.delta)] / self.runs)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Mean pulls against log(1/δ), with the lower bound."""
        from jaxbandits import plot

        return plot.summary(self.summary(), ax)

    def __repr__(self) -> str:
        return f"Identification(runs={self.runs}, deltas={len(self.delta)})"


def describe(group: Group, column: int, bound: float) -> dict[str, Any]:
    """One row of a summary. Failed runs are counted, and left out of every other figure."""
    cells = group.histogram[column * OUTCOMES : (column + 1) * OUTCOMES].tocoo()
    usable = (cells.row & FAILED) == 0
    order = np.argsort(cells.col[usable])
    outcome, pulls, weight = (x[usable][order] for x in (cells.row, cells.col, cells.data))
    count, stopped = int(weight.sum()), (outcome & STOPPED) > 0
    errors, unstopped = int(weight[stopped & ((outcome & CORRECT) == 0)].sum()), int(weight[~stopped].sum())
    scale = 1 / count if count else np.nan
    mean = np.dot(weight, pulls.astype(float)) * scale
    low, high = mean_interval(mean, np.dot(weight, (pulls - mean) ** 2), count)
    ranks = np.searchsorted(np.cumsum(weight), count * np.array(list(_QUANTILES.values())))
    error_low, error_high = rate_interval(errors, count)
    return {
        "mean_pulls": mean,
        "mean_is": "lower bound" if unstopped else "estimate",
        "pulls_low": float(low),
        "pulls_high": float(high),
        **dict(zip(_QUANTILES, pulls[ranks] if count else [np.nan] * len(ranks), strict=True)),
        "lower_bound": bound,
        "error_rate": errors * scale,
        "error_low": error_low,
        "error_high": error_high,
        "not_stopped": unstopped * scale,
        **{f"mean_{name}": total[column] * scale for name, total in group.sums.items()},
        "runs": int(cells.data.sum()),
        "failed": int(cells.data.sum()) - count,
    }
