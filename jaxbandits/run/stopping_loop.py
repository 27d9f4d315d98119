"""The device program of `identify`: a tile whose finished lanes are refilled with new runs."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandits.core import Environment, Explorer, Stream, once, take
from jaxbandits.core.arms import highest
from jaxbandits.run import programs
from jaxbandits.run.lane import AGENT, Lane, Trace, choose, final_stats, over_runs, start_tile
from jaxbandits.run.moves import Counters, Mover, mover
from jaxbandits.run.workers import MAX_TRACED_RUNS, STEPS_PER_CALL

BLOCK = 16  # steps whose evidence is compared with every δ together
STOPPED, CORRECT, FAILED, ARM_SHIFT = 1, 2, 4, 3  # the bits of an outcome
_CPU_BYTES, _CPU_LANES = 2**16, 256  # narrow, because the last runs keep a whole tile going
_BUFFER_BYTES = 2**22


class Running(NamedTuple):
    """What changes in a lane at every step."""

    lane: Lane
    counters: Counters
    last_arm: Array
    failed: Array
    active: Array


class Tile(NamedTuple):
    """`marks` holds an outcome and the counters for each δ: at the stop, or else as they are now."""

    running: Running
    run: Array
    marks: tuple[Array, Counters]


class Finished(NamedTuple):
    """Runs that have ended, with the run axis first."""

    run: Any
    outcome: Any
    counters: Any
    counts: Any
    means: Any
    group: Any


class Order(NamedTuple):
    """One call's work. It ends after `steps`, or when it has started all of its runs and `more` wait."""

    next_run: Any
    last_run: Any
    more: Any
    span: Any  # blocks between refills
    steps: Any
    max_pulls: Any


class Report(NamedTuple):
    next_run: Any
    finished: Any
    active: Any
    steps: Any


class Program(NamedTuple):
    """`advance(env, explorer, stream, levels, tile, order)`, a blank tile, and the most runs a call ends."""

    advance: Callable
    blank: Tile
    width: int
    capacity: int


@functools.lru_cache(maxsize=64)
def compile_program(signature: tuple, traced: bool) -> Program:
    env, explorer, stream, levels = programs.abstract(signature)
    width = programs.tile_width(env, explorer, stream, _CPU_BYTES, _CPU_LANES)
    runs = jax.ShapeDtypeStruct((width,), jnp.int32)
    tile = jax.eval_shape(_fresh, env, explorer, stream, levels, runs, 1)
    row_bytes = programs.size_in_bytes(tile.marks) // width + 8 * env.arms
    capacity = width * int(np.clip(_BUFFER_BYTES // (row_bytes * width), 2, 32))
    advance = programs.tuned(functools.partial(_advance, capacity=capacity, traced=traced))
    compiled = advance.lower(
        env, explorer, stream, levels, tile, np.zeros(len(Order._fields), np.int32)
    ).compile()
    blank = jax.device_put(jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), tile))
    return Program(compiled, blank, width, capacity)


def _fresh(
    env: Environment, explorer: Explorer, stream: Stream, levels: Array, runs: Array, cap: Array
) -> Tile:
    zeros = jnp.zeros_like(runs)
    counters = mover(env, explorer).counters(zeros)
    running = Running(start_tile(env, explorer, stream, runs, cap), counters, zeros - 1, zeros > 0, zeros > 0)
    marks = jax.tree.map(lambda x: jnp.zeros((len(levels), len(x)), x.dtype), (zeros, counters))
    return Tile(running, runs, marks)


def _step(
    env: Environment,
    explorer: Explorer,
    move: Mover,
    stream: Stream,
    top: Array,
    cap: Array,
    running: Running,
) -> tuple[Running, tuple]:
    """Judge each lane, then move those that go on. Ended lanes stay as they are."""
    lane, counters, last_arm, failed, active = running
    width = len(active)
    tolerance, env, explorer = explorer.tolerance, over_runs(env, width), over_runs(explorer, width)
    stream = stream.at(counters.pulls)
    arm, evidence = explorer.verdict(lane.agent, lane.context, stream.fork(AGENT))
    means = env.true_means(lane.env, lane.context)
    best, evidence = highest(means), once(evidence)
    rounding = jnp.where(tolerance > 0, 2 * jnp.finfo(float).eps * (jnp.abs(best) + tolerance), 0)
    failed = failed | jnp.isnan(evidence) | (arm < 0) | (arm >= len(means))
    correct = (best - take(means, arm) <= tolerance + rounding) & ~failed
    outcome = (arm.astype(jnp.int32) << ARM_SHIFT) + CORRECT * correct + FAILED * failed

    moved, counted, pulled = move.play(env, explorer, lane, counters, last_arm, stream)
    active = once(active & ~failed & (evidence < top) & (counted.pulls <= cap))
    going = once(active & ~jnp.isnan(pulled.gap))
    lane, counted, last_arm = choose(going, (moved, counted, pulled.arm), (lane, counters, last_arm))
    judged = jnp.where(failed, -jnp.inf, evidence), (outcome.astype(jnp.int32), counters)
    return Running(lane, counted, last_arm, failed | (active & ~going), active), (judged, pulled)


