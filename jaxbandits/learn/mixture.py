"""Expectation-maximisation for a mixture of arm effects, with each subject's level integrated out."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandits.core import Param, Stream
from jaxbandits.learn.cells import Cells
from jaxbandits.solvers.linear_program import product

RESTARTS = 6
_TRIAL_STEPS, _MOST_STEPS = 30, 400
_SHRINKAGE = 1.0  # each state's effect on each arm starts from this many visits at the pooled effect
_LEAST_VARIANCE = 1e-3


class Mixture(NamedTuple):
    """Rewards are residuals from the pooled effects, in units of their spread, so `means` are deviations."""

    means: Array
    variance: Array
    log_prior: Array


def _misfits(cells: Cells, means: Array) -> tuple[Array, Array]:
    """(states, subjects): the squared error about the best level, and the level that a state implies."""
    sizes = jnp.maximum(cells.counts.sum(axis=1), 1)
    level = product(means, cells.counts.T) / sizes
    errors = (
        cells.squares
        - 2 * product(means, cells.sums.T)
        + product(means**2, cells.counts.T)
        - sizes * level**2
    )
    return errors, level


def _joint(cells: Cells, mixture: Mixture) -> Array:
    return mixture.log_prior[:, None] - _misfits(cells, mixture.means)[0] / (2 * mixture.variance)


def _contrasts(cells: Cells) -> Array:
    return jnp.maximum(cells.counts.sum(axis=1) - 1, 0)


@jax.jit
def memberships(cells: Cells, mixture: Mixture) -> Array:
    """(states, subjects): the posterior."""
    return jax.nn.softmax(_joint(cells, mixture), axis=0)


@jax.jit
def log_likelihoods(cells: Cells, mixture: Mixture) -> Array:
    """(subjects,): the density of each subject's contrasts, up to a term that no model changes."""
    return jax.nn.logsumexp(_joint(cells, mixture), axis=0) - _contrasts(cells) / 2 * jnp.log(
        mixture.variance
    )


def _improve(cells: Cells, weights: Array, mixture: Mixture) -> Mixture:
    shares, (errors, level) = memberships(cells, mixture) * weights, _misfits(cells, mixture.means)
    totals = product(shares, cells.sums) + product(shares * level, cells.counts)
    means = totals / (product(shares, cells.counts) + _SHRINKAGE)
    variance = jnp.maximum(
        jnp.sum(shares * errors) / jnp.maximum(jnp.sum(weights * _contrasts(cells)), 1), _LEAST_VARIANCE
    )
    return Mixture(means, variance, jax.nn.log_softmax(jnp.log(shares.sum(axis=1) + 1)))


@jax.jit
def converge(cells: Cells, weights: Param, mixture: Mixture, most_steps: Param = _MOST_STEPS) -> Mixture:
    """Improve `mixture` on the subjects of weight 1 until its means settle."""

    def step(carry: tuple[Mixture, Array, Array]) -> tuple[Mixture, Array, Array]:
        mixture, _, count = carry
        better = _improve(cells, weights, mixture)
        return better, jnp.max(jnp.abs(better.means - mixture.means)), count + 1

    start = (mixture, jnp.ones(()), jnp.int32(0))
    return lax.while_loop(lambda carry: (carry[1] > 3e-4) & (carry[2] < most_steps), step, start)[0]


def _seed(cells: Cells, weights: Array, states: int, stream: Stream) -> Mixture:
    """As k-means++: each state starts at a subject whom the states so far fit badly."""

    def add(state: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        means, nearest = carry
        chances = weights * jnp.maximum(nearest - jnp.min(nearest), 1e-6) ** 2
        subject = jnp.argmax(
            jnp.log(chances) - jnp.log(-jnp.log(stream.fork(state).uniform(len(chances)) + 1e-9))
        )
        mean = cells.sums[subject] / (cells.counts[subject] + _SHRINKAGE)
        misfit = _misfits(cells, mean[None])[0][0] - floor
        return means.at[state].set(mean), jnp.where(state == 0, misfit, jnp.minimum(nearest, misfit))

    floor = cells.squares - jnp.sum(cells.sums**2 / jnp.maximum(cells.counts, 1), axis=1)
    means, _ = lax.fori_loop(
        0, states, add, (jnp.zeros((states, cells.counts.shape[1])), jnp.zeros(len(weights)))
    )
    return Mixture(means, jnp.ones(()), jnp.full(states, -jnp.log(states), float))


@jax.jit(static_argnums=2)
def fit(cells: Cells, weights: Param, states: int, stream: Stream) -> Mixture:
    """The best of several restarts, which run together for a few steps, taken to convergence."""

    def trial(restart: Array) -> tuple[Mixture, Array]:
        mixture = _seed(cells, weights, states, stream.at(restart))
        mixture = lax.fori_loop(0, _TRIAL_STEPS, lambda _, m: _improve(cells, weights, m), mixture)
        return mixture, jnp.sum(weights * log_likelihoods(cells, mixture))

    trials, scores = jax.vmap(trial)(jnp.arange(RESTARTS))
    return converge(cells, weights, jax.tree.map(lambda x: x[jnp.argmax(scores)], trials))
