"""The interaction of an agent with an environment: for one run, or for a tile with a lane for each run."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandits.beliefs import ArmStats
from jaxbandits.core import Agent, Environment, Module, Param, PyTree, Spec, Stream, checks, once, take
from jaxbandits.core.arms import highest
from jaxbandits.core.module import broadcasts

# Each purpose has a stream of its own, so rival agents meet the same instances, contexts and noise.
AGENT, REWARD, INSTANCE, CONTEXT, ADVANCE = range(5)


class Lane(NamedTuple):
    """A run between two pulls. `stats` is None when the agent's state already holds them."""

    env: PyTree
    context: PyTree
    agent: PyTree
    stats: ArmStats | None


class Trace(NamedTuple):
    """A run, pull by pull. `gap` is the best mean less the pulled arm's: NaN marks a failed pull."""

    arm: Any
    reward: Any
    gap: Any

    @property
    def regret(self) -> Any:
        """Cumulative pseudo-regret."""
        return self.gap.cumsum(axis=-1)


def check_pair(env: Environment, agent: Agent, kind: type[Agent] = Agent) -> None:
    """Refuse an agent and an environment that cannot play together."""
    if not isinstance(env, Environment):
        raise TypeError(f"env must be a jaxbandits.Environment, got {env!r:.60}")
    if not isinstance(agent, kind):
        name = kind.__name__
        raise TypeError(f"{name.lower()} must be an instance of jaxbandits.{name}, got {agent!r:.60}")
    if not hasattr(env, "arms"):
        raise TypeError(f"{type(env).__name__} must give its number of `arms`")
    checks.whole("the number of arms", env.arms, 1, checks.MAX_ARMS)
    if hasattr(agent, "family") and hasattr(env, "family"):
        agent.family.check_covers(env.family)


def check_start(env: Environment, agent: Agent, kind: type[Agent] = Agent) -> None:
    """`check_pair`, and the checks in `init`. Those are traced, once for each shape."""
    check_pair(env, agent, kind)
    _traced_start.eval_shape(env, agent, Stream(*np.zeros(4, np.uint32)), 1)


def check_start_at(agent: Agent, arms: int, context: Param) -> None:
    """The checks in `init`, with no environment."""
    jax.eval_shape(
        lambda agent, spec: agent.init(spec),
        agent,
        Spec(arms, context if context is None else np.array(context)),
    )


def start(env: Environment, agent: Agent, stream: Stream, horizon: Param) -> Lane:
    """One run before its first pull."""
    stream = stream.at(0)
    instance = env.init(stream.fork(INSTANCE))
    context = env.context(instance, stream.fork(CONTEXT))
    state = agent.init(Spec(env.arms, context, horizon))
    stats = ArmStats.empty(env.arms) if agent.observed(state) is None else None
    return jax.tree.map(firm, Lane(instance, context, state, stats))


_traced_start = jax.jit(start)


def start_tile(env: Environment, agent: Agent, stream: Stream, runs: Array, horizon: Param) -> Lane:
    return jax.vmap(lambda run: start(env, agent, stream.at(0, run), horizon), out_axes=-1)(runs)


def pull(env: Environment, agent: Agent, lane: Lane, stream: Stream) -> tuple[Lane, Trace]:
    """One step, at `stream.step`. For a tile, pass `env` and `agent` through `over_runs`."""
    arm = jnp.asarray(agent.select(lane.agent, lane.context, stream.fork(AGENT)))
    if arm.shape != stream.run.shape or not jnp.issubdtype(arm.dtype, jnp.integer):
        raise TypeError(f"select must return one integer for each run, got {arm.dtype}{list(arm.shape)}")
    arm = arm.astype(jnp.int32)
    reward = once(jnp.asarray(env.reward(lane.env, lane.context, arm, stream.fork(REWARD)), float))
    means = env.true_means(lane.env, lane.context)
    valid = jnp.isfinite(reward) & (arm >= 0) & (arm < len(means))
    gap = jnp.where(valid, highest(means) - take(means, arm), jnp.nan)
    instance = env.advance(lane.env, lane.context, arm, reward, stream.fork(ADVANCE))
    following = Lane(
        instance,
        env.context(instance, stream.at(stream.step + 1).fork(CONTEXT)),
        agent.update(lane.agent, lane.context, arm, reward),
        None if lane.stats is None else lane.stats.add(arm, reward),
    )
    return following, Trace(arm, reward, gap)


def final_stats(agent: Agent, lane: Lane) -> tuple[Array, Array]:
    """Each arm's count, and its mean reward: NaN if it was never pulled."""
    stats = agent.observed(lane.agent) if lane.stats is None else lane.stats
    return stats.counts, jnp.where(stats.counts > 0, stats.means, jnp.nan)


def choose(where: Array, new: PyTree, old: PyTree) -> PyTree:
    """`new` in the lanes marked by `where`, and `old` in the rest."""
    return jax.tree.map(lambda a, b: b if a is b else jnp.where(where, a, b), new, old)


def over_runs(module: Module, width: int) -> Any:
    """`module`, with methods that take and return a last axis of runs."""
    if broadcasts(module):
        return jax.tree.map(lambda leaf: jnp.asarray(leaf)[..., None], module)
    return _Mapped(module, width)


class _Mapped:
    def __init__(self, module: Module, width: int) -> None:
        self._module, self._width = module, width

    def __getattr__(self, name: str) -> Callable:
        def mapped(*args: PyTree) -> PyTree:
            axes = jax.tree.map(lambda leaf: -1 if jnp.ndim(leaf) else None, args)
            return jax.vmap(getattr(self._module, name), in_axes=axes, out_axes=-1, axis_size=self._width)(
                *args
            )

        return mapped


def firm(leaf: Param) -> Array:
    """An array whose type no later step can change."""
    return jnp.asarray(leaf, jnp.result_type(leaf))
