"""Gathering finished searches from all threads."""

from typing import Any

import jax
import numpy as np

from jaxbandits.run.lane import Trace
from jaxbandits.run.stopping_loop import FAILED, Finished
from jaxbandits.run.tally import TALLIED_TOGETHER, Tally
from jaxbandits.run.workers import Job

_FEW = 512  # so few rows are copied, or each would hold on to a whole buffer


class Collector:
    """Puts runs into arrays with a row for each, or into a tally."""

    def __init__(self, job: Job, levels: np.ndarray, keep_runs: bool, traced: int) -> None:
        self._job, self._keep_runs, self._traced = job, keep_runs, traced
        self._levels, self._longest = len(levels), int(np.argmax(levels))
        self._record: Any = None
        self._untallied: list[Finished] = []
        self._pieces: list[Trace] = []
        self._trace_lengths: dict[int, int] = {}

    def add(self, buffer: Finished, filled: slice) -> None:
        rows = jax.tree.map(lambda x: np.asarray(x)[filled], buffer)
        outcome, counters = jax.tree.map(lambda x: x[:, : self._levels], (rows.outcome, rows.counters))
        rows = rows._replace(outcome=outcome, counters=counters)
        for row in np.flatnonzero(rows.run < self._job.first + self._traced):
            # A trace ends with the run, or with its failed pull.
            length = counters.pulls[row, self._longest] + bool(outcome[row, self._longest] & FAILED)
            self._trace_lengths[rows.run[row] - self._job.first] = length
        (self._keep if self._keep_runs else self._hold)(rows)

    def _keep(self, rows: Finished) -> None:
        with self._job.lock:
            if self._record is None:
                self._record = jax.tree.map(lambda x: np.empty((self._job.runs, *x.shape[1:]), x.dtype), rows)
        places = rows.run - self._job.first
        for whole, part in zip(jax.tree.leaves(self._record), jax.tree.leaves(rows), strict=True):
            whole[places] = part

    def _hold(self, rows: Finished) -> None:
        rows = jax.tree.map(np.copy, rows) if len(rows.run) < _FEW else rows
        with self._job.lock:
            self._untallied.append(rows)
            if sum(x.outcome.size + x.counts.size for x in self._untallied) < TALLIED_TOGETHER:
                return
            parts, self._untallied = self._untallied, []
        self._tally(parts)

    def _tally(self, parts: list[Finished]) -> None:
        tally = Tally.of(jax.tree.map(lambda *x: np.concatenate(x), *parts), self._longest)
        with self._job.lock:
            self._record = tally if self._record is None else self._record + tally

    def record(self) -> Finished | Tally:
        """Call it once, when all runs are in."""
        if self._untallied:
            self._tally(self._untallied)
        return self._record

    def add_trace(self, piece: Trace, first_lane: int, steps: int) -> None:
        """The first runs fill the first lanes of one tile."""
        if len(self._trace_lengths) < self._traced:
            lanes = slice(first_lane, first_lane + self._traced)
            self._pieces.append(Trace(*(np.asarray(x)[:steps, lanes].copy() for x in piece)))

    def traces(self) -> list[Trace]:
        joined = [np.concatenate(parts).T for parts in zip(*self._pieces, strict=True)]
        return [Trace(*(x[run, : self._trace_lengths[run]] for x in joined)) for run in range(self._traced)]
