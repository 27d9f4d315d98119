"""The device program of `identify`: a tile whose finished lanes are refilled with new runs."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandits.core import Environment, Explorer, Stream, once, take
from jaxbandits.core.arms import highest, near_best
from jaxbandits.run import programs
from jaxbandits.run.lane import AGENT, Lane, Trace, choose, final_stats, over_runs, start_tile
from jaxbandits.run.moves import Counters, move
from jaxbandits.run.sharing import shared
from jaxbandits.run.workers import MAX_TRACED_RUNS, STEPS_PER_CALL

BLOCK = 8  # steps whose evidence is compared with every δ together
STOPPED, CORRECT, FAILED, ARM_SHIFT = 1, 2, 4, 3  # the bits of an outcome
_CPU_BYTES, _CPU_LANES = 2**16, 256  # narrow, because the last runs keep a whole tile going
_ACTIVE = 1
_BUFFER_BYTES = 2**21


class Running(NamedTuple):
    """What changes in a lane at every step."""

    lane: Lane
    counters: Counters
    last_arm: Array
    flags: Array  # _ACTIVE and FAILED

    @property
    def active(self) -> Array:
        return (self.flags & _ACTIVE) > 0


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
    """`advance(env, explorer, stream, levels, tile, order)`, and a blank tile.

    Each of the `devices` has `width` lanes, and ends at most `capacity` runs in a call.
    """

    advance: Callable
    blank: Tile
    width: int
    capacity: int
    devices: int


@programs.compiled_once
def compile_program(signature: tuple, traced: bool) -> Program:
    env, explorer, stream, levels = programs.abstract(signature)
    widen = 2 if explorer.short_runs else 1
    width = programs.tile_width(env, explorer, stream, widen * _CPU_BYTES, widen * _CPU_LANES)
    runs = jax.ShapeDtypeStruct((width,), jnp.int32)
    tile = jax.eval_shape(_fresh, env, explorer, stream, levels, runs, 1)
    row_bytes = programs.size_in_bytes(tile.marks) // width + 8 * env.arms
    capacity = width * int(np.clip(_BUFFER_BYTES // (row_bytes * width), 2, 32))
    advance = functools.partial(_advance, capacity=capacity, traced=traced)
    common = env, explorer, stream, levels
    compiled, blank = programs.compile_step(
        advance, common, tile, len(Order._fields), out_axes=(-1, 0, 0, -1)
    )
    return Program(compiled, blank, width, capacity, len(programs.devices()))


def _fresh(
    env: Environment, explorer: Explorer, stream: Stream, levels: Array, runs: Array, cap: Array
) -> Tile:
    zeros = jnp.zeros_like(runs)
    counters = Counters.start(explorer, zeros)
    running = Running(start_tile(env, explorer, stream, runs, cap), counters, zeros - 1, zeros)
    marks = jax.tree.map(lambda x: jnp.zeros((len(levels), len(x)), x.dtype), (zeros, counters))
    return Tile(running, runs, marks)


def _step(
    env: Environment,
    explorer: Explorer,
    traced: bool,
    stream: Stream,
    top: Array,
    cap: Array,
    running: Running,
) -> tuple[Running, tuple]:
    """Judge each lane, then move those that go on. Ended lanes stay as they are."""
    lane, counters, last_arm, flags = running
    width = len(flags)
    tolerance, env, explorer = explorer.tolerance, over_runs(env, width), over_runs(explorer, width)
    stream = stream.at(counters.pulls)
    arm, evidence = explorer.verdict(lane.agent, lane.context, stream.fork(AGENT))
    means = env.true_means(lane.env, lane.context)
    evidence = once(evidence)
    failed = (flags >= FAILED) | jnp.isnan(evidence) | (arm < 0) | (arm >= len(means))
    correct = near_best(take(means, arm), highest(means), tolerance) & ~failed
    outcome = (arm.astype(jnp.int32) << ARM_SHIFT) + (CORRECT * correct + FAILED * failed).astype(jnp.int32)

    moved, counted, pulled = move(env, explorer, lane, counters, last_arm, stream, traced)
    active = (
        running.active & ~failed & (evidence < top) & (counted.pulls - counters.pulls <= cap - counters.pulls)
    )
    # A failed pull leaves the lane active for one more step, which records the failure.
    flags = once(
        jnp.where(active, jnp.where(jnp.isnan(pulled.gap), _ACTIVE + FAILED, _ACTIVE), FAILED * failed)
    )
    kept = choose(flags == _ACTIVE, (moved, counted, pulled.arm), (lane, counters, last_arm))
    return Running(kept[0], kept[1], kept[2], flags.astype(jnp.int32)), (
        jnp.where(failed, -jnp.inf, evidence),
        outcome,
        kept[1],
        pulled,
    )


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
    order, width = Order(*packed_order), len(tile.run)
    top = jnp.max(levels)

    def block(carry: tuple) -> tuple:
        tile, trace, steps = carry

        def step(running: Running, _: None) -> tuple[Running, tuple]:
            runs = stream.at(0, tile.run)
            play = functools.partial(_step, env, explorer, traced, runs, top, order.max_pulls)
            running, (*logged, pulled) = shared(play, running)
            return running, (*logged, jax.tree.map(lambda x: x[:MAX_TRACED_RUNS], pulled) if traced else None)

        running, (evidence, outcomes, after, pulled) = lax.scan(step, tile.running, length=BLOCK)
        before = jax.tree.map(lambda first, later: [first, *later[:-1]], tile.running.counters, after)
        trace = jax.tree.map(lambda log, x: lax.dynamic_update_slice_in_dim(log, x, steps, 0), trace, pulled)
        return (
            Tile(running, tile.run, _mark(tile.marks, levels, evidence, (outcomes, before))),
            trace,
            steps + BLOCK,
        )

    def refill_and_play(carry: tuple) -> tuple:
        tile, buffer, trace, report = carry
        idle = ~tile.running.active
        runs = once(report.next_run + jnp.cumsum(idle, dtype=jnp.int32) - 1)
        fresh = _fresh(env, explorer, stream, levels, runs, order.max_pulls)
        tile = choose(
            idle,
            fresh._replace(
                running=fresh.running._replace(flags=jnp.where(runs <= order.last_run, _ACTIVE, 0))
            ),
            tile,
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
