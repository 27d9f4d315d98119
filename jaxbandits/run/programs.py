"""Compiling a tile's program for the device at hand."""

import contextlib
import functools
import math
import os
import threading
from collections.abc import Callable, Hashable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandits.core import Agent, Environment, PyTree, Stream
from jaxbandits.run.lane import start

# Threads run whole tiles, so XLA must not split kernels too; and `once` must last until fusion.
_CPU_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,cse_barrier_expander",
}
_CACHED_PROGRAMS = 64
_entries = threading.Lock()
_RUNS = "runs"
_LEAST_LANES = 64  # narrower tiles do not vectorise well
_GPU_TILE_BYTES = 2**26
_GPU_LANES = 2**16
_GPU_BLOCK = 10


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def devices() -> list:
    return jax.local_devices()


def float64() -> bool:
    return jax.config.jax_enable_x64  # type: ignore[attr-defined]


def precision(wide: bool) -> contextlib.AbstractContextManager:
    """Gives another thread or process the caller's `float64`."""
    return contextlib.nullcontext() if wide == float64() else jax.enable_x64(wide)


def compiled_once(compile_program: Callable) -> Callable:
    """A cache in which threads that need the same program wait for one of them to compile it."""

    @functools.lru_cache(maxsize=_CACHED_PROGRAMS)
    def entry(*arguments: Hashable) -> tuple[threading.Lock, Callable]:
        return threading.Lock(), functools.cache(functools.partial(compile_program, *arguments))

    def program(*arguments: Hashable) -> Any:
        with _entries:
            lock, compiled = entry(*arguments)
        with lock:
            return compiled()

    return functools.update_wrapper(program, compile_program)


def _split_along(axis: int | None, ndim: int = 1) -> Any:
    """The sharding of an array that the devices share out along `axis`, or that each holds whole."""
    if len(devices()) == 1:
        return None
    spec = jax.P() if axis is None else jax.P(*[None] * (axis % ndim), _RUNS)
    return jax.NamedSharding(jax.sharding.Mesh(np.array(devices()), (_RUNS,)), spec)


def compile_step(
    advance: Callable, common: tuple, tile: PyTree, order_size: int, out_axes: tuple[int, ...] | int = -1
) -> tuple[Callable, PyTree]:
    """`advance(*common, tile, order)` compiled for these shapes, and a blank tile.

    With several devices each steps a tile and an order of its own, and nothing passes between them. The
    caller sees the tiles joined along their last axis, the orders end to end, and outputs along `out_axes`.
    """
    count, order = len(devices()), np.zeros(order_size, np.int32)
    blank = jax.tree.map(
        lambda x: jax.device_put(
            np.zeros((*x.shape[:-1], count * x.shape[-1]), x.dtype), _split_along(-1, x.ndim)
        ),
        tile,
    )
    options: dict[str, Any] = {"compiler_options": _CPU_OPTIONS if on_cpu() else None}
    if count > 1:

        def split(axis: int, tree: PyTree) -> PyTree:
            return jax.tree.map(lambda x: _split_along(axis, x.ndim), tree)

        advance = jax.jit(advance)  # so that it is traced once
        options["out_shardings"] = jax.tree.map(
            split, out_axes, jax.eval_shape(advance, *common, tile, order)
        )
        inputs = (*[_split_along(None)] * len(common), split(-1, tile), _split_along(0))
        in_specs, out_specs = jax.tree.map(lambda x: x.spec, (inputs, options["out_shardings"]))
        advance = jax.shard_map(
            advance, mesh=inputs[0].mesh, in_specs=in_specs, out_specs=out_specs, check_vma=False
        )
    return jax.jit(advance, **options).lower(*common, blank, np.tile(order, count)).compile(), blank


def loop(begin: Array, end: Array, step: Callable, carry: PyTree) -> PyTree:
    """`lax.fori_loop`. On a GPU it goes in blocks, since only a loop of fixed length never asks the host."""
    if on_cpu():
        return lax.fori_loop(begin, end, step, carry)
    blocks, step = (end - begin) // _GPU_BLOCK, jax.jit(step)

    def block(number: Array, carry: PyTree) -> PyTree:
        first = begin + number * _GPU_BLOCK
        return lax.fori_loop(0, _GPU_BLOCK, lambda i, x: step(first + jnp.int32(i), x), carry)

    return lax.fori_loop(begin + blocks * _GPU_BLOCK, end, step, lax.fori_loop(0, blocks, block, carry))


def orders(first_run: int, lanes: int, *rest: int) -> np.ndarray:
    """[first run, *rest] for each device, when all of them together have `lanes`."""
    count = len(devices())
    return np.array([(first_run + lanes // count * d, *rest) for d in range(count)]).astype(np.int32).ravel()


def shapes(tree: PyTree) -> tuple:
    """What a compiled program depends on in its arguments, as a hashable value."""
    leaves, structure = jax.tree.flatten(tree)
    return structure, tuple(jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves)


def abstract(signature: tuple) -> PyTree:
    return jax.tree.unflatten(*signature)


def on_device(tree: PyTree) -> PyTree:
    return jax.device_put(
        jax.tree.map(lambda leaf: leaf if hasattr(leaf, "dtype") else jnp.array(leaf), tree),
        _split_along(None),
    )


def size_in_bytes(tree: PyTree) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def tile_width(env: Environment, agent: Agent, stream: Stream, cpu_bytes: int, cpu_lanes: int) -> int:
    """How many runs to step together. Rounding can depend on it, so it never depends on `runs`."""
    lane_bytes = size_in_bytes(jax.eval_shape(functools.partial(start, horizon=1), env, agent, stream))
    # A step often makes a value for each run and each entry of a table, though not of a network's weights.
    tables = [leaf for leaf in jax.tree.leaves(agent, is_leaf=callable) if not callable(leaf)]
    lane_bytes = max(lane_bytes, *map(size_in_bytes, tables), 1)
    budget, most = (cpu_bytes, cpu_lanes) if on_cpu() else (_GPU_TILE_BYTES, _GPU_LANES)
    return min(most, max(_LEAST_LANES, 2 ** int(math.log2(budget / lane_bytes))))


def cores() -> int:
    """How many tiles to step at once."""
    if not on_cpu():
        return 1
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, count // len(devices()))


prepared = jax.jit(lambda agent: agent.prepare())
