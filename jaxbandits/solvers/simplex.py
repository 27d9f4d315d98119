"""The simplex method on a condensed tableau, with the problems on the last axis.

Variables 0 … n - 1 are x, and n + i is row i's slack, which an equality fixes at zero. The dual
method, on positive stand-in costs, reaches a feasible basis; the primal method then reaches the optimum.
Pivots are always in float64, because float32 loses track of which entries are zero within tens of
them. Tolerances follow the precision of the input.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandits.core.arms import dot, larger, one_hot, row_numbers

OPTIMAL, ITERATION_LIMIT, INFEASIBLE, UNBOUNDED, NUMERICAL = range(5)
_RUNNING = -1


class Vertex(NamedTuple):
    """`inverse` is (n, m): the inverse of the tight rows on the basic variables, and zero elsewhere."""

    x: Array
    inverse: Array
    status: Array
    pivots: Array


class _Side(NamedTuple):
    """The basic or the nonbasic variables: their numbers, and the sizes of their own limits and costs."""

    number: Array
    limit: Array
    cost: Array


class _Tableau(NamedTuple):
    """basic = values - entries·nonbasic."""

    entries: Array
    values: Array
    costs: Array
    stand_in: Array
    basic: _Side
    nonbasic: _Side
    status: Array
    pivots: Array


class _Pivot(NamedTuple):
    """A rank-one update; `row` and `column` are -1 for none. Carried in the loop, it is computed once."""

    row: Array
    column: Array
    down: Array
    across: Array
    value: Array


def solve(costs: Array, matrix: Array, limits: Array, inequalities: int) -> Vertex:
    """Minimise costs·x over x ≥ 0 with matrix·x ≤ limits in the first rows and = limits in the others."""
    (rows, columns, lanes), dtype = matrix.shape, matrix.dtype
    row_scale, column_scale = _equilibrate(matrix)
    zero = 5e-7 if dtype == np.float32 else 1e-11

    def step(carry: tuple[_Tableau, _Pivot]) -> tuple[_Tableau, _Pivot]:
        return _next_pivot(_apply(*carry), columns + inequalities, zero)

    with jax.enable_x64():
        wide = matrix.astype(float) * row_scale[:, None] * column_scale
        start = _start(costs.astype(float) * column_scale, wide, limits.astype(float) * row_scale)
        none = jnp.full_like(start.status, -1)
        idle = _Pivot(none, none, 0 * start.values, 0 * start.costs, 0 * start.values[0])
        end, _ = lax.while_loop(lambda carry: jnp.any(carry[0].status == _RUNNING), step, (start, idle))
        entries, values = end.entries.astype(dtype), end.values.astype(dtype)

    lane = jnp.arange(lanes)
    row_of = (
        jnp.full((columns, lanes), rows).at[end.basic.number, lane].set(row_numbers(rows, 2), mode="drop")
    )
    column_of = (
        jnp.full((columns + rows, lanes), columns).at[end.nonbasic.number, lane].set(row_numbers(columns, 2))
    )
    x = values.at[row_of, lane].get(mode="fill", fill_value=0)
    inverse = entries.at[row_of[:, None], column_of[None, columns:], lane].get(mode="fill", fill_value=0)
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


def _start(costs: Array, matrix: Array, limits: Array) -> _Tableau:
    rows, columns, lanes = matrix.shape
    # Distinct stand-ins for costs that are not positive keep the dual method from stalling.
    spread = 1 + np.linspace(0, 1, columns)[:, None] ** 2
    stand_in = jnp.where(costs > 0, costs, spread * larger(jnp.max(jnp.abs(costs), axis=0), 1e-30))
    numbers, counts = (
        jnp.broadcast_to(row_numbers(columns + rows, 2), (columns + rows, lanes)),
        jnp.zeros(lanes, "i"),
    )
    basic = _Side(numbers[columns:], jnp.abs(limits), jnp.zeros_like(limits))
    nonbasic = _Side(numbers[:columns], jnp.zeros_like(costs), jnp.abs(costs))
    return _Tableau(matrix, limits, costs, stand_in, basic, nonbasic, counts + _RUNNING, counts)


def _highest(scores: Array, allowed: Array) -> Array:
    """The first allowed row with the highest score, or the number of rows if none is allowed."""
    scores = jnp.where(allowed, scores, -jnp.inf)
    return jnp.min(
        jnp.where(allowed & (scores == jnp.max(scores, 0)), row_numbers(len(scores), 2), len(scores)), 0
    )


def _at(rows: Array, row: Array) -> Array:
    return jnp.take_along_axis(rows, jnp.expand_dims(row, range(rows.ndim - 1)), axis=0, mode="clip")[0]


def _column(entries: Array, column: Array) -> Array:
    return jnp.take_along_axis(entries, column[None, None], axis=1, mode="clip")[:, 0]


def _choose(t: _Tableau, first_fixed: int, zero: float) -> tuple[Array, Array, Array]:
    """The next pivot's row and column, and the status that the problem ends with if there is none."""
    rows, columns, _ = t.entries.shape
    fixed, free = t.basic.number >= first_fixed, t.nonbasic.number < first_fixed
    careful = t.pivots > 4 * (rows + columns)  # Bland's rule from here on, which cannot cycle
    # How far rounding the input could move each value, at this basis.
    value_dust = zero * (t.basic.limit + dot(jnp.abs(t.entries), t.nonbasic.limit, 1))

    def ratio_test(room: Array, dust: Array, rates: Array, allowed: Array, numbers: Array) -> Array:
        """Harris's test: the largest pivot among the steps that overshoot no limit by more than its dust."""
        allowed &= rates > 4 * zero * larger(jnp.max(jnp.abs(rates), axis=0), 1)
        furthest = jnp.min(jnp.where(allowed, (larger(room, 0) + dust / 4) / rates, jnp.inf), axis=0)
        return _highest(jnp.where(careful, -numbers, rates), allowed & (room / rates <= furthest))

    violation = jnp.where(fixed, jnp.abs(t.values), -t.values)
    steepness = violation / (value_dust + 1e-300)  # close to the dual steepest edge, which saves pivots
    leaving = _highest(jnp.where(careful, -t.basic.number, steepness), violation > value_dust)
    infeasible = leaving < rows

    def dual() -> Array:
        rates = _at(t.entries, leaving) * jnp.sign(_at(t.values, leaving))
        return ratio_test(t.stand_in, zero * jnp.abs(t.stand_in), rates, free, t.nonbasic.number)

    def primal() -> tuple[Array, Array]:
        cost_dust = zero * (t.nonbasic.cost + dot(jnp.abs(t.entries), t.basic.cost[:, None]))
        entering = _highest(jnp.where(careful, -t.nonbasic.number, -t.costs), free & (t.costs < -cost_dust))
        rates = _column(t.entries, entering)
        rates, room = jnp.where(fixed, jnp.abs(rates), rates), jnp.where(fixed, 0, t.values)
        return ratio_test(room, value_dust, rates, jnp.ones_like(fixed), t.basic.number), entering

    running, none = t.status == _RUNNING, jnp.full_like(leaving, rows + columns)
    needs_primal = running & ~infeasible & (jnp.min(jnp.where(free, t.costs, 0), axis=0) < 0)
    blocking, entering = lax.cond(jnp.any(needs_primal), primal, lambda: (none, none))
    row = jnp.where(infeasible, leaving, blocking)
    column = jnp.where(infeasible, lax.cond(jnp.any(running & infeasible), dual, lambda: none), entering)
    improvable = entering < columns
    ends = jnp.where(infeasible, INFEASIBLE, jnp.where(improvable, UNBOUNDED, OPTIMAL))
    going = jnp.where(t.pivots > 50 * (rows + columns), ITERATION_LIMIT, _RUNNING)
    return row, column, jnp.where((row < rows) & (column < columns), going, ends).astype(jnp.int32)


