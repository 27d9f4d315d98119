"""Subtypes from a log: cluster the subjects by their contrasts, then order the arms in each cluster."""

import dataclasses
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd

from jaxbandits.core import Param, Stream, checks
from jaxbandits.learn import mixture as em
from jaxbandits.learn.cells import Cells
from jaxbandits.learn.effects import effects_table, regress
from jaxbandits.learn.orderings import bradley_terry
from jaxbandits.learn.resampling import resampled_from
from jaxbandits.learn.verdict import LEAST_SUBJECTS, Fold, Gain, Realised, held_out_gains, realised_error
from jaxbandits.models import LatentModel
from jaxbandits.models.fitted import FittedModel
from jaxbandits.models.log import Log

FOLDS = 5
MAX_STATES = 32
MAX_ARMS = 200
_SEARCH_SUBJECTS = 10_000  # restarts and the choice of states use at most this many; the last fit uses all
_POLISH_STEPS = 40


@dataclasses.dataclass(eq=False, repr=False)
class Subtypes(FittedModel):
    """A fitted model, and the evidence on whether it helps.

    Attributes:
        arm_effects: As from `arm_effects`.
        memberships: A row for each subject: the posterior chance of each state.
        selection: A row for each number of states tried: the held-out log-likelihood per subject, over
            that of one state, with its standard error.
        gain: The gain from personalising. If one state was chosen, it is that of the best model with more.
        realised: How the fitted explorer fares on real subjects; None with one state.
    """

    arm_effects: pd.DataFrame
    memberships: pd.DataFrame
    selection: pd.DataFrame
    gain: Gain
    realised: Realised | None

    @property
    def verdict(self) -> str:
        """One of "gain", "no gain", and "cannot tell", when too few subjects have four visits to compare."""
        return "no gain" if self.gain.verdict == "gain" and self.model.states == 1 else self.gain.verdict

    def __repr__(self) -> str:
        return f"Subtypes(states={self.model.states}, arms={len(self.arms)}, verdict={self.verdict!r})"


class _Candidate(NamedTuple):
    """One number of states: the fit that leaves out each fold, and each subject's held-out log-likelihood."""

    mixtures: list[em.Mixture]
    scores: np.ndarray


def subtypes(key: Param, log: Log, states: int | None = None, max_states: int = 10) -> Subtypes:
    """Fit a latent model whose states differ in the arms' effects, and judge it on held-out subjects.

    Each subject's level and each period's effect are removed first, so the model has level="unknown".

    Args:
        key: A JAX key or an integer seed.
        log: The visits. It must pass the checks of `arm_effects`.
        states: The number of states. By default it is the fewest whose held-out likelihood is within
            two standard errors of the best, and may be one.
        max_states: The most states to try.
    """
    most = checks.whole("max_states", max_states, 2, MAX_STATES)
    states = None if states is None else checks.whole("states", states, 1, MAX_STATES)
    if len(log.arms) > MAX_ARMS:
        raise ValueError(
            f"the log has {len(log.arms):,} arms, over the limit of {MAX_ARMS}: use log.most_given"
        )
    regression, stream = regress(log), Stream.of(key)
    unit = float(np.sqrt(np.mean(regression.residuals**2)))
    if unit <= 1e-9 * np.ptp(log.reward) or np.ptp(log.reward) == 0:
        raise ValueError(
            "subject, period and arm explain every outcome exactly, so there are no subtypes to find"
        )
    effects = log.sign * regression.arm / unit
    residuals = log.sign * regression.adjusted / unit - effects[log.arm]
    cells, rng = Cells.of(log, residuals), np.random.default_rng(np.asarray(stream[:2]))
    informative = rng.permutation(np.flatnonzero(np.count_nonzero(cells.counts, axis=1) > 1))
    if len(informative) < LEAST_SUBJECTS:
        raise ValueError(
            f"subtypes need {LEAST_SUBJECTS} subjects with two arms or more; the log has {len(informative)}"
        )

    sample = cells.subset(informative[:_SEARCH_SUBJECTS])
    candidates = _cross_validate(
        sample, sorted({1, max(states, 2)}) if states else list(range(1, most + 1)), stream
    )
    states = states or _fewest_adequate(candidates)
    rival = (
        states
        if states > 1
        else max(set(candidates) - {1}, key=lambda count: candidates[count].scores.mean())
    )
    pairs = zip(candidates[rival].mixtures, candidates[1].mixtures, strict=True)
    folds = [Fold(informative[i::FOLDS], many, np.asarray(one.means)) for i, (many, one) in enumerate(pairs)]
    gain = Gain.of(unit * held_out_gains(log, residuals, effects, folds, rng))

    def as_model(mixture: em.Mixture) -> LatentModel:
        means, variance, log_prior = (np.asarray(x, float) for x in mixture)
        means = unit * (effects + means - means.mean(axis=1, keepdims=True))
        return LatentModel(means, unit * np.sqrt(variance), np.exp(log_prior), "unknown")

    final = _final_fit(cells, sample, candidates[states].mixtures)
    shares = np.asarray(em.memberships(cells, final))
    trials = [(fold.subjects, as_model(fold.mixture)) for fold in folds]
    return Subtypes(
        as_model(final),
        bradley_terry(Cells.of(log, log.sign * regression.adjusted).means, shares),
        log.arms,
        log.minimize,
        effects_table(log, regression),
        pd.DataFrame(shares.T, pd.Index(log.subjects, name="subject")),
        _selection_table(candidates),
        gain,
        realised_error(resampled_from(log, regression), trials, rng) if states > 1 else None,
    )


