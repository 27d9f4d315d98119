"""Checks of users' arguments. Shapes are always checked, and values when they are not traced."""

import numbers
from collections.abc import Callable, Collection
from typing import Any

import jax
import numpy as np

from jaxbandits.core.module import Param

MAX_ARMS = 65_536
MAX_COUNT = 2**31 - 2**20  # counts are int32, with room for a last block of steps
RESOLUTION = 50  # noise must span this many steps of rounding

_RANKS = {0: "one number", 1: "a list of numbers", 2: "a table of numbers", 3: "a list of tables"}


def traced(*values: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values))


def require(name: str, value: Param, holds: Callable[[np.ndarray], Any], expected: str) -> None:
    """Raise an error that names the argument and its first value for which `holds` is false."""
    if traced(value):
        return
    value = np.asarray(value)
    failures = np.argwhere(~np.atleast_1d(holds(value)))
    if len(failures):
        first = tuple(int(i) for i in failures[0])
        place = f" at index {first[0] if value.ndim == 1 else first}" if value.ndim else ""
        raise ValueError(f"{name} must be {expected}, got {np.atleast_1d(value)[first]:g}{place}")


def real(name: str, value: Param, *ranks: int) -> Param:
    """`value` as a non-empty array of finite floats with one of the given numbers of axes."""
    expected = " or ".join(_RANKS[rank] for rank in ranks)
    array: Any
    if traced(value):
        array = jax.numpy.asarray(value, float)
    else:
        try:
            array = np.array(value)
        except ValueError:
            raise ValueError(f"{name} must be {expected}; its rows differ in length") from None
        if array.dtype.kind not in "iuf":
            raise ValueError(f"{name} must be {expected}, got {value!r:.60}")
        array = array.astype(float)
    if array.ndim not in ranks:
        raise ValueError(f"{name} must be {expected}, got shape {array.shape}")
    if array.size == 0:
        raise ValueError(f"{name} is empty")
    require(name, array, np.isfinite, "finite")
    return array


def positive(name: str, value: Param, *ranks: int) -> Param:
    array = real(name, value, *(ranks or (0,)))
    require(name, array, lambda x: x > 0, "positive")
    return array


def nonnegative(name: str, value: Param, *ranks: int) -> Param:
    array = real(name, value, *(ranks or (0,)))
    require(name, array, lambda x: x >= 0, "zero or more")
    return array


def probability(name: str, value: Param, *ranks: int) -> Param:
    array = real(name, value, *(ranks or (0,)))
    require(name, array, lambda x: (x >= 0) & (x <= 1), "between 0 and 1")
    return array


def confidence(delta: Param) -> np.ndarray:
    """`delta` as a float64 vector, so that its logarithm is right down to 1e-300."""
    delta = real("delta", delta, 0, 1)
    require("delta", delta, lambda x: (x > 0) & (x < 1), "above 0 and below 1")
    return np.atleast_1d(delta)


def whole(name: str, value: Any, least: int = 1, most: int = MAX_COUNT) -> int:
    """`value` as an int within limits. A float such as 1e6 is accepted when it is whole."""
    if isinstance(value, np.ndarray | jax.Array) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not float(value).is_integer():
        raise ValueError(f"{name} must be a whole number, got {value!r}")
    number = int(value)  # type: ignore[call-overload]
    if not least <= number <= most:
        raise ValueError(f"{name} must be from {least:,} to {most:,}, got {number:,}")
    return number


def one_of(name: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, got {value!r}")
    return value


def per_arm(name: str, value: Param, arms: int) -> None:
    """Check that a parameter is one number, or has one for each arm."""
    if np.ndim(value) and len(value) != arms:
        raise ValueError(f"{name} has {len(value)} values, but there are {arms} arms")


def shape(name: str, value: Param, expected: tuple[int, ...]) -> None:
    if np.shape(value) != expected:
        raise ValueError(f"{name} must have shape {expected}, got {np.shape(value)}")


def resolvable(name: str, means: Param, noise: Param) -> None:
    """Refuse means so far from zero that rounding would swamp their noise."""
    if traced(means, noise):
        return
    precision = np.finfo(jax.dtypes.canonicalize_dtype(float))
    if np.any(np.abs(means) * precision.eps * RESOLUTION > np.asarray(noise)):
        raise ValueError(
            f"{name} reach {np.abs(means).max():g}, too far from zero for noise {np.min(noise):g} in "
            f"{precision.dtype}: subtract a constant from them, or set JAX_ENABLE_X64=1"
        )
