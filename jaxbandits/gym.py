"""Gymnasium adapters for any environment. Importing this module registers the ids in `DEFAULTS`.

An observation is the context as a vector, or a single zero if there is none. An episode is one run, and
is truncated at `horizon`. `info["regret"]` is the step's pseudo-regret.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from jaxbandits import envs, models
from jaxbandits.core import Agent, Environment, PyTree, Spec, Stream, checks
from jaxbandits.run.lane import Lane, check_pair, pull, start


class _Told(Agent):
    """Its state is the arm that it has been told to pull."""

    def init(self, spec: Spec) -> jax.Array:
        return jnp.int32(0)

    def select(self, state: jax.Array, context: PyTree, stream: Stream) -> jax.Array:
        return state

    def update(self, state: jax.Array, context: PyTree, arm: jax.Array, reward: jax.Array) -> jax.Array:
        return state


def _observe(lane: Lane) -> jax.Array:
    return jnp.concatenate([jnp.ravel(x) for x in jax.tree.leaves(lane.context) or [0.0]]).astype(jnp.float32)


@jax.jit
@partial(jax.vmap, in_axes=(None, None, 0))
def _reset(env: Environment, stream: Stream, run: jax.Array) -> tuple[Lane, jax.Array]:
    lane = start(env, _Told(), stream.at(0, run), None)
    return lane, _observe(lane)


@jax.jit
@partial(jax.vmap, in_axes=(None, None, 0, 0, 0))
def _step(
    env: Environment, stream: Stream, run: jax.Array, lane: Lane, arm: jax.Array
) -> tuple[Lane, PyTree]:
    assert lane.stats is not None
    lane, pulled = pull(env, _Told(), lane._replace(agent=arm), stream.at(lane.stats.pulls, run))
    return lane, (_observe(lane), pulled.reward, pulled.gap)


class VectorEnv(gymnasium.vector.VectorEnv):
    """`num_envs` runs in step. The step after an episode's last starts new runs, whatever its actions."""

    def __init__(self, env: Environment, num_envs: int = 1, horizon: int = 100) -> None:
        check_pair(env, _Told())
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.num_envs, self._horizon = checks.whole("num_envs", num_envs), checks.whole("horizon", horizon)
        self._env, self._runs, self._pulls = jax.device_put(env), np.arange(self.num_envs), -1
        shape, most = (
            jax.eval_shape(_reset, env, Stream.of(0), self._runs)[1].shape[1:],
            np.finfo(np.float32).max,
        )
        self.single_observation_space = gymnasium.spaces.Box(-most, most, shape, np.float32)
        self.single_action_space = gymnasium.spaces.Discrete(env.arms)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self._stream, self._pulls = Stream.of(int(self.np_random.integers(2**63))), 0
        self._lanes, observations = _reset(self._env, self._stream, self._runs)
        return np.array(observations), {}

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict]:
        never = np.zeros(self.num_envs, bool)
        if self._pulls < 0:
            raise gymnasium.error.ResetNeeded("call reset before step")
        if self._pulls == self._horizon:
            return self.reset()[0], np.zeros(self.num_envs), never, never.copy(), {}
        if not self.action_space.contains(np.asarray(actions)):
            raise ValueError(
                f"each action must be an arm from 0 to {self._env.arms - 1}, got {actions!r:.60}"
            )
        self._lanes, seen = _step(
            self._env, self._stream, self._runs, self._lanes, np.asarray(actions, np.int32)
        )
        self._pulls += 1
        observations, rewards, regrets = map(np.array, seen)
        truncated = never | (self._pulls == self._horizon)
        return observations, rewards.astype(float), never, truncated, {"regret": regrets, "_regret": ~never}


class Env(gymnasium.Env):
    """One run at a time."""

    metadata: ClassVar[dict] = {"render_modes": []}  # type: ignore[misc]

    def __init__(self, env: Environment, horizon: int = 100) -> None:
        self._one, self._over = VectorEnv(env, 1, horizon), False
        self.observation_space, self.action_space = (
            self._one.single_observation_space,
            self._one.single_action_space,
        )

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self._over = False
        return self._one.reset(seed=int(self.np_random.integers(2**63)))[0][0], {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        if self._over:
            raise gymnasium.error.ResetNeeded("the episode has reached its horizon: call reset")
        observations, rewards, _, truncated, info = self._one.step([action])
        self._over = bool(truncated[0])
        return observations[0], float(rewards[0]), False, self._over, {"regret": float(info["regret"][0])}


def _alzheimers(contexts: str = "baseline", **options: Any) -> Environment:
    return envs.alzheimers.Bandit(envs.alzheimers.simulator(**options), contexts)


DEFAULTS: dict[str, Callable[..., Environment]] = {
    "Alzheimers": _alzheimers,
    "Gaussian": partial(envs.Gaussian, means=[0.0, 0.5, 1.0]),
    "Bernoulli": partial(envs.Bernoulli, means=[0.2, 0.5, 0.8]),
    "Categorical": partial(envs.Categorical, values=[1, 2, 3], counts=[[5, 3, 2], [2, 3, 5]]),
    "Linear": partial(envs.Linear, coefficients=[[1.0, 0.0], [0.0, 1.0]]),
    "RandomGaussian": partial(envs.RandomGaussian, arms=10),
    "RandomBernoulli": partial(envs.RandomBernoulli, arms=10),
    "RandomLinear": partial(envs.RandomLinear, arms=10, dim=5),
    "Latent": partial(envs.Latent, model=models.alzheimers_six_states()),
    "Preference": partial(envs.Preference, orderings=[[0, 1, 2], [2, 1, 0]]),
    "ContinuousLatent": partial(envs.ContinuousLatent.random, key=0),
    "Resampled": partial(envs.Resampled, means=[[0.0, 1.0], [1.0, 0.0]], residuals=[-1.0, 1.0]),
    "TimeEffects": partial(envs.TimeEffects, env=envs.Gaussian([0.0, 0.5, 1.0]), drift=0.01),
}


def _single(kind: str, horizon: int = 100, **options: Any) -> Env:
    return Env(DEFAULTS[kind](**options), horizon)


def _vector(kind: str, num_envs: int = 1, horizon: int = 100, **options: Any) -> VectorEnv:
    return VectorEnv(DEFAULTS[kind](**options), num_envs, horizon)


for _kind in DEFAULTS:
    gymnasium.register(
        f"jaxbandits/{_kind}-v0",
        f"{__name__}:_single",
        vector_entry_point=f"{__name__}:_vector",
        kwargs={"kind": _kind},
    )
