"""Lowering a latent explorer's thresholds as far as simulation can certify."""

import dataclasses
import functools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxbandits import envs
from jaxbandits.core import Explorer, Param, Stream, checks, parameters
from jaxbandits.explore import Calibrated, LatentSearch
from jaxbandits.explore.wrapped import loosened
from jaxbandits.run.identification import describe
from jaxbandits.run.identify import Request, search
from jaxbandits.run.intervals import rate_bound
from jaxbandits.run.nesting import each

if TYPE_CHECKING:
    from pandas import DataFrame

_RUNGS = 32
_SHARES = (1 / 32, 1 / 8, 1 / 2, 1)  # of `runs`, in each round of the search
_MARGIN = 10  # times the fewest runs that could certify δ, which leave no room for one error
_LEAST_THRESHOLD = 0.05  # at 0 a run would stop before its first pull


@dataclasses.dataclass(eq=False, repr=False)
class Calibration:
    """A calibrated explorer, and its certificate.

    Attributes:
        explorer: Uses the lower thresholds at `delta`, and the proven rule at any other δ.
        mean_pulls: Its mean pulls on the certifying runs, weighted by the model's prior.
        proven_pulls: Those of the proven rule.
    """

    explorer: Calibrated
    delta: float
    confidence: float
    mean_pulls: float
    proven_pulls: float
    _columns: dict[str, Any]

    def summary(self) -> "DataFrame":
        """A row for each state: the evidence that rules it out, and the error and pulls when it is true."""
        import pandas as pd

        return pd.DataFrame(self._columns)

    def __repr__(self) -> str:
        return (
            f"Calibration(delta={self.delta:g}, pulls {self.mean_pulls:.3g} against {self.proven_pulls:.3g})"
        )


def calibrate(
    key: Param,
    explorer: Explorer,
    delta: float,
    runs: int = 200_000,
    confidence: float = 0.99,
    max_pulls: int = 10_000,
) -> Calibration:
    """Find the lowest thresholds whose error is at most δ in every state of the explorer's model.

    A search gives each state its own threshold. Fresh runs then test these, raised by less and less, and
    the last to pass before any fails is kept. It passes if each state's exact binomial bound is at most
    δ. So the chance of keeping thresholds with a higher error in any state is at most 1 - `confidence`.

    Args:
        key: A JAX key or an integer seed.
        explorer: A latent explorer, perhaps under `min_visits`. Its model is taken as the truth.
        delta: The error to keep to. With a context, it is each state's average over contexts.
        runs: The certifying runs in each state. More runs allow errors closer to δ.
        confidence: That of the certificate.
        max_pulls: A run that has not stopped by then counts as an error.
    """
    explorer = explorer.explorer if isinstance(explorer, Calibrated) else explorer
    parts = parameters.named({"explorer": explorer})
    path = next((path for path, part in parts.items() if isinstance(part, LatentSearch)), None)
    if path is None:
        raise TypeError(
            f"explorer must know a latent model, as jb.explore.separation does; got {explorer!r:.60}"
        )
    explorer = parameters.replaced({"explorer": explorer}, {f"{path}.guarantee": "patient"})["explorer"]
    model, delta = parts[path].model, checks.confidence(checks.real("delta", delta, 0)).item()
    confidence = float(checks.real("confidence", confidence, 0))
    checks.require("confidence", confidence, lambda x: (x >= 0.5) & (x < 1), "at least 0.5 and below 1")
    runs, max_pulls = checks.whole("runs", runs, most=2**29), checks.whole("max_pulls", max_pulls)
    if runs < (needed := _MARGIN * math.log1p(-confidence) / math.log1p(-delta)):
        raise ValueError(
            f"delta = {delta:g} is too small for {runs:,} runs: "
            f"it needs at least {math.ceil(needed):,} in each state"
        )
    level, played = -math.log(delta), 0

    def play(slack: np.ndarray, raises: np.ndarray, count: int) -> np.ndarray:
        """(3, states, raises): the errors, the runs that did not stop, and the mean pulls."""
        nonlocal played
        request, played = Request(count, max_pulls, 0, False, played), played + count

        def in_state(state: int) -> np.ndarray:
            stream, env = Stream.of(key).fork(state), envs.Latent(model, state)
            tally, _ = search(stream, env, loosened(explorer, slack), level + raises, request)
            row = describe(tally.groups[state])  # type: ignore[union-attr]
            unstopped = np.round(row["not_stopped"] * count)
            return np.stack([np.round(row["error_rate"] * count) + unstopped, unstopped, row["mean_pulls"]])

        found: list[np.ndarray] = []
        each(
            [functools.partial(in_state, state) for state in range(model.states)],
            "calibrate",
            found.append,
            count,
        )
        return np.stack(found, axis=1)

    most = max(level - _LEAST_THRESHOLD, 0)
    slack, reach = np.zeros(model.states), np.linspace(0, -most, _RUNGS)
    proven = play(slack, 0 * reach, max(runs // 8, 16))
    if (stuck := proven[1].max() / max(runs // 8, 16)) > delta:
        raise ValueError(
            f"{stuck:.1%} of the runs in state {proven[1, :, 0].argmax()} had not stopped after "
            f"{max_pulls:,} pulls: raise max_pulls, or the explorer's epsilon"
        )
    for share in _SHARES:
        count = max(round(share * runs), 16)
        errors = play(slack, reach, count)[0]
        allowed = np.logical_and.accumulate(
            rate_bound(errors * runs / count, runs, confidence) <= delta, axis=1
        )
        slack = np.clip(slack - reach[np.maximum(allowed.sum(axis=1) - 1, 0)], 0, most)
        reach = np.linspace(1, -1, _RUNGS) * (reach[0] - reach[-1]) / 4

    raises = np.append(np.geomspace(max(slack.max(), 0.02), 0.01, _RUNGS - 1), 0)
    errors, _, pulls = play(slack, raises, runs)
    passed = np.logical_and.accumulate((rate_bound(errors, runs, confidence) <= delta).all(axis=0))
    if not passed[0]:
        raise ValueError(
            f"{runs:,} runs cannot certify thresholds below the proven ones: keep those, or add runs"
        )
    rung = passed.sum() - 1
    columns = {
        "state": np.arange(model.states),
        "threshold": level + raises[rung] - slack,
        "error_rate": errors[:, rung] / runs,
        "error_bound": rate_bound(errors[:, rung], runs, confidence),
        "mean_pulls": pulls[:, rung],
        "proven_pulls": proven[2, :, 0],
        "runs": runs,
    }
    calibrated = Calibrated(explorer, np.float64(level), slack - raises[rung])
    means = (float(model.prior @ columns[name]) for name in ("mean_pulls", "proven_pulls"))
    return Calibration(calibrated, delta, confidence, next(means), next(means), columns)
