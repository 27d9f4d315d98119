"""Small dense linear programmes, with exact vertices and implicit derivatives."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandits.core import Param
from jaxbandits.solvers import simplex
from jaxbandits.solvers.tiling import tiled

MAX_ENTRIES = 1_000_000
product = functools.partial(jnp.matmul, precision="highest")


class Solution(NamedTuple):
    """The result of `linprog`. Unless `status` is 0, its numbers are NaN and their derivatives zero.

    Attributes:
        x: An optimal vertex.
        fun: Its value, c·x.
        status: As in SciPy: 0 solved, 1 too many pivots, 2 infeasible, 3 unbounded, 4 numerical
            trouble or NaN in the input.
        ineq_duals: The derivative of `fun` in `b_ub`, which is SciPy's `ineqlin.marginals`.
        eq_duals: The derivative of `fun` in `b_eq`.
        nit: The number of pivots.
    """

    x: Array
    fun: Array
    status: Array
    ineq_duals: Array
    eq_duals: Array
    nit: Array

    @property
    def success(self) -> Array:
        return self.status == simplex.OPTIMAL


def linprog(
    c: Param, A_ub: Param = None, b_ub: Param = None, A_eq: Param = None, b_eq: Param = None
) -> Solution:
    """Minimise c·x subject to A_ub·x ≤ b_ub, A_eq·x = b_eq and x ≥ 0.

    It works under `jit` and `vmap`. Derivatives in every input come from the final basis, so that of
    `x` in `c` is zero: see `smooth_linprog`. A row whose `b_ub` is +inf is ignored.

    >>> linprog([-1.0, -2.0], A_ub=[[1.0, 1.0], [0.0, 1.0]], b_ub=[4.0, 3.0]).x.tolist()
    [1.0, 3.0]
    """
    return _linprog(*problem_arrays(c, A_ub, b_ub, A_eq, b_eq))


def problem_arrays(c: Param, A_ub: Param, b_ub: Param, A_eq: Param, b_eq: Param) -> list[Array]:
    """The arguments as arrays of one float type, with no rows for constraints that are absent."""
    c = jnp.asarray(c)
    if c.ndim != 1 or c.size == 0:
        raise ValueError(f"c must be a list of numbers, got shape {c.shape}; use jax.vmap for many problems")
    arrays = [c]
    for kind, matrix, limits in (("ub", A_ub, b_ub), ("eq", A_eq, b_eq)):
        if (matrix is None) != (limits is None):
            raise ValueError(f"A_{kind} and b_{kind} must be given together")
        matrix, limits = (c[:0] if x is None else jnp.asarray(x) for x in (matrix, limits))
        matrix = matrix.reshape(0, len(c)) if matrix.size == 0 else matrix
        if limits.ndim != 1 or matrix.shape != (len(limits), len(c)):
            raise ValueError(
                f"A_{kind} must have a row for each of b_{kind} and a column for each of c, "
                f"but their shapes are {matrix.shape}, {limits.shape} and {c.shape}"
            )
        arrays += [matrix, limits]
    if arrays[1].size + arrays[3].size > MAX_ENTRIES:
        raise ValueError(f"A_ub and A_eq have over {MAX_ENTRIES:,} entries, the limit of this dense solver")
    dtype = jnp.result_type(*arrays, 1.0)
    return [array.astype(dtype) for array in arrays]


@jax.jit
def _linprog(c: Array, A_ub: Array, b_ub: Array, A_eq: Array, b_eq: Array) -> Solution:
    count, ignored = len(b_ub), b_ub == jnp.inf
    A = jnp.concatenate([jnp.where(ignored[:, None], 0, A_ub), A_eq])
    b = jnp.concatenate([jnp.where(ignored, 0, b_ub), b_eq])
    if len(b) == 0:
        A, b = jnp.zeros_like(c)[None], jnp.zeros_like(c[:1])
    impossible, readable = (
        jnp.any(jnp.isinf(b)),
        jnp.isfinite(A).all() & jnp.isfinite(c).all() & ~jnp.isnan(b).any(),
    )
    c, A, b = (jnp.where(jnp.isfinite(x), x, 0) for x in (c, A, b))
    vertex = tiled(functools.partial(simplex.solve, inequalities=count))(c, A, b)
    status = jnp.where(readable, jnp.where(impossible, simplex.INFEASIBLE, vertex.status), simplex.NUMERICAL)

    start, inverse = (jnp.where(status == simplex.OPTIMAL, x, 0) for x in (vertex.x, vertex.inverse))
    inverse = _basis_inverse(A, inverse)
    # One step of iterative refinement, which also carries the derivatives.
    x = start + product(inverse, b - product(A, start))
    x = x + lax.stop_gradient(jnp.maximum(x, 0) - x)
    duals = product(c, inverse)
    duals = duals + product(c - product(duals, A), lax.stop_gradient(inverse))

    sound = _feasible(*lax.stop_gradient((A, b, x, inverse)), count)
    status = jnp.where((status == simplex.OPTIMAL) & ~sound, simplex.NUMERICAL, status).astype(jnp.int32)
    x, fun, duals = (jnp.where(status == simplex.OPTIMAL, v, jnp.nan) for v in (x, product(c, x), duals))
    return Solution(x, fun, status, duals[:count], duals[count : count + len(b_eq)], vertex.pivots)


def _feasible(A: Array, b: Array, x: Array, inverse: Array, inequalities: int) -> Array:
    """Whether x meets the original rows, to within what rounding in its own terms explains."""
    excess = product(A, x) - b
    excess = jnp.where(jnp.arange(len(b)) < inequalities, excess, jnp.abs(excess))
    sizes = product(jnp.abs(A), product(jnp.abs(inverse), jnp.abs(b) + product(jnp.abs(A), x))) + jnp.abs(b)
    return jnp.all(excess <= jnp.sqrt(jnp.finfo(x.dtype).eps) * sizes)


@jax.custom_jvp
def _basis_inverse(A: Array, inverse: Array) -> Array:
    """`inverse`, as a function of A while the basis stays."""
    return inverse


@_basis_inverse.defjvp
def _basis_inverse_tangent(
    primals: tuple[Array, Array], tangents: tuple[Array, Array]
) -> tuple[Array, Array]:
    inverse = _basis_inverse(*primals)
    return inverse, -product(product(inverse, tangents[0]), inverse)
