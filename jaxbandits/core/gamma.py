"""Exact gamma, beta and binomial draws for a tile of runs."""

import jax.numpy as jnp
from jax import Array, lax

from jaxbandits.core.arms import highest, once, put, row_numbers, take
from jaxbandits.core.random import Stream

_GROUP = 16


def _attempt(shape: Array, stream: Stream) -> Array:
    """One proposal of Marsaglia and Tsang (2000) for each element; -1 where it is rejected."""
    size = shape.shape[: shape.ndim - stream.run.ndim]
    normal, uniform = once(stream.normal(size)), once(stream.uniform(size))
    d = shape - 1 / 3
    x = normal * lax.rsqrt(9 * d)
    # The log acceptance ratio is 3d·(log(1 + x) - x + x²/2 - x³/3), which cancels for small x.
    series = -(x**4) * (1 / 4 - x * (1 / 5 - x * (1 / 6 - x / 7)))
    remainder = jnp.where(jnp.abs(x) < 0.1, series, jnp.log(1 + x) - x * (1 - x * (1 / 2 - x / 3)))
    accepted = (x > -1) & (uniform < jnp.exp(3 * d * remainder))
    return once(jnp.where(accepted, d * (1 + x) ** 3, -1))


def gamma(shape: Array, stream: Stream) -> Array:
    """Gamma(shape, 1) draws for shapes of at least 1, with one row for each arm.

    Under 5% of proposals are rejected. Redrawing all of them until none is would triple the work, so
    each round redraws one rejected row in every group of rows.
    """
    rows, runs = len(shape), shape.shape[1:]
    groups = -(-rows // _GROUP)
    size = -(-rows // groups)
    padding = [(0, size * groups - rows)] + [(0, 0)] * len(runs)
    shape = once(jnp.pad(lax.stop_gradient(shape), padding, constant_values=1e6).reshape(size, groups, *runs))

    def rejected_row(draws: Array) -> Array:
        return highest(jnp.where(draws < 0, row_numbers(size, draws.ndim), -1))

    def redraw(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        draws, row, attempt = carry
        draws = once(put(draws, row, _attempt(once(take(shape, row)), stream.fork(attempt))))
        return draws, rejected_row(draws), attempt + 1

    draws = _attempt(shape, stream.fork(0))
    # A NaN shape is always rejected, so the rounds are capped.
    draws, _, _ = lax.while_loop(
        lambda carry: (jnp.max(carry[1]) >= 0) & (carry[2] < 64),
        redraw,
        (draws, rejected_row(draws), jnp.int32(1)),
    )
    return draws.reshape(-1, *runs)[:rows]


def beta(a: Array, b: Array, stream: Stream) -> Array:
    """Beta(a, b) draws for a, b ≥ 1."""
    wins, losses = gamma(a, stream.fork(0)), gamma(b, stream.fork(1))
    return wins / (wins + losses)


def binomial(trials: Array, chance: Array, stream: Stream) -> Array:
    """Exact binomial draws in log₂(trials) rounds. Each finds the median of the trials in doubt."""

    def halve(carry: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        wins, left, chance, round_ = carry
        rank = left // 2 + 1
        median = once(
            beta(rank.astype(float), jnp.maximum(left + 1 - rank, 1).astype(float), stream.fork(round_))
        )
        below = (left > 0) & ((median < chance) | (chance >= 1))
        chance = jnp.where(
            chance >= 1, 1, jnp.where(below, (chance - median) / (1 - median), chance / median)
        )
        return wins + below * rank, jnp.where(below, left - rank, rank - 1), chance, round_ + 1

    start = (
        jnp.zeros_like(trials),
        trials,
        jnp.broadcast_to(chance, trials.shape).astype(float),
        jnp.int32(0),
    )
    return lax.while_loop(lambda carry: jnp.max(carry[1]) > 0, halve, start)[0]
