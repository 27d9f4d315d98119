"""Routing `vmap` to code that keeps its problems on the last axis."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandits.core import PyTree

_TILE_ELEMENTS = 2**15
_LANES = (64, 512)


def tiled(solve: Callable[..., PyTree]) -> Callable[..., PyTree]:
    """A solver of one problem, from one that takes a last axis of problems. It has no derivative.

    Under `vmap` on a CPU it works through tiles that stay in cache, and whose loops end separately.
    """

    @jax.custom_batching.custom_vmap
    def batch(*arrays: Array) -> PyTree:
        count, size = len(arrays[0]), max(array[:1].size for array in arrays)
        lanes = min(max(_TILE_ELEMENTS // max(size, 1) // 64 * 64, _LANES[0]), _LANES[1])

        def tile(rows: tuple[Array, ...]) -> PyTree:
            return jax.tree.map(
                lambda x: jnp.moveaxis(x, -1, 0), solve(*(jnp.moveaxis(x, 0, -1) for x in rows))
            )

        if count <= lanes or jax.default_backend() != "cpu":
            return tile(arrays)
        tiles = -(-count // lanes)
        padded = (jnp.pad(x, [(0, tiles * lanes - count)] + [(0, 0)] * (x.ndim - 1)) for x in arrays)
        results = lax.map(tile, tuple(x.reshape(tiles, lanes, *x.shape[1:]) for x in padded))
        return jax.tree.map(lambda x: x.reshape(tiles * lanes, *x.shape[2:])[:count], results)

    @batch.def_vmap
    def merge_axes(size: int, mapped: list[bool], *arrays: Array) -> tuple[PyTree, PyTree]:
        full = [
            x if m else jnp.broadcast_to(x, (size, *x.shape)) for x, m in zip(arrays, mapped, strict=True)
        ]
        inner = full[0].shape[1]
        flat = batch(*(x.reshape(size * inner, *x.shape[2:]) for x in full))
        results = jax.tree.map(lambda x: x.reshape(size, inner, *x.shape[1:]), flat)
        return results, jax.tree.map(lambda _: True, results)

    return lambda *arrays: jax.tree.map(lambda x: x[0], batch(*(lax.stop_gradient(x)[None] for x in arrays)))
