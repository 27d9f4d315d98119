"""A model learned from a log, with what is needed to show it in the user's terms."""

import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from jaxbandits.models.latent import LatentModel

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclasses.dataclass(eq=False)
class FittedModel:
    """Subtypes, as `save_model` stores them.

    Attributes:
        model: For agents and environments. Higher is better in it, whatever `minimize` says.
        orderings: (states, arms): each state's arms by Bradley-Terry strength, the best first.
        arms: The arms' labels.
        minimize: Whether lower outcomes were better in the log.
    """

    model: LatentModel
    orderings: np.ndarray
    arms: list[str]
    minimize: bool

    def __post_init__(self) -> None:
        self.model = self.model._with(labels=tuple(self.arms), minimize=bool(self.minimize))

    @property
    def effects(self) -> np.ndarray:
        """(states, arms): the model's means in the user's units."""
        return -self.model.means if self.minimize else self.model.means

    def states(self) -> "DataFrame":
        """A row for each state and arm: the state's share, the arm's effect in it, and its rank from 1."""
        import pandas as pd

        state, arm = np.indices(self.effects.shape).reshape(2, -1)
        columns = {"state": state, "share": self.model.prior[state], "arm": np.array(self.arms, object)[arm]}
        return pd.DataFrame(
            columns | {"effect": self.effects.ravel(), "rank": self.orderings.argsort(1).ravel() + 1}
        )
