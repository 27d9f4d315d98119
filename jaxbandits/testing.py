"""Checks that an agent, explorer or environment keeps its contract with the runners.

Each raises an `AssertionError` that says which part of the contract is broken.
"""

from collections.abc import Callable
from typing import Any

import chex
import jax
import jax.numpy as jnp
import numpy as np

from jaxbandits import agents, envs
from jaxbandits.core import Agent, Environment, Explorer, PyTree, Stream
from jaxbandits.run.lane import AGENT, REWARD, Lane, check_pair, over_runs, pull, start, start_tile

_STEPS = 12
_DRAWS = 4096


def check_agent(agent: Agent, env: Environment | None = None) -> None:
    """Check an agent or an explorer on `env`, which by default has four Bernoulli arms.

    Its parameters must be arrays; its state must keep its shapes and types; its choices must be
    arms, and depend only on its arguments; and a tile of runs must match those runs played alone.
    """
    _check_play(env or envs.Bernoulli([0.2, 0.4, 0.6, 0.8]), agent)


def check_environment(env: Environment) -> None:
    """Check an environment as `check_agent` does, and that its first rewards average to `true_means`."""
    _check_play(env, agents.Uniform())
    env = jax.tree.map(jnp.asarray, env)

    def errors(run: jax.Array) -> jax.Array:
        stream = Stream.of(1, run)
        lane = start(env, agents.Uniform(), stream, _STEPS)
        arm = run % env.arms
        reward = env.reward(lane.env, lane.context, arm, stream.fork(REWARD))
        return reward - env.true_means(lane.env, lane.context)[arm]

    draws = np.asarray(jax.jit(jax.vmap(errors))(jnp.arange(max(_DRAWS // env.arms, 256) * env.arms)), float)
    by_arm = draws.reshape(-1, env.arms)
    allowed = (
        6 * np.maximum(by_arm.std(axis=0), draws.std()) / np.sqrt(len(by_arm)) + 1e-6 * np.abs(draws).max()
    )
    wrong = np.flatnonzero(~(np.abs(by_arm.mean(axis=0)) <= allowed))
    _require(len(wrong) == 0, f"the rewards of arms {wrong.tolist()} do not average to their true_means")


def _require(holds: Any, message: str) -> None:
    if not holds:
        raise AssertionError(message)


def _check(comparison: Callable, a: PyTree, b: PyTree, message: str, **options: float) -> None:
    try:
        comparison(a, b, **options)
    except AssertionError as error:
        raise AssertionError(f"{message}\n{error}") from None


def _check_play(env: Environment, agent: Agent) -> None:
    check_pair(env, agent)
    for path, leaf in jax.tree.leaves_with_path({"agent": agent, "env": env}):
        numeric = isinstance(leaf, int | float | np.generic | np.ndarray | jax.Array)
        _require(numeric, f"{jax.tree_util.keystr(path)} is not an array: declare the field with jb.static()")
    env, agent = jax.tree.map(jnp.asarray, (env, agent))
    agent, stream = agent.prepare(), Stream.of(0)
    lane = start(env, agent, stream, _STEPS)
    shape = jnp.shape(env.true_means(lane.env, lane.context))
    _require(shape == (env.arms,), f"true_means must have shape ({env.arms},), got {shape}")

    def traced_step() -> PyTree:
        return jax.jit(lambda *arguments: _step(*arguments))(env, agent, lane, stream.at(0))

    first = traced_step()
    _check(
        chex.assert_trees_all_equal_shapes_and_dtypes,
        first[0],
        lane,
        "a step changed a state's shape or type",
    )
    _check(
        chex.assert_trees_all_equal,
        first,
        traced_step(),
        "a step has hidden state, or numbers not from its stream",
    )
    _check_tile(env, agent, stream)


def _step(
    env: Environment, agent: Any, lane: Lane, stream: Stream, judge: bool | None = None
) -> tuple[Lane, PyTree]:
    judge = isinstance(agent, Explorer) if judge is None else judge
    verdict = agent.verdict(lane.agent, lane.context, stream.fork(AGENT)) if judge else None
    lane, pulled = pull(env, agent, lane, stream)
    return lane, (pulled, verdict)


def _check_tile(env: Environment, agent: Agent, stream: Stream) -> None:
    """The tile has as many runs as arms, the width at which a wrong axis raises no error."""
    runs, judge = jnp.arange(env.arms), isinstance(agent, Explorer)

    @jax.jit
    def both(tile: Lane, step: int) -> tuple[PyTree, PyTree]:
        alone = jax.vmap(
            lambda lane, run: _step(env, agent, lane, stream.at(step, run)), in_axes=-1, out_axes=-1
        )
        return _step(
            over_runs(env, env.arms), over_runs(agent, env.arms), tile, stream.at(step, runs), judge
        ), alone(tile, runs)

    tile = jax.jit(start_tile)(env, agent, stream, runs, _STEPS)
    for step in range(_STEPS + min(env.arms, 64)):
        together, alone = both(tile, step)
        tile, (pulled, verdict) = alone
        for arm in (pulled.arm, *([verdict.arm] if judge else [])):
            _require(((arm >= 0) & (arm < env.arms)).all(), f"step {step} chose {arm}, of {env.arms} arms")
        _require(jnp.isfinite(pulled.reward).all(), f"step {step} gave the rewards {pulled.reward}")
        _require(not judge or not jnp.isnan(verdict.evidence).any(), f"the evidence at step {step} is NaN")
        message = "a tile differs from its runs played alone: with broadcasts=True, keep the run axis last"
        _check(chex.assert_trees_all_close, together, alone, message, rtol=1e-3, atol=1e-4)
