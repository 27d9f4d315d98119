"""A small Flax network for `agents.NetworkPolicy`."""

import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxbandits.core import Param, Stream, checks

_FEATURES = 4


class PolicyNetwork(nnx.Module):
    """A penalty for each arm: SoftElim's, times a factor from one hidden layer. The factor starts at 1."""

    def __init__(self, hidden: int, rngs: nnx.Rngs) -> None:
        # A constant input stands in for a bias, whose backward pass is slow on a CPU.
        self.first = nnx.Linear(_FEATURES + 1, hidden, use_bias=False, rngs=rngs)
        self.last = nnx.Linear(hidden, 1, use_bias=False, kernel_init=nnx.initializers.zeros, rngs=rngs)

    def __call__(self, features: Array) -> Array:
        inputs = jnp.concatenate([features, jnp.ones_like(features[..., :1])], axis=-1)
        return 2 * features[..., 0] ** 2 * jnp.exp(self.last(jnp.tanh(self.first(inputs)))[..., 0])


def policy_network(key: Param, hidden: int = 8) -> PolicyNetwork:
    """An untrained network, with which `NetworkPolicy` plays as SoftElim does. `jb.tune` trains it."""
    return PolicyNetwork(checks.whole("hidden", hidden, 1, 1024), nnx.Rngs(Stream.of(key).key))
