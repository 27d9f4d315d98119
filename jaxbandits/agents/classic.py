"""Agents that know nothing of how arms relate, and ignore the context."""

import jax.numpy as jnp
from jax import Array, lax

from jaxbandits.beliefs import ArmStats
from jaxbandits.beliefs.arm_stats import StatsAgent
from jaxbandits.core import Param, PyTree, Spec, Stream, argmax, checks, once
from jaxbandits.core.arms import larger
from jaxbandits.families import Bernoulli, Family
from jaxbandits.families.base import check_family


class IndexAgent(StatsAgent):
    """An agent that plays the arm with the highest `index`, and breaks ties at random."""

    def index(self, stats: ArmStats, stream: Stream) -> Array:
        raise NotImplementedError(f"{type(self).__name__} must define `index`")

    def select(self, state: ArmStats, context: PyTree, stream: Stream) -> Array:
        return argmax(self.index(state, stream), stream)


class UCB(IndexAgent, broadcasts=True):
    """UCB1 (Auer et al. 2002): each arm once, then the highest m_a + scale·√(2·log t / n_a).

    Attributes:
        scale: Multiplies the bonus. Set it to the noise, or to the width of the rewards' range.
    """

    scale: Param = 1.0

    def __post_init__(self) -> None:
        self.scale = checks.nonnegative("scale", self.scale)

    def index(self, stats: ArmStats, stream: Stream) -> Array:
        # A bonus above zero makes the index of an arm that was never pulled infinite.
        bonus = once(larger(self.scale * jnp.sqrt(2 * jnp.log(stats.pulls + 1.0)), 1e-30))
        return stats.means + bonus * lax.rsqrt(stats.counts.astype(float))


class _FamilyAgent(IndexAgent):
    family: Family

    def __post_init__(self) -> None:
        check_family(self.family)

    def init(self, spec: Spec) -> ArmStats:
        self.family.check_arms(spec.arms)
        return ArmStats.empty(spec.arms, self.family.needs_variances)


class KLUCB(_FamilyAgent, broadcasts=True):
    """KL-UCB (Garivier and Cappé 2011): each arm once, then the highest q with n_a·d(m_a, q) ≤ log t."""

    def index(self, stats: ArmStats, stream: Stream) -> Array:
        level = once(jnp.log(stats.pulls + 1.0))
        return stats.unpulled_first(stats.estimate(self.family).upper_bound(stats.sizes, stats.means, level))


class Thompson(_FamilyAgent, broadcasts=True):
    """Thompson sampling: the best arm of a posterior draw.

    The prior is Beta(1, 1) for Bernoulli rewards. Otherwise it is flat, so that it suits every
    scale: each arm once, then N(m_a, σ²/n_a).
    """

    def index(self, stats: ArmStats, stream: Stream) -> Array:
        if isinstance(self.family, Bernoulli):
            return self.family.sample(stats.counts.astype(float), stats.means, stream)
        return stats.unpulled_first(
            once(stats.estimate(self.family).sample(stats.sizes, stats.means, stream))
        )


class EpsilonGreedy(IndexAgent, broadcasts=True):
    """Each arm once; then a uniform arm with probability `epsilon`, and otherwise the best so far."""

    epsilon: Param = 0.1

    def __post_init__(self) -> None:
        self.epsilon = checks.probability("epsilon", self.epsilon)

    def index(self, stats: ArmStats, stream: Stream) -> Array:
        return stats.unpulled_first(jnp.where(once(stream.uniform() < self.epsilon), 0, stats.means))


class Uniform(IndexAgent, broadcasts=True):
    """An arm drawn uniformly at random."""

    def select(self, state: ArmStats, context: PyTree, stream: Stream) -> Array:
        return stream.integers(len(state.counts))
