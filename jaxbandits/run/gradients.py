"""Gradients of mean regret and of mean stopping times, with standard errors."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np

from jaxbandits.core import Agent, Environment, Param, Stream, checks, parameters
from jaxbandits.core.parameters import Range
from jaxbandits.run.intervals import Mean
from jaxbandits.run.objective import FAILED_RUNS, Objective
from jaxbandits.run.score_loop import GROUP, score_gradient
from jaxbandits.run.scores import has_score
from jaxbandits.run.smoothing import smoothed_gradient

if TYPE_CHECKING:
    from pandas import DataFrame

# What an agent knows of the world, or promises. Changing these would change the question.
_GIVEN = {"family", "model", "noise", "prior", "level", "slack"}


class Slope(NamedTuple):
    """A gradient in one parameter, and its standard error. Both have the parameter's shape.

    `step` is how far each way a smoothed estimate moved each entry. It is None for the score function.
    """

    value: np.ndarray
    error: np.ndarray
    step: np.ndarray | None


class Gradient(dict[str, Slope]):
    """A `Slope` for each parameter, by its path or by a shorter name.

    Attributes:
        cost: The mean regret or pulls.
        cost_error: Its standard error.
    """

    def __init__(self, slopes: Mapping[str, Slope], cost: float, cost_error: float) -> None:
        super().__init__(slopes)
        self.cost, self.cost_error = cost, cost_error

    def __missing__(self, name: str) -> Slope:
        paths = [path for path in self if parameters.matches(name, path)]
        if len(paths) != 1:
            raise KeyError(f"{name!r} must name one of {', '.join(paths or self):.400}")
        return self[paths[0]]

    def summary(self) -> "DataFrame":
        """A row for each scalar."""
        import pandas as pd

        return pd.DataFrame(
            {
                "parameter": path + (str(list(index)) if index else ""),
                "gradient": slope.value[index].item(),
                "standard_error": slope.error[index].item(),
                "estimator": "score" if slope.step is None else "smoothed",
                "step": np.nan if slope.step is None else slope.step[index].item(),
            }
            for path, slope in self.items()
            for index in np.ndindex(slope.value.shape)
        )


def gradient(
    key: Param,
    env: Environment,
    agent: Agent,
    horizon: int | None = None,
    runs: int = 10_000,
    *,
    parameters: str | Iterable[str] | None = None,
    delta: float | None = None,
    max_pulls: int | None = None,
    step: float | None = None,
) -> Gradient:
    """Estimate the gradient of mean regret, or of the mean pulls to stop.

    A `Policy`'s own parameters get the score-function estimate, which is unbiased. All others get
    central differences on shared noise. `jax.grad` of a rollout gives neither: through a choice of
    arm it is zero, or even has the wrong sign.

    Args:
        key: A JAX key or an integer seed.
        env: The problem, or a distribution of problems.
        agent: An agent, or with `delta` an explorer.
        horizon: Differentiate the regret after this many pulls.
        runs: The number of runs.
        parameters: Names such as "width", "env.means" or "agent.network". By default the agent's own
            settings, without its family, model and tolerance.
        delta: Differentiate the pulls to stop at this δ.
        max_pulls: Count a run that has not stopped at this many pulls. Without it such a run is an error.
        step: How far smoothing moves each scalar. By default it shrinks as `runs` grows.
    """
    objective, pair = Objective.of(env, agent, horizon, delta, max_pulls), {"env": env, "agent": agent}
    values = chosen(pair, parameters)
    step = None if step is None else float(checks.positive("step", step))
    return estimate(key, pair, objective, values, {}, range(checks.whole("runs", runs, 2 * GROUP)), step)


def chosen(pair: dict[str, Any], names: str | Iterable[str] | None) -> dict[str, np.ndarray]:
    """The values that `names` stand for, or else the agent's own settings."""
    if names is not None and (values := parameters.real_leaves(pair, names)):
        return values
    given = _GIVEN | ({"epsilon"} if hasattr(pair["agent"], "tolerance") else set())
    real = [path for path, value in parameters.named(pair).items() if parameters.is_real(value)]
    own = [path for path in real if path.startswith("agent.") and not given & set(path.split("."))]
    if names is not None or not own:
        raise ValueError(
            f"name the parameters to differentiate in; there are {', '.join(real) or 'none':.400}"
        )
    return {path: value for path, value in parameters.real_leaves(pair, "agent").items() if path in own}


def estimate(
    key: Param,
    pair: dict[str, Any],
    objective: Objective,
    values: Mapping[str, np.ndarray],
    ranges: Mapping[str, Range],
    runs: range,
    step: float | None = None,
) -> Gradient:
    """Give each of `values` the estimator that suits it."""
    scores = objective.horizon is not None and has_score(pair["agent"])
    scored = [path.removeprefix("agent.") for path in values if scores and path.startswith("agent.")]
    rest = {path: x for path, x in values.items() if not (scores and path.startswith("agent."))}
    slopes: dict[str, tuple] = {}
    cost: Mean
    if scored:
        cost, means = score_gradient(
            Stream.of(key), pair["env"], pair["agent"], scored, objective.horizon or 0, runs
        )
        if not all(np.isfinite(mean.mean).all() for mean in (cost, *means.values())):
            raise ValueError(f"{FAILED_RUNS}, or the logits have no derivative")
        slopes |= {f"agent.{path}": (mean.mean, mean.error, None) for path, mean in means.items()}
    if rest:

        def costs(changes: Mapping[str, np.ndarray], runs: range) -> np.ndarray:
            return objective.costs(key, **parameters.replaced(pair, changes), runs=runs)

        ranges = {path: ranges.get(path) or Range.accepted(pair, path, x) for path, x in rest.items()}
        cost, differences = smoothed_gradient(costs, rest, ranges, runs, step)
        slopes |= differences
    shaped = {
        path: jax.tree.map(lambda part, x=x: part.reshape(x.shape)[()], Slope(*slopes[path]))
        for path, x in values.items()
    }
    return Gradient(shaped, float(cost.mean), float(cost.error))
