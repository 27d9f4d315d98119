"""The three things that a sweep can measure, behind one interface."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxbandits.core import Agent, Environment, Explorer, Param, checks
from jaxbandits.run import Budgets, Identification, Simulation, identify, simulate
from jaxbandits.run.budget import check_visits, on_budget, with_baseline
from jaxbandits.run.identify import DEFAULT_MAX_PULLS, check_deltas
from jaxbandits.run.results import Moments
from jaxbandits.run.simulate import checkpoints_of
from jaxbandits.run.tally import Tally


class Task(NamedTuple):
    """`name` is "simulate", "identify" or "budget"; `levels` are the checkpoints, deltas or visits."""

    name: str
    levels: list
    max_pulls: int = DEFAULT_MAX_PULLS
    epsilon: float = 0.0

    @staticmethod
    def of(
        horizon: Param = None,
        delta: Param = None,
        visits: Param = None,
        max_pulls: Param = DEFAULT_MAX_PULLS,
        epsilon: Param = 0.0,
    ) -> "Task":
        if sum(x is not None for x in (horizon, delta, visits)) != 1:
            raise ValueError("give one of horizon, for regret; delta, for stopping; or visits, for a budget")
        if visits is not None:
            tolerance = float(checks.nonnegative("epsilon", epsilon))
            return Task("budget", check_visits(visits).tolist(), epsilon=tolerance)
        if epsilon != 0:
            raise ValueError(
                "epsilon goes with visits; to stop within ε of the best, give it to the explorer"
            )
        if delta is not None:
            return Task("identify", check_deltas(delta).tolist(), checks.whole("max_pulls", max_pulls))
        return Task("simulate", checkpoints_of(horizon).tolist())

    @property
    def kind(self) -> type[Agent]:
        return Agent if self.name == "simulate" else Explorer

    def methods(self, agents: Mapping[str, Any]) -> dict[str, Any]:
        return with_baseline(agents) if self.name == "budget" else dict(agents)

    def play(self, key: Param, env: Environment, agent: Any, runs: range, keep_runs: bool) -> Any:
        options: dict[str, Any] = {"runs": len(runs), "first_run": runs.start, "keep_runs": keep_runs}
        if self.name == "simulate":
            return simulate(key, env, agent, self.levels[-1], **options)
        if self.name == "identify":
            return identify(key, env, agent, self.levels, max_pulls=self.max_pulls, **options)
        return on_budget(key, env, agent, np.array(self.levels), self.epsilon, **options)

    def result(self, runs: int, totals: Moments | Tally, bounds: dict[int | None, np.ndarray]) -> Any:
        """A runner's result, from summaries alone."""
        if isinstance(totals, Moments):
            return Simulation(np.array(self.levels), runs, [], None, totals)
        if self.name == "identify":
            return Identification(runs, totals, np.array(self.levels), [], lambda _: bounds)
        return Budgets(runs, totals, np.array(self.levels))
