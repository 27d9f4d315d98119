"""Logs from an environment under a policy."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandits.core import Agent, Environment, Param, PyTree, Stream, checks
from jaxbandits.models.log import MAX_ROWS, Log
from jaxbandits.run.lane import Lane, check_pair, pull, start

_SUBJECTS_AT_ONCE = 1024


def collect(key: Param, env: Environment, agent: Agent, subjects: int, visits: int) -> Log:
    """Treat each subject, who is one run of `env`, for `visits` steps with a fresh `agent`.

    Labels are the numbers as text, and times count from 0. The log keeps contexts that are arrays, and
    each subject's true state if the environment has one.
    """
    check_pair(env, agent)
    subjects, visits = checks.whole("subjects", subjects), checks.whole("visits", visits)
    rows = checks.whole("subjects × visits", subjects * visits, 1, MAX_ROWS)
    played = jax.device_get(_play(Stream.of(key), env, agent, subjects, visits))
    arm, reward, gap, context, states = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:])[:subjects], played)
    subject, time = np.indices((subjects, visits), np.int32).reshape(2, -1)
    labels = [str(number) for number in range(subjects)], [str(number) for number in range(env.arms)]
    context = context.reshape(rows, -1) if isinstance(context, np.ndarray) else None
    log = Log(
        subject,
        arm.ravel(),
        reward.ravel().astype(float),
        *labels,
        time.astype(float),
        context,
        states=states,
    )
    failed = np.isnan(gap).ravel()
    if not failed.any():
        return log
    log.dropped["a failed pull"] = np.flatnonzero(failed) + 1
    return log.rows(~failed)


@jax.jit(static_argnums=(3, 4))
def _play(stream: Stream, env: Environment, agent: Agent, subjects: int, visits: int) -> PyTree:
    agent = agent.prepare()

    def treat(run: Array) -> PyTree:
        def step(lane: Lane, number: Array) -> tuple[Lane, PyTree]:
            following, pulled = pull(env, agent, lane, stream.at(number, run))
            return following, (*pulled, lane.context)

        lane = start(env, agent, stream.at(0, run), visits)
        return *lax.scan(step, lane, jnp.arange(visits))[1], env.group(lane.env)

    width = min(subjects, _SUBJECTS_AT_ONCE)
    return lax.map(jax.vmap(treat), jnp.arange(-(-subjects // width) * width).reshape(-1, width))
