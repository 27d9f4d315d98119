"""One run, as a pure function."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandits.core import Agent, Environment, Param, Stream, checks
from jaxbandits.run.lane import Lane, Trace, check_pair, pull, start

MAX_HORIZON = 100_000_000


def rollout(key: Param, env: Environment, agent: Agent, horizon: int, run: Param = 0) -> Trace:
    """Play one run and return every pull. It is pure, so `jax.jit` and `jax.vmap` apply.

    Args:
        key: A JAX key or an integer seed.
        env: The problem.
        agent: Any agent or explorer. An explorer goes on pulling after it could stop.
        horizon: The number of pulls. A new value compiles anew.
        run: Which of the key's runs to play. It draws the same numbers as that run of `simulate`.
    """
    check_pair(env, agent)
    return _play(Stream.of(key, run), env, agent, checks.whole("horizon", horizon, 1, MAX_HORIZON))


@jax.jit(static_argnums=3)
def _play(stream: Stream, env: Environment, agent: Agent, horizon: int) -> Trace:
    agent = agent.prepare()

    def step(lane: Lane, number: Array) -> tuple[Lane, Trace]:
        return pull(env, agent, lane, stream.at(number))

    return lax.scan(step, start(env, agent, stream, horizon), jnp.arange(horizon))[1]
