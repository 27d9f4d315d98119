"""Several methods side by side, on the same instances and noise."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxbandits.core import Agent, Environment
from jaxbandits.run.intervals import Mean
from jaxbandits.run.lane import check_pair
from jaxbandits.run.nesting import each

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame


class Costs(NamedTuple):
    """What methods are compared on, as (levels, runs); and where a run failed, or hit the cap.

    Those two may have one row for all levels.
    """

    values: np.ndarray
    failed: np.ndarray
    capped: np.ndarray


class Difference(NamedTuple):
    """One method's costs less another's, on the runs in which neither failed."""

    mean: Mean
    capped: np.ndarray

    @staticmethod
    def of(baseline: Costs, other: Costs) -> "Difference":
        levels = len(other.values)
        mean = Mean.of(other.values - baseline.values, ~(baseline.failed | other.failed))
        capped = (baseline.capped | other.capped).sum(axis=1)
        return Difference(
            dataclasses.replace(mean, count=np.resize(mean.count, levels)), np.resize(capped, levels)
        )

    @staticmethod
    def of_pairs(costs: Sequence[Costs]) -> list["Difference"]:
        """Each later method less each earlier one."""
        return [Difference.of(*pair) for pair in itertools.combinations(costs, 2)]

    def merged(self, other: "Difference") -> "Difference":
        return Difference(self.mean + other.mean, self.capped + other.capped)


class Comparison(dict):
    """Results by method name, from the same instances and noise."""

    def _stack(self, table: Callable[[Any], "DataFrame"]) -> "DataFrame":
        import pandas as pd

        tables = [table(result) for result in self.values()]
        for name, rows in zip(self, tables, strict=True):
            rows.insert(0, "method", [name] * len(rows))
        return pd.concat(tables, ignore_index=True)

    def summary(self, **options: Any) -> "DataFrame":
        """The methods' summaries, with a column `method`."""
        return self._stack(lambda result: result.summary(**options))

    def arms(self) -> "DataFrame":
        """The methods' tables of arms."""
        return self._stack(lambda result: result.arms())

    def differences(self) -> "DataFrame":
        """Each pair of methods' paired difference in pulls, regret or success, with its 95% interval."""
        return self._tabulate(Difference.of_pairs([result.costs() for result in self.values()]))

    def _tabulate(self, differences: Sequence[Difference]) -> "DataFrame":
        import pandas as pd

        if len(self) < 2:
            raise ValueError("differences need at least two methods")
        levels, tables = next(iter(self.values())).levels, []
        for (baseline, method), (mean, capped) in zip(
            itertools.combinations(self, 2), differences, strict=True
        ):
            low, high = mean.interval
            columns = {"difference": mean.estimate, "difference_low": low, "difference_high": high}
            counts = {"runs": mean.count} | ({"capped": capped} if "delta" in levels else {})
            tables.append(pd.DataFrame({"method": method, "baseline": baseline} | levels | columns | counts))
        return pd.concat(tables, ignore_index=True)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """All methods in one plot."""
        from jaxbandits import plot

        return plot.summary(self.summary(), ax)


def check_methods(env: Environment, agents: Mapping[str, Any], kind: type[Agent]) -> None:
    if not agents:
        raise ValueError(f"the dict of {kind.__name__.lower()}s is empty")
    for agent in agents.values():
        check_pair(env, agent, kind)


def compare(
    play: Callable[[Any], Any], env: Environment, agents: Mapping[str, Any], kind: type[Agent], label: str
) -> Comparison:
    check_methods(env, agents, kind)
    results: list = []
    each([functools.partial(play, agent) for agent in agents.values()], label, results.append)
    return Comparison(zip(agents, results, strict=True))
