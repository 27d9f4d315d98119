"""The simplex method on a condensed tableau, with the problems on the last axis.

Variables 0 … n - 1 are x, and n + i is row i's slack, which an equality fixes at zero. The dual
method, on positive stand-in costs, reaches a feasible basis; the primal method then reaches the optimum.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandits.core.arms import larger, row_numbers

OPTIMAL, ITERATION_LIMIT, INFEASIBLE, UNBOUNDED, NUMERICAL = range(5)
_RUNNING = -1


class Vertex(NamedTuple):
    """`inverse` is (n, m): the inverse of the tight rows on the basic variables, and zero elsewhere."""

    x: Array
    inverse: Array
    status: Array
    pivots: Array


class _Tableau(NamedTuple):
    """basic = values - entries·nonbasic. A size bounds the terms summed into a value or a cost."""

    entries: Array
    values: Array
    value_sizes: Array
    costs: Array
    cost_sizes: Array
    stand_in: Array
    basic: Array
    nonbasic: Array
    status: Array
    pivots: Array


class _Pivot(NamedTuple):
    """The next pivot: `row` and `column` are one-hot, and `ends` is the status if there is none."""

    row: Array
    column: Array
    ends: Array


def solve(costs: Array, matrix: Array, limits: Array, inequalities: int) -> Vertex:
    """Minimise costs·x over x ≥ 0 with matrix·x ≤ limits in the first rows and = limits in the others."""
    rows, columns, lanes = matrix.shape
    row_scale, column_scale = _equilibrate(matrix)
    values, costs = limits * row_scale, costs * column_scale
    # Distinct stand-ins for costs that are not positive keep the dual method from stalling.
    spread = 1 + np.linspace(0, 1, columns, dtype=costs.dtype)[:, None] ** 2
    stand_in = jnp.where(costs > 0, costs, spread * larger(jnp.max(jnp.abs(costs), axis=0), 1e-30))
    start = _Tableau(
        matrix * row_scale[:, None] * column_scale,
        *(values, jnp.abs(values), costs, jnp.abs(costs), stand_in),
        basic=jnp.broadcast_to(columns + row_numbers(rows, 2), (rows, lanes)),
        nonbasic=jnp.broadcast_to(row_numbers(columns, 2), (columns, lanes)),
        status=jnp.full(lanes, _RUNNING, jnp.int32),
        pivots=jnp.zeros(lanes, jnp.int32),
    )
    end = lax.while_loop(lambda t: jnp.any(t.status == _RUNNING), lambda t: _step(t, columns + inequalities), start)

    holds_x, holds_slack = end.basic[:, None] == row_numbers(columns, 2), end.nonbasic - columns
    row_of, x = jnp.sum(jnp.where(holds_x, row_numbers(rows, 3), 0), 0), jnp.sum(holds_x * end.values[:, None], 0)
    is_tight = holds_slack == row_numbers(rows, 3)
    column_of = jnp.sum(jnp.where(is_tight, row_numbers(columns, 2), 0), axis=1)
    inverse = end.entries[row_of[:, None], column_of[None], jnp.arange(lanes)]
    inverse = jnp.where(jnp.any(holds_x, 0)[:, None] & jnp.any(is_tight, 1), inverse, 0)
    return Vertex(x * column_scale, inverse * column_scale[:, None] * row_scale, end.status, end.pivots)


def _equilibrate(matrix: Array) -> tuple[Array, Array]:
    """Factors that bring each row's and column's entries near 1, so that one pivot tolerance suits all."""
    size = jnp.abs(matrix)

    def factor(scaled: Array, axis: int, middle: bool) -> Array:
        top = jnp.max(scaled, axis)
        if middle:
            # Entries far below the top are rounding dust, or would only push the others out of range.
            bottom = jnp.min(jnp.where(scaled > 0, scaled, jnp.inf), axis)
            top = jnp.sqrt(top) * jnp.sqrt(larger(bottom, top * jnp.finfo(top.dtype).eps))
        return jnp.where(top > 0, 1 / top, 1)

    columns = factor(size * factor(size, 1, True)[:, None], 0, True)
    rows = factor(size * columns, 1, False)
    return rows, factor(size * rows[:, None], 0, False)


def _tolerances(dtype: np.dtype) -> tuple[float, float]:
    """The share of its terms below which a sum counts as zero, and the smallest pivot."""
    return (4e-6, 1e-5) if dtype == np.float32 else (1e-12, 1e-10)


def _highest(scores: Array, allowed: Array) -> tuple[Array, Array]:
    """A one-hot mask of the first allowed row with the highest score, and whether there is one."""
    scores, numbers = jnp.where(allowed, scores, -jnp.inf), row_numbers(len(scores), 2)
    first = jnp.min(jnp.where(allowed & (scores == jnp.max(scores, axis=0)), numbers, len(scores)), axis=0)
    return numbers == first, first < len(scores)


def _ratio_test(room: Array, slack: Array, rates: Array, allowed: Array, order: Array, careful: Array) -> tuple:
    """Harris's test: the largest pivot among the steps that overshoot no limit by more than its `slack`."""
    room = larger(room, 0)
    furthest = jnp.min(jnp.where(allowed, (room + slack) / rates, jnp.inf), axis=0)
    return _highest(jnp.where(careful, -order, rates), allowed & (room / rates <= furthest))