def _cross_validate(sample: Cells, counts: list[int], stream: Stream) -> dict[int, _Candidate]:
    """Try ever more states, until two in a row have added nothing."""
    fold, on_device = np.arange(len(sample.squares)) % FOLDS, jax.device_put(sample)
    candidates: dict[int, _Candidate] = {}
    for count in counts:
        mixtures = [em.fit(on_device, (fold != i).astype("f"), count, stream.fork(i)) for i in range(FOLDS)]
        scores = np.array([em.log_likelihoods(on_device, mixture) for mixture in mixtures], float)
        candidates[count] = _Candidate(mixtures, scores[fold, np.arange(len(fold))])
        if count >= _fewest_adequate(candidates) + 2:
            break
    return candidates


def _advantage(better: _Candidate, other: _Candidate) -> tuple[float, float]:
    """The mean difference in held-out log-likelihood, and its standard error over subjects."""
    differences = better.scores - other.scores
    return differences.mean(), differences.std(ddof=1) / np.sqrt(len(differences))


def _fewest_adequate(candidates: dict[int, _Candidate]) -> int:
    best = max(candidates.values(), key=lambda candidate: candidate.scores.mean())
    shortfalls = {count: _advantage(best, candidate) for count, candidate in candidates.items()}
    return min(count for count, (mean, error) in shortfalls.items() if mean <= 2 * error)


def _selection_table(candidates: dict[int, _Candidate]) -> pd.DataFrame:
    rows = [(count, *_advantage(candidate, candidates[1])) for count, candidate in candidates.items()]
    return pd.DataFrame(rows, columns=["states", "log_likelihood", "se"])


def _final_fit(cells: Cells, sample: Cells, starts: list[em.Mixture]) -> em.Mixture:
    """The folds' best mixture, refitted on every subject, with the commonest state first."""
    best = max(starts, key=lambda mixture: float(em.log_likelihoods(sample, mixture).sum()))
    steps = _POLISH_STEPS if len(cells.squares) > _SEARCH_SUBJECTS else 10 * _POLISH_STEPS
    means, variance, log_prior = em.converge(cells, np.ones(len(cells.squares), "f"), best, steps)
    order = np.argsort(-log_prior)
    return em.Mixture(means[order], variance, log_prior[order])
