"""Monte Carlo runs of best-arm identification, for many δ at once."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, overload

import jax
import numpy as np

from jaxbandits.core import Environment, Explorer, Param, Stream, checks
from jaxbandits.run import programs
from jaxbandits.run.identification import Identification
from jaxbandits.run.lane import Trace, check_pair
from jaxbandits.run.results import Comparison, compare
from jaxbandits.run.stopping_loop import BLOCK, FAILED, Finished, Order, Program, Report, compile_program
from jaxbandits.run.tally import Tally
from jaxbandits.run.workers import MAX_TRACED_RUNS, Job, Pace, check_size, traced_runs

MAX_DELTAS = 1024
DEFAULT_MAX_PULLS = 1_000_000
_REFILL_STEPS = 4


class Request(NamedTuple):
    runs: int
    max_pulls: int
    trace: int
    keep_runs: bool
    first_run: int


@overload
def identify(
    key: Param, env: Environment, explorer: Explorer, *args: Any, **options: Any
) -> Identification: ...
@overload
def identify(
    key: Param, env: Environment, explorer: Mapping[str, Explorer], *args: Any, **options: Any
) -> Comparison: ...
def identify(
    key: Param,
    env: Environment,
    explorer: Explorer | Mapping[str, Explorer],
    delta: Param = 0.05,
    runs: int = 1000,
    max_pulls: int = DEFAULT_MAX_PULLS,
    *,
    trace: int = 0,
    keep_runs: bool = True,
    first_run: int = 0,
) -> Identification | Comparison:
    """Play many independent searches for the best arm, and record when and how each stops.

    Args:
        key: A JAX key or an integer seed. Run i depends on the key and on i alone.
        env: The problem.
        explorer: An explorer, or a dict of named explorers, which meet the same instances and noise.
        delta: One error level or a list of them. One trajectory serves them all.
        runs: The number of runs.
        max_pulls: A run that has not stopped by then ends as not stopped.
        trace: Keep every pull of this many of the first runs, at most 16.
        keep_runs: Keep arrays with a row for each run. Without them memory is flat in `runs`.
        first_run: The index of the first run, to split a study into parts.
    """
    delta = checks.confidence(delta)
    checks.whole("the number of deltas", len(delta), 1, MAX_DELTAS)
    request = Request(
        checks.whole("runs", runs), checks.whole("max_pulls", max_pulls), trace, keep_runs, first_run
    )

    def play(explorer: Explorer, label: str) -> Identification:
        check_pair(env, explorer, Explorer)
        stream = Stream.of(key)
        record, traces = search(stream, env, explorer, -np.log(delta), request, label)
        return Identification(request.runs, record, delta, traces, stream, env, explorer.tolerance)

    return (
        compare(play, env, explorer, Explorer)
        if isinstance(explorer, Mapping)
        else play(explorer, "identify")
    )


def search(
    stream: Stream, env: Environment, explorer: Explorer, levels: np.ndarray, request: Request, label: str
) -> tuple[Finished | Tally, list[Trace]]:
    """Every run's first passage through each level of evidence."""
    if request.keep_runs:
        size = request.runs * (24 * len(levels) + 8 * env.arms)
        check_size("the results", size, "pass keep_runs=False, or fewer runs")
    if explorer.aimed_at(levels[0]) is None:
        return _trajectories(stream, env, explorer, levels, request, label)
    parts = {
        level: _trajectories(
            stream, env, explorer.aimed_at(level) or explorer, np.array([level]), request, label
        )
        for level in np.unique(levels)
    }
    columns, (longest, traces) = [parts[level][0] for level in levels], parts[levels.max()]
    if isinstance(longest, Tally):
        return Tally.side_by_side(columns, longest), traces  # type: ignore[arg-type]
    outcome, counters = jax.tree.map(lambda *x: np.hstack(x), *[column[1:3] for column in columns])  # type: ignore[index]
    return longest._replace(outcome=outcome, counters=counters), traces


