"""What the results of `identify` and `fixed_budget` share."""

import dataclasses
import functools
import operator
from typing import TYPE_CHECKING

import jax
import numpy as np

from jaxbandits.run.comparison import Costs
from jaxbandits.run.results import NOT_KEPT, arm_table
from jaxbandits.run.stopping_loop import ARM_SHIFT, CORRECT, FAILED, STOPPED, Finished
from jaxbandits.run.tally import TALLIED_TOGETHER, Group, Tally

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame


@dataclasses.dataclass(eq=False, repr=False)
class Searches:
    """Runs observed at several levels. Arrays are (runs, levels) unless they say otherwise."""

    runs: int
    _record: Finished | Tally

    @property
    def _longest(self) -> int:
        """The column of the level that is reached last."""
        raise NotImplementedError

    @property
    def levels(self) -> dict[str, np.ndarray]:
        """The levels, under their column's name."""
        raise NotImplementedError

    def summary(self) -> "DataFrame":
        raise NotImplementedError

    @property
    def _rows(self) -> Finished:
        if isinstance(self._record, Tally):
            raise ValueError(NOT_KEPT)
        return self._record

    @property
    def pulls(self) -> np.ndarray:
        return self._rows.counters.pulls

    @property
    def switches(self) -> np.ndarray:
        """How often a pull's arm differed from the one before."""
        return self._rows.counters.switches

    def _of_batches(self, counter: np.ndarray | None) -> np.ndarray:
        if counter is None:
            raise AttributeError("this explorer does not play in batches")
        return counter

    @property
    def batches(self) -> np.ndarray:
        return self._of_batches(self._rows.counters.batches)

    @property
    def switches_between(self) -> np.ndarray:
        """The switches at the start of a batch."""
        return self._of_batches(self._rows.counters.switches_between)

    @property
    def switches_within(self) -> np.ndarray:
        return self.switches - self.switches_between

    @functools.cached_property
    def arm(self) -> np.ndarray:
        """The recommended arm."""
        return self._rows.outcome >> ARM_SHIFT

    @functools.cached_property
    def correct(self) -> np.ndarray:
        """Whether the recommended arm is within the explorer's ε of the best."""
        return (self._rows.outcome & CORRECT) > 0

    @functools.cached_property
    def stopped(self) -> np.ndarray:
        """Whether the stopping rule was met."""
        return (self._rows.outcome & STOPPED) > 0

    @functools.cached_property
    def failed(self) -> np.ndarray:
        """Whether the run first met a reward that is not finite, NaN evidence, or an arm out of range."""
        return (self._rows.outcome & FAILED) > 0

    @property
    def counts(self) -> np.ndarray:
        """(runs, arms): each arm's pulls at the end of the run."""
        return self._rows.counts

    @property
    def means(self) -> np.ndarray:
        """(runs, arms): each arm's mean reward at the end of the run; NaN if it was never pulled."""
        return self._rows.means

    @property
    def state(self) -> np.ndarray | None:
        """(runs,): the true latent state, if the environment has one."""
        return self._rows.group

    def _costs(self, values: np.ndarray) -> Costs:
        last = self._rows.outcome[:, self._longest]
        if np.all(last & (STOPPED | FAILED) == STOPPED):  # then every level was reached
            return Costs(values.T, *[np.zeros((1, self.runs), bool)] * 2)
        return Costs(values.T, self.failed.T, ~(self.stopped | self.failed).T)

    def columns(self, first_run: int) -> dict[str, np.ndarray]:
        """A table with a row for each run and level."""
        per_run = {"run": first_run + np.arange(self.runs)} | (
            {} if self.state is None else {"state": self.state}
        )
        columns = {name: x[:, None] for name, x in per_run.items()} | self.levels
        columns |= {
            name: getattr(self, name) for name in ("pulls", "switches", "arm", "correct", "stopped", "failed")
        }
        return {name: np.broadcast_to(x, self.pulls.shape).ravel() for name, x in columns.items()}

    @functools.cached_property
    def tally(self) -> Tally:
        """The exact summary that tables are made from. Tallies of different runs add up."""
        return self._record if isinstance(self._record, Tally) else self._tally_in_pieces()

    def _tally_in_pieces(self) -> Tally:
        """A piece's working arrays stay small, however many runs were kept."""
        size = max(1024, TALLIED_TOGETHER // (self.pulls.shape[1] + self.counts.shape[1]))
        pieces = (
            jax.tree.map(operator.itemgetter(slice(i, i + size)), self._rows)
            for i in range(0, self.runs, size)
        )
        return functools.reduce(operator.add, (Tally.of(piece, self._longest) for piece in pieces))

    @property
    def _pooled(self) -> Group:
        return functools.reduce(operator.add, self.tally.groups.values())

    def arms(self) -> "DataFrame":
        """A row for each arm, at the end of the runs: its pulls, its reward, and how often runs chose it."""
        pooled = self._pooled
        table = arm_table(pooled.arm_pulls, pooled.arm_rewards, self.runs)
        return table.assign(recommended=pooled.recommended / self.runs)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Mean pulls against log(1/δ) with the lower bound, or the chance of success against the budget."""
        from jaxbandits import plot

        return plot.summary(self.summary(), ax)
