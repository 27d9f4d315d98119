"""Mean-contrastive training: an encoder learns to tell which subject a visit came from.

The softmax head's weights for a subject are the mean features of their other visits. Nothing is
stored for each subject, so a step costs the same for 100 subjects as for 100,000.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jax import Array, lax

from jaxbandits.core import PyTree
from jaxbandits.models.encoders import leaky
from jaxbandits.run.nesting import progress_bar

_CLASSES, _VISITS = 64, 8
_CHECKED_CLASSES, _CHECKED_VISITS = 256, 32
_STEPS_PER_CHECK, _PATIENCE = 100, 8
_LEARNING_RATE, _WEIGHT_DECAY, _AVERAGING = 1e-2, 0.1, 0.01


class Perceptron(nnx.Module):
    """Two hidden layers beside a linear map. They start silent, so training starts from an affine fit."""

    def __init__(self, inputs: int, dim: int, hidden: int, rngs: nnx.Rngs) -> None:
        self.linear = nnx.Linear(
            inputs, dim, use_bias=False, kernel_init=nnx.initializers.orthogonal(), rngs=rngs
        )
        self.first = nnx.Linear(inputs, hidden, rngs=rngs)
        self.second = nnx.Linear(hidden, hidden, rngs=rngs)
        self.last = nnx.Linear(hidden, dim, use_bias=False, kernel_init=nnx.initializers.zeros, rngs=rngs)

    def __call__(self, contexts: Array) -> Array:
        return self.linear(contexts) + self.last(leaky(self.second(leaky(self.first(contexts)))))


class Histories(NamedTuple):
    """Each subject's visits, shuffled: `trained` rows from `first` on, then `held` rows for checks."""

    contexts: Any
    first: Any
    trained: Any
    held: Any

    @staticmethod
    def of(contexts: np.ndarray, subject: np.ndarray, rng: np.random.Generator) -> "Histories":
        sizes = np.bincount(subject)
        order = rng.permutation(np.flatnonzero(sizes > 1))
        # Of those with two visits, a tenth are used only for checks.
        held = np.where(
            sizes[order] > 2, np.clip(sizes[order] // 10, 1, _CHECKED_VISITS), np.arange(len(order)) % 10 == 0
        )
        shuffled = contexts[np.lexsort((rng.random(len(subject)), subject))]
        return Histories(shuffled, (np.cumsum(sizes) - sizes)[order], sizes[order] - held, held)

    def window(self, first: Array, sizes: Array, start: Array | int, length: int) -> tuple[Array, Array]:
        """(subjects, length) contexts from a cyclic window of each history, and which are distinct."""
        steps = jnp.arange(length)
        rows = first[:, None] + (start + steps) % jnp.maximum(sizes, 1)[:, None]
        return self.contexts.at[rows].get(mode="clip"), steps < sizes[:, None]


def _encoded(network: Any, contexts: Array) -> Array:
    return network(contexts.reshape(-1, contexts.shape[-1])).reshape(*contexts.shape[:2], -1)


def _loss(queries: Array, asked: Array, support: Array, given: Array, overlap: bool) -> Array:
    """Cross-entropy of each query's subject. With `overlap`, a query is left out of its own mean."""

    def logits(distances: Array, counts: Array) -> Array:
        spread = 1 + 1 / jnp.maximum(counts, 1)  # a mean of few visits is itself uncertain
        return -(distances / spread + queries.shape[-1] * jnp.log(spread)) / 2

    counts, sums = given.sum(axis=1), jnp.sum(support * given[..., None], axis=1)
    means, others = sums / counts[:, None], (counts - overlap)[:, None]
    own_means = (sums[:, None] - overlap * queries) / jnp.maximum(others, 1)[..., None]
    own = logits(jnp.sum((queries - own_means) ** 2, axis=-1), others)
    distances = jnp.sum(queries**2, axis=-1)[..., None] - 2 * queries @ means.T + jnp.sum(means**2, axis=-1)
    rivals = jnp.where(jnp.eye(len(means), dtype=bool)[:, None], own[..., None], logits(distances, counts))
    asked &= others > 0
    return jnp.sum(asked * (jax.nn.logsumexp(rivals, axis=-1) - own)) / jnp.maximum(asked.sum(), 1)


def _optimizer(steps: Any) -> optax.GradientTransformation:
    def schedule(step: Any) -> Array:
        return _LEARNING_RATE * jnp.minimum(
            (step + 1) / 50, (1 + jnp.cos(jnp.pi * jnp.minimum(step / steps, 1))) / 2
        )

    return optax.adamw(schedule, weight_decay=_WEIGHT_DECAY)


@jax.jit(static_argnums=0)
def _train_and_check(
    graph: Any, rest: PyTree, carry: PyTree, data: Histories, key: Array, steps: int
) -> tuple[PyTree, Array]:
    """Train for a while, and score the running average of the parameters on the held-out visits."""
    subjects, optimizer = len(data.first), _optimizer(steps)

    def batch_loss(parameters: PyTree, draws: Array) -> Array:
        chosen = (draws[0] + jnp.arange(min(_CLASSES, subjects))) % subjects
        contexts, valid = data.window(
            data.first[chosen], data.trained[chosen], draws[1 : len(chosen) + 1, None], _VISITS
        )
        features = _encoded(nnx.merge(graph, parameters, rest, copy=True), contexts)
        return _loss(features, valid, features, valid, overlap=True)

    def step(carry: PyTree, draws: Array) -> tuple[PyTree, None]:
        parameters, average, state = carry
        updates, state = optimizer.update(jax.grad(batch_loss)(parameters, draws), state, parameters)
        parameters = optax.apply_updates(parameters, updates)
        return (parameters, optax.incremental_update(parameters, average, _AVERAGING), state), None

    carry, _ = lax.scan(step, carry, jax.random.randint(key, (_STEPS_PER_CHECK, _CLASSES + 1), 0, 2**30))
    network = nnx.merge(graph, carry[1], rest, copy=True)
    first, trained, held = (x[:_CHECKED_CLASSES] for x in (data.first, data.trained, data.held))
    queries, asked = data.window(first + trained, held, 0, _CHECKED_VISITS)
    support, given = data.window(first, trained, 0, 4 * _CHECKED_VISITS)
    return carry, _loss(_encoded(network, queries), asked, _encoded(network, support), given, overlap=False)


def train(network: nnx.Module, data: Histories, steps: int, key: Array) -> nnx.Module:
    """A trained copy of `network`, as it was when it did best on the held-out visits."""
    graph, parameters, *others = nnx.split(network, nnx.Param, ...)
    rest = others[0]
    carry, data = (parameters, parameters, _optimizer(steps).init(parameters)), jax.device_put(data)
    best, least, since, checks = parameters, np.inf, 0, -(-steps // _STEPS_PER_CHECK)
    with progress_bar("training", checks) as show:
        for check in range(checks):
            carry, loss = _train_and_check(graph, rest, carry, data, jax.random.fold_in(key, check), steps)
            best, least, since = (carry[1], float(loss), 0) if loss < least else (best, least, since + 1)
            show(check + 1)
            if since == _PATIENCE:
                break
    if not np.isfinite(least):
        raise ValueError("training gave a loss that is not finite: check the encoder")
    return nnx.merge(graph, best, rest)
