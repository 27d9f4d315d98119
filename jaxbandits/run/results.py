"""The results of `simulate`."""

import dataclasses
import functools
from typing import TYPE_CHECKING

import numpy as np

from jaxbandits.run.comparison import Costs
from jaxbandits.run.intervals import Mean
from jaxbandits.run.lane import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

NOT_KEPT = "arrays with a row for each run need keep_runs=True"


@dataclasses.dataclass
class Moments:
    """The regret of the runs that did not fail, and their arms' totals, in a form that merges."""

    regret: Mean
    arm_pulls: np.ndarray
    arm_rewards: np.ndarray

    @staticmethod
    def of(regret: np.ndarray, counts: np.ndarray, means: np.ndarray) -> "Moments":
        """From arrays with the run axis last."""
        usable = ~np.isnan(regret[-1])
        rewards = np.nansum(counts * means, axis=1, dtype=float, where=usable)
        return Moments(Mean.of(regret, usable), counts.sum(axis=1, dtype=np.int64, where=usable), rewards)

    def __add__(self, other: "Moments") -> "Moments":
        totals = self.arm_pulls + other.arm_pulls, self.arm_rewards + other.arm_rewards
        return Moments(self.regret + other.regret, *totals)


def arm_table(pulls: np.ndarray, rewards: np.ndarray, runs: int) -> "DataFrame":
    import pandas as pd

    with np.errstate(invalid="ignore"):  # an arm that no run pulled has no mean
        return pd.DataFrame(
            {"arm": np.arange(len(pulls)), "mean_pulls": pulls / runs, "mean_reward": rewards / pulls}
        )


@dataclasses.dataclass(eq=False, repr=False)
class Simulation:
    """The regret of many runs.

    Attributes:
        checkpoints: The steps at which regret is recorded: up to 100, and the last is the horizon.
        runs: The number of runs.
        traces: Every pull of the first runs, if `trace` asked for them.
    """

    checkpoints: np.ndarray
    runs: int
    traces: list[Trace]
    _arrays: dict[str, np.ndarray] | None
    _totals: Moments | None

    def _array(self, name: str) -> np.ndarray:
        if self._arrays is None:
            raise ValueError(NOT_KEPT)
        return self._arrays[name]

    @property
    def regret(self) -> np.ndarray:
        """(runs, checkpoints): cumulative pseudo-regret; NaN from a failed pull on."""
        return self._array("regret")

    @property
    def simple_regret(self) -> np.ndarray:
        """(runs, checkpoints): the regret of one pull, averaged over the steps since the last checkpoint."""
        return np.diff(self.regret, prepend=0) / np.diff(self.checkpoints, prepend=0)

    @property
    def counts(self) -> np.ndarray:
        """(runs, arms): each arm's pulls at the horizon."""
        return self._array("counts")

    @property
    def means(self) -> np.ndarray:
        """(runs, arms): each arm's mean reward at the horizon; NaN if it was never pulled."""
        return self._array("means")

    @property
    def failed(self) -> np.ndarray:
        """(runs,): whether the run met a reward that is not finite, or chose an arm that does not exist."""
        return np.isnan(self.regret[:, -1])

    @property
    def levels(self) -> dict[str, np.ndarray]:
        return {"step": self.checkpoints}

    def costs(self) -> Costs:
        return Costs(self.regret.T, self.failed[None], np.zeros((1, self.runs), bool))

    def columns(self, first_run: int) -> dict[str, np.ndarray]:
        """A table with a row for each run."""
        return {
            "run": first_run + np.arange(self.runs),
            "regret": self.regret[:, -1].copy(),
            "failed": self.failed,
        }

    @functools.cached_property
    def moments(self) -> Moments:
        return self._totals or Moments.of(self.regret.T, self.counts.T, self.means.T)

    def summary(self) -> "DataFrame":
        """A row for each checkpoint: mean regret with its 95% interval. Failed runs are counted apart."""
        import pandas as pd

        regret = self.moments.regret
        mean, (low, high), count = regret.estimate, regret.interval, regret.count
        columns = {"mean_regret": mean, "regret_low": low, "regret_high": high, "regret_sd": regret.spread}
        columns["simple_regret"] = np.diff(mean, prepend=0) / np.diff(self.checkpoints, prepend=0)
        return pd.DataFrame(
            {"step": self.checkpoints, **columns, "runs": self.runs, "failed": self.runs - count}
        )

    def arms(self) -> "DataFrame":
        """A row for each arm: its pulls in an average run, and the mean of all its rewards."""
        return arm_table(self.moments.arm_pulls, self.moments.arm_rewards, self.moments.regret.count)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Mean regret against the step, with its interval."""
        from jaxbandits import plot

        return plot.summary(self.summary(), ax)

    def __repr__(self) -> str:
        return f"Simulation(runs={self.runs}, horizon={self.checkpoints[-1]})"
