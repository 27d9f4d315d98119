"""What is fixed when a trial starts: the agent, the treatments, and which way is better."""

import dataclasses
import difflib
import numbers
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxbandits import families
from jaxbandits.core import Agent, Param, checks, parameters
from jaxbandits.models import ContinuousModel, LatentModel

Label = str | int
MAX_TREATMENTS = 10_000
_LARGEST_REWARD = 1e15  # its square must fit in a float32


def _folded(label: Label) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())


def model_of(agent: Agent) -> LatentModel | ContinuousModel | None:
    return next(
        (x for x in parameters.named(agent).values() if isinstance(x, LatentModel | ContinuousModel)), None
    )


@dataclasses.dataclass
class Trial:
    """The checked arguments of `Session`."""

    agent: Agent
    arms: Any
    delta: float
    seed: int
    minimize: Any
    context: Param
    horizon: int | None
    run: int

    def __post_init__(self) -> None:
        if not isinstance(self.agent, Agent):
            raise TypeError(f"explorer must be a jaxbandits.Explorer or Agent, got {self.agent!r:.60}")
        self.model = model_of(self.agent)
        self.arms = self._checked_arms()
        self._places = {_folded(label): place for place, label in enumerate(self.arms)}
        if len(self._places) < len(self.arms):
            raise ValueError("arms must all differ, and by more than their case or spaces")
        self.delta = checks.confidence(checks.real("delta", self.delta, 0)).item()
        self.seed, self.run = checks.whole("seed", self.seed, 0, 2**63 - 1), checks.whole("run", self.run, 0)
        self.horizon = None if self.horizon is None else checks.whole("horizon", self.horizon)
        self.minimize = self._checked_direction()
        if self.context is not None:
            if not isinstance(self.model, LatentModel):
                raise ValueError(
                    "only a latent model takes a baseline context: give others one at each visit"
                )
            self.context = checks.real("context", self.context, 1).tolist()
        self.family = self._family()

    def _checked_arms(self) -> list[Label]:
        known = list(self.model.labels) if self.model else []
        if self.arms is None and not known:
            raise ValueError("arms must list the treatments, since no model names them")
        arms = known if self.arms is None else self.arms
        if isinstance(arms, numbers.Integral):
            arms = range(checks.whole("arms", arms, 1, MAX_TREATMENTS))
        if isinstance(arms, str | set | frozenset) or not isinstance(arms, Iterable):
            raise ValueError(f"arms must be a list of the treatments' labels, got {arms!r:.60}")
        labels: list[Label] = [int(x) if isinstance(x, numbers.Integral) else str(x) for x in arms]
        checks.whole("the number of arms", len(labels), 1, MAX_TREATMENTS)
        for label in labels:
            if not _folded(label) or any(unicodedata.category(c) == "Cc" for c in str(label)):
                raise ValueError(f"a treatment's label must be one line of text, got {label!r:.60}")
        places = {_folded(label): place for place, label in enumerate(known)}
        if any(places.get(_folded(label), place) != place for place, label in enumerate(labels)):
            raise ValueError(f"arms must be in the model's order: {', '.join(known):.400}")
        return labels

    def _checked_direction(self) -> bool:
        if self.minimize is None:
            return bool(self.model and self.model.minimize)
        if not isinstance(self.minimize, bool | np.bool_):
            raise ValueError(f"minimize must be True or False, got {self.minimize!r:.60}")
        if self.model and self.model.minimize != self.minimize:
            raise ValueError(
                f"{'lower' if self.model.minimize else 'higher'} is better in the model's outcomes, "
                "and the session must agree. A model with minimize=True holds minus the outcomes' means"
            )
        return bool(self.minimize)

    def _family(self) -> families.Family:
        """What the agent assumes of the rewards; else Gaussian of unknown noise."""
        parts = parameters.named(self.agent).values()
        family = next((part for part in parts if isinstance(part, families.Family)), None)
        return family or families.Gaussian(getattr(self.model or self.agent, "noise", None))

    def place(self, arm: Any) -> int:
        """The number of the treatment with this label, whatever its case."""
        if _folded(arm) not in self._places:
            close = difflib.get_close_matches(_folded(arm), self._places, n=1)
            known = f"the treatments are {', '.join(map(str, self.arms)):.400}"
            hint = f"did you mean {self.arms[self._places[close[0]]]!r}?" if close else known
            raise ValueError(f"unknown treatment {arm!r:.60}; {hint}")
        return self._places[_folded(arm)]

    def checked_reward(self, reward: Any) -> float:
        value = float(
            checks.real("reward", float(reward) if isinstance(reward, bool | np.bool_) else reward, 0)
        )
        checks.require("reward", value, lambda x: abs(x) <= _LARGEST_REWARD, f"within ±{_LARGEST_REWARD:g}")
        self.family.check_reward(value)
        return value

    def turned(self, reward: Param) -> Param:
        """The user's outcome as a reward, in which higher is better; or back. A range is kept."""
        ends = getattr(self.family, "low", 0) + getattr(self.family, "high", 0)
        return ends - reward if self.minimize else reward
