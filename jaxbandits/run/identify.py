"""Monte Carlo runs of best-arm identification, for many δ at once."""

import functools
import math
import time
from collections.abc import Mapping
from typing import Any, NamedTuple, overload

import jax
import numpy as np

from jaxbandits.core import Environment, Explorer, Param, Stream, checks
from jaxbandits.run import programs
from jaxbandits.run.collector import Collector
from jaxbandits.run.comparison import Comparison, compare
from jaxbandits.run.identification import Identification, lower_bounds
from jaxbandits.run.lane import Trace, check_pair
from jaxbandits.run.stopping_loop import BLOCK, Finished, Order, Program, Report, compile_program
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
    delta = check_deltas(delta)
    request = Request(
        checks.whole("runs", runs), checks.whole("max_pulls", max_pulls), trace, keep_runs, first_run
    )

    def play(explorer: Explorer) -> Identification:
        check_pair(env, explorer, Explorer)
        stream = Stream.of(key)
        record, traces = search(stream, env, explorer, -np.log(delta), request)
        bounds = functools.partial(lower_bounds, env, stream, delta, explorer.tolerance)
        return Identification(request.runs, record, delta, traces, bounds)

    return (
        compare(play, env, explorer, Explorer, "identify")
        if isinstance(explorer, Mapping)
        else play(explorer)
    )


def check_deltas(delta: Param) -> np.ndarray:
    delta = checks.confidence(delta)
    checks.whole("the number of deltas", len(delta), 1, MAX_DELTAS)
    return delta


def search(
    stream: Stream, env: Environment, explorer: Explorer, levels: np.ndarray, request: Request
) -> tuple[Finished | Tally, list[Trace]]:
    """Every run's first passage through each level of evidence."""
    if request.keep_runs:
        size = request.runs * (24 * len(levels) + 8 * env.arms)
        check_size("the results", size, "pass keep_runs=False, or fewer runs")
    if explorer.aimed_at(levels[0]) is None:
        return _trajectories(stream, env, explorer, levels, request)
    parts = {
        level: _trajectories(stream, env, explorer.aimed_at(level) or explorer, np.array([level]), request)
        for level in np.unique(levels)
    }
    columns, (longest, traces) = [parts[level][0] for level in levels], parts[levels.max()]
    if isinstance(longest, Tally):
        return Tally.side_by_side(columns, longest), traces  # type: ignore[arg-type]
    outcome, counters = jax.tree.map(lambda *x: np.hstack(x), *[column[1:3] for column in columns])  # type: ignore[index]
    return longest._replace(outcome=outcome, counters=counters), traces


def _trajectories(
    stream: Stream, env: Environment, explorer: Explorer, levels: np.ndarray, request: Request
) -> tuple[Finished | Tally, list[Trace]]:
    job = Job(request.runs, request.first_run)
    traced = traced_runs(request.trace, job.runs)
    check_size("the trace", 24 * traced * request.max_pulls, "trace fewer runs, or lower max_pulls")
    # Padding lets lists of δ of many lengths share one program.
    padded = np.pad(levels, (0, max(4, 2 ** math.ceil(math.log2(len(levels)))) - len(levels)), mode="edge")
    arguments = programs.on_device((env, programs.prepared(explorer), stream, padded))
    program = compile_program(programs.shapes(arguments), traced > 0)
    collector = Collector(job, levels, request.keep_runs, traced)
    job.execute(lambda: _work(job, program, arguments, request.max_pulls, collector), "identify")
    return collector.record(), collector.traces()


def _work(job: Job, program: Program, arguments: tuple, max_pulls: int, collector: Collector) -> None:
    """Keep a tile on each device busy until no runs are left."""
    feeders = [_Feeder(job, program) for _ in range(program.devices)]
    tile, pace = program.blank, Pace(least=BLOCK)
    while True:
        job.check()
        orders = [feeder.order(pace.steps // BLOCK * BLOCK, max_pulls) for feeder in feeders]
        if not any(feeder.stock or feeder.active for feeder in feeders):
            return
        began = time.perf_counter()
        tile, buffer, packed, piece = program.advance(*arguments, tile, np.array(orders, np.int32).ravel())
        reports = [Report(*row) for row in np.reshape(np.asarray(packed), (len(feeders), -1)).tolist()]
        for device, (feeder, report) in enumerate(zip(feeders, reports, strict=True)):
            if feeder.holds_first_runs:
                collector.add_trace(piece, device * MAX_TRACED_RUNS, report.steps)
            if report.finished:
                collector.add(
                    buffer, slice(device * program.capacity, device * program.capacity + report.finished)
                )
            feeder.record(report)
        pace.record(max(report.steps for report in reports), began)


class _Feeder:
    """Hands one tile its runs."""

    def __init__(self, job: Job, program: Program) -> None:
        self._job, self._program = job, program
        self.stock, self.active, self.holds_first_runs = range(0), 0, False
        self._lane_steps = self._ended = 0

    def order(self, steps: int, max_pulls: int) -> Order:
        job, program = self._job, self._program
        if not self.stock:
            tiles = job.threads * program.devices
            fair = min(job.unclaimed // (2 * tiles), 4 * program.capacity)
            share = max(MAX_TRACED_RUNS, math.ceil(job.runs / tiles))
            self.stock = job.claim(min(max(program.width - self.active, fair), share))
            self.holds_first_runs |= job.first in self.stock
        # A refill costs a few steps, and an ended lane idles for half a span: this balances the two.
        span = max(1, round(math.sqrt(2 * _REFILL_STEPS * self._lane_steps / (self._ended + 1)) / BLOCK))
        return Order(self.stock.start, self.stock.stop - 1, job.unclaimed > 0, span, steps, max_pulls)

    def record(self, report: Report) -> None:
        self._lane_steps += report.steps * max(
            self.active, report.active, min(report.finished, self._program.width)
        )
        self.stock, self.active = range(report.next_run, self.stock.stop), report.active
        self._ended += report.finished
        self._job.advance(report.finished)
