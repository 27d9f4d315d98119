"""Compiling a tile's program for the device at hand."""

import functools
import math
import os
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from jaxbandits.core import Agent, Environment, PyTree, Stream
from jaxbandits.run.lane import start

# Threads run whole tiles, so XLA must not split kernels too; and `once` must last until fusion.
_CPU_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,cse_barrier_expander",
}
_LEAST_LANES = 64  # narrower tiles do not vectorise well
_GPU_TILE_BYTES = 2**26
_GPU_LANES = 2**16


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def compile_step(advance: Callable, *arguments: PyTree) -> Callable:
    """`advance`, compiled for arguments of these shapes with the runners' options."""
    return jax.jit(advance, compiler_options=_CPU_OPTIONS if on_cpu() else None).lower(*arguments).compile()


def blank(tile: PyTree) -> PyTree:
    """Zeros of a tile's shapes, on the device."""
    return jax.device_put(jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), tile))


def shapes(tree: PyTree) -> tuple:
    """What a compiled program depends on in its arguments, as a hashable value."""
    leaves, structure = jax.tree.flatten(tree)
    return structure, tuple(jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves)


def abstract(signature: tuple) -> PyTree:
    return jax.tree.unflatten(*signature)


def on_device(tree: PyTree) -> PyTree:
    return jax.device_put(
        jax.tree.map(lambda leaf: leaf if hasattr(leaf, "dtype") else jnp.array(leaf), tree)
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
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


prepared = jax.jit(lambda agent: agent.prepare())


def inheriting(task: Callable) -> Callable:
    """`task`, for another thread, with this thread's choice of precision."""
    wide = jax.config.jax_enable_x64  # type: ignore[attr-defined]

    def run() -> object:
        with jax.enable_x64(wide):
            return task()

    return run
