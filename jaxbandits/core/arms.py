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


def fold(combine: Callable[[Rows, Rows], Rows], rows: Rows) -> Rows:
    """Reduce the first axis of an array, or of a tuple of arrays, by an associative, commutative rule."""

    def cut(index: int | slice) -> Rows:
        return jax.tree.map(lambda x: x[index], rows)

    size, leftovers = len(jax.tree.leaves(rows)[0]), []
    while size > _UNROLL:
        size, rest = divmod(size, _GROUP)
        leftovers += [cut(size * _GROUP + i) for i in range(rest)]
        rows = once(functools.reduce(combine, [cut(slice(i * size, (i + 1) * size)) for i in range(_GROUP)]))
    return functools.reduce(combine, [cut(i) for i in range(size)] + leftovers)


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
    rounding = jnp.where(epsilon > 0, 2 * jnp.finfo(float).eps * (jnp.abs(best) + epsilon), 0)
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
    arms, priority = len(scores), priorities(scores, stream)

    def better(a: tuple[Array, Array], b: tuple[Array, Array]) -> tuple[Array, Array]:
        wins = (b[0] > a[0]) | ((b[0] == a[0]) & (b[1] > a[1]))
        return larger(b[0], a[0]), jnp.where(wins, b[1], a[1])

    scores = lax.stop_gradient(scores)
    if scores.ndim == 1:
        _, winner = lax.reduce((scores, priority), (_least(scores), np.uint32(0)), better, (0,))
    else:
        _, winner = fold(better, (once(scores) if arms > _UNROLL else scores, priority))
    return once((winner & _arm_bits(arms)).astype(jnp.int32))


def first_highest(scores: Array) -> Array:
    """The first row with the highest score, for choices that may draw nothing."""
    scores = once(lax.stop_gradient(scores))
    last = len(scores) - 1
    return once(lowest(jnp.where(scores == once(highest(scores)), row_numbers(last + 1, scores.ndim), last)))


def _least(values: Array) -> np.ndarray:
    integer = jnp.issubdtype(values.dtype, jnp.integer)
    return np.array(jnp.iinfo(values.dtype).min if integer else -np.inf, values.dtype)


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
