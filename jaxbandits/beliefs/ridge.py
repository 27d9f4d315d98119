"""A ridge regression of reward on context for each arm."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbandits.core import Param, once, put, take
from jaxbandits.core.arms import dot


class Ridge(NamedTuple):
    """Coefficients, and a square root of their covariance, which stays positive in float32 (Potter's form).

    Attributes:
        coefficients: (arms, features). The last feature is the constant 1.
        roots: (arms, features, features), with root·rootᵀ = (ridge·I + Σ x xᵀ)⁻¹.
    """

    coefficients: Array
    roots: Array

    @staticmethod
    def empty(arms: int, dim: int, ridge: Param) -> "Ridge":
        root = jnp.eye(dim + 1) / jnp.sqrt(ridge)
        return Ridge(jnp.zeros((arms, dim + 1)), jnp.broadcast_to(root, (arms, *root.shape)))

    def predict(self, context: Array) -> tuple[Array, Array]:
        """Each arm's fitted reward, and its standard error for unit noise."""
        features = _features(context)
        spread = once(dot(self.roots, features[None, :, None], axis=1))
        return dot(self.coefficients, features[None], axis=1), jnp.sqrt(dot(spread, spread, axis=1))

    def add(self, context: Array, arm: Array, reward: Array) -> "Ridge":
        features = _features(context)
        coefficients, root = once((take(self.coefficients, arm), take(self.roots, arm)))
        spread = once(dot(root, features[:, None]))
        precision = once(1 / (1 + dot(spread, spread)))
        gain = once(precision * dot(root, spread[None], axis=1))
        error = once(reward - dot(coefficients, features))
        root = once(root - (gain / (1 + jnp.sqrt(precision)))[:, None] * spread[None])
        return Ridge(put(self.coefficients, arm, coefficients + gain * error), put(self.roots, arm, root))


def _features(context: Array) -> Array:
    return once(jnp.concatenate([context, jnp.ones_like(context[:1])]))