def _mark(
    marks: tuple[Array, Counters], levels: Array, evidence: Array, logged: tuple
) -> tuple[Array, Counters]:
    """For each level that was still open, the block's first step that reached it, or else its last."""
    crossed = [evidence[step] >= levels[:, None] for step in range(BLOCK)]
    is_open = once((marks[0] & STOPPED) == 0)

    def first(old: Array, log: Array, flag: int = 0) -> Array:
        chosen = log[-1]
        for step in reversed(range(BLOCK)):
            chosen = jnp.where(crossed[step], log[step] + flag, chosen)
        return jnp.where(is_open, chosen, old)

    return first(marks[0], logged[0], STOPPED), jax.tree.map(first, marks[1], logged[1])


def _rows(env: Environment, explorer: Explorer, tile: Tile) -> Finished:
    lane, width = tile.running.lane, len(tile.run)
    group = over_runs(env, width).group(lane.env) if jax.tree.leaves(lane.env) else None
    return jax.tree.map(
        jnp.transpose, Finished(tile.run, *tile.marks, *final_stats(over_runs(explorer, width), lane), group)
    )


def _advance(
    env: Environment,
    explorer: Explorer,
    stream: Stream,
    levels: Array,
    tile: Tile,
    packed_order: Array,
    capacity: int,
    traced: bool,
) -> tuple[Tile, Finished, Array, Trace | None]:
    order, width, move = Order(*packed_order), len(tile.run), mover(env, explorer)

    def block(carry: tuple) -> tuple:
        tile, trace, steps = carry

        def step(running: Running, _: None) -> tuple[Running, tuple]:
            runs = stream.at(0, tile.run)
            running, (judged, pulled) = _step(
                env, explorer, move, runs, jnp.max(levels), order.max_pulls, running
            )
            return running, (judged, jax.tree.map(lambda x: x[:MAX_TRACED_RUNS], pulled) if traced else None)

        running, (judged, pulled) = lax.scan(step, tile.running, length=BLOCK)
        trace = jax.tree.map(lambda log, x: lax.dynamic_update_slice_in_dim(log, x, steps, 0), trace, pulled)
        return Tile(running, tile.run, _mark(tile.marks, levels, *judged)), trace, steps + BLOCK

    def refill_and_play(carry: tuple) -> tuple:
        tile, buffer, trace, report = carry
        idle = ~tile.running.active
        runs = once(report.next_run + jnp.cumsum(idle, dtype=jnp.int32) - 1)
        fresh = _fresh(env, explorer, stream, levels, runs, order.max_pulls)
        tile = choose(
            idle, fresh._replace(running=fresh.running._replace(active=runs <= order.last_run)), tile
        )
        started, until = tile.running.active, jnp.minimum(report.steps + order.span * BLOCK, order.steps)
        tile, trace, steps = lax.while_loop(
            lambda carry: (carry[2] < until) & jnp.any(carry[0].running.active),
            block,
            (tile, trace, report.steps),
        )
        ended = started & ~tile.running.active
        slots = jnp.where(ended, report.finished + jnp.cumsum(ended, dtype=jnp.int32) - 1, capacity)
        buffer = jax.tree.map(
            lambda b, x: b.at[slots].set(x, mode="drop"), buffer, _rows(env, explorer, tile)
        )
        tallies = (jnp.sum(x, dtype=jnp.int32) for x in (idle & started, ended, tile.running.active))
        report = Report(
            report.next_run + next(tallies), report.finished + next(tallies), next(tallies), steps
        )
        return tile, buffer, trace, report

    def has_work(carry: tuple) -> Array:
        report = carry[-1]
        stocked = report.next_run <= order.last_run
        busy = (report.active > 0) & ((order.more == 0) | (report.active == width))
        return (stocked | busy) & (report.steps < order.steps) & (report.finished + width <= capacity)

    rows = jax.eval_shape(_rows, env, explorer, tile)
    buffer = jax.tree.map(lambda x: jnp.zeros((capacity, *x.shape[1:]), x.dtype), rows)
    log = jnp.zeros((STEPS_PER_CALL, MAX_TRACED_RUNS))
    trace = Trace(log.astype(jnp.int32), log, log) if traced else None
    report = Report(order.next_run, jnp.int32(0), jnp.sum(tile.running.active, dtype=jnp.int32), jnp.int32(0))
    tile, buffer, trace, report = lax.while_loop(has_work, refill_and_play, (tile, buffer, trace, report))
    return tile, buffer, jnp.stack(report), trace
