"""Regret minimisers that know a latent model (Hong et al. 2020)."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbandits.beliefs import ArmStats
from jaxbandits.beliefs.latent import LatentAgent, LatentState
from jaxbandits.core import PyTree, Spec, Stream, once, one_hot, take
from jaxbandits.core.arms import first_highest, highest, larger, smaller


class LatentThompson(LatentAgent, broadcasts=True):
    """mTS: draw a state from the posterior, and play its best arm."""

    def select(self, state: LatentState, context: PyTree, stream: Stream) -> Array:
        posterior = self.posterior(state)
        return posterior.best_arm(posterior.draw(stream))


class Optimism(NamedTuple):
    """Summed over the rounds in which each state was believed: prediction less reward, and variance."""

    belief: LatentState
    shortfall: Array
    variance: Array
    horizon: Array


class LatentUCB(LatentAgent, broadcasts=True):
    """mUCB: play the best arm of the most optimistic state that is still consistent.

    A state is consistent while, over the N rounds in which it was believed, its predictions exceed the
    rewards by at most σ√(6·N·log horizon) in sum. If none is, the nearest to consistent is believed.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model.level == "unknown":
            raise ValueError("LatentUCB compares rewards with the model's levels, so it needs level='known'")

    def init(self, spec: Spec) -> Optimism:  # type: ignore[override]
        zeros = jnp.zeros(self.model.states)
        return Optimism(
            super().init(spec), zeros, zeros, jnp.asarray(0 if spec.horizon is None else spec.horizon)
        )

    def _believed(self, state: Optimism) -> Array:
        level = 6 * jnp.log(larger(state.horizon, state.belief.stats.pulls + 2).astype(float))
        margin = once(smaller(jnp.sqrt(level * state.variance) - state.shortfall, 0))
        promise = highest(jnp.moveaxis(self.tables(state.belief).states.means, 1, 0))
        return first_highest(jnp.where(margin == once(highest(margin)), promise, -jnp.inf))

    def select(self, state: Optimism, context: PyTree, stream: Stream) -> Array:
        return once(take(self.tables(state.belief).states.best, self._believed(state)))

    def update(self, state: Optimism, context: PyTree, arm: Array, reward: Array) -> Optimism:  # type: ignore[override]
        believed = self._believed(state)
        predicted = once(take(take(self.tables(state.belief).states.means, believed), arm))
        held = one_hot(believed, self.model.states)
        return Optimism(
            super().update(state.belief, context, arm, reward),
            state.shortfall + jnp.where(held, predicted - reward, 0),
            state.variance + jnp.where(held, take(self.model.noise, arm) ** 2, 0),
            state.horizon,
        )

    def observed(self, state: Optimism) -> ArmStats:  # type: ignore[override]
        return state.belief.stats
