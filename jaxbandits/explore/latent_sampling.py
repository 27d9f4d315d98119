"""Sampling rules for a latent model."""

import jax.numpy as jnp
from jax import Array

from jaxbandits.beliefs.latent import StatePosterior
from jaxbandits.bounds.latent import state_optima
from jaxbandits.core import Stream, argmax, once, take
from jaxbandits.core.arms import dot, draw_log, first_highest, relative_weights
from jaxbandits.explore.latent import LatentRule
from jaxbandits.models.latent import LatentModel, StateTable
from jaxbandits.solvers.small_matrices import apply

_MATRIX_STATES = 12  # with more states than this, a matrix product is the faster


class ProgramTracking(LatentRule, broadcasts=True):
    """The highest (t + 1)·w_a - n_a, for the lower bound's proportions w in the most probable state."""

    def tabulate(self, model: LatentModel, table: StateTable) -> Array:
        return state_optima(table, model.noise).weights

    def select(self, posterior: StatePosterior, stream: Stream) -> Array:
        weights = take(posterior.extra, argmax(posterior.log_weights, stream.fork(0)))
        return argmax((posterior.stats.pulls + 1) * weights - posterior.stats.counts, stream)


class Divergence(LatentRule, broadcasts=True):
    """For a state s drawn from the posterior, the highest Σ_s' p(s')·KL_a(s, s')."""

    def tabulate(self, model: LatentModel, table: StateTable) -> Array:
        """For each state, the first with the same means."""
        means = table.means - table.means[:, :1] if model.level == "unknown" else table.means
        return jnp.argmax(jnp.all(means[:, None] == means, axis=-1), axis=1).astype(jnp.int32)

    def select(self, posterior: StatePosterior, stream: Stream) -> Array:
        drawn, twin = posterior.draw(stream), posterior.extra
        # The drawn state adds nothing to the sum, and beside it the others' weights would underflow.
        others = relative_weights(jnp.where(twin == once(take(twin, drawn)), -jnp.inf, posterior.log_weights))
        distances = (once(take(posterior.scaled, drawn)) - posterior.scaled) ** 2
        return argmax(once(dot(others[:, None], distances)), stream)


class Separation(LatentRule, broadcasts=True):
    """The highest Σ √(p(s)p(s'))·(1 - exp(-KL_a(s, s')/4)) over pairs of states with different best arms.

    That is the pull that most lowers a Bhattacharyya bound on the error.
    """

    def tabulate(self, model: LatentModel, table: StateTable) -> Array | None:
        return (
            None if model.level == "unknown" else _gains(table.means / model.noise, table.wrong[table.best])
        )

    def select(self, posterior: StatePosterior, stream: Stream) -> Array:
        table, gains = posterior.table, posterior.extra
        if gains is None:
            gains = _gains(posterior.scaled, jnp.moveaxis(take(table.wrong[:, :, None], table.best), 1, 0))
        # Each pair holds a rival of the top state. Scaling the two sides apart keeps both from underflowing.
        rivals = once(posterior.rivals(posterior.best_arm(first_highest(posterior.log_weights))))
        first = once(relative_weights(posterior.log_weights / 2) * jnp.where(rivals, 0.5, 1))
        second = relative_weights(jnp.where(rivals, posterior.log_weights / 2, -jnp.inf))
        if (
            len(gains) > _MATRIX_STATES and gains.size == len(gains) ** 2 * gains.shape[2]
        ):  # shared by all runs
            rows = jnp.swapaxes(gains, 1, 2).reshape(-1, len(gains))
            against = apply(rows, second).reshape(len(gains), -1, *second.shape[1:])
        else:
            against = dot(second[:, None], gains, 1)
        return argmax(once(dot(first[:, None], once(against))), stream)


def _gains(scaled: Array, conflicts: Array) -> Array:
    """(states, states, arms): how much one pull separates each pair of states that conflict."""
    return jnp.where(conflicts[:, :, None], -jnp.expm1(-((scaled[:, None] - scaled) ** 2) / 8), 0)


class StateThompson(LatentRule, broadcasts=True):
    """The best arm of a state drawn from the posterior."""

    def select(self, posterior: StatePosterior, stream: Stream) -> Array:
        return posterior.best_arm(posterior.draw(stream))


class StateTopTwo(LatentRule, broadcasts=True):
    """By a fair coin, a drawn state's best arm, or the best arm of a state drawn among its rivals."""

    def select(self, posterior: StatePosterior, stream: Stream) -> Array:
        leader = posterior.best_arm(posterior.draw(stream))
        rivals = jnp.where(posterior.rivals(leader), posterior.log_weights, -jnp.inf)
        challenger = posterior.best_arm(draw_log(rivals, stream.fork(0).uniform()))
        return once(jnp.where(stream.fork(1).uniform() < 0.5, leader, challenger))


class RandomArm(LatentRule, broadcasts=True):
    """An arm drawn uniformly at random."""

    def select(self, posterior: StatePosterior, stream: Stream) -> Array:
        return stream.integers(len(posterior.stats.counts))
