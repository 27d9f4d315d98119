"""Regret minimisers that know only how each latent state orders the arms."""

from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandits.agents.classic import IndexAgent, Thompson
from jaxbandits.beliefs import ArmStats
from jaxbandits.core import Param, PyTree, Spec, Stream, checks, once, static, take
from jaxbandits.core.arms import draw_log, highest, row_numbers, total
from jaxbandits.models.latent import check_prior
from jaxbandits.models.orderings import check_orderings
from jaxbandits.solvers.monotone import rising_fit

_FEW_ARMS = 16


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
    playable: int = static(init=False)

    def __post_init__(self) -> None:
        self.orderings = check_orderings(self.orderings)
        self.noise = checks.positive("noise", self.noise, 0, 1)
        checks.per_arm("noise", self.noise, self.orderings.shape[1])
        self.prior = check_prior(self.prior, len(self.orderings))
        self.playable = min(self.orderings.shape)
        if self.playable > _FEW_ARMS and not checks.traced(self.orderings):
            # Rounded up, so that orderings with about as many top arms share a compiled program.
            self.playable = min(self.playable, -(-len(np.unique(self.orderings[:, 0])) // 4) * 4)

    def init(self, spec: Spec) -> ArmStats:
        _check_arms(self.orderings, spec)
        return super().init(spec)

    @property
    def _rising(self) -> Array:
        """(arms, states): every state's worst arm first."""
        return jnp.reshape(self.orderings, self.orderings.shape[:2]).T[::-1]

    def _fit(self, counts: Array, means: Array, rising: Array) -> tuple[Array, Array, Array]:
        """Weights, means and fit, in the shape of `rising`."""
        weights, means = (x.at[rising].get(mode="promise_in_bounds") for x in (counts / self.noise**2, means))
        return weights, means, rising_fit(means, weights)

    def _misfit(self, stats: ArmStats, rising: Array) -> Array:
        weights, means, fit = self._fit(stats.counts, stats.means, rising)
        return total(jnp.where(weights > 0, weights * (means - fit) ** 2, 0))

    def _playable(self) -> tuple[Array, Array]:
        """Which arms come first in some state, and `_rising` with little else."""
        rising = jnp.asarray(self._rising)
        is_top = jnp.zeros(len(rising), bool).at[rising[-1]].set(True)
        kept = jnp.argsort(is_top[rising], axis=0, stable=True)[-self.playable :]
        return is_top, jnp.take_along_axis(rising, kept, axis=0)

    def prepare(self) -> Self:
        return self if self.playable == self.orderings.shape[1] else self._with(_shared=self._playable())

    def select(self, state: ArmStats, context: PyTree, stream: Stream) -> Array:
        if "_shared" in vars(self):
            # The fit is quadratic in the arms, and only an override pulls one that is no state's top.
            is_top, few = vars(self)["_shared"]
            misfit = lax.cond(
                jnp.any(highest(jnp.where(is_top, 0, state.counts)) > 0),
                lambda: self._misfit(state, self._rising),
                lambda: self._misfit(state, few.reshape(few.shape[:2])),
            )
        else:
            misfit = self._misfit(state, self._rising)
        return once(take(self.orderings[:, 0], draw_log(jnp.log(self.prior) - misfit / 2, stream.uniform())))

    def active_constraints(self, counts: Param, means: Param) -> Array:
        """(states,): how many neighbours among the pulled arms each fit pools, for one run."""
        counts = jnp.asarray(counts)
        weights, _, fit = self._fit(counts, jnp.where(counts > 0, jnp.asarray(means), 0), self._rising)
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
