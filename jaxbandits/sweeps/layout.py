"""How a sweep is cut into cells and chunks. It is all that reading a stored sweep needs."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxbandits.core import checks
from jaxbandits.run.programs import on_cpu
from jaxbandits.run.workers import check_size
from jaxbandits.sweeps.tasks import Task

MAX_CELLS = 100_000
MAX_CHUNKS = 1_000_000
_CHUNK_BYTES, _CPU_CHUNK_RUNS, _GPU_CHUNK_RUNS = 2**27, 2**15, 2**20
_SUMMARY_ROW_BYTES, _RUN_ROW_BYTES = 400, 64  # with room to join the cells' tables


@dataclasses.dataclass
class Layout:
    """A cell is one value on each axis, with the last axis fastest. A chunk is some of a cell's runs.

    Attributes:
        axes: Each axis's labels.
        fingerprint: A hash of all that decides the results.
        arms: The arms' labels, if they have any.
        turned_at: If lower is better, the engine's reward r is `turned_at` - r in the user's units.
    """

    task: Task
    methods: list[str]
    axes: dict[str, list]
    runs: int
    chunk_runs: int
    keep_runs: bool
    fingerprint: str
    arms: list[str] | None = None
    turned_at: float | None = None

    @property
    def cells(self) -> int:
        return math.prod(map(len, self.axes.values()))

    @property
    def chunks_in_cell(self) -> int:
        return -(-self.runs // self.chunk_runs)

    @property
    def chunks(self) -> int:
        return self.cells * self.chunks_in_cell

    def place(self, cell: int) -> dict[str, int]:
        """The cell's position on each axis."""
        positions = (
            np.unravel_index(cell, [len(labels) for labels in self.axes.values()]) if self.axes else ()
        )
        return dict(zip(self.axes, map(int, positions), strict=True))

    def labels(self, cell: int) -> dict[str, Any]:
        return {name: self.axes[name][position] for name, position in self.place(cell).items()}

    def runs_of(self, chunk: int) -> range:
        first = chunk % self.chunks_in_cell * self.chunk_runs
        return range(first, min(first + self.chunk_runs, self.runs))

    def check_size(self, arms: int, states: int) -> None:
        """Refuse a sweep whose tables would not fit in memory."""
        levels, methods = len(self.task.levels), len(self.methods)
        grid = f"{self.cells:,} cells, {methods} methods and {levels} levels"
        rows = self.cells * methods * (levels * (1 + states + (methods - 1) / 2) + arms)
        check_size(
            f"the tables of {grid}", rows * _SUMMARY_ROW_BYTES, "use fewer values in the grid, or split it"
        )
        checks.whole("the number of cells in the grid", self.cells, 1, MAX_CELLS)
        if self.keep_runs:
            rows = self.cells * methods * self.runs * (1 if self.task.name == "simulate" else levels)
            size = rows * (_RUN_ROW_BYTES + 16 * len(self.axes))
            check_size(f"a row for each run of {grid}", size, "turn keep_runs off, or use fewer runs")
        if self.chunks > MAX_CHUNKS:
            raise ValueError(
                f"the sweep would have {self.chunks:,} chunks, over the limit of {MAX_CHUNKS:,}: "
                "raise chunk_runs, or use fewer runs"
            )


def chunk_runs(asked: int | None, runs: int, task: Task, methods: Mapping[str, Any], arms: int) -> int:
    """Equal chunks. Long ones waste less on their last runs, and short ones lose less to a crash."""
    run_bytes = len(methods) * (16 * len(task.levels) + 8 * arms)
    if asked is not None:
        asked = min(checks.whole("chunk_runs", asked), runs)
        check_size("a chunk", 8 * asked * run_bytes, "lower chunk_runs")
        return asked
    short = all(getattr(method, "short_runs", False) for method in methods.values())
    most = _CPU_CHUNK_RUNS * (4 if short else 1) if on_cpu() else _GPU_CHUNK_RUNS
    most = max(256, min(_CHUNK_BYTES // run_bytes, most))
    return math.ceil(runs / math.ceil(runs / most))
