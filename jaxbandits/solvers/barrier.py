"""A linear programme's solution, smoothed by a logarithmic barrier."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandits.core import Param, checks
from jaxbandits.solvers import simplex
from jaxbandits.solvers.linear_program import problem_arrays, product

_STEPS = 100


class SmoothSolution(NamedTuple):
    """`x`, its value c·x, and a `status` of 0; or NaN and 1 if Newton's method did not converge."""

    x: Array
    fun: Array
    status: Array


def smooth_linprog(
    c: Param,
    A_ub: Param = None,
    b_ub: Param = None,
    A_eq: Param = None,
    b_eq: Param = None,
    *,
    smoothing: Param = 0.01,
) -> SmoothSolution:
    """Minimise c·x - smoothing·(Σ log x + Σ log slack) under the constraints of `linprog`.

    The solution is smooth in every input, `c` included, so it can be trained through. Its value is
    within `smoothing` × (variables + inequalities) of the exact one. The programme needs a strictly
    feasible point and a bounded set of optima.
    """
    return _smooth_linprog(
        *problem_arrays(c, A_ub, b_ub, A_eq, b_eq), checks.positive("smoothing", smoothing)
    )


@jax.jit
def _smooth_linprog(
    c: Array, A_ub: Array, b_ub: Array, A_eq: Array, b_eq: Array, smoothing: Array
) -> SmoothSolution:
    ignored, slacks = b_ub == jnp.inf, len(b_ub)
    A = jnp.concatenate([jnp.where(ignored[:, None], 0, A_ub), A_eq])
    scale = lax.stop_gradient(jnp.max(jnp.abs(A), axis=1))
    scale = jnp.where(scale > 0, scale, 1)
    A = jnp.hstack([A / scale[:, None], jnp.eye(len(A), slacks, dtype=c.dtype)])
    b = jnp.concatenate([jnp.where(ignored, 1, b_ub), b_eq]) / scale
    # In units of the smoothing, the optimum has x·reduced = 1.
    costs, size, eps = jnp.pad(c / smoothing.astype(c.dtype), (0, slacks)), A.shape[1], jnp.finfo(c.dtype).eps

    def residuals(point: Array, target: Param = 1.0) -> Array:
        x, reduced, duals = jnp.split(point, [size, 2 * size])
        return jnp.concatenate([product(duals, A) + reduced - costs, x * reduced - target, product(A, x) - b])

    def newton_step(linear: Callable[[Array], Array], right: Array) -> Array:
        """A tiny ridge on the duals keeps repeated equalities from making the system singular."""
        ridge = jnp.diag(jnp.where(jnp.arange(len(right)) >= 2 * size, eps**2, 0))
        return jnp.linalg.solve(jax.jacfwd(linear)(jnp.zeros_like(right)) + ridge, right)

    def solved(point: Array, tolerance: Param) -> Array:
        x, reduced, duals = jnp.split(jnp.abs(point), [size, 2 * size])
        sizes = [product(duals, jnp.abs(A)) + reduced, jnp.ones_like(x), product(jnp.abs(A), x) + eps]
        return (
            jnp.all(jnp.abs(residuals(point)) <= tolerance * jnp.concatenate(sizes))
            & jnp.isfinite(point).all()
        )

    def follow_path(_: Callable, start: Array) -> Array:
        def step(carry: tuple[Array, Array]) -> tuple[Array, Array]:
            point, count = carry
            target = jnp.maximum(1, 0.2 * jnp.mean(point[:size] * point[size : 2 * size]))
            move = newton_step(jax.linearize(residuals, point)[1], -residuals(point, target))
            reach = jnp.max(-move[: 2 * size] / point[: 2 * size])
            return point + move / jnp.maximum(1, reach / 0.95), count + 1

        return lax.while_loop(
            lambda carry: (carry[1] < _STEPS) & ~solved(carry[0], 16 * eps), step, (start, jnp.int32(0))
        )[0]

    spans = (jnp.full(size, jnp.max(jnp.abs(v), initial=1), c.dtype) for v in (b, costs))
    start = lax.stop_gradient(jnp.concatenate([*spans, jnp.zeros_like(b)]))
    point = lax.custom_root(residuals, start, follow_path, newton_step)
    converged = solved(point, jnp.sqrt(eps))
    x = jnp.where(converged, point[: len(c)], jnp.nan)
    return SmoothSolution(x, product(c, x), jnp.where(converged, simplex.OPTIMAL, simplex.ITERATION_LIMIT))
