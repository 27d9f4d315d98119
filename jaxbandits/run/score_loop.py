"""The score-function gradient of a policy's regret: E Σ_t ∇log p(arm_t)·(the excess regret from t on).

Runs come in groups that share an instance, and a run's excess is over the mean of the others in its
group. A first pass finds each run's whole excess, and a second replays the run to weigh its scores.
Neither keeps a history, so memory is flat in the horizon.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandits.core import Environment, Policy, Stream, once
from jaxbandits.core.arms import total
from jaxbandits.core.module import broadcasts
from jaxbandits.run import programs
from jaxbandits.run.intervals import Mean
from jaxbandits.run.lane import Lane, over_runs, pull, start_tile
from jaxbandits.run.scores import Recurrent, leaf_paths, remembered, weighted_scores
from jaxbandits.run.sharing import shared
from jaxbandits.run.workers import STEPS_PER_CALL, Job, Pace

GROUP = 16
_CPU_BYTES, _CPU_LANES = 2**19, 768


class Tile(NamedTuple):
    """`sums` start anew at each multiple of `STEPS_PER_CALL`, and the host adds them up in float64.

    Attributes:
        ahead: Each run's regret from here on; in the first pass, its regret so far.
        sums: The regret, and the gradient in the recurrent leaves and then in each direct one.
    """

    lane: Lane
    ahead: Array
    sums: list[Array]


class Program(NamedTuple):
    """`advance(env, policy, stream, tile, [first run, from step, to step, horizon, pass])`, and a blank."""

    advance: Callable
    blank: Tile
    order: tuple[int, ...]


@programs.compiled_once
def _compile(signature: tuple, places: tuple[int, ...]) -> Program:
    env, policy, stream = programs.abstract(signature)
    in_state, leaves = remembered(env, policy, stream), jax.tree.leaves(policy)
    direct, recurrent = (tuple(p for p in places if (p in in_state) == kind) for kind in (False, True))
    width = programs.tile_width(env, Recurrent(policy, recurrent), stream, _CPU_BYTES, _CPU_LANES)

    def fresh(env: Environment, policy: Policy, stream: Stream) -> Tile:
        lane = start_tile(env, Recurrent(policy, recurrent), stream, jnp.arange(width), 1)
        sums = [jnp.zeros((leaves[p].size, width if broadcasts(policy) else width // GROUP)) for p in direct]
        return Tile(lane, jnp.zeros(width), [jnp.zeros((1, width)), lane.agent.score, *sums])

    def advance(env: Environment, policy: Policy, stream: Stream, tile: Tile, order: Array) -> tuple:
        return _advance(env, Recurrent(policy, recurrent), direct, stream, tile, order)

    tile = jax.eval_shape(fresh, env, policy, stream)
    return Program(*programs.compile_step(advance, (env, policy, stream), tile, 5), recurrent + direct)


def _advance(
    env: Environment, agent: Recurrent, direct: Sequence[int], stream: Stream, tile: Tile, order: Array
) -> tuple[Tile, Array]:
    """The tile, and each group's mean of its `sums`."""
    (first, begin, end, horizon, replay), width = order, len(tile.ahead)
    runs = first + np.arange(width).reshape(-1, GROUP).T.ravel()
    tile = Tile(
        lax.cond(
            begin == 0, lambda: start_tile(env, agent, stream, runs // GROUP, horizon), lambda: tile.lane
        ),
        jnp.where((begin == 0) & (replay == 0), 0, tile.ahead),
        [jnp.where(begin % STEPS_PER_CALL == 0, 0, x) for x in tile.sums],
    )
    env, policy = over_runs(env, width), agent.policy

    def measure(tile: Tile, stream: Stream) -> Tile:
        state = tile.lane.agent
        lane, pulled = pull(env, over_runs(policy, width), tile.lane._replace(agent=state.state), stream)
        return Tile(lane._replace(agent=state._replace(state=lane.agent)), tile.ahead + pulled.gap, tile.sums)

    def weigh(tile: Tile, stream: Stream) -> Tile:
        lane, pulled = pull(env, over_runs(agent, width), tile.lane, stream)
        ahead = tile.ahead.reshape(GROUP, -1)
        excess = once(((GROUP * ahead - once(total(ahead))) / (GROUP - 1)).ravel())
        seen = tile.lane.agent.state, tile.lane.context
        scores = weighted_scores(policy, direct, seen, pulled.arm, excess, width // GROUP) if direct else []
        added = [pulled.gap[None], excess * lane.agent.score, *scores]
        return Tile(lane, tile.ahead - pulled.gap, list(map(operator.add, tile.sums, added)))

    def steps(step: Callable) -> Callable:
        return lambda tile: programs.loop(begin, end, lambda t, x: shared(step, x, stream.at(t, runs)), tile)

    tile = lax.cond(replay == 0, steps(measure), steps(weigh), tile)
    parts = [x.reshape(len(x), x.shape[1] * GROUP // width, width // GROUP).sum(axis=1) for x in tile.sums]
    return tile, jnp.concatenate(parts) / GROUP


def score_gradient(
    stream: Stream, env: Environment, policy: Policy, paths: Sequence[str], horizon: int, runs: range
) -> tuple[Mean, dict[str, Mean]]:
    """The mean regret, and its gradient in the policy's leaves at `paths`, flattened."""
    known, arguments = leaf_paths(policy), programs.on_device((env, policy, stream))
    program = _compile(programs.shapes(arguments), tuple(known.index(path) for path in paths))
    job, parts = Job(-(-len(runs) // GROUP) * GROUP, runs.start // GROUP * GROUP), {}

    def work() -> None:
        paces = Pace(least=1), Pace(least=1)
        while claimed := job.claim(len(program.blank.ahead)):
            tile, sums = program.blank, np.zeros((1, 1))
            for replay, pace in enumerate(paces):
                for begin, end in job.spans(pace, horizon, len(claimed) / 2):
                    order = programs.orders(claimed.start, len(tile.ahead), begin, end, horizon, replay)
                    tile, added = jax.block_until_ready(program.advance(*arguments, tile, order))
                    if replay and (end == horizon or end % STEPS_PER_CALL == 0):
                        sums = sums + np.asarray(added, float)
            parts[claimed.start] = Mean.of(sums[:, : len(claimed) // GROUP])

    job.execute(work, "gradient")
    whole = functools.reduce(operator.add, (parts[first] for first in sorted(parts)))
    ends = np.cumsum([1] + [np.size(jax.tree.leaves(policy)[place]) for place in program.order])
    return whole[0], {known[p]: whole[a:b] for p, a, b in zip(program.order, ends, ends[1:], strict=False)}
