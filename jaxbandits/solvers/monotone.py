"""Weighted isotonic regression."""

import functools

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandits.core import Param, checks, once
from jaxbandits.core.arms import larger, smaller
from jaxbandits.solvers.tiling import tiled

_WINDOWED = 128  # up to this length, trying every window in vector registers beats pooling in sequence


def isotonic(y: Param, weights: Param = None, increasing: bool = True) -> Array:
    """The monotone sequence closest to `y` in weighted least squares.

    It works under `jit` and `vmap`, and has derivatives in `y` and `weights`.

    Args:
        y: The values. The fit is NaN if one with positive weight is not finite.
        weights: Zero or more; 1 by default. A point of weight zero takes a neighbour's fit. If all
            are zero, they count as equal.
        increasing: False fits a falling sequence.

    >>> isotonic([1.0, 3.0, 2.0, 4.0]).tolist()
    [1.0, 2.5, 2.5, 4.0]
    """
    y = jnp.asarray(y)
    if y.ndim != 1 or y.size == 0:
        raise ValueError(f"y must be a list of numbers, got shape {y.shape}; use jax.vmap for many")
    if weights is not None:
        weights = jnp.asarray(weights)
        if weights.shape != y.shape:
            raise ValueError(f"weights has shape {weights.shape}, but y has {y.shape}")
        checks.nonnegative("weights", weights * 1.0, 1)
    return _isotonic(y, weights, bool(increasing))


@jax.jit(static_argnums=2)
def _isotonic(y: Array, weights: Array | None, increasing: bool) -> Array:
    y = y.astype(jnp.result_type(y, 1.0 if weights is None else weights, 1.0))
    weights = jnp.ones_like(y) if weights is None else weights.astype(y.dtype)
    return _fit(y, weights) if increasing else -_fit(-y, weights)


@jax.custom_jvp
def _fit(y: Array, weights: Array) -> Array:
    return tiled(_checked_fit)(y, weights)


@_fit.defjvp
def _fit_tangent(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    """Each block's fit is its weighted mean. Its points hold the very same float, so no tolerance is needed."""
    (y, weights), (y_change, weight_change), fit = primals, tangents, _fit(*primals)
    weighted = jnp.any(weights > 0)
    weights, weight_change = jnp.where(weighted, weights, 1), jnp.where(weighted, weight_change, 0)
    block = jnp.cumsum(fit != jnp.append(fit[:1], fit[:-1]))
    pooled = functools.partial(jax.ops.segment_sum, segment_ids=block, num_segments=len(y), indices_are_sorted=True)
    pull = weights * y_change + weight_change * (jnp.where(jnp.isfinite(y), y, fit) - fit)
    return fit, pooled(pull)[block] / pooled(weights)[block]


def _checked_fit(y: Array, weights: Array) -> Array:
    heaviest = jnp.max(weights, axis=0)
    weights = jnp.where(heaviest > 0, weights / heaviest, jnp.where(weights == 0, 1, jnp.nan))
    y = jnp.where(weights > 0, y, 0)
    fit = rising_fit(y, weights)
    valid = jnp.all(jnp.isfinite(y) & (weights >= 0), axis=0)
    last = jnp.max(jnp.where(weights > 0, fit, -jnp.inf), axis=0)
    return jnp.where(valid, smaller(fit, last), jnp.nan)


def rising_fit(y: Array, weights: Array) -> Array:
    """The fit along the first axis, unchecked. It is +inf after the last point of positive weight.

    The fit of the first k points ends at the highest mean of a window that ends at k. The whole fit
    at i is the lowest of those ends from i on.
    """
    ends = _window_ends(y, weights) if len(y) <= _WINDOWED else _pooled_ends(y, weights)
    fit, reach = jnp.where(weights > 0, ends, jnp.inf), 1
    if len(y) > _WINDOWED:
        return lax.cummin(fit, reverse=True)
    while reach < len(y):
        shifts = range(0, min(len(y), 16 * reach), reach)
        padded = once(_pad(fit, 0, shifts[-1], jnp.inf))
        fit, reach = functools.reduce(smaller, [padded[i : i + len(y)] for i in shifts]), 16 * reach
    return fit


def _pad(rows: Array, before: int, after: int, value: float) -> Array:
    return jnp.pad(rows, [(before, after)] + [(0, 0)] * (rows.ndim - 1), constant_values=value)


def _window_ends(y: Array, weights: Array) -> Array:
    """Windows are summed relative to their last point, so a large common level cancels no digits."""
    size = len(y)
    earlier_y, earlier_weights = once((_pad(y, size - 1, 0, 0), _pad(weights, size - 1, 0, 0)))
    y, weight = earlier_y[size - 1 :], earlier_weights[size - 1 :]
    excess = highest = jnp.zeros_like(y)
    for first in reversed(range(size - 1)):
        added = earlier_weights[first : first + size]
        excess, weight = excess + added * (earlier_y[first : first + size] - y), weight + added
        highest = larger(excess / weight, highest)
    return once(y + highest)


def _pooled_ends(y: Array, weights: Array) -> Array:
    """Pool adjacent violators, in linear time. Each point records the block that it ends."""

    def one(y: Array, weights: Array) -> Array:
        def step(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            point, blocks, before = carry
            (mean, weight), (earlier_mean, earlier_weight) = blocks[point], blocks[before[point]]
            pool = (before[point] >= 0) & ((earlier_mean >= mean) | (weight == 0) | (earlier_weight == 0))
            both = weight + earlier_weight
            pooled = earlier_mean + (mean - earlier_mean) * jnp.where(both > 0, weight / both, 0)
            blocks = blocks.at[point].set(jnp.where(pool, jnp.stack([pooled, both]), blocks[point]))
            return point + ~pool, blocks, before.at[point].set(jnp.where(pool, before[before[point]], before[point]))

        start = (jnp.int32(0), jnp.stack([y, weights], axis=1), jnp.arange(len(y), dtype=jnp.int32) - 1)
        return lax.while_loop(lambda carry: carry[0] < len(y), step, start)[1][:, 0]

    columns = (y.reshape(len(y), -1).T, weights.reshape(len(y), -1).T)
    return lax.map(lambda column: one(*column), columns).T.reshape(y.shape)