def _trajectories(
    stream: Stream, env: Environment, explorer: Explorer, levels: np.ndarray, request: Request, label: str
) -> tuple[Finished | Tally, list[Trace]]:
    job = Job(request.runs, request.first_run)
    traced = traced_runs(request.trace, job.runs)
    check_size("the trace", 24 * traced * request.max_pulls, "trace fewer runs, or lower max_pulls")
    # Padding lets lists of δ of many lengths share one program.
    padded = np.pad(levels, (0, max(4, 2 ** math.ceil(math.log2(len(levels)))) - len(levels)), mode="edge")
    arguments = programs.on_device((env, programs.prepared(explorer), stream, padded))
    program = compile_program(programs.shapes(arguments), traced > 0)
    collector = _Collector(job, len(levels), request.keep_runs, traced)
    job.execute(lambda: _work(job, program, arguments, request.max_pulls, collector), label)
    return collector.record, collector.traces(int(np.argmax(levels)))


def _work(job: Job, program: Program, arguments: tuple, max_pulls: int, collector: "_Collector") -> None:
    """Keep one tile busy until no runs are left."""
    tile, stock, active, holds_first_runs = program.blank, range(0), 0, False
    pace, lane_steps, ended = Pace(least=BLOCK), 0, 0
    share = max(MAX_TRACED_RUNS, math.ceil(job.runs / job.threads))
    while True:
        job.check()
        if not stock:
            fair = min(job.unclaimed // (2 * job.threads), 4 * program.capacity)
            stock = job.claim(min(max(program.width - active, fair), share))
            holds_first_runs |= job.first in stock
        if not stock and not active:
            return
        # A refill costs a few steps, and an ended lane idles for half a span: this balances the two.
        span = max(1, round(math.sqrt(2 * _REFILL_STEPS * lane_steps / (ended + 1)) / BLOCK))
        order = Order(
            stock.start, stock.stop - 1, job.unclaimed > 0, span, pace.steps // BLOCK * BLOCK, max_pulls
        )
        began = time.perf_counter()
        tile, buffer, packed_report, piece = program.advance(*arguments, tile, np.array(order, np.int32))
        report = Report(*np.asarray(packed_report).tolist())
        if holds_first_runs:
            collector.add_trace(piece, report.steps)
        if report.finished:
            collector.add(buffer, report.finished)
        lane_steps += report.steps * max(active, report.active, min(report.finished, program.width))
        stock, active, ended = range(report.next_run, stock.stop), report.active, ended + report.finished
        pace.record(report.steps, began)
        job.advance(report.finished)


class _Collector:
    """Gathers finished runs from all threads: into arrays with a row for each run, or into a tally."""

    record: Any = None

    def __init__(self, job: Job, deltas: int, keep_runs: bool, traced: int) -> None:
        self._job, self._deltas, self._traced = job, deltas, traced
        self._store: Callable[[Finished], None] = self._keep if keep_runs else self._tally
        self._pieces: list[Trace] = []
        self._traced_rows: dict[int, Finished] = {}

    def add(self, buffer: Finished, count: int) -> None:
        rows = jax.tree.map(lambda x: np.asarray(x)[:count], buffer)
        outcome, counters = jax.tree.map(lambda x: x[:, : self._deltas], (rows.outcome, rows.counters))
        rows = rows._replace(outcome=outcome, counters=counters)
        for row in np.flatnonzero(rows.run < self._job.first + self._traced):
            self._traced_rows[rows.run[row] - self._job.first] = jax.tree.map(lambda x, row=row: x[row], rows)
        self._store(rows)

    def _keep(self, rows: Finished) -> None:
        with self._job.lock:
            if self.record is None:
                self.record = jax.tree.map(lambda x: np.empty((self._job.runs, *x.shape[1:]), x.dtype), rows)
        places = rows.run - self._job.first
        for whole, part in zip(jax.tree.leaves(self.record), jax.tree.leaves(rows), strict=True):
            whole[places] = part

    def _tally(self, rows: Finished) -> None:
        tally = Tally.of(rows)
        with self._job.lock:
            self.record = tally if self.record is None else self.record + tally

    def add_trace(self, piece: Trace, steps: int) -> None:
        if len(self._traced_rows) < self._traced:
            self._pieces.append(Trace(*(np.asarray(x)[:steps, : self._traced].copy() for x in piece)))

    def traces(self, longest: int) -> list[Trace]:
        """The first runs fill the first lanes. A trace ends with the run, or with its failed pull."""
        joined = [np.concatenate(parts).T for parts in zip(*self._pieces, strict=True)]
        lengths = {
            run: row.counters.pulls[longest] + bool(row.outcome[longest] & FAILED)
            for run, row in self._traced_rows.items()
        }
        return [Trace(*(x[run, : lengths[run]] for x in joined)) for run in range(self._traced)]
