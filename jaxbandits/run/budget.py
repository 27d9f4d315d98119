"""A fixed budget of visits: how often each explorer ends on a good arm."""

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from jaxbandits import explore, families
from jaxbandits.core import Environment, Explorer, Param, Stream, checks
from jaxbandits.explore.wrapped import Counting
from jaxbandits.run.comparison import Comparison, Costs, compare
from jaxbandits.run.identification import describe
from jaxbandits.run.identify import MAX_DELTAS, Request, search
from jaxbandits.run.searches import Searches

if TYPE_CHECKING:
    from pandas import DataFrame

BASELINE = "crossover"
MAX_VISITS = 2**24  # visits stand in for evidence, which is a float32


def fixed_budget(
    key: Param,
    env: Environment,
    explorer: Explorer | Mapping[str, Explorer],
    visits: Param,
    runs: int = 1000,
    epsilon: Param = 0.0,
    *,
    keep_runs: bool = True,
) -> Comparison:
    """The chance of recommending an arm within ε of the best after a given number of pulls.

    Stopping rules play no part. The result holds a `Budgets` for each explorer, or under "explorer" for
    a single one, and under "crossover" for equal allocation that recommends the highest mean.

    Args:
        key: A JAX key or an integer seed.
        env: The problem.
        explorer: An explorer, or a dict of named explorers.
        visits: One budget or a list of them. One trajectory serves them all.
        runs: The number of runs.
        epsilon: How far below the best a correct recommendation may be.
        keep_runs: Keep arrays with a row for each run.
    """
    budgets, epsilon = check_visits(visits), checks.nonnegative("epsilon", epsilon)
    explorers = with_baseline(explorer if isinstance(explorer, Mapping) else {"explorer": explorer})

    def play(explorer: Explorer) -> Budgets:
        return on_budget(key, env, explorer, budgets, epsilon, runs, keep_runs)

    return compare(play, env, explorers, Explorer, "budget")


def check_visits(visits: Param) -> np.ndarray:
    budgets = [checks.whole("visits", v, 1, MAX_VISITS) for v in checks.real("visits", visits, 0, 1).flat]
    checks.whole("the number of budgets", len(budgets), 1, MAX_DELTAS)
    return np.array(budgets)


def with_baseline(explorers: Mapping[str, Explorer]) -> dict[str, Explorer]:
    # Equal allocation uses its family only for a stopping rule, which is ignored here.
    return {**explorers, BASELINE: explorers.get(BASELINE) or explore.uniform(families.Gaussian(1.0))}


def on_budget(
    key: Param,
    env: Environment,
    explorer: Explorer,
    budgets: np.ndarray,
    epsilon: Param,
    runs: int,
    keep_runs: bool,
    first_run: int = 0,
) -> "Budgets":
    request = Request(checks.whole("runs", runs), int(budgets.max()), 0, keep_runs, first_run)
    record, _ = search(Stream.of(key), env, Counting(explorer, epsilon), budgets.astype(float), request)
    return Budgets(request.runs, record, budgets)


@dataclasses.dataclass(eq=False, repr=False)
class Budgets(Searches):
    """Recommendations after each number of `visits`. Arrays have a row for each run and a column for each."""

    visits: np.ndarray

    @property
    def _longest(self) -> int:
        return int(np.argmax(self.visits))

    @property
    def levels(self) -> dict[str, np.ndarray]:
        return {"visits": self.visits}

    def costs(self) -> Costs:
        return self._costs(self.correct.astype(np.int8))

    def summary(self) -> "DataFrame":
        """A row for each budget: the chance of a correct recommendation, with its exact 95% interval."""
        import pandas as pd

        rows = pd.DataFrame(describe(self._pooled))
        chance = {
            "success": 1 - rows.error_rate,
            "success_low": 1 - rows.error_high,
            "success_high": 1 - rows.error_low,
        }
        return pd.DataFrame({"visits": self.visits, **chance}).join(rows[["mean_switches", "runs", "failed"]])

    def __repr__(self) -> str:
        return f"Budgets(runs={self.runs}, visits={self.visits.tolist()})"
