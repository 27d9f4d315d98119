"""Regret minimisers that know only how each latent state orders the arms."""

import jax.numpy as jnp
from jax import Array

from jaxbandits.agents.classic import IndexAgent, Thompson
from jaxbandits.beliefs import ArmStats
from jaxbandits.core import Param, PyTree, Spec, Stream, checks, once, take
from jaxbandits.core.arms import draw_log, highest, row_numbers, total
from jaxbandits.models.latent import check_prior
from jaxbandits.models.orderings import check_orderings
from jaxbandits.solvers.monotone import rising_fit


def _check_arms(orderings: Array, spec: Spec) -> None:
    if orderings.shape[1] != spec.arms:
        raise ValueError(f"orderings have {orderings.shape[1]} arms, but the environment has {spec.arms}")


class PreferenceThompson(IndexAgent, broadcasts=True):
    """lpbTS: fit the means along each state's ordering, draw a state by that fit, and play its top arm.

    The fit is isotonic, with weights n_a/σ_a², and a state's log weight is -Σ n_a (m_a - fit_a)²/(2σ_a²).
    It needs no reward scale, so each patient may have their own.

    Attributes:
        orderings: (states, arms): each row lists the arms, the best first.
        noise: One standard deviation, or one for each arm.
        prior: The states' shares. Equal by default.
    """

    orderings: Param
    noise: Param
    prior: Param = None

    def __post_init__(self) -> None:
        self.orderings = check_orderings(self.orderings)
        self.noise = checks.positive("noise", self.noise, 0, 1)
        checks.per_arm("noise", self.noise, self.orderings.shape[1])
        self.prior = check_prior(self.prior, len(self.orderings))

    def init(self, spec: Spec) -> ArmStats:
        _check_arms(self.orderings, spec)
        return super().init(spec)

    def _fit(self, counts: Array, means: Array) -> tuple[Array, Array, Array]:
        """Weights, means and fit, each (arms, states), with every state's worst arm first."""
        rising = jnp.reshape(self.orderings, self.orderings.shape[:2]).T[::-1]
        weights, means = (x.at[rising].get(mode="promise_in_bounds") for x in (counts / self.noise**2, means))
        return weights, means, rising_fit(means, weights)

    def select(self, state: ArmStats, context: PyTree, stream: Stream) -> Array:
        weights, means, fit = self._fit(state.counts, state.means)
        misfit = total(jnp.where(weights > 0, weights * (means - fit) ** 2, 0))
        return once(take(self.orderings[:, 0], draw_log(jnp.log(self.prior) - misfit / 2, stream.uniform())))

    def active_constraints(self, counts: Param, means: Param) -> Array:
        """(states,): how many neighbours among the pulled arms each fit pools, for one run."""
        counts = jnp.asarray(counts)
        weights, _, fit = self._fit(counts, jnp.where(counts > 0, jnp.asarray(means), 0))
        return jnp.sum((weights[:-1] > 0) & (fit[:-1] == fit[1:]), axis=0)


class TopArmThompson(Thompson, broadcasts=True):
    """Thompson sampling among the arms that come first in some row of `orderings`."""

    orderings: Param

    def __post_init__(self) -> None:
        super().__post_init__()
        self.orderings = check_orderings(self.orderings)

    def init(self, spec: Spec) -> ArmStats:
        _check_arms(self.orderings, spec)
        return super().init(spec)

    def index(self, stats: ArmStats, stream: Stream) -> Array:
        is_top = highest(self.orderings[:, :1] == row_numbers(len(stats.counts), stats.counts.ndim))
        return jnp.where(once(is_top), super().index(stats, stream), -jnp.inf)
