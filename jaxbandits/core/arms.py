"""Operations along the first axis, which holds the arms. Any further axes are runs.

XLA's CPU reductions and scatters do not vectorise across runs, so these are spelled as elementwise
operations on rows. Each is also right for a single run, and under `vmap`.
"""

import functools
import itertools
from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandits.core.module import Param
from jaxbandits.core.random import Stream, scramble

Rows = TypeVar("Rows")

_UNROLL = 16  # more rows than this are first folded in groups, so that code size stays flat
_GROUP = 8
_SCATTER = 48  # with more rows than this, writing one element for each run beats a pass over all


def once(values: Rows) -> Rows:
    """Compute `values` once and store them. XLA otherwise repeats a producer in each consumer."""
    return jax.tree.map(lax.optimization_barrier, values)


def fold(combine: Callable[[Array, Array], Array], rows: Array) -> Array:
    """Reduce the first axis by an associative, commutative rule."""
    leftovers: list[Array] = []
    while len(rows) > _UNROLL:
        size = len(rows) // _GROUP
        leftovers += [rows[i] for i in range(size * _GROUP, len(rows))]
        rows = once(functools.reduce(combine, [rows[i * size : (i + 1) * size] for i in range(_GROUP)]))
    return functools.reduce(combine, [rows[i] for i in range(len(rows))] + leftovers)


def larger(a: Param, b: Param) -> Array:
    """`jnp.maximum` in one instruction: it gives `b` if either is NaN."""
    return jnp.where(a > b, a, b)


def smaller(a: Param, b: Param) -> Array:
    """`jnp.minimum` in one instruction: it gives `b` if either is NaN."""
    return jnp.where(a < b, a, b)


def total(rows: Array) -> Array:
    return jnp.sum(rows, dtype=jnp.result_type(rows)) if rows.ndim == 1 else fold(lax.add, rows)


def dot(a: Array, b: Array, axis: int = 0) -> Array:
    """Σ a·b along one axis of the broadcast product, at full precision on every device."""
    return total(jnp.moveaxis(a * b, axis, 0))


def highest(rows: Array) -> Array:
    return jnp.max(rows) if rows.ndim == 1 else fold(larger, rows)


def lowest(rows: Array) -> Array:
    return jnp.min(rows) if rows.ndim == 1 else fold(smaller, rows)


def _top(logs: Array) -> Array:
    return once(larger(highest(logs), jnp.finfo(logs.dtype).min))


def relative_weights(logs: Array) -> Array:
    """exp(logs), scaled so that the highest is 1; all zero when every log is -inf."""
    return once(jnp.exp(logs - _top(logs)))


def log_total(logs: Array) -> Array:
    """log Σ exp, which is -inf when every term is."""
    return _top(logs) + jnp.log(total(relative_weights(logs)))


def near_best(means: Array, best: Array, epsilon: Param) -> Array:
    """Whether `means` are within ε of `best`. A gap of exactly ε > 0 counts, however it was rounded."""
    rounding = jnp.where(
        epsilon > 0, 2 * jnp.finfo(jnp.result_type(best, 1.0)).eps * (jnp.abs(best) + epsilon), 0
    )
    return best - means <= epsilon + rounding


def row_numbers(rows: int, ndim: int) -> Array:
    """0 … rows - 1 along the first of `ndim` axes."""
    return lax.broadcasted_iota(jnp.int32, (rows,) + (1,) * (ndim - 1), 0)


def one_hot(arm: Param, arms: int) -> Array:
    return row_numbers(arms, jnp.ndim(arm) + 1) == arm


def take(rows: Param, arm: Param) -> Array:
    """`rows[arm]` for each run. A parameter that all arms share is returned as it is."""
    rows, arm = jnp.asarray(rows), jnp.asarray(arm)
    if rows.ndim <= arm.ndim:
        return rows
    if arm.ndim == 0:
        return rows[arm]
    if len(rows) > _UNROLL:
        index = jnp.expand_dims(arm, range(rows.ndim - arm.ndim))
        return jnp.take_along_axis(rows, index, axis=0, mode="clip")[0]
    chosen = jnp.broadcast_to(rows[0], jnp.broadcast_shapes(rows.shape[1:], arm.shape))
    for row in range(1, len(rows)):
        chosen = jnp.where(arm == row, rows[row], chosen)
    return chosen


def put(rows: Array, arm: Param, value: Param) -> Array:
    """`rows.at[arm].set(value)` for each run."""
    if len(rows) > _SCATTER and rows.ndim == 2 and jnp.ndim(arm) == 1:
        runs = jnp.arange(rows.shape[1])
        return rows.at[arm, runs].set(value, mode="drop", unique_indices=True, wrap_negative_indices=False)
    return jnp.where(row_numbers(len(rows), rows.ndim) == arm, value, rows)


def _arm_bits(arms: int) -> np.uint32:
    return np.uint32((1 << (arms - 1).bit_length()) - 1)


def priorities(scores: Array, stream: Stream) -> Array:
    """Distinct random words: the stream's times each arm's odd constant, with the arm as the low bits."""
    arms = len(scores)
    numbers = np.arange(arms, dtype=np.uint32).reshape((arms,) + (1,) * (scores.ndim - 1))
    bits = once(stream.tie_bits()) if arms > _UNROLL else stream.tie_bits()
    return (bits * (scramble(numbers + np.uint32(1)) | 1)) & ~_arm_bits(arms) | numbers


def argmax(scores: Array, stream: Stream) -> Array:
    """The arm with the highest score. Ties break at random."""
    scores, priority = once(lax.stop_gradient(scores)), priorities(scores, stream)
    if scores.ndim > 1 and len(scores) <= _UNROLL:
        top = highest(scores)
        tied = (jnp.where(score == top, word, 0) for score, word in zip(scores, priority, strict=True))
        winner = functools.reduce(lax.max, tied)
    else:
        winner = highest(jnp.where(scores == once(highest(scores)), priority, 0))
    return once((winner & _arm_bits(len(scores))).astype(jnp.int32))


def first_highest(scores: Array) -> Array:
    """The first row with the highest score, for choices that may draw nothing."""
    scores = once(lax.stop_gradient(scores))
    last = len(scores) - 1
    return once(lowest(jnp.where(scores == once(highest(scores)), row_numbers(last + 1, scores.ndim), last)))


def draw(weights: Array, uniform: Array) -> Array:
    """A row drawn in proportion to non-negative `weights`, given a uniform number; row 0 if all are zero."""
    sums = running_total(weights)
    # The cap keeps a product that rounds up from choosing a last row of weight zero.
    point = smaller(uniform, 1 - 2.0**-22) * sums[-1]
    if isinstance(sums, list):
        return once(
            functools.reduce(lax.add, [((x <= point) & (x < sums[-1])).astype(jnp.int32) for x in sums])
        )
    return once(total(((sums <= once(point)) & (sums < sums[-1])).astype(jnp.int32)))


def draw_log(logs: Array, uniform: Array) -> Array:
    return draw(relative_weights(logs), uniform)


def running_total(rows: Array) -> Array | list[Array]:
    """The cumulative sum along the first axis. A tile's few rows come as a list, kept in registers."""
    if rows.ndim == 1:
        return jnp.cumsum(rows)
    if len(rows) > _UNROLL:
        return lax.scan(lambda sum_, row: (sum_ + row,) * 2, jnp.zeros_like(rows[0]), rows)[1]
    return list(itertools.accumulate(rows))
