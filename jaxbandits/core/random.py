"""Random streams: numbers as a pure function of (key, run, step, purpose)."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandits.core import checks
from jaxbandits.core.module import Param

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_GOLDEN = np.uint32(0x9E3779B1)
# Forks kept for the methods of Stream, so that its kinds of draw are independent of each other.
_NORMAL, _UNIFORM, _KEY, _TIES, _INTEGERS = (np.uint32(0x7F4A7C15 + kind) for kind in range(5))
# Taylor series of sin(πx/2), within 6e-8 on [-1, 1].
_SINE = [(-1) ** k * (math.pi / 2) ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(6)]


def threefry(key0: Array, key1: Array, word0: Array, word1: Array) -> tuple[Array, Array]:
    """Threefry-2x32 with all 20 rounds (Salmon et al. 2011), unrolled so that XLA vectorises it."""
    keys = (key0, key1, key0 ^ key1 ^ np.uint32(0x1BD11BDA))
    word0, word1 = word0 + key0, word1 + key1
    for group in range(5):
        for bits in _ROTATIONS[group % 2]:
            word0 = word0 + word1
            word1 = ((word1 << bits) | (word1 >> (32 - bits))) ^ word0
        word0 = word0 + keys[(group + 1) % 3]
        word1 = word1 + (keys[(group + 2) % 3] + np.uint32(group + 1))
    return word0, word1


def scramble(word: Any) -> Any:
    """MurmurHash3's finaliser: a cheap bijection of uint32 that mixes all its bits."""
    word = (word ^ (word >> 16)) * np.uint32(0x85EBCA6B)
    word = (word ^ (word >> 13)) * np.uint32(0xC2B2AE35)
    return word ^ (word >> 16)


def _polar(key0: Array, key1: Array, run: Array, step: Array) -> tuple[Array, Array, Array]:
    """Box-Muller's radius, its angle in quarter turns, and a sign. The radius has 31 bits: it reaches 6.66.

    Storing both words as one complex number makes XLA compute the block once, in a short kernel.
    """
    words = (lax.bitcast_convert_type(word, jnp.int32) for word in threefry(key0, key1, run, step))
    stored = lax.optimization_barrier(lax.complex(*((word.astype(float) + 0.5) * 2.0**-31 for word in words)))
    return jnp.sqrt(-2 * jnp.log(jnp.abs(stored.real))), stored.imag, stored.real < 0


def _sine(angle: Array) -> Array:
    series: Any = _SINE[-1]
    for coefficient in _SINE[-2::-1]:
        series = series * (angle * angle) + coefficient
    return angle * series


@jax.jit
def _normal(key0: Array, key1: Array, run: Array, step: Array) -> Array:
    radius, angle, _ = _polar(key0, key1, run, step)
    return radius * _sine(angle)


@jax.jit
def _normal_pairs(key0: Array, key1: Array, run: Array, step: Array) -> Array:
    """Both of Box-Muller's draws, along a new first axis."""
    radius, angle, negative = _polar(key0, key1, run, step)
    signed = lax.optimization_barrier(jnp.where(negative, -radius, radius))
    second = lax.broadcasted_iota(jnp.int32, (2,) + (1,) * angle.ndim, 0) == 1
    draws = jnp.where(second, signed, jnp.abs(signed)) * _sine(jnp.where(second, 1 - jnp.abs(angle), angle))
    return lax.optimization_barrier(draws)


@jax.jit
def _uniform(key0: Array, key1: Array, run: Array, step: Array) -> Array:
    word, _ = threefry(key0, key1, run, step)
    return (word >> 8).astype(jnp.int32).astype(float) * 2.0**-24


class Stream(NamedTuple):
    """The random numbers of one step of one run, or of a tile of runs.

    A draw changes nothing: the same call gives the same numbers. `fork(i)` gives an independent
    stream for each `i`, and its kinds of draw are independent of each other. In a tile,
    every draw has one more axis at the end, for the runs.
    """

    key0: Array
    key1: Array
    run: Array
    step: Array

    @staticmethod
    def of(key: Param, run: Param = 0, step: Param = 0) -> "Stream":
        """The stream of `key`, which is a JAX key or an integer seed."""
        if not isinstance(key, jax.Array | np.ndarray):
            key = np.array(divmod(checks.whole("seed", key, 0, 2**63 - 1), 2**32), np.uint32)
        return _seeded(key, run, step)

    def at(self, step: Param, run: Param = None) -> "Stream":
        """The stream of another step, and perhaps of another run."""
        run = self.run if run is None else jnp.asarray(run).astype(jnp.uint32)
        return self._replace(run=run, step=jnp.asarray(step).astype(jnp.uint32))

    def fork(self, purpose: Param) -> "Stream":
        return self._replace(key0=self.key0 * _GOLDEN + jnp.asarray(purpose).astype(jnp.uint32))

    def normal(self, shape: int | tuple[int, ...] = ()) -> Array:
        """Standard normal draws."""
        shape = (shape,) if isinstance(shape, int) else tuple(shape)
        size, stream = math.prod(shape), self.fork(_NORMAL)
        if size < 4:
            return _normal(*stream._spread(shape))
        draws = _normal_pairs(*stream._spread((size + 1) // 2))
        return draws.reshape(-1, *draws.shape[2:])[:size].reshape(shape + draws.shape[2:])

    def uniform(self, shape: int | tuple[int, ...] = ()) -> Array:
        """Uniform draws on [0, 1), in steps of 2^-24."""
        return _uniform(*self.fork(_UNIFORM)._spread(shape))

    def integers(self, count: int) -> Array:
        """One draw from 0 … count - 1."""
        word, _ = threefry(*self.fork(_INTEGERS))
        return (word % np.uint32(count)).astype(jnp.int32)

    @property
    def key(self) -> Array:
        """A key for `jax.random`, whose samplers are many times slower than those above."""
        words = jnp.stack(threefry(*self.fork(_KEY)), axis=-1)
        return jax.random.wrap_key_data(words, impl="threefry2x32")

    def tie_bits(self) -> Array:
        """32 bits for breaking ties, from a hash that costs a tenth of a Threefry block."""
        key0, key1, run, step = self.fork(_TIES)
        return scramble((scramble(run + key1) ^ scramble(key0)) + step * _GOLDEN)

    def _spread(self, shape: int | tuple[int, ...]) -> "Stream":
        """Give each element of a draw a key of its own."""
        shape = (shape,) if isinstance(shape, int) else tuple(shape)
        index = np.arange(math.prod(shape), dtype=np.uint32).reshape(shape + (1,) * self.run.ndim)
        return self._replace(key1=self.key1 + index)


@jax.jit
def _seeded(key: Array, run: Array, step: Array) -> Stream:
    if jnp.issubdtype(key.dtype, jnp.integer) and key.ndim == 0:
        key = jax.random.key(key, impl="threefry2x32")
    elif not jnp.issubdtype(key.dtype, jax.dtypes.prng_key):
        if key.shape != (2,) or key.dtype != jnp.uint32:
            raise ValueError(f"key must be one JAX key or an integer seed, got {key.dtype}{list(key.shape)}")
        key = jax.random.wrap_key_data(key, impl="threefry2x32")
    key0, key1 = jax.random.bits(key, (2,), jnp.uint32)
    return Stream(key0, key1, run, step).at(step, run)
