"""A continuous latent state, seen through an encoder, with rewards that are linear in it."""

from typing import Any

import jax
import numpy as np

from jaxbandits.core import Module, Param, checks, static

MAX_DIM = 64


class ContinuousModel(Module, broadcasts=True):
    """A patient's state is z; each visit's features are z plus noise; arm a's mean is θ_a·z + b_a.

    Higher is better in it, whatever `minimize` says.

    Attributes:
        encoder: A callable pytree from one context to its features.
        theta: (arms, dim).
        intercepts: (arms,).
        noise: The rewards' standard deviation.
        feature_covariance: (dim, dim): the noise of one visit's features.
        prior_mean: (dim,): the population's mean state.
        prior_covariance: (dim, dim).
        arm_error: The model's own error: the standard deviation of a patient's true mean on an arm
            about the predicted one. One number, or one for each arm.
        context_dim: The length of a context.
        labels: The arms' names, if it was fitted to a log.
        minimize: Whether lower outcomes were better in that log.
    """

    encoder: Any
    theta: Param
    intercepts: Param
    noise: Param
    feature_covariance: Param
    prior_mean: Param
    prior_covariance: Param
    arm_error: Param
    context_dim: int = static()
    labels: tuple[str, ...] = static(default=())
    minimize: bool = static(default=False)

    def __post_init__(self) -> None:
        self.theta = checks.real("theta", self.theta, 2)
        dim = checks.whole("the dimension", self.theta.shape[1], 1, MAX_DIM)
        shapes = {"intercepts": (self.arms,), "prior_mean": (dim,)}
        for name, shape in (
            shapes | dict.fromkeys(["feature_covariance", "prior_covariance"], (dim, dim))
        ).items():
            value = vars(self)[name] = checks.real(name, vars(self)[name], len(shape))
            checks.shape(name, value, shape)
            if len(shape) == 2 and not checks.traced(value):
                checks.positive(f"the least eigenvalue of {name}", np.linalg.eigvalsh(value)[0])
        self.noise = checks.positive("noise", self.noise)
        self.arm_error = checks.nonnegative("arm_error", self.arm_error, 0, 1)
        checks.per_arm("arm_error", self.arm_error, self.arms)

    @property
    def arms(self) -> int:
        return self.theta.shape[0]

    def features(self, contexts: Param) -> np.ndarray:
        """(rows, dim): the features of each row of `contexts`."""
        return encode(self.encoder, contexts)

    def predict(self, contexts: Param) -> np.ndarray:
        """(arms,): each arm's mean outcome, in the user's units, given a patient's contexts."""
        features = self.features(contexts)
        means = (
            self.theta @ self.states(features.mean(axis=0)[None], np.array([len(features)]))[0]
            + self.intercepts
        )
        return -means if self.minimize else means

    def states(self, mean_features: np.ndarray, visits: np.ndarray) -> np.ndarray:
        """(subjects, dim): the posterior mean state, from mean features and numbers of visits."""
        centred = mean_features - self.prior_mean
        return self.prior_mean + shrunk(centred, visits, self.prior_covariance, self.feature_covariance)


def shrunk(means: np.ndarray, visits: np.ndarray, prior: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Shrink centred means towards zero, in the basis that makes both covariances diagonal."""
    from scipy.linalg import eigh

    signal, basis = eigh(prior, noise)
    return (means @ basis * (signal / (signal + 1 / visits[:, None]))) @ np.linalg.inv(basis)


_ROWS_AT_ONCE = 4096
_encode_rows = jax.jit(jax.vmap(lambda encoder, context: encoder(context), (None, 0)))


def encode(encoder: Any, contexts: Param) -> np.ndarray:
    """Pieces of one size keep memory bounded, and compile once."""
    contexts, encoder = np.atleast_2d(contexts), jax.device_put(encoder)
    pieces = (contexts[first : first + _ROWS_AT_ONCE] for first in range(0, len(contexts), _ROWS_AT_ONCE))
    full = (_ROWS_AT_ONCE, contexts.shape[1])
    return np.concatenate([np.asarray(_encode_rows(encoder, np.resize(x, full)))[: len(x)] for x in pieces])
