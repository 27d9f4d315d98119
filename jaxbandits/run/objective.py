"""What a gradient or a tuning measures: each run's regret at a horizon, or its pulls at one δ."""

from typing import Any, NamedTuple

import numpy as np

from jaxbandits.core import Agent, Environment, Explorer, Param, checks
from jaxbandits.run.identify import DEFAULT_MAX_PULLS, identify
from jaxbandits.run.lane import check_pair
from jaxbandits.run.simulate import simulate

FAILED_RUNS = "some runs met a value that is not finite, or chose an arm that does not exist"


class Objective(NamedTuple):
    horizon: int | None
    delta: float | None
    max_pulls: int | None

    @staticmethod
    def of(env: Environment, agent: Agent, horizon: Any, delta: Any, max_pulls: Any) -> "Objective":
        if (horizon is None) == (delta is None):
            raise ValueError("give either horizon, for regret, or delta, for the pulls to stop")
        check_pair(env, agent, Agent if delta is None else Explorer)
        if delta is None:
            return Objective(checks.whole("horizon", horizon), None, None)
        cap = None if max_pulls is None else checks.whole("max_pulls", max_pulls)
        return Objective(None, checks.confidence(checks.real("delta", delta, 0)).item(), cap)

    @property
    def name(self) -> str:
        return "regret" if self.delta is None else "pulls"

    def costs(self, key: Param, env: Environment, agent: Any, runs: range) -> np.ndarray:
        if self.horizon is not None:
            costs = simulate(key, env, agent, self.horizon, len(runs), first_run=runs.start).regret[:, -1]
            if np.isnan(costs).any():
                raise ValueError(FAILED_RUNS)
            return costs.astype(float)
        cap = self.max_pulls or DEFAULT_MAX_PULLS
        result = identify(key, env, agent, self.delta, len(runs), cap, first_run=runs.start)
        if result.failed.any():
            raise ValueError(FAILED_RUNS)
        if not result.stopped.any():
            raise ValueError(
                f"no run stopped within {cap:,} pulls: raise max_pulls, or the explorer's epsilon"
            )
        if self.max_pulls is None and not result.stopped.all():
            raise ValueError(
                f"some runs had not stopped after {cap:,} pulls: give max_pulls, to count them at that cap"
            )
        return result.pulls[:, 0].astype(float)
