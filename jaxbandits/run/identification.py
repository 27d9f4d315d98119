"""The results of `identify`."""

import dataclasses
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jaxbandits import bounds
from jaxbandits.core import Environment, Param, Stream
from jaxbandits.run.comparison import Costs
from jaxbandits.run.intervals import Mean, rate_interval
from jaxbandits.run.lane import INSTANCE, Trace
from jaxbandits.run.searches import Searches
from jaxbandits.run.stopping_loop import CORRECT, FAILED, STOPPED
from jaxbandits.run.tally import OUTCOMES, SAMPLED_RUNS, Group, Tally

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
    _bounds_of: Callable[[Tally], dict[int | None, np.ndarray]]

    @property
    def _longest(self) -> int:
        return int(np.argmin(self.delta))

    @property
    def levels(self) -> dict[str, np.ndarray]:
        return {"delta": self.delta}

    def costs(self) -> Costs:
        return self._costs(self.pulls)

    @functools.cached_property
    def bounds(self) -> dict[int | None, np.ndarray]:
        """Each true state's lower bound for each δ."""
        return self._bounds_of(self.tally)

    def summary(self, by_state: bool = False) -> "DataFrame":
        """A row for each δ, or for each true state and δ. docs/running.md explains the columns."""
        import pandas as pd

        groups = self.tally.groups
        if not by_state:
            bound = sum(self.bounds[state] * group.runs / self.runs for state, group in groups.items())
            return pd.DataFrame(self._table(self._pooled, np.asarray(bound)))
        if None in groups:
            raise ValueError("by_state needs an environment with latent states")
        states = sorted(groups)  # type: ignore[type-var]
        tables = [pd.DataFrame({"state": s} | self._table(groups[s], self.bounds[s])) for s in states]
        return pd.concat(tables, ignore_index=True)

    def _table(self, group: Group, bound: np.ndarray) -> dict[str, Any]:
        return {"delta": self.delta} | describe(group, bound)

    def __repr__(self) -> str:
        return f"Identification(runs={self.runs}, deltas={len(self.delta)})"


def lower_bounds(
    env: Environment, stream: Stream, delta: np.ndarray, epsilon: Param, tally: Tally
) -> dict[int | None, np.ndarray]:
    """Each state's lower bound, averaged over the instances of its first runs."""
    level, samples = bounds.confidence_level(delta), [group.sample for group in tally.groups.values()]
    runs = np.concatenate(samples)
    padded = np.resize(runs, (-(-len(runs) // SAMPLED_RUNS), SAMPLED_RUNS))
    values = _instance_bounds(env, stream, padded, level, float(epsilon))
    if values is None:
        return dict.fromkeys(tally.groups, np.full_like(level, np.nan))
    values = np.where(level > 0, np.asarray(values, float).reshape(-1, len(level))[: len(runs)], 0)
    parts = np.split(values, np.cumsum([len(sample) for sample in samples])[:-1])
    return {state: part.mean(axis=0) for state, part in zip(tally.groups, parts, strict=True)}


@jax.jit(static_argnums=4)
def _instance_bounds(env: Environment, stream: Stream, runs: Param, level: Param, epsilon: float) -> Param:
    def bound(run: jax.Array) -> jax.Array | None:
        return env.lower_bound(env.init(stream.at(0, run).fork(INSTANCE)), level, epsilon)

    return jax.lax.map(jax.vmap(bound), runs)


def describe(group: Group, bound: Param = np.nan) -> dict[str, Any]:
    """The columns of a summary, with a row for each level. Failed runs are only counted."""
    levels, cells = group.histogram.shape[0] // OUTCOMES, group.histogram.tocoo()
    endings = group.histogram.sum(axis=1).reshape(levels, OUTCOMES)
    count, errors, unstopped = (
        endings[:, :FAILED].sum(axis=1),
        endings[:, STOPPED],
        endings[:, [0, CORRECT]].sum(axis=1),
    )
    usable = (cells.row & FAILED) == 0
    level, pulls, weight = cells.row[usable] // OUTCOMES, cells.col[usable], cells.data[usable]
    scale = 1 / np.where(count > 0, count, np.nan)
    mean = np.bincount(level, weight * pulls.astype(float), levels) * scale
    low, high = Mean(count, mean, np.bincount(level, weight * (pulls - mean[level]) ** 2, levels)).interval
    order = np.argsort(level.astype(np.int64) << 32 | pulls, kind="stable")
    ranks = np.cumsum(count) - count + np.ceil(np.outer(list(_QUANTILES.values()), count))
    quantiles = np.append(pulls[order], 0)[np.searchsorted(np.cumsum(weight[order]), ranks)]
    error_low, error_high = rate_interval(errors, count)
    return {
        "mean_pulls": mean,
        "mean_is": np.where(unstopped > 0, "lower bound", "estimate"),
        "pulls_low": low,
        "pulls_high": high,
        **dict(
            zip(_QUANTILES, quantiles if count.all() else np.where(count > 0, quantiles, np.nan), strict=True)
        ),
        "lower_bound": bound,
        "error_rate": errors * scale,
        "error_low": error_low,
        "error_high": error_high,
        "not_stopped": unstopped * scale,
        **{f"mean_{name}": total * scale for name, total in group.sums.items()},
        "runs": endings.sum(axis=1),
        "failed": endings.sum(axis=1) - count,
    }
