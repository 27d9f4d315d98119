"""Monte Carlo estimates, and their confidence intervals."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_CACHED = 2**16  # deviations are taken this many at a time, so that they stay in cache


@dataclasses.dataclass
class Mean:
    """Means over runs with their sums of squared deviations, in a form that merges (Chan et al. 1979)."""

    count: Any
    mean: Any
    squares: Any

    @staticmethod
    def of(values: np.ndarray, usable: np.ndarray | None = None) -> "Mean":
        """Along the last axis, over the runs that are `usable`."""
        keep: Any = True if usable is None or usable.all() else usable
        count = values.shape[-1] if usable is None else usable.sum(axis=-1)
        mean = values.sum(axis=-1, dtype=float, where=keep) / np.maximum(count, 1)
        squares, stride = np.zeros_like(mean), max(1, _CACHED // max(np.size(mean), 1))
        for first in range(0, values.shape[-1], stride):
            runs = np.s_[..., first : first + stride]
            deviations = values[runs] - mean[..., None]
            deviations = deviations if keep is True else np.where(keep[runs], deviations, 0)
            squares += np.einsum("...i,...i", deviations, deviations)
        return Mean(count, mean, squares[()])

    def __add__(self, other: "Mean") -> "Mean":
        count, shift = self.count + other.count, other.mean - self.mean
        share = other.count / np.maximum(count, 1)
        return Mean(
            count, self.mean + share * shift, self.squares + other.squares + shift**2 * self.count * share
        )

    def __getitem__(self, rows: int | slice) -> "Mean":
        return Mean(self.count, self.mean[rows], self.squares[rows])

    @property
    def estimate(self) -> np.ndarray:
        """The mean; NaN without a run."""
        return np.where(np.greater(self.count, 0), self.mean, np.nan)

    @property
    def spread(self) -> np.ndarray:
        """The standard deviation; NaN with fewer than two runs."""
        return np.sqrt(self.squares / np.where(np.greater(self.count, 1), self.count - 1, np.nan))

    @property
    def error(self) -> np.ndarray:
        return self.spread / np.sqrt(np.maximum(self.count, 1))

    @property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """Student's 95% interval."""
        from scipy.special import stdtrit

        margin = stdtrit(np.maximum(self.count - 1, 1), 0.975) * self.error
        return self.mean - margin, self.mean + margin


def rate_bound(events: ArrayLike, count: ArrayLike, confidence: float) -> np.ndarray:
    """Clopper and Pearson's exact upper bound on a chance."""
    from scipy.special import betaincinv

    others = np.subtract(count, events)
    return np.where(others > 0, betaincinv(np.add(events, 1), np.where(others > 0, others, 1), confidence), 1)


def rate_interval(events: ArrayLike, count: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The exact 95% interval."""
    return 1 - rate_bound(np.subtract(count, events), count, 0.975), rate_bound(events, count, 0.975)
