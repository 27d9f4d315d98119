"""Tuning an agent's parameters by stochastic gradient descent."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jaxbandits.core import Agent, Environment, Param, checks
from jaxbandits.core.parameters import Range, real_leaves, replaced
from jaxbandits.run.gradients import chosen, estimate
from jaxbandits.run.intervals import Mean
from jaxbandits.run.nesting import progress_bar
from jaxbandits.run.objective import Objective
from jaxbandits.run.score_loop import GROUP
from jaxbandits.run.smoothing import SPARE_RUNS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

_LEARNING_RATE = 0.1


@dataclasses.dataclass(eq=False, repr=False)
class Tuning:
    """A tuned agent, and how it compares with the one it started from on runs that tuning never saw.

    Attributes:
        agent: The tuned agent.
        values: Its tuned parameters, by path.
        before: The mean regret or pulls of the first agent.
        after: That of the tuned agent, on the same runs.
    """

    agent: Any
    values: dict[str, np.ndarray]
    _objective: str
    _costs: Mean
    _history: list[dict[str, float]]

    @property
    def before(self) -> float:
        return float(self._costs.mean[0])

    @property
    def after(self) -> float:
        return float(self._costs.mean[1])

    def summary(self) -> "DataFrame":
        """Rows for before, after and their paired change, each with its 95% interval."""
        import pandas as pd

        name, (low, high) = self._objective, self._costs.interval
        columns = {f"mean_{name}": self._costs.mean, f"{name}_low": low, f"{name}_high": high}
        return pd.DataFrame({"agent": ["before", "after", "change"], **columns, "runs": self._costs.count})

    def history(self) -> "DataFrame":
        """A row for each step: its mean regret or pulls, and each parameter that is one number."""
        import pandas as pd

        return pd.DataFrame(self._history)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The mean regret or pulls at each step."""
        from jaxbandits import plot

        return plot.tuning(self.history(), ax)

    def __repr__(self) -> str:
        return f"Tuning({self._objective} {self.before:.4g} before, {self.after:.4g} after)"


def tune(
    key: Param,
    env: Environment,
    agent: Agent,
    horizon: int | None = None,
    *,
    parameters: str | Iterable[str] | Mapping[str, tuple[float, float] | None] | None = None,
    delta: float | None = None,
    max_pulls: int | None = None,
    steps: int = 150,
    runs: int = 2048,
    fresh_runs: int = 20_000,
    optimizer: Any = None,
) -> Tuning:
    """Lower an agent's mean regret, or an explorer's mean pulls, by following `gradient`.

    Args:
        key: A JAX key or an integer seed.
        env: The problem. Tune over a distribution of problems, such as `RandomBernoulli`, to generalise.
        agent: Where to start.
        horizon: Minimise the regret after this many pulls.
        parameters: The names to tune, or a dict from names to (low, high). By default the agent's own
            settings. Without a range, each stays within what its constructor accepts.
        delta: Minimise the pulls to stop at this δ.
        max_pulls: As in `gradient`.
        steps: The number of gradient steps.
        runs: The new runs in each step.
        fresh_runs: The runs that compare the agents before and after.
        optimizer: Any optax optimiser. By default Adam, with a rate that falls from 0.1 to 0. It sees the
            logarithm of a positive parameter, and the logit of one in an interval.
    """
    import optax

    objective, pair = Objective.of(env, agent, horizon, delta, max_pulls), {"env": env, "agent": agent}
    values, ranges = _tunable(pair, parameters)
    steps, runs = checks.whole("steps", steps), checks.whole("runs", runs, 2 * GROUP)
    fresh = range(checks.whole("fresh_runs", fresh_runs, 2))
    checks.whole("the runs of all steps", len(fresh) + (steps + 1) * (runs + SPARE_RUNS))
    optimizer = optimizer or optax.adam(optax.cosine_decay_schedule(_LEARNING_RATE, steps), b2=0.9)
    free = {path: ranges[path].free(x) for path, x in values.items()}
    state, descend, history = optimizer.init(free), jax.jit(optimizer.update), []
    before, current = objective.costs(key, env, agent, fresh), pair
    with progress_bar("tune", steps) as show:
        for step in range(steps):
            first = len(fresh) + GROUP + step * (runs + SPARE_RUNS)
            found = estimate(key, current, objective, values, ranges, range(first, first + runs))
            scalars = {path: x.item() for path, x in values.items() if x.size == 1}
            history.append({"step": step, f"mean_{objective.name}": found.cost} | scalars)
            slopes = {path: found[path].value * ranges[path].slope(x) for path, x in free.items()}
            changes, state = descend(slopes, state, free)
            free = {path: x + np.asarray(changes[path]) for path, x in free.items()}
            values = {path: np.asarray(ranges[path].bound(x)) for path, x in free.items()}
            current = replaced(pair, values)
            show(step + 1)
    after = objective.costs(key, env, current["agent"], fresh)
    return Tuning(
        current["agent"], values, objective.name, Mean.of(np.stack([before, after, after - before])), history
    )


def _tunable(pair: dict[str, Any], names: Any) -> tuple[dict[str, np.ndarray], dict[str, Range]]:
    own = {"agent": pair["agent"]}
    values = chosen(own, names)
    ranges = {path: Range.accepted(own, path, x) for path, x in values.items()}
    for name, limits in names.items() if isinstance(names, Mapping) else ():
        if limits is None:
            continue
        checks.shape(f"the range of {name}", limits, (2,))
        for path, x in real_leaves(own, name).items():
            ranges[path] = low, high = Range(
                max(limits[0], ranges[path].low), min(limits[1], ranges[path].high)
            )
            if not (low <= x.min() and x.max() <= high and low < high):
                raise ValueError(f"{path} must start between {low:g} and {high:g}, got {x}")
    return values, ranges
