"""What the rewards so far say about a latent state."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandits.beliefs.arm_stats import ArmStats
from jaxbandits.core import Agent, Param, PyTree, Spec, Stream, once, take
from jaxbandits.core.arms import dot, draw_log, log_total, total
from jaxbandits.models.latent import LatentModel, StateTable, check_model


class Tables(NamedTuple):
    """What is worked out before the first pull: the model's states, and anything else that a rule needs."""

    states: StateTable
    extra: PyTree


class LatentState(NamedTuple):
    """`log_prior` includes the baseline context. `tables` is None if all runs share the agent's."""

    stats: ArmStats
    log_prior: Array
    tables: Tables | None


class StatePosterior(NamedTuple):
    """The belief at one step, in logs and up to constants.

    Attributes:
        scaled: (states, arms): the means in units of the noise. With an unknown level, each state's
            are first centred at their pull-weighted mean, so that only contrasts remain.
    """

    stats: ArmStats
    table: StateTable
    extra: PyTree
    scaled: Array
    log_likelihood: Array
    log_weights: Array

    @property
    def log_evidence(self) -> Array:
        """log Σ_s p(s|x)·L_s."""
        return log_total(self.log_weights)

    def draw(self, stream: Stream) -> Array:
        return draw_log(self.log_weights, stream.uniform())

    def best_arm(self, state: Array) -> Array:
        return once(take(self.table.best, state))

    def rivals(self, arm: Array) -> Array:
        """The states in which recommending `arm` would be an error."""
        return take(self.table.wrong, arm)


class LatentAgent(Agent):
    """An agent that keeps a posterior over the states of `model`. The first context enters it once."""

    model: LatentModel

    def __post_init__(self) -> None:
        check_model(self.model)

    def tabulate(self, context: Array | None) -> Tables:
        return Tables(self.model.table(context), None)

    def prepare(self) -> "LatentAgent":
        return self if self.model.means_vary else self._with(_shared=self.tabulate(None))

    def init(self, spec: Spec) -> LatentState:
        if spec.arms != self.model.arms:
            raise ValueError(f"the model has {self.model.arms} arms, but the environment has {spec.arms}")
        log_prior = jnp.log(self.model.prior) + self.model.log_context(spec.context)
        tables = None if hasattr(self, "_shared") else self.tabulate(spec.context)
        return LatentState(ArmStats.empty(spec.arms), jax.nn.log_softmax(log_prior), tables)

    def update(self, state: LatentState, context: PyTree, arm: Array, reward: Array) -> LatentState:
        return state._replace(stats=state.stats.add(arm, reward))

    def absorb(self, state: LatentState, counts: Array, means: Array) -> LatentState:
        return state._replace(stats=state.stats.absorb(counts, means))

    def observed(self, state: LatentState) -> ArmStats:
        return state.stats

    def tables(self, state: LatentState) -> Tables:
        return state.tables or vars(self)["_shared"]

    def posterior(self, state: LatentState) -> StatePosterior:
        (table, extra), stats, unit = self.tables(state), state.stats, 1 / self.model.noise
        counts, observed, means = stats.counts.astype(float), stats.means, table.means
        if self.model.level == "unknown":
            shares = once(_level_shares(stats, unit))
            observed, means = (
                observed - once(dot(shares, observed)),
                means - once(dot(shares, means, 1))[:, None],
            )
        scaled = means * unit
        log_likelihood = -0.5 * once(dot(counts, (observed * unit - scaled) ** 2, 1))
        return StatePosterior(stats, table, extra, scaled, log_likelihood, log_likelihood + state.log_prior)


def _level_shares(stats: ArmStats, unit: Param) -> Array:
    """Each arm's weight in the estimate of a patient's level; before any pull, as if each had one."""
    precision = jnp.where(stats.pulls > 0, stats.counts, 1) * unit**2
    return precision * once(1 / total(precision))
