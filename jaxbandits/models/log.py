"""Records of past visits."""

import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from jaxbandits.core import checks

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_ROWS = 50_000_000
MAX_PERIODS = 100


@dataclasses.dataclass(eq=False, repr=False)
class Log:
    """A row for each visit, sorted by subject and then by time. `read_log` and `collect` make one.

    Attributes:
        subject: Each row's index into `subjects`.
        arm: Each row's index into `arms`.
        reward: The outcomes, in the user's units.
        subjects: The subjects' labels.
        arms: The arms' labels.
        time: Each row's time, if known. Dates are in days.
        context: (rows, dim), if any.
        minimize: Whether lower outcomes are better.
        dropped: For each reason, the numbers of the source's rows that were left out.
        states: Each subject's true latent state, in a simulated log that has them.
    """

    subject: np.ndarray
    arm: np.ndarray
    reward: np.ndarray
    subjects: list[str]
    arms: list[str]
    time: np.ndarray | None = None
    context: np.ndarray | None = None
    minimize: bool = False
    dropped: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    states: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.reward)

    def __repr__(self) -> str:
        dropped = "".join(f", {len(rows):,} dropped for {reason}" for reason, rows in self.dropped.items())
        return f"Log({len(self):,} rows, {len(self.subjects):,} subjects, {len(self.arms):,} arms{dropped})"

    @property
    def sign(self) -> int:
        """Multiplies an outcome into a reward to maximise, and back."""
        return -1 if self.minimize else 1

    def periods(self) -> np.ndarray:
        """Each row's period, from 0.

        Up to 100 distinct times are the periods themselves. More are taken to be dates, and a period is
        then the visit's number within its subject; over 100 of those are pooled into equal groups.
        """
        if self.time is None:
            return np.zeros(len(self), np.int32)
        times = np.unique(self.time)
        if len(times) <= MAX_PERIODS:
            return np.searchsorted(times, self.time).astype(np.int32)
        first_row = np.searchsorted(self.subject, np.arange(len(self.subjects)))
        visit = np.cumsum(np.diff(self.time, prepend=self.time[0]) != 0)
        visit -= visit[first_row][self.subject]
        if visit.max() < MAX_PERIODS:
            return visit.astype(np.int32)
        counts = np.bincount(visit)
        groups = (np.cumsum(counts) - counts) * MAX_PERIODS // len(self)
        return np.unique(groups, return_inverse=True)[1].astype(np.int32)[visit]

    def most_given(self, arms: int) -> "Log":
        """The rows of the most frequent arms."""
        counts = np.bincount(self.arm, minlength=len(self.arms))
        kept = np.zeros(len(counts), bool)
        kept[np.argsort(-counts, kind="stable")[: checks.whole("arms", arms)]] = True
        return self if kept.all() else self.rows(kept[self.arm])

    def rows(self, mask: np.ndarray) -> "Log":
        """The rows where `mask` is true. Subjects and arms with no row left are removed."""
        subject, subjects = renumber(self.subject[mask], len(self.subjects))
        arm, arms = renumber(self.arm[mask], len(self.arms))
        time, context = (None if x is None else x[mask] for x in (self.time, self.context))
        labels = [self.subjects[i] for i in subjects], [self.arms[i] for i in arms]
        states = None if self.states is None else self.states[subjects]
        return Log(
            subject, arm, self.reward[mask], *labels, time, context, self.minimize, self.dropped, states
        )

    def to_frame(self) -> "DataFrame":
        import pandas as pd

        columns = {
            "subject": pd.Categorical.from_codes(self.subject, self.subjects),
            **({} if self.time is None else {"time": self.time}),
            "arm": pd.Categorical.from_codes(self.arm, self.arms),
            "reward": self.reward,
        }
        contexts = [] if self.context is None else list(self.context.T)
        return pd.DataFrame(columns | {f"context_{i}": values for i, values in enumerate(contexts)})


def renumber(codes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Codes without gaps, and the old codes that they stand for."""
    used = np.bincount(codes, minlength=count) > 0
    return (np.cumsum(used, dtype=np.int32) - 1)[codes], np.flatnonzero(used)
