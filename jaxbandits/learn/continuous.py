"""Continuous latent models from a log with contexts."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from scipy import linalg

from jaxbandits.core import Module, Param, PyTree, Stream, checks, static
from jaxbandits.learn.cells import Cells
from jaxbandits.learn.effects import regress
from jaxbandits.learn.head import covariances, fit_head, subject_means
from jaxbandits.learn.training import Histories, Perceptron, train
from jaxbandits.learn.verdict import Gain
from jaxbandits.models.continuous import MAX_DIM, ContinuousModel
from jaxbandits.models.encoders import Network
from jaxbandits.models.log import Log

_HELD_OUT = 0.3


class FlaxEncoder(Module):
    """A user's network on whitened contexts."""

    whitening: Network
    state: PyTree
    graph: Any = static()

    def __call__(self, context: Array) -> Array:
        return nnx.merge(self.graph, self.state, copy=True)(self.whitening(context)[None])[0]


def contrastive(
    key: Param,
    log: Log,
    dim: int = 5,
    *,
    steps: int = 3000,
    hidden: int = 64,
    encoder: nnx.Module | None = None,
) -> ContinuousModel:
    """Learn a latent state by mean-contrastive learning (Balcıoğlu et al. 2025), and the rewards from it.

    The state is recovered up to an affine map. Training stops early if it no longer improves on a tenth
    of each subject's visits, which are held out.

    Args:
        key: A JAX key or an integer seed.
        log: Visits with contexts, on any scale. Histories may differ in length.
        dim: The state's dimension, at most that of the contexts.
        steps: The most steps of AdamW.
        hidden: The width of the default encoder's two hidden layers.
        encoder: Your own network, from (batch, context dim) whitened contexts to (batch, dim). It is
            copied, not changed, and must draw no random numbers.
    """
    contexts, stream = _checked_contexts(log, dim), Stream.of(key)
    whitening, rng = _whitening(contexts), np.random.default_rng(np.asarray(stream[:2]))
    inputs, steps = contexts.shape[1], checks.whole("steps", steps)
    network = encoder or Perceptron(
        inputs, dim, checks.whole("hidden", hidden, 1, 4096), nnx.Rngs(stream.key)
    )
    checks.shape("the encoder's output for two contexts", network(jnp.zeros((2, inputs))), (2, dim))
    data = Histories.of(((contexts - whitening.centre) @ whitening.linear.T).astype("f"), log.subject, rng)
    trained: Any = train(network, data, steps, stream.fork(0).key)
    if encoder is not None:
        graph, state = nnx.split(trained)
        return fit_head(log, FlaxEncoder(whitening, state, graph))
    linear, first, second, last = (
        np.asarray(layer.kernel[...]).T
        for layer in (trained.linear, trained.first, trained.second, trained.last)
    )
    biases = np.asarray(trained.first.bias[...]), np.asarray(trained.second.bias[...])
    weights = first @ whitening.linear, second, last
    return fit_head(log, Network(whitening.centre, linear @ whitening.linear, np.zeros(dim), weights, biases))


def regression(log: Log, dim: int = 5) -> ContinuousModel:
    """The baseline with no encoder: `dim` linear features, those that best tell subjects apart."""
    contexts = _checked_contexts(log, dim)
    whitening = _whitening(contexts)
    _, within, between = covariances(log, (contexts - whitening.centre) @ whitening.linear.T)
    directions = linalg.eigh(between, within)[1][:, -dim:]
    return fit_head(log, Network(whitening.centre, directions.T @ whitening.linear, np.zeros(dim)))


def contrastive_gain(key: Param, log: Log, dim: int = 5, **options: Any) -> Gain:
    """The gain over the best single treatment, for 30% of subjects left out of a `contrastive` fit.

    The contexts of the first half of a subject's visits choose among the arms of the second half, whose
    outcomes score the choice. So a context that records an earlier outcome gains nothing by it.
    """
    contexts, fit = _checked_contexts(log, dim), regress(log)
    rng = np.random.default_rng(np.asarray(Stream.of(key)[:2]))
    held = rng.permutation(len(log.subjects)) < _HELD_OUT * len(log.subjects)
    training = log.rows(~held[log.subject])
    if training.arms != log.arms:
        raise ValueError(f"too few subjects had {min(set(log.arms) - set(training.arms))!r} to hold any out")
    model, sizes = contrastive(key, training, dim, **options), np.bincount(log.subject)
    early = np.arange(len(log)) - np.searchsorted(log.subject, log.subject) < (sizes[log.subject] + 1) // 2
    states = model.states(
        subject_means(log.subject[early], model.features(contexts[early])), (sizes + 1) // 2
    )
    outcomes = Cells.of(log, log.sign * fit.adjusted, ~early).means
    usable = held & (np.isfinite(outcomes).sum(axis=1) > 1)
    personal, common = (z @ model.theta.T + model.intercepts for z in (states[usable], model.prior_mean))
    return Gain.of(Gain.differences(outcomes[usable], personal, common))


def _checked_contexts(log: Log, dim: int) -> np.ndarray:
    if log.context is None:
        raise ValueError("the log has no contexts: name their columns in read_log")
    dim = checks.whole("dim", dim, 1, MAX_DIM)
    if dim > log.context.shape[1]:
        raise ValueError(f"dim is {dim}, but the contexts have only {log.context.shape[1]} columns")
    repeated = np.count_nonzero(np.bincount(log.subject) > 1)
    if repeated <= dim + 1:
        raise ValueError(
            f"identifying {dim} dimensions takes {dim + 2} subjects with two visits or more; "
            f"the log has {repeated}"
        )
    takers = np.count_nonzero(Cells.of(log, log.reward).counts, axis=0)
    if takers.min() <= dim:
        count, label = takers.min(), log.arms[takers.argmin()]
        given = f"was given to {count} subjects" if count else "was never given"
        raise ValueError(
            f"arm {label!r} {given}; its effect in {dim} dimensions takes at least {dim + 1} subjects"
        )
    return log.context


def _whitening(contexts: np.ndarray) -> Network:
    """Zero mean and unit covariance. Directions that do not vary, as from a repeated column, are dropped."""
    centre, scale = contexts.mean(axis=0, dtype=float), contexts.std(axis=0, dtype=float)
    varies = np.ptp(contexts, axis=0) > 0
    if not varies.any():
        raise ValueError("the contexts are the same in every row")
    checks.resolvable("the contexts", centre[varies], scale[varies])
    scale = np.where(varies, scale, np.inf)
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(((contexts - centre) / scale).T)))
    factors = np.where(values > 1e-6, 1 / np.sqrt(np.maximum(values, 1e-6)), 0)
    return Network(centre, vectors * factors @ vectors.T / scale, np.zeros(len(centre)))