def _pick(mask: Array, rows: Array, axis: int = 0) -> Array:
    return jnp.sum(jnp.where(mask, rows, 0), axis, dtype=rows.dtype)


def _choose(t: _Tableau, first_fixed: int) -> _Pivot:
    zero, least_pivot = _tolerances(t.entries.dtype)
    fixed, free = t.basic >= first_fixed, t.nonbasic < first_fixed
    careful = t.pivots > 4 * sum(t.entries.shape[:2])  # Bland's rule from here on, which cannot cycle

    violation = jnp.where(fixed, jnp.abs(t.values), -t.values)
    leaving, infeasible = _highest(jnp.where(careful, -t.basic, violation), violation > zero * t.value_sizes)
    rates = _pick(leaving[:, None], t.entries) * jnp.sign(_pick(leaving, t.values))
    usable = free & (rates > least_pivot)
    dual_column, curable = _ratio_test(t.stand_in, zero * jnp.abs(t.stand_in), rates, usable, t.nonbasic, careful)

    entering, improvable = _highest(jnp.where(careful, -t.nonbasic, -t.costs), free & (t.costs < -zero * t.cost_sizes))
    rates = _pick(entering, t.entries, 1)
    rates, room = jnp.where(fixed, jnp.abs(rates), rates), jnp.where(fixed, 0, t.values)
    primal_row, bounded = _ratio_test(room, zero / 4 * t.value_sizes, rates, rates > least_pivot, t.basic, careful)

    dual_end = jnp.where(curable, _RUNNING, INFEASIBLE)
    primal_end = jnp.where(improvable, jnp.where(bounded, _RUNNING, UNBOUNDED), OPTIMAL)
    row, column = jnp.where(infeasible, leaving, primal_row), jnp.where(infeasible, dual_column, entering)
    return _Pivot(row, column, jnp.where(infeasible, dual_end, primal_end).astype(jnp.int32))


def _step(t: _Tableau, first_fixed: int) -> _Tableau:
    """One pivot. With empty masks, as for problems that have ended, it changes nothing."""
    pivot, (zero, _) = _choose(t, first_fixed), _tolerances(t.entries.dtype)
    ends = jnp.where((pivot.ends == _RUNNING) & (t.pivots > 50 * sum(t.entries.shape[:2])), ITERATION_LIMIT, pivot.ends)
    status = jnp.where(t.status == _RUNNING, ends, t.status)
    going = status == _RUNNING
    row, column = pivot.row & going, pivot.column & going

    down, across = _pick(column, t.entries, 1), _pick(row[:, None], t.entries)
    inverse = 1 / jnp.where(going, _pick(column, across), 1)
    across = jnp.where(column, 1, across) * inverse
    kept = jnp.where(column, 0, t.entries)
    entries = kept - down[:, None] * across
    entries = jnp.where(row[:, None], across, jnp.where(jnp.abs(entries) > zero * jnp.abs(kept), entries, 0))
    value, value_size = _pick(row, t.values) * inverse, _pick(row, t.value_sizes) * jnp.abs(inverse)

    def reduced(costs: Array) -> Array:
        return jnp.where(column, 0, costs) - _pick(column, costs) * across

    return _Tableau(
        entries,
        jnp.where(row, value, t.values - down * value),
        jnp.where(row, value_size, larger(t.value_sizes, jnp.abs(down) * value_size)),
        reduced(t.costs),
        larger(jnp.where(column, 0, t.cost_sizes), _pick(column, t.cost_sizes) * jnp.abs(across)),
        reduced(t.stand_in),
        jnp.where(row, _pick(column, t.nonbasic), t.basic),
        jnp.where(column, _pick(row, t.basic), t.nonbasic),
        status,
        t.pivots + going,
    )
