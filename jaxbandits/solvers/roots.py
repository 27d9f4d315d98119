"""Roots of monotone scalar equations, elementwise."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax


def halved(increasing: Callable[[Array], Array], low: Array, high: Array, steps: int) -> Array:
    """`bisect` without its derivative, which takes longer to trace than the search."""

    def halve(_: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        point, share = carry
        return point + jnp.where(increasing(point) < 0, share, -share) * (high - low), share / 2

    middle = (low + high) / 2
    return lax.fori_loop(0, steps, halve, (middle, jnp.asarray(0.25, middle.dtype)))[0]


def bisect(increasing: Callable[[Array], Array], low: Array, high: Array, steps: int = 24) -> Array:
    """Where a function changes from negative to positive in [low, high], or the nearer end.

    The answer is within (high - low)/2^(steps + 1) of the root. Its derivative is that of the root.
    """
    low, high = jnp.broadcast_arrays(lax.stop_gradient(low), lax.stop_gradient(high))

    def solve(function: Callable[[Array], Array], _: Array) -> Array:
        return halved(function, low, high, steps)

    def divide(linearised: Callable[[Array], Array], value: Array) -> Array:
        slope = linearised(jnp.ones_like(value))
        return value / jnp.where(slope > 0, slope, jnp.inf)

    return lax.custom_root(increasing, (low + high) / 2, solve, divide)
