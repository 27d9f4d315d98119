"""Roots of monotone scalar equations, elementwise."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax


def bisect(increasing: Callable[[Array], Array], low: Array, high: Array, steps: int = 24) -> Array:
    """Where a function changes from negative to positive in [low, high], or the nearer end.

    The answer is within (high - low)/2^(steps + 1) of the root, and carries no gradient.
    """
    low, high = jnp.broadcast_arrays(lax.stop_gradient(low), lax.stop_gradient(high))

    def halve(_: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        point, share = carry
        return point + jnp.where(increasing(point) < 0, share, -share) * (high - low), share / 2

    start = ((low + high) / 2, jnp.asarray(0.25, low.dtype))
    return lax.stop_gradient(lax.fori_loop(0, steps, halve, start, unroll=4)[0])
