"""Explorers that stand in front of another."""

from typing import Any, Self

import jax.numpy as jnp
from jax import Array

from jaxbandits.core import Explorer, Param, PyTree, Spec, Stream, Verdict, parameters


class Wrapped(Explorer):
    """Does what `explorer` does. A subclass changes one thing."""

    explorer: Explorer

    @property
    def tolerance(self) -> Param:
        return self.explorer.tolerance

    def prepare(self) -> Self:
        return self._with(explorer=self.explorer.prepare())

    def init(self, spec: Spec) -> PyTree:
        return self.explorer.init(spec)

    def select(self, state: Any, context: PyTree, stream: Stream) -> Array:
        return self.explorer.select(state, context, stream)

    def update(self, state: Any, context: PyTree, arm: Array, reward: Array) -> PyTree:
        return self.explorer.update(state, context, arm, reward)

    def verdict(self, state: Any, context: PyTree, stream: Stream) -> Verdict:
        return self.explorer.verdict(state, context, stream)

    def observed(self, state: Any) -> PyTree:
        return self.explorer.observed(state)


class Counting(Wrapped, broadcasts=True):
    """An explorer whose evidence is its number of pulls, so that each budget is a level to reach."""

    epsilon: Param

    @property
    def tolerance(self) -> Param:
        return self.epsilon

    def verdict(self, state: Any, context: PyTree, stream: Stream) -> Verdict:
        return Verdict(super().verdict(state, context, stream).arm, jnp.asarray(stream.step, float))


class Calibrated(Wrapped, broadcasts=True):
    """A latent explorer with lower thresholds at one δ. At any other δ it keeps the proven rule.

    `jb.calibrate` makes it.

    Attributes:
        level: log(1/δ).
        slack: (states,): how much less evidence than that rules out each state.
    """

    level: Param
    slack: Param

    def aimed_at(self, level: float) -> Explorer:
        return loosened(self.explorer, self.slack * (abs(level - self.level) < 1e-6))


def loosened(explorer: Explorer, slack: Param) -> Explorer:
    """A latent explorer, batched or not, with this slack."""
    (path,) = parameters.find("slack", parameters.named(explorer))
    return parameters.replaced(explorer, {path: slack})
