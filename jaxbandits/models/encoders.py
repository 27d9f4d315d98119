"""Maps between a latent state and a context. Each takes one vector, or a tile of them on a last axis."""

import jax.numpy as jnp
from jax import Array

from jaxbandits.core import Module, Param
from jaxbandits.solvers.small_matrices import apply

SLOPE = 0.2


def leaky(x: Array, slope: float = SLOPE) -> Array:
    return jnp.where(x > 0, x, slope * x)


class Network(Module, broadcasts=True):
    """Leaky ReLU layers beside a linear map, on contexts less their `centre`.

    Attributes:
        centre: (context dim,).
        linear: (dim, context dim).
        offset: (dim,), added to the result.
        weights: Each layer's (outputs, inputs) matrix. With none, the encoder is affine.
        biases: Those of all layers but the last.
    """

    centre: Param
    linear: Param
    offset: Param
    weights: tuple = ()
    biases: tuple = ()

    def __call__(self, context: Array) -> Array:
        hidden = inputs = context - self.centre
        for weight, bias in zip(self.weights[:-1], self.biases, strict=True):
            hidden = leaky(apply(weight, hidden) + bias)
        features = apply(self.linear, inputs) + self.offset
        return features + apply(self.weights[-1], hidden) if self.weights else features


class Unmixing(Module, broadcasts=True):
    """The exact inverse of blocks of a leaky ReLU followed by an orthogonal matrix."""

    matrices: Param

    def __call__(self, context: Array) -> Array:
        for matrix in reversed(list(self.matrices)):
            context = leaky(apply(jnp.swapaxes(matrix, 0, 1), context), 1 / SLOPE)
        return context
