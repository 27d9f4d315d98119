"""The results of `identify`."""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jaxbandits import bounds
from jaxbandits.core import Environment, Param, Stream
from jaxbandits.run.intervals import mean_interval, rate_interval
from jaxbandits.run.lane import INSTANCE, Trace
from jaxbandits.run.searches import Searches
from jaxbandits.run.stopping_loop import CORRECT, FAILED, STOPPED
from jaxbandits.run.tally import OUTCOMES, SAMPLED_RUNS, Group

if TYPE_CHECKING:
    from pandas import DataFrame

_QUANTILES = {"pulls_q10": 0.1, "pulls_median": 0.5, "pulls_q90": 0.9}


@dataclasses.dataclass(eq=False, repr=False)
class Identification(Searches):
    """When and how many searches stopped. Arrays have a row for each run and a column for each δ.

    A run that did not stop has the values of its last step.

    Attributes:
        delta: The error levels, in the order given.
        traces: Every pull of the first runs, if `trace` asked for them.
    """

    delta: np.ndarray
    traces: list[Trace]
    _stream: Stream
    _env: Environment
    _epsilon: Param

    @property
    def _longest(self) -> int:
        return int(np.argmin(self.delta))

    @functools.cached_property
    def _bounds(self) -> dict[int | None, np.ndarray]:
        """Each state's lower bound, averaged over the instances of its first runs."""
        level, groups = bounds.confidence_level(self.delta), self.tally.groups

        samples = [group.sample for group in groups.values()]
        runs = np.concatenate(samples)
        padded = np.resize(runs, (-(-len(runs) // SAMPLED_RUNS), SAMPLED_RUNS))
        values = _instance_bounds(self._env, self._stream, padded, level, float(self._epsilon))
        if values is None:
            return dict.fromkeys(groups, np.full_like(level, np.nan))
        values = np.where(level > 0, np.asarray(values, float).reshape(-1, len(level))[: len(runs)], 0)
        parts = np.split(values, np.cumsum([len(sample) for sample in samples])[:-1])
        return {state: part.mean(axis=0) for state, part in zip(groups, parts, strict=True)}

    def summary(self, by_state: bool = False) -> "DataFrame":
        """A row for each δ, or for each true state and δ. docs/running.md explains the columns."""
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

    def __repr__(self) -> str:
        return f"Identification(runs={self.runs}, deltas={len(self.delta)})"


@jax.jit(static_argnums=4)
def _instance_bounds(env: Environment, stream: Stream, runs: Param, level: Param, epsilon: float) -> Param:
    def bound(run: jax.Array) -> jax.Array | None:
        return env.lower_bound(env.init(stream.at(0, run).fork(INSTANCE)), level, epsilon)

    return jax.lax.map(jax.vmap(bound), runs)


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
