"""Orderings of the arms from comparisons within subjects."""

import numpy as np
from scipy import optimize, special, stats

from jaxbandits.core import Param
from jaxbandits.models.orderings import check_orderings

_PAIRS_AT_ONCE = 2**22


def bradley_terry(means: Param, memberships: Param = None) -> np.ndarray:
    """(groups, arms): each group's arms by Bradley-Terry strength, the highest first.

    Only comparisons within a subject count, so their levels and scales do not matter. A tie is half a
    win, and each subject weighs as much as the arms that they had, not as the pairs.

    Args:
        means: (subjects, arms), with NaN where a subject never had an arm.
        memberships: (groups, subjects): each subject's weight in each group. One group by default.
    """
    means = np.asarray(means, float)
    subjects, arms = means.shape
    memberships = np.ones((1, subjects)) if memberships is None else np.asarray(memberships)
    weights = (memberships / np.maximum(np.isfinite(means).sum(axis=1) - 1, 1)).astype("f")
    wins, step = np.zeros((len(weights), arms * arms)), _PAIRS_AT_ONCE // arms**2 + 1
    for first in range(0, subjects, step):
        part = means[first : first + step]
        outcomes = (part[:, :, None] > part[:, None]).astype("f") + (part[:, :, None] >= part[:, None])
        wins += weights[:, first : first + step] @ outcomes.reshape(len(part), -1) / 2
    return np.array(
        [np.argsort(-_strengths(group.reshape(arms, arms)), kind="stable") for group in wins], np.int32
    )


def _strengths(wins: np.ndarray) -> np.ndarray:
    """A weak Gaussian prior keeps strengths finite for arms that never lose, or were never compared."""

    def loss(strengths: np.ndarray) -> tuple[float, np.ndarray]:
        leads = strengths[:, None] - strengths
        surprise = wins * special.expit(-leads)
        value = -np.sum(wins * special.log_expit(leads)) + strengths @ strengths / 8
        return value, surprise.sum(axis=0) - surprise.sum(axis=1) + strengths / 4

    return optimize.minimize(
        loss, np.zeros(len(wins)), jac=True, method="L-BFGS-B", options={"ftol": 1e-12}
    ).x


def ordering_agreement(found: Param, true: Param) -> float:
    """The mean of Kendall's τ over the best one-to-one matching of found orderings to true ones."""
    ranks = [check_orderings(orderings).argsort(axis=1) for orderings in (found, true)]
    tau = np.array([[stats.kendalltau(a, b).statistic for b in ranks[1]] for a in ranks[0]])
    return float(tau[optimize.linear_sum_assignment(tau, maximize=True)].mean())
