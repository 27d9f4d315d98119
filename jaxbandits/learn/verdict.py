"""Does personalising help? Two checks of fitted subtypes on subjects that the fit never saw."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxbandits import explore
from jaxbandits.envs import Resampled
from jaxbandits.learn.cells import Cells
from jaxbandits.learn.mixture import Mixture, memberships
from jaxbandits.models import LatentModel
from jaxbandits.models.log import Log
from jaxbandits.run import identify
from jaxbandits.run.intervals import Mean

DELTA, MAX_PULLS = 0.05, 200
LEAST_SUBJECTS = 10
_RUNS_PER_FOLD = 512
_ROWS_TO_SPLIT = 2_000_000


class Fold(NamedTuple):
    """Held-out subjects, and what was fitted without them. `pooled` are the one-state deviations."""

    subjects: np.ndarray
    mixture: Mixture
    pooled: np.ndarray


class Gain(NamedTuple):
    """How much better an outcome is with a personalised choice than with the best single treatment.

    Positive is better, whatever `minimize` says. `low` and `high` are a 95% interval over the `subjects`
    who had enough visits; all three are NaN if they are fewer than ten.
    """

    mean: float
    low: float
    high: float
    subjects: int

    @staticmethod
    def of(gains: np.ndarray) -> "Gain":
        """From each subject's own gain."""
        if len(gains) < LEAST_SUBJECTS:
            return Gain(np.nan, np.nan, np.nan, len(gains))
        low, high = Mean.of(gains).interval
        return Gain(float(gains.mean()), float(low), float(high), len(gains))

    @staticmethod
    def differences(outcomes: np.ndarray, personal: np.ndarray, common: np.ndarray) -> np.ndarray:
        """Each subject's outcome on the arm that `personal` scores highest among theirs, less `common`'s."""
        own, usual = (
            np.where(np.isnan(outcomes), -np.inf, scores).argmax(axis=1) for scores in (personal, common)
        )
        return outcomes[np.arange(len(outcomes)), own] - outcomes[np.arange(len(outcomes)), usual]

    @property
    def verdict(self) -> str:
        return "cannot tell" if np.isnan(self.mean) else "gain" if self.low > 0 else "no gain"


class Realised(NamedTuple):
    """`separation` at δ = 0.05 on resampled held-out subjects, against each one's own best arm."""

    error_rate: float
    mean_pulls: float
    not_stopped: float


def held_out_gains(
    log: Log, residuals: np.ndarray, effects: np.ndarray, folds: Sequence[Fold], rng: np.random.Generator
) -> np.ndarray:
    """Half of a subject's visits choose among the arms of the other half, whose outcomes score the choice.

    No outcome both chooses and scores, so noise alone gains nothing. Units are those of the arguments.
    """
    totals, trials = np.zeros((2, len(log.subjects)))
    for _ in range(int(np.clip(_ROWS_TO_SPLIT // len(log), 1, 20))):
        scoring = _half(log, rng)
        seen, scored = Cells.of(log, residuals, ~scoring), Cells.of(log, residuals, scoring)
        usable = (np.count_nonzero(seen.counts, axis=1) > 1) & (np.count_nonzero(scored.counts, axis=1) > 1)
        outcomes = scored.means + effects
        for subjects, mixture, pooled in folds:
            personal = np.asarray(memberships(seen.subset(subjects), mixture)).T @ np.asarray(mixture.means)
            gains = Gain.differences(outcomes[subjects], effects + personal, effects + pooled)
            totals[subjects] += np.where(usable[subjects], gains, 0)
            trials[subjects] += usable[subjects]
    return totals[trials > 0] / trials[trials > 0]


def _half(log: Log, rng: np.random.Generator) -> np.ndarray:
    """Every other visit of a subject, with arms in random order, so a repeated arm is in both halves."""
    arm_order = rng.random((len(log.subjects), len(log.arms)), np.float32)[log.subject, log.arm]
    order = np.lexsort((rng.random(len(log), np.float32), log.subject + arm_order.astype(float)))
    half = np.empty(len(log), bool)
    half[order] = (np.arange(len(log)) - np.searchsorted(log.subject, log.subject)) % 2 == 1
    return half


def realised_error(
    env: Resampled, trials: Sequence[tuple[np.ndarray, LatentModel]], rng: np.random.Generator
) -> Realised:
    """Run each model's explorer on its own held-out subjects."""
    results = []
    for subjects, model in trials:
        means = env.means[rng.choice(subjects, _RUNS_PER_FOLD)]
        held_out = Resampled(means - means.mean(axis=1, keepdims=True), env.residuals)
        seed = int(rng.integers(2**31))
        results.append(identify(seed, held_out, explore.separation(model), DELTA, _RUNS_PER_FOLD, MAX_PULLS))
    means = np.mean([[r.stopped & ~r.correct, r.pulls, ~r.stopped] for r in results], axis=(0, 2, 3))
    return Realised(*means.tolist())
