"""The protocol of explorers that commit to several pulls at once."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxbandits.core.arms import row_numbers
from jaxbandits.core.module import PyTree
from jaxbandits.core.protocols import Explorer
from jaxbandits.core.random import Stream


class BatchExplorer(Explorer):
    """An explorer that can also be stepped a batch at a time, with the same choices as pull by pull."""

    def between_batches(self, state: Any) -> Array:
        raise NotImplementedError

    def plan(self, state: Any, context: PyTree, stream: Stream) -> Array:
        """Each arm's pulls in the batch. They are played in stretches, in the order of `places`."""
        raise NotImplementedError

    def finish_batch(self, state: Any, counts: Array, means: Array, last_arm: Array) -> PyTree:
        """The state after a whole batch, from each arm's count and mean reward in it."""
        raise NotImplementedError


def places(arms: int, last_arm: Array) -> Array:
    """Each arm's place in a batch: the arm that ended the last comes first, and the rest cycle on."""
    distance = row_numbers(arms, jnp.ndim(last_arm) + 1) - jnp.maximum(last_arm, 0)
    return jnp.where(distance < 0, distance + arms, distance)
