"""Small matrices on the first two axes, with any runs after them."""

import jax.numpy as jnp
from jax import Array

from jaxbandits.core.arms import once, row_numbers


def apply(matrix: Array, vectors: Array) -> Array:
    """matrix·vectors for a matrix that all runs share. A last axis of size 1 on it is dropped."""
    return jnp.matmul(jnp.reshape(matrix, matrix.shape[:2]), vectors, precision="highest")


def inverse(matrix: Array) -> Array:
    """The inverse of each run's positive definite matrix, by Gauss-Jordan sweeps, which need no pivoting."""
    numbers = row_numbers(len(matrix), matrix.ndim - 1)
    for k in range(len(matrix)):
        matrix = once(matrix)
        column = jnp.where(numbers == k, -1, matrix[k])
        kept = jnp.where((numbers[:, None] == k) | (numbers == k), 0, matrix)
        matrix = kept - column[:, None] * once(column / matrix[k, k])
    return -once(matrix)
