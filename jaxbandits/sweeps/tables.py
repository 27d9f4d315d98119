"""A sweep's results, as tidy tables."""

import collections
from typing import TYPE_CHECKING

import numpy as np

from jaxbandits.run import Comparison
from jaxbandits.run.results import NOT_KEPT
from jaxbandits.run.tally import Tally
from jaxbandits.sweeps.chunks import Part
from jaxbandits.sweeps.layout import Layout

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_RUN_COLUMNS = (
    "run",
    "state",
    "delta",
    "visits",
    "regret",
    "pulls",
    "switches",
    "arm",
    "correct",
    "stopped",
    "failed",
)


class Sweep:
    """Every table starts with a column for each axis of the grid, and `method`.

    Attributes:
        axes: Each axis's values, or their labels.
        done: The share of all runs that the tables cover. It is under 1 for a sweep that is not finished.
    """

    def __init__(self, layout: Layout, tables: dict[str, "DataFrame"], done: float) -> None:
        self.layout, self.axes, self.done, self.tables = layout, layout.axes, done, tables

    def _table(self, name: str, lacking: str) -> "DataFrame":
        if name not in self.tables:
            raise ValueError(lacking if self.done else "no chunk of this sweep has finished")
        return self.tables[name].copy(deep=False)

    def summary(self, by_state: bool = False) -> "DataFrame":
        """The runner's summary of each cell and method."""
        return self._table("states" if by_state else "summary", "by_state needs delta, and latent states")

    def arms(self) -> "DataFrame":
        """Each arm's pulls and mean reward, in each cell and method."""
        return self._table("arms", "")

    def differences(self) -> "DataFrame":
        """Within each cell, every pair of methods' paired difference with its 95% interval."""
        return self._table("differences", "differences need at least two methods")

    def runs(self) -> "DataFrame":
        """A row for each run and δ or budget; or for each run, with its regret at the horizon."""
        return self._table("runs", NOT_KEPT)

    def plot(self, x: str | None = None) -> "Figure":
        """A panel for each cell; or, with the axis `x` along the bottom, for each value of the other axes.

        By default `x` is the longest axis of numbers, if it has more than four.
        """
        from jaxbandits import plot

        return plot.facets(self.summary(), list(self.axes), x)

    def __repr__(self) -> str:
        return f"Sweep(cells={self.layout.cells}, runs={self.layout.runs}, done={self.done:.0%})"


class Gatherer:
    """Merges chunks in order, however they arrive, and shrinks each finished cell to its tables."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self.seen = layout, set[int]()
        self._waiting: dict[int, Part] = {}
        self._open: dict[int, tuple[int, Part]] = {}
        self._tables: dict[str, dict[int, DataFrame]] = collections.defaultdict(dict)
        self._runs = 0

    def add(self, chunk: int, part: Part) -> None:
        size, cell = self._layout.chunks_in_cell, chunk // self._layout.chunks_in_cell
        self.seen.add(chunk)
        self._waiting[chunk] = part
        while (
            following := self._open.get(cell, (cell * size,))[0]
        ) in self._waiting and following // size == cell:
            self._merge(following)
        if following == (cell + 1) * size:
            self._close(cell)

    def _merge(self, chunk: int) -> None:
        cell, part = chunk // self._layout.chunks_in_cell, self._waiting.pop(chunk)
        self._open[cell] = chunk + 1, self._open[cell][1].merged(part) if cell in self._open else part

    def _close(self, cell: int) -> None:
        _, part = self._open.pop(cell)
        self._runs += part.runs
        for name, table in _cell_tables(self._layout, part).items():
            self._tables[name][cell] = table

    def result(self) -> Sweep:
        import pandas as pd

        for chunk in sorted(self._waiting):
            self._merge(chunk)
        for cell in list(self._open):
            self._close(cell)
        tables = {}
        for name, parts in self._tables.items():
            cells = sorted(parts)
            tables[name] = table = pd.concat([parts[cell] for cell in cells], ignore_index=True)
            rows = np.repeat(np.arange(len(cells)), [len(parts[cell]) for cell in cells])
            labels = pd.DataFrame([self._layout.labels(cell) for cell in cells])
            for position, axis in enumerate(labels):
                table.insert(position, axis, labels[axis].array[rows], allow_duplicates=True)
        return Sweep(self._layout, tables, self._runs / (self._layout.cells * self._layout.runs))


def _cell_tables(layout: Layout, part: Part) -> dict[str, "DataFrame"]:
    import pandas as pd

    played = dict(zip(layout.methods, part.methods, strict=True))
    results = Comparison(
        {name: layout.task.result(part.runs, x.totals, x.bounds) for name, x in played.items()}
    )
    arms, totals = results.arms(), part.methods[0].totals
    if layout.arms:
        arms.insert(2, "label", np.array(layout.arms, object)[arms.arm])
    if layout.turned_at is not None:
        arms["mean_reward"] = layout.turned_at - arms.mean_reward
    tables = {"summary": results.summary(), "arms": arms}
    if layout.task.name == "identify" and isinstance(totals, Tally) and None not in totals.groups:
        tables["states"] = results.summary(by_state=True)
    if part.differences:
        tables["differences"] = results._tabulate(part.differences)
    if layout.keep_runs:
        tables["runs"] = pd.concat(
            pd.DataFrame({"method": name} | {key: rows[key] for key in _RUN_COLUMNS if key in rows})
            for name, x in played.items()
            for rows in x.rows
        )
    return tables
