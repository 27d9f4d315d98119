"""Exact summaries of finished searches, which merge and do not grow with the number of runs."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from jaxbandits.run.stopping_loop import ARM_SHIFT, FAILED, STOPPED, Finished

if TYPE_CHECKING:
    from scipy.sparse import csr_array

OUTCOMES = 2**ARM_SHIFT
SAMPLED_RUNS = 256
TALLIED_TOGETHER = 2**19  # runs × (levels + arms): a tally has a fixed cost for each state
MOST_PULLS = 2**31 - 1


@dataclasses.dataclass
class Group:
    """The runs of one true state.

    Attributes:
        histogram: (deltas × outcomes, pulls): how many runs ended that way after that many pulls.
        sums: For each other counter, (deltas,): its sum over the runs that did not fail.
        arm_pulls: Each arm's pulls, summed over the runs.
        arm_rewards: Each arm's rewards, summed over the runs.
        recommended: How many runs stopped on each arm, at the level that is reached last.
        sample: The lowest run indices, whose instances give the mean lower bound.
    """

    histogram: "csr_array"
    sums: dict[str, np.ndarray]
    arm_pulls: np.ndarray
    arm_rewards: np.ndarray
    recommended: np.ndarray
    sample: np.ndarray

    def __add__(self, other: "Group") -> "Group":
        return Group(
            self.histogram + other.histogram,
            {name: x + other.sums[name] for name, x in self.sums.items()},
            self.arm_pulls + other.arm_pulls,
            self.arm_rewards + other.arm_rewards,
            self.recommended + other.recommended,
            np.sort(np.concatenate([self.sample, other.sample]))[:SAMPLED_RUNS],
        )

    @property
    def runs(self) -> int:
        return int(self.histogram.data[: self.histogram.indptr[OUTCOMES]].sum())


@dataclasses.dataclass
class Tally:
    """A `Group` for each true state that occurred; the key is None if the environment has no states."""

    groups: dict[int | None, Group]

    @staticmethod
    def of(rows: Finished, longest: int) -> "Tally":
        """`longest` is the column of the level that is reached last."""
        from scipy.sparse import csr_array

        (runs, deltas), arms, pulls = rows.outcome.shape, rows.counts.shape[1], rows.counters.pulls
        state = np.zeros(runs, np.int32) if rows.group is None else rows.group
        order = np.lexsort((rows.run, state))
        starts = np.flatnonzero(np.diff(state[order], prepend=state.min() - 1))
        states = state[order[starts]]
        place, size, span = np.searchsorted(states, state), deltas * OUTCOMES, int(pulls.max()) + 1
        members = csr_array((np.ones(runs, np.int64), order, np.append(starts, runs)))

        cells = (rows.outcome & (OUTCOMES - 1)).astype(np.int64)
        failures = cells.max() >= FAILED
        cells += np.arange(0, size, OUTCOMES)
        cells += (place * size)[:, None]
        cells *= span
        cells += pulls
        keys, counts = _count(cells)
        edges, columns = np.searchsorted(keys, np.arange(len(states) * size + 1) * span), keys % span

        others = {name: x for name, x in rows.counters._asdict().items() if name != "pulls" and x is not None}
        sums = {
            name: members @ (x * (rows.outcome & FAILED == 0) if failures else x)
            for name, x in others.items()
        }
        arm_pulls, rewards = members @ rows.counts, rows.counts * rows.means
        arm_rewards = members @ np.where(np.isnan(rewards), 0, rewards)
        last = rows.outcome[:, longest]
        stops = np.bincount(
            (place * arms + (last >> ARM_SHIFT))[last & STOPPED > 0], minlength=len(states) * arms
        )

        def group(i: int) -> Group:
            row_ends = edges[i * size : (i + 1) * size + 1]
            own = slice(row_ends[0], row_ends[-1])
            return Group(
                csr_array((counts[own], columns[own], row_ends - own.start), shape=(size, MOST_PULLS)),
                {name: x[i] for name, x in sums.items()},
                arm_pulls[i],
                arm_rewards[i],
                stops[i * arms : (i + 1) * arms],
                rows.run[order[members.indptr[i] : members.indptr[i + 1]][:SAMPLED_RUNS]],
            )

        return Tally({None if rows.group is None else int(s): group(i) for i, s in enumerate(states)})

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
