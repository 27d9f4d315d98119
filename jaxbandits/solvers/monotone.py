"""Weighted isotonic regression."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandits.core import Param, checks, once
from jaxbandits.core.arms import smaller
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
    """Each block's fit is its weighted mean. Its points hold the same float, so no tolerance is needed."""
    (y, weights), (y_change, weight_change), fit = primals, tangents, _fit(*primals)
    weighted = jnp.any(weights > 0)
    weights, weight_change = jnp.where(weighted, weights, 1), jnp.where(weighted, weight_change, 0)
    block = jnp.cumsum(fit != jnp.append(fit[:1], fit[:-1]))
    pooled = functools.partial(
        jax.ops.segment_sum, segment_ids=block, num_segments=len(y), indices_are_sorted=True
    )
    pull = weights * y_change + weight_change * (jnp.where(jnp.isfinite(y), y, fit) - fit)
    return fit, pooled(pull)[block] / pooled(weights)[block]


def _checked_fit(y: Array, weights: Array) -> Array:
    heaviest = jnp.max(weights, axis=0)
    weights = jnp.where(heaviest > 0, weights / heaviest, jnp.where(weights == 0, 1, jnp.nan))
    y = jnp.where(weights > 0, y, 0)
    fit = rising_fit(y, weights, least_chunk=8)
    valid = jnp.all(jnp.isfinite(y) & (weights >= 0), axis=0)
    last = jnp.max(jnp.where(weights > 0, fit, -jnp.inf), axis=0)
    return jnp.where(valid, smaller(fit, last), jnp.nan)


def rising_fit(y: Array, weights: Array, least_chunk: int = 1) -> Array:
    """The fit along the first axis, unchecked. It is +inf after the last point of positive weight.

    The fit of the first k points ends at the highest mean of a window that ends at k. The whole fit
    at i is the lowest of those ends from i on.
    """
    if len(y) > _WINDOWED:
        return lax.cummin(jnp.where(weights > 0, _pooled_ends(y, weights), jnp.inf), reverse=True)
    # Points go in chunks, since early ones have few windows. Padding lets a chunk share one loop.
    chunk = min(max(least_chunk, -(-len(y) // 12)), len(y))
    padded = once((_pad(y, chunk - 1, 0, 0), _pad(weights, chunk - 1, 0, 0)))
    pieces: list[Array] = []
    for stop in range(len(y), 0, -chunk):
        size = min(chunk, stop)
        end = stop + chunk - 1
        ends = once(_window_ends(padded[0][:end], padded[1][:end], size))
        ends = once(_pad(ends, 0, size - 1, jnp.inf))
        later = [pieces[-1][:1]] if pieces else []
        lowest = functools.reduce(smaller, [ends[i : i + size] for i in range(size)] + later)
        pieces.append(lowest if chunk == 1 else once(lowest))
    return jnp.concatenate(pieces[::-1])


def _pad(rows: Array, before: int, after: int, value: float) -> Array:
    return jnp.pad(rows, [(before, after)] + [(0, 0)] * (rows.ndim - 1), constant_values=value)


def _window_ends(y: Array, weights: Array, size: int) -> Array:
    """For each of the last `size` points, the highest mean of a window that ends there; +inf at weight zero.

    Windows are summed relative to their last point, so a large common level cancels no digits.
    """
    last, weight = y[-size:], weights[-size:]
    excess = highest = jnp.zeros_like(last)
    for first in reversed(range(len(y) - size)):
        added = weights[first : first + size]
        excess, weight = excess + added * (y[first : first + size] - last), weight + added
        # Where a select would use the quotient twice, XLA would split the fusion at every window.
        highest = jnp.maximum(excess / weight, highest)
    return jnp.where(weights[-size:] > 0, last + highest, jnp.inf)


class _Block(NamedTuple):
    """The points after `before` up to `last`, pooled. Their mean is y[last] + excess."""

    last: Array
    before: Array
    excess: Array
    weight: Array


def _pooled_ends(y: Array, weights: Array) -> Array:
    """Pool adjacent violators, in linear time. Each point records the block that it ends."""

    def one(y: Array, weights: Array) -> Array:
        def step(carry: tuple[_Block, _Block, _Block]) -> tuple[_Block, _Block, _Block]:
            records, block, earlier = carry
            gap = y[earlier.last] - y[block.last] + earlier.excess - block.excess
            pool = (block.before >= 0) & ((gap >= 0) | (block.weight == 0) | (earlier.weight == 0))
            weight = block.weight + earlier.weight
            share = jnp.where(weight > 0, earlier.weight / weight, 0)
            pooled = _Block(block.last, earlier.before, block.excess + gap * share, weight)
            following = _Block(block.last + 1, block.last, 0 * gap, weights[block.last + 1])
            # Reading only after the write lets XLA update the records in place.
            records = jax.tree.map(lambda all_, x: all_.at[block.last].set(x), records, block)
            block = jax.tree.map(functools.partial(jnp.where, pool), pooled, following)
            return records, block, jax.tree.map(lambda all_: all_[block.before], records)

        points = jnp.arange(len(y), dtype=jnp.int32)
        records = _Block(points, points - 1, jnp.zeros_like(y), weights)
        first = jax.tree.map(lambda all_: all_[0], records)
        return (
            y + lax.while_loop(lambda carry: carry[1].last < len(y), step, (records, first, first))[0].excess
        )

    columns = (y.reshape(len(y), -1).T, weights.reshape(len(y), -1).T)
    return lax.map(lambda column: one(*column), columns).T.reshape(y.shape)
