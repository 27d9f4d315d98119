"""An environment of a log's own subjects."""

import numpy as np

from jaxbandits.envs import Resampled
from jaxbandits.learn.cells import Cells
from jaxbandits.learn.effects import Regression, regress
from jaxbandits.models.log import Log

_RESIDUALS = 4096
_LEAST_REPEATS = 30


def resampled(log: Log) -> Resampled:
    """Each run is one of the log's subjects, with period removed and higher better.

    A subject's mean on an arm is what they had on it, noise included. For an arm that they never had,
    it is their level plus the arm's average effect. Noise is drawn from the spread of repeated visits
    or, where there are too few, from the residuals of `arm_effects`.
    """
    return resampled_from(log, regress(log))


def resampled_from(log: Log, fit: Regression) -> Resampled:
    rewards, effects = log.sign * fit.adjusted, log.sign * fit.arm
    surplus = rewards - effects[log.arm]
    cells, levels = Cells.of(log, surplus), np.bincount(log.subject, surplus) / np.bincount(log.subject)
    means = levels[:, None] + effects + np.nan_to_num(cells.means)
    sizes = cells.counts[log.subject, log.arm]
    repeats = (rewards - means[log.subject, log.arm])[sizes > 1] * np.sqrt(
        sizes[sizes > 1] / (sizes[sizes > 1] - 1)
    )
    informative = len(repeats) >= _LEAST_REPEATS and repeats.std() > 1e-3 * fit.residuals.std()
    noise = np.sort(repeats if informative else log.sign * fit.residuals)
    return Resampled(means, noise[(2 * np.arange(_RESIDUALS) + 1) * len(noise) // (2 * _RESIDUALS)])
