"""Monte Carlo runs of regret minimisation."""

from collections.abc import Mapping
from typing import Any, overload

import jax
import numpy as np

from jaxbandits.core import Agent, Environment, Param, Stream, checks
from jaxbandits.run import programs
from jaxbandits.run.comparison import Comparison, compare
from jaxbandits.run.lane import Trace, check_pair
from jaxbandits.run.regret_loop import CHECKPOINTS, compile_program
from jaxbandits.run.results import Moments, Simulation
from jaxbandits.run.workers import Job, Pace, check_size, traced_runs


@overload
def simulate(
    key: Param, env: Environment, agent: Agent, horizon: int, runs: int, **options: Any
) -> Simulation: ...
@overload
def simulate(
    key: Param, env: Environment, agent: Mapping[str, Agent], horizon: int, runs: int, **options: Any
) -> Comparison: ...
def simulate(  # type: ignore[misc]
    key: Param,
    env: Environment,
    agent: Agent | Mapping[str, Agent],
    horizon: int,
    runs: int = 1000,
    *,
    trace: int = 0,
    keep_runs: bool = True,
    first_run: int = 0,
) -> Simulation | Comparison:
    """Play many independent runs on all cores, or on the GPU, and record their regret.

    Args:
        key: A JAX key or an integer seed. Run i depends on the key and on i alone.
        env: The problem.
        agent: An agent, or a dict of named agents, which meet the same instances and noise.
        horizon: The pulls in each run.
        runs: The number of runs.
        trace: Keep every pull of this many of the first runs, at most 16.
        keep_runs: Keep arrays with a row for each run. Without them memory is flat in `runs`.
        first_run: The index of the first run, to split a study into parts.
    """

    def play(agent: Agent) -> Simulation:
        return _simulate(Stream.of(key), env, agent, horizon, Job(runs, first_run), trace, keep_runs)

    return compare(play, env, agent, Agent, "simulate") if isinstance(agent, Mapping) else play(agent)


def checkpoints_of(horizon: int) -> np.ndarray:
    horizon = checks.whole("horizon", horizon)
    count = min(horizon, CHECKPOINTS)
    return (np.arange(1, count + 1) * horizon // count).astype(np.int32)


def _simulate(
    stream: Stream, env: Environment, agent: Agent, horizon: int, job: Job, trace: int, keep: bool
) -> Simulation:
    check_pair(env, agent)
    checkpoints, traced = checkpoints_of(horizon), traced_runs(trace, job.runs)
    horizon, count, kept = int(checkpoints[-1]), len(checkpoints), job.runs if keep else 0
    checkpoints = np.pad(checkpoints, (0, CHECKPOINTS - count), mode="edge")
    check_size("the results", 4 * kept * (count + 2 * env.arms), "pass keep_runs=False, or fewer runs")
    check_size("the trace", 24 * traced * horizon, "trace fewer runs, or a shorter horizon")

    arguments = programs.on_device((env, programs.prepared(agent), stream, checkpoints))
    program = compile_program(programs.shapes(arguments), traced > 0)
    real = program.blank.regret.dtype
    regret, means = np.empty((count, kept), real), np.empty((env.arms, kept), real)
    counts = np.empty((env.arms, kept), np.int32)
    pieces: list[Trace] = []
    totals = [Moments.of(regret[:, :0], counts[:, :0], means[:, :0])]

    def work() -> None:
        pace = Pace(least=1)
        while runs := job.claim(program.width):
            tile = program.blank
            for now, until in job.spans(pace, horizon, len(runs)):
                order = programs.orders(runs.start, program.width, now, until)
                tile, stats, piece = program.advance(*arguments, tile, order)
                table = np.asarray(tile.at_checkpoints)
                if traced and runs[0] == job.first:
                    pieces.append(Trace(*(np.asarray(x)[: until - now, :traced].copy() for x in piece)))
            finished = [np.asarray(x)[:, : len(runs)] for x in (table[:count], *stats)]
            if keep:
                place = slice(runs.start - job.first, runs.stop - job.first)
                regret[:, place], counts[:, place], means[:, place] = finished
            else:
                moments = Moments.of(*finished)
                with job.lock:
                    totals[0] += moments

    # Spare threads keep the cores busy while others copy out their results.
    job.execute(work, "simulate", min(job.threads + (job.threads + 1) // 2, -(-job.runs // program.width)))
    joined = jax.tree.map(lambda *parts: np.concatenate(parts).T, *pieces) if traced else None
    traces = [Trace(*(x[run] for x in joined)) for run in range(traced)] if joined else []
    arrays = {"regret": regret.T, "counts": counts.T, "means": means.T} if keep else None
    return Simulation(checkpoints[:count], job.runs, traces, arrays, None if keep else totals[0])
