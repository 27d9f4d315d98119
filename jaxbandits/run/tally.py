"""Exact summaries of finished searches, which merge and do not grow with the number of runs."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

import jax
import numpy as np

from jaxbandits.run.stopping_loop import ARM_SHIFT, FAILED, STOPPED, Finished

if TYPE_CHECKING:
    from scipy.sparse import csr_array

OUTCOMES = 2**ARM_SHIFT
SAMPLED_RUNS = 256
MOST_PULLS = 2**31 - 1


@dataclasses.dataclass
class Group:
    """The runs of one true state.

    Attributes:
        histogram: (deltas × outcomes, pulls): how many runs ended that way after that many pulls.
        sums: For each other counter, (deltas,): its sum over the runs that did not fail.
        arm_pulls: Each arm's pulls, summed over the runs.
        arm_rewards: Each arm's rewards, summed over the runs.
        recommended: (deltas, arms): how many runs stopped on each arm.
        sample: The lowest run indices, whose instances give the mean lower bound.
    """

    histogram: "csr_array"
    sums: dict[str, np.ndarray]
    arm_pulls: np.ndarray
    arm_rewards: np.ndarray
    recommended: np.ndarray
    sample: np.ndarray

    @staticmethod
    def of(rows: Finished) -> "Group":
        from scipy.sparse import csr_array

        deltas, arms, pulls = rows.outcome.shape[1], rows.counts.shape[1], rows.counters.pulls
        columns, span = np.arange(deltas), int(pulls.max()) + 1
        keys, counts = _count((columns * OUTCOMES + rows.outcome % OUTCOMES) * span + pulls)
        histogram = csr_array((counts, np.divmod(keys, span)), shape=(deltas * OUTCOMES, MOST_PULLS))
        usable = (rows.outcome & FAILED) == 0
        others = {name: x for name, x in rows.counters._asdict().items() if name != "pulls" and x is not None}
        stops = (columns * arms + (rows.outcome >> ARM_SHIFT))[(rows.outcome & STOPPED) > 0]
        return Group(
            histogram,
            {name: (x * usable).sum(axis=0, dtype=np.int64) for name, x in others.items()},
            rows.counts.sum(axis=0, dtype=np.int64),
            np.nansum(rows.counts * rows.means, axis=0, dtype=float),
            np.bincount(stops, minlength=deltas * arms).reshape(deltas, arms),
            np.sort(rows.run)[:SAMPLED_RUNS],
        )

    def __add__(self, other: "Group") -> "Group":
        return Group(
            self.histogram + other.histogram,
            {name: x + other.sums[name] for name, x in self.sums.items()},
            self.arm_pulls + other.arm_pulls,
            self.arm_rewards + other.arm_rewards,
            self.recommended + other.recommended,
            np.union1d(self.sample, other.sample)[:SAMPLED_RUNS],
        )

    @property
    def runs(self) -> int:
        return int(self.histogram[:OUTCOMES].sum())


@dataclasses.dataclass
class Tally:
    """A `Group` for each true state that occurred; the key is None if the environment has no states."""

    groups: dict[int | None, Group]

    @staticmethod
    def of(rows: Finished) -> "Tally":
        if rows.group is None:
            return Tally({None: Group.of(rows)})
        places = {int(state): np.flatnonzero(rows.group == state) for state in np.unique(rows.group)}
        return Tally({k: Group.of(jax.tree.map(lambda x, at=at: x[at], rows)) for k, at in places.items()})

    def __add__(self, other: "Tally") -> "Tally":
        shared = {key: group + other.groups[key] for key, group in self.groups.items() if key in other.groups}
        return Tally(dict(sorted((self.groups | other.groups | shared).items())))

    @staticmethod
    def side_by_side(columns: Sequence["Tally"], longest: "Tally") -> "Tally":
        """Join the tallies of the same runs at single values of δ. Arms' totals are those of `longest`."""
        from scipy.sparse import vstack

        def join(last: Group, parts: list[Group]) -> Group:
            return dataclasses.replace(
                last,
                histogram=vstack([part.histogram for part in parts], format="csr"),
                sums={name: np.concatenate([part.sums[name] for part in parts]) for name in last.sums},
                recommended=np.vstack([part.recommended for part in parts]),
            )

        return Tally(
            {k: join(last, [column.groups[k] for column in columns]) for k, last in longest.groups.items()}
        )


def _count(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys and their counts; without a sort when their range is small."""
    if keys.max() > 8 * keys.size:
        return np.unique(keys, return_counts=True)
    counts = np.bincount(keys.ravel())
    present = np.flatnonzero(counts)
    return present, counts[present]
