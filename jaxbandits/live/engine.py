"""An agent's state after a patient's results, by the methods and random numbers that the runners use."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandits.core import Agent, Explorer, Param, PyTree, Spec, Stream
from jaxbandits.explore import Batched
from jaxbandits.live.events import Event
from jaxbandits.live.trial import Trial
from jaxbandits.run.lane import AGENT, firm

_AT_ONCE = 128


class Advice(NamedTuple):
    """`settled` is the verdict at the last batch's end, or else `verdict` itself."""

    arm: Any
    verdict: Any
    settled: Any


class Engine:
    """Keeps the state, so that one more result costs one more update."""

    def __init__(self, trial: Trial) -> None:
        self._trial, self._stream = trial, Stream.of(trial.seed, trial.run)
        self._agent: Any = None
        self._source: Agent | None = None
        self._state: PyTree = None
        self._taken: list[Event] = []

    def advise(self, agent: Agent, results: Sequence[Event], context: Param) -> Advice:
        """The next arm and the verdict after `results`, at this visit's context."""
        trial, taken = self._trial, self._taken
        contexts = context is not None
        now = _array(context if contexts else trial.context)
        if agent is not self._source or not taken or list(results[: len(taken)]) != taken:
            first = _array(results[0].context) if contexts and results else now
            self._agent, self._state = _start(agent, Spec(len(trial.arms), first, trial.horizon))
            self._source, self._taken = agent, []
        while True:
            new = results[len(self._taken) :][:_AT_ONCE]
            arms, rewards = np.zeros(_AT_ONCE, np.int32), np.zeros(_AT_ONCE)
            seen = np.zeros((_AT_ONCE, len(context))) if contexts else None
            for row, result in enumerate(new):
                arms[row], rewards[row] = trial.place(result.arm), trial.turned(result.reward)
                if seen is not None:
                    seen[row] = result.context
            counts = np.array([len(self._taken), len(new)], np.int32)
            self._state, advice = _advance(
                self._agent, self._state, self._stream, (seen, arms, rewards), counts, now
            )
            self._taken += new
            if len(self._taken) == len(results):
                return jax.tree.map(lambda x: np.asarray(x).item(), advice)


def _array(context: Param) -> np.ndarray | None:
    return None if context is None else np.array(context, float)


@jax.jit
def _start(agent: Agent, spec: Spec) -> tuple[Agent, PyTree]:
    agent = agent.prepare()
    return jax.tree.map(firm, (agent, agent.init(spec)))


@jax.jit
def _advance(
    agent: Agent, state: PyTree, stream: Stream, new: tuple, counts: Array, now: PyTree
) -> tuple[PyTree, Advice]:
    contexts, arms, rewards = new

    def update(row: Array, state: PyTree) -> PyTree:
        return agent.update(state, now if contexts is None else contexts[row], arms[row], rewards[row])

    state = lax.fori_loop(0, counts[1], update, state)
    draws = stream.at(jnp.sum(counts)).fork(AGENT)
    verdict = agent.verdict(state, now, draws) if isinstance(agent, Explorer) else None
    settled = agent.explorer.verdict(state.before, now, draws) if isinstance(agent, Batched) else verdict
    return state, Advice(agent.select(state, now, draws), verdict, settled)
