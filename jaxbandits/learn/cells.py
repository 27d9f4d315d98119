"""A log folded into one cell for each subject and arm."""

from typing import NamedTuple

import numpy as np

from jaxbandits.models.log import Log

MAX_CELLS = 100_000_000


class Cells(NamedTuple):
    """Rewards centred at each subject's own mean, which removes their level.

    Attributes:
        counts: (subjects, arms).
        sums: (subjects, arms): the centred rewards' sums.
        squares: (subjects,): their sum of squares.
    """

    counts: np.ndarray
    sums: np.ndarray
    squares: np.ndarray

    @staticmethod
    def of(log: Log, rewards: np.ndarray, rows: np.ndarray | slice = slice(None)) -> "Cells":
        shape = len(log.subjects), len(log.arms)
        if shape[0] * shape[1] > MAX_CELLS:
            raise ValueError(
                f"{shape[0]:,} subjects × {shape[1]:,} arms is over the limit of {MAX_CELLS:,} cells: "
                "keep fewer arms"
            )
        subject, rewards = log.subject[rows], rewards[rows]
        levels = np.bincount(subject, rewards, shape[0]) / np.maximum(
            np.bincount(subject, minlength=shape[0]), 1
        )
        rewards, cell = rewards - levels[subject], subject.astype(np.int64) * shape[1] + log.arm[rows]
        counts, sums = (
            np.bincount(cell, x, shape[0] * shape[1]).astype("f").reshape(shape) for x in (None, rewards)
        )
        return Cells(counts, sums, np.bincount(subject, rewards**2, shape[0]).astype("f"))

    def subset(self, subjects: np.ndarray) -> "Cells":
        return Cells(*(x[subjects] for x in self))

    @property
    def means(self) -> np.ndarray:
        """NaN where a subject never had the arm."""
        return self.sums / np.where(self.counts > 0, self.counts, np.nan)