def _next_pivot(t: _Tableau, first_fixed: int, zero: float) -> tuple[_Tableau, _Pivot]:
    row, column, status = _choose(t, first_fixed, zero)
    status = jnp.where(t.status == _RUNNING, status, t.status)
    going = status == _RUNNING
    row, column = jnp.where(going, row, -1), jnp.where(going, column, -1)
    down, across = _column(t.entries, column), _at(t.entries, row)
    inverse = jnp.where(going, 1 / _at(across, column), 0)
    down, across = (
        jnp.where(one_hot(row, len(down)), -1, down),
        jnp.where(one_hot(column, len(across)), 1, across),
    )
    pivot = _Pivot(row, column, down, across * inverse, _at(t.values, row) * inverse)
    return t._replace(status=status, pivots=t.pivots + going), pivot


def _apply(t: _Tableau, pivot: _Pivot) -> _Tableau:
    row, column, down, across, value = pivot
    in_row, in_column = one_hot(row, len(down)), one_hot(column, len(across))

    def reduced(replaced: Array, old: Array, change: Array) -> Array:
        """What cancels to float64's own rounding is exactly zero."""
        old = jnp.where(replaced, 0, old)
        return jnp.where(jnp.abs(old - change) > 1e-12 * jnp.abs(old), old - change, 0)

    return t._replace(
        entries=reduced(in_row[:, None] | in_column, t.entries, down[:, None] * across),
        values=reduced(in_row, t.values, down * value),
        costs=reduced(in_column, t.costs, _at(t.costs, column) * across),
        stand_in=reduced(in_column, t.stand_in, _at(t.stand_in, column) * across),
        basic=jax.tree.map(lambda old, new: jnp.where(in_row, _at(new, column), old), t.basic, t.nonbasic),
        nonbasic=jax.tree.map(lambda old, new: jnp.where(in_column, _at(new, row), old), t.nonbasic, t.basic),
    )
