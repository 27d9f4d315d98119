"""The device program of `simulate`: one tile of runs, stepped between checkpoints."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandits.core import Agent, Environment, Stream
from jaxbandits.run import programs
from jaxbandits.run.lane import Lane, Trace, final_stats, over_runs, pull, start_tile
from jaxbandits.run.sharing import shared
from jaxbandits.run.workers import MAX_TRACED_RUNS, STEPS_PER_CALL

CHECKPOINTS = 100
_CPU_BYTES, _CPU_LANES = 2**19, 768
_SEGMENT = 1024  # gaps are summed plainly for this many steps, and the sums with compensation


class Tile(NamedTuple):
    lane: Lane
    regret: Array
    residue: Array
    at_checkpoints: Array


class Program(NamedTuple):
    """`advance(env, agent, stream, checkpoints, tile, [first run, from step, to step])`, and a blank tile."""

    advance: Callable
    blank: Tile
    width: int


@programs.compiled_once
def compile_program(signature: tuple, traced: bool) -> Program:
    env, agent, stream, checkpoints = programs.abstract(signature)
    width = programs.tile_width(env, agent, stream, _CPU_BYTES, _CPU_LANES)
    tile = jax.eval_shape(functools.partial(_fresh, width=width), env, agent, stream, 0, 1)
    advance = functools.partial(_advance, traced=traced)
    compiled, blank = programs.compile_step(advance, (env, agent, stream, checkpoints), tile, 3)
    return Program(compiled, blank, len(blank.regret))


def _fresh(env: Environment, agent: Agent, stream: Stream, first: Array, horizon: Array, width: int) -> Tile:
    lane = start_tile(env, agent, stream, first + jnp.arange(width), horizon)
    return Tile(lane, jnp.zeros(width), jnp.zeros(width), jnp.zeros((CHECKPOINTS, width)))


def _advance(
    env: Environment, agent: Agent, stream: Stream, checkpoints: Array, tile: Tile, order: Array, traced: bool
) -> tuple[Tile, tuple[Array, Array], Trace | None]:
    (first, begin, end), width = order, len(tile.regret)
    tile = lax.cond(
        begin == 0, lambda: _fresh(env, agent, stream, first, checkpoints[-1], width), lambda: tile
    )
    env, agent, runs = over_runs(env, width), over_runs(agent, width), first + jnp.arange(width)

    def step(number: Array, carry: tuple) -> tuple:
        lane, regret, trace = carry
        lane, pulled = shared(functools.partial(pull, env, agent), lane, stream.at(number, runs))
        if traced:
            trace = jax.tree.map(
                lambda log, x: log.at[number - begin].set(x[:MAX_TRACED_RUNS]), trace, pulled
            )
        return lane, regret + pulled.gap, trace

    def segment(carry: tuple) -> tuple:
        now, tile, trace = carry
        upcoming = jnp.sum(checkpoints <= now)
        boundary = jnp.minimum(checkpoints[upcoming], (now // _SEGMENT + 1) * _SEGMENT)
        until = jnp.minimum(boundary, end)
        lane, added, trace = programs.loop(now, until, step, (tile.lane, tile.residue, trace))
        # Where a call ends depends on the clock, so it must not change how the sum is rounded.
        regret = jnp.where(until == boundary, tile.regret + added, tile.regret)
        table = lax.dynamic_update_index_in_dim(tile.at_checkpoints, regret, upcoming, 0)
        return until, Tile(lane, regret, added - (regret - tile.regret), table), trace

    rows = jnp.zeros((STEPS_PER_CALL, MAX_TRACED_RUNS))
    trace = Trace(rows.astype(jnp.int32), rows, rows) if traced else None
    _, tile, trace = lax.while_loop(lambda carry: carry[0] < end, segment, (begin, tile, trace))
    return tile, final_stats(agent, tile.lane), trace
