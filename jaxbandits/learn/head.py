"""From an encoder's features to a model: the covariances, and the reward head."""

from typing import Any

import numpy as np
from scipy import sparse

from jaxbandits.models.continuous import ContinuousModel, encode, shrunk
from jaxbandits.models.log import Log

_BACKFITS = 20


def subject_means(subject: np.ndarray, values: np.ndarray) -> np.ndarray:
    sizes = np.maximum(np.bincount(subject), 1)
    return np.column_stack([np.bincount(subject, column) / sizes for column in values.T])


def covariances(log: Log, features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each subject's mean features, the covariance of a visit about them, and that of the states."""
    means, sizes = subject_means(log.subject, features), np.bincount(log.subject)
    deviations, spread = features - means[log.subject], np.atleast_2d(np.cov(means.T))
    floor = 1e-6 * np.trace(spread) * np.eye(len(spread))
    within = deviations.T @ deviations / (len(log) - len(means)) + floor
    values, vectors = np.linalg.eigh(spread - within * np.mean(1 / sizes))
    return means, within, vectors * np.maximum(values, 0) @ vectors.T + 1e-3 * spread + floor


def fit_head(log: Log, encoder: Any) -> ContinuousModel:
    """Regress each arm's rewards on the subjects' posterior states, allowing for period."""
    assert log.context is not None
    means, within, between = covariances(log, encode(encoder, log.context))
    centre = means.mean(axis=0)
    states = centre + shrunk(means - centre, np.bincount(log.subject), between, within)
    design, period = np.column_stack([states, np.ones(len(states))]), log.periods()

    def by_cell(values: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((values, (log.arm, log.subject)), (len(log.arms), len(log.subjects)))

    counts = by_cell(np.ones(len(log)))
    grams = np.stack([counts @ (design * column[:, None]) for column in design.T], axis=1)
    inverses, trend = np.linalg.pinv(grams, hermitian=True), np.zeros(period.max() + 1)
    for _ in range(_BACKFITS):
        rewards = log.sign * log.reward - trend[period]
        head = np.einsum("aij,aj->ai", inverses, by_cell(rewards) @ design)
        residuals = rewards - sum(
            column[log.subject] * weight[log.arm] for column, weight in zip(design.T, head.T, strict=True)
        )
        change = _trend(residuals + trend[period], period) - trend
        if np.abs(change).max() <= 1e-3 * residuals.std():
            break
        trend += change

    # Two residuals of one subject on one arm share the model's error there, and not their noise.
    variance = residuals @ residuals / max(len(log) - head.size, 1)
    pairs = np.sum(counts.data * (counts.data - 1))
    error = np.clip(
        (np.sum(by_cell(residuals).data ** 2) - residuals @ residuals) / max(pairs, 1), 0, 0.99 * variance
    )
    if variance == 0:
        raise ValueError("the outcomes do not vary, so there is nothing to learn")
    estimation = variance * np.einsum("aij,ij->a", inverses, design.T @ design / len(design))
    noise, arm_error = np.sqrt(variance - error), np.sqrt(error + estimation)
    described = log.context.shape[1], tuple(log.arms), log.minimize
    return ContinuousModel(
        encoder, head[:, :-1], head[:, -1], noise, within, centre, between, arm_error, *described
    )


def _trend(residuals: np.ndarray, period: np.ndarray) -> np.ndarray:
    """The periods' mean residuals, shrunk as by James and Stein: to nothing when noise explains them."""
    sizes = np.maximum(np.bincount(period), 1)
    means = np.bincount(period, residuals - residuals.mean()) / sizes
    explained = sizes @ means**2
    return means * max(0, 1 - len(sizes) * residuals.var() / explained) if explained > 0 else means
