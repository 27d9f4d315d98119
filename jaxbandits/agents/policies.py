"""Agents with smooth action probabilities, whose regret has a score-function gradient."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from jaxbandits.beliefs import ArmStats
from jaxbandits.beliefs.arm_stats import StatsAgent
from jaxbandits.core import Param, Policy, PyTree, Spec, checks, once, put, take
from jaxbandits.core.arms import highest, lowest, total
from jaxbandits.families import Bounded
from jaxbandits.families.base import check_family


class _GapPolicy(StatsAgent, Policy):
    """Each arm once, and then by how far each arm's mean is behind the best."""

    def penalty(self, gaps: Array, stats: ArmStats) -> Array:
        raise NotImplementedError

    def logits(self, state: ArmStats, context: PyTree) -> Array:
        penalty = self.penalty(once(highest(state.means)) - state.means, state)
        first_round = jnp.where(state.counts == 0, 0.0, -jnp.inf)
        return jnp.where(once(lowest(state.counts) == 0), first_round, -penalty)


class SoftElim(_GapPolicy, broadcasts=True):
    """SoftElim (Boutilier et al. 2020): each arm once, then in proportion to exp(-2·gap_a²·n_a/width²)."""

    width: Param = 1.0

    def __post_init__(self) -> None:
        self.width = checks.positive("width", self.width)

    def penalty(self, gaps: Array, stats: ArmStats) -> Array:
        return 2 * (gaps * (1 / self.width)) ** 2 * stats.counts


class Softmax(_GapPolicy, broadcasts=True):
    """Boltzmann exploration: each arm once, then in proportion to exp(m_a/temperature)."""

    temperature: Param = 0.1

    def __post_init__(self) -> None:
        self.temperature = checks.positive("temperature", self.temperature)

    def penalty(self, gaps: Array, stats: ArmStats) -> Array:
        return gaps * (1 / self.temperature)


class NetworkPolicy(_GapPolicy):
    """Each arm once, and then with the logit that `network` gives it. All arms share the network.

    Attributes:
        network: A callable pytree, such as `jb.learn.policy_network(key)`. It maps (arms, 4) features to
            (arms,) penalties, which are minus the logits. The features are gap_a·√n_a/scale, gap_a/scale,
            1/√n_a and log(t)/5.
        scale: The unit of the gaps. Set it to the noise.
    """

    network: Callable[[Array], Array]
    scale: Param = 1.0

    def __post_init__(self) -> None:
        if not callable(self.network):
            raise TypeError(f"network must be callable, got {self.network!r:.60}")
        self.scale = checks.positive("scale", self.scale)

    def penalty(self, gaps: Array, stats: ArmStats) -> Array:
        gaps, age = gaps / self.scale, jnp.full_like(gaps, jnp.log1p(stats.pulls) / 5)
        features = jnp.stack([gaps * jnp.sqrt(stats.sizes), gaps, lax.rsqrt(stats.sizes), age], axis=-1)
        return jnp.reshape(self.network(features), gaps.shape)


class Exp3(Policy, broadcasts=True):
    """Exp3 (Auer et al. 2002): p = (1 - γ)·softmax(γ·S/K) + γ/K, where S_a sums reward/p_a.

    Attributes:
        exploration: γ.
        family: `Bernoulli` or `Bounded`. Rewards are rescaled from its range to [0, 1].
    """

    exploration: Param = 0.1
    family: Any = dataclasses.field(default_factory=lambda: Bounded(0.0, 1.0))

    def __post_init__(self) -> None:
        self.exploration = checks.positive("exploration", checks.probability("exploration", self.exploration))
        check_family(self.family)
        if not hasattr(self.family, "low"):
            raise ValueError(f"Exp3 needs rewards in a known range, not {type(self.family).__name__} ones")

    def init(self, spec: Spec) -> Array:
        """The log weights, which are kept shifted so that the highest is 0."""
        return jnp.zeros(spec.arms)

    def _chances(self, logs: Array) -> Array:
        weights = once(jnp.exp(logs))
        return once(weights * once((1 - self.exploration) / total(weights)) + self.exploration / len(logs))

    def logits(self, state: Array, context: PyTree) -> Array:
        return jnp.log(self._chances(state))

    def update(self, state: Array, context: PyTree, arm: Array, reward: Array) -> Array:
        gain = (reward - self.family.low) / (self.family.high - self.family.low)
        step = self.exploration / len(state) * gain / take(self._chances(state), arm)
        logs = put(state, arm, once(take(state, arm) + step))
        return logs - once(highest(logs))
