"""The regret workloads as most people write them in JAX."""

from collections.abc import Callable
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np

Outcome = tuple[int, np.ndarray]


@cache
def _plain_jax_program(algorithm: str, horizon: int) -> Callable:
    def run(key, means):
        def step(carry, t):
            key, count, total = carry
            key, agent_key, reward_key = jax.random.split(key, 3)
            if algorithm == "beta_thompson":
                arm = jnp.argmax(jax.random.beta(agent_key, 1 + total, 1 + count - total))
                reward = jax.random.bernoulli(reward_key, means[arm])
            else:
                bonus = jnp.sqrt(2 * jnp.log(t + 1.0))
                if algorithm == "thompson":
                    bonus = jax.random.normal(agent_key, means.shape)
                index = total / count + bonus / jnp.sqrt(count)
                arm = jnp.argmax(jnp.where(count == 0, jnp.inf, index))
                reward = means[arm] + jax.random.normal(reward_key)
            return (key, count.at[arm].add(1), total.at[arm].add(reward)), None

        zeros = jnp.zeros_like(means)
        (_, count, _), _ = jax.lax.scan(step, (key, zeros, zeros), jnp.arange(horizon))
        return count @ (means.max() - means)

    return jax.jit(jax.vmap(run, in_axes=(0, None)))


def plain_jax(algorithm: str, means: np.ndarray, horizon: int, runs: int) -> Outcome:
    """`ucb`, `thompson` or `beta_thompson` as most people write it: jit(vmap(scan))."""
    keys = jax.random.split(jax.random.key(0), runs)
    program = _plain_jax_program(algorithm, horizon)
    return horizon * runs, np.asarray(program(keys, jnp.asarray(means, jnp.float32)))
