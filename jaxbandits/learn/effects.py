"""Average effects of the arms, adjusted for subject and period."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse, special
from scipy.sparse.csgraph import connected_components

from jaxbandits.models.log import Log

MAX_ARMS = 2000
_LEAST_INFORMATION = 0.05  # the share of a contrast's information that must survive adjusting for period


class Regression(NamedTuple):
    """Least squares of reward on subject, period and arm, in the user's units. `arm` sums to zero."""

    arm: np.ndarray
    adjusted: np.ndarray  # each row's outcome less its period's effect
    residuals: np.ndarray  # scaled up for the degrees of freedom that the fit used
    classical: np.ndarray  # the covariance of `arm` if all noise is independent
    clustered: np.ndarray  # and if it is independent only between subjects
    freedom: int


def arm_effects(log: Log, reference: str | None = None) -> pd.DataFrame:
    """Each arm's effect on the outcome, from comparisons within subjects, adjusted for period.

    Args:
        log: The visits. Without times, there is no adjustment for period.
        reference: The label of the arm to compare with. By default, the average of all arms.

    Returns:
        A table indexed by arm label, in the log's units: `effect`, its standard error `se`, the 95%
        interval from `low` to `high`, and the arm's `rows`. The error is the larger of the classical
        one and the one clustered by subject.

    Raises:
        ValueError: If the design cannot tell the arms from the subjects, or from time.
    """
    return effects_table(log, regress(log), reference)


def effects_table(log: Log, fit: Regression, reference: str | None = None) -> pd.DataFrame:
    contrasts = np.eye(len(log.arms))
    if reference is not None:
        if str(reference) not in log.arms:
            raise ValueError(f"reference {reference!r} is not one of the arms: {', '.join(log.arms):.200}")
        contrasts[:, log.arms.index(str(reference))] -= 1
    classical, clustered = (
        np.sqrt(np.abs(np.sum(contrasts @ v * contrasts, 1))) for v in (fit.classical, fit.clustered)
    )
    margin = np.maximum(
        special.stdtrit(fit.freedom, 0.975) * classical,
        special.stdtrit(max(len(log.subjects) - 1, 1), 0.975) * clustered,
    )
    effect = contrasts @ fit.arm
    columns = {
        "effect": effect,
        "se": np.maximum(classical, clustered),
        "low": effect - margin,
        "high": effect + margin,
    }
    return pd.DataFrame(columns | {"rows": np.bincount(log.arm)}, index=pd.Index(log.arms, name="arm"))


def regress(log: Log) -> Regression:
    """Subjects are swept out by centring, so the work is linear in the rows."""
    arms, subjects, period = len(log.arms), len(log.subjects), log.periods()
    if arms > MAX_ARMS:
        raise ValueError(
            f"the log has {arms:,} arms, over the limit of {MAX_ARMS:,}: keep some with log.most_given"
        )
    sizes, periods = np.bincount(log.subject), int(period.max()) + 1

    def by_subject(values: np.ndarray) -> sparse.csr_array:
        """(subjects, arms + periods): each subject's sum of `values` in each column of the design."""
        blocks = [
            sparse.csr_array((values, (log.subject, x)), (subjects, n))
            for x, n in ((log.arm, arms), (period, periods))
        ]
        return sparse.hstack(blocks, format="csr")

    def centred(values: np.ndarray) -> np.ndarray:
        return values - (np.bincount(log.subject, values) / sizes)[log.subject]

    given = by_subject(np.ones(len(log)))
    _check_linked(log, given[:, :arms])
    crossed = np.bincount(log.arm.astype(np.int64) * periods + period, minlength=arms * periods).reshape(
        arms, periods
    )
    gram = np.block([[np.diag(crossed.sum(1)), crossed], [crossed.T, np.diag(crossed.sum(0))]])
    gram = gram - (given.T @ (given / sizes[:, None])).toarray()
    period_inverse, period_rank = linalg.pinvh(gram[arms:, arms:], atol=1e-9 * len(log), return_rank=True)
    leak = gram[:arms, arms:] @ period_inverse
    information = gram[:arms, :arms] - leak @ gram[arms:, :arms]
    _check_apart_from_time(log, information, gram[:arms, :arms])

    outcome = centred(log.reward)
    sums = np.concatenate([np.bincount(log.arm, outcome), np.bincount(period, outcome)])
    inverse = np.linalg.inv(information + 1 / arms) - 1 / arms  # the pseudo-inverse, as only the mean is free
    influence = inverse @ np.hstack([np.eye(arms), -leak])
    arm = influence @ sums
    trend = (period_inverse @ (sums[arms:] - gram[arms:, :arms] @ arm))[period]
    residuals, freedom = (
        outcome - centred(arm[log.arm] + trend),
        len(log) - subjects - (arms - 1) - period_rank,
    )
    if freedom < 1:
        raise ValueError(f"the log has too few rows ({len(log)}) to tell the arms' effects from noise")
    scores = by_subject(residuals)
    inflation = subjects / max(subjects - 1, 1) * (len(log) - subjects) / freedom
    clustered = inflation * influence @ (scores.T @ scores).toarray() @ influence.T
    classical = residuals @ residuals / freedom * inverse
    return Regression(
        arm,
        log.reward - trend + trend.mean(),
        residuals * np.sqrt(len(log) / freedom),
        classical,
        clustered,
        freedom,
    )


def _check_linked(log: Log, given: sparse.csr_array) -> None:
    if len(log.arms) < 2:
        raise ValueError(f"the log has only one arm, {log.arms[0]!r}, so there is nothing to compare")
    count, group = connected_components(given.T @ given, directed=False)
    if count > 1:
        first, other = log.arms[0], log.arms[int(np.argmax(group != group[0]))]
        raise ValueError(
            f"treatment cannot be told from subject: no subject, or chain of subjects, "
            f"had both {first!r} and {other!r}"
        )


def _check_apart_from_time(log: Log, adjusted: np.ndarray, unadjusted: np.ndarray) -> None:
    shares, contrasts = linalg.eigh(adjusted + 1, unadjusted + 1, subset_by_index=[0, 0])
    if shares[0] < _LEAST_INFORMATION:
        first, second = sorted([np.argmax(contrasts[:, 0]), np.argmin(contrasts[:, 0])])
        raise ValueError(
            f"treatment is confounded with time: subjects had {log.arms[first]!r} and {log.arms[second]!r} "
            "in the same order, or nearly so, and any change over time would pass for an effect. "
            "It takes subjects who had them in different orders"
        )
