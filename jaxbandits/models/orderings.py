"""Subtypes known only by the order in which they rank the arms."""

import numpy as np

from jaxbandits.core import Param, checks
from jaxbandits.models.latent import MAX_STATES


def check_orderings(orderings: Param) -> Param:
    """(states, arms) integers; each row lists every arm once, the best first."""
    table = checks.real("orderings", orderings, 2)
    checks.whole("the number of orderings", len(table), 1, MAX_STATES)
    if not checks.traced(table):
        arms = table.shape[1]
        wrong = np.flatnonzero((np.sort(table, axis=1) != np.arange(arms)).any(axis=1))
        if len(wrong):
            raise ValueError(
                f"orderings must list each arm from 0 to {arms - 1} once, but row {wrong[0]} does not"
            )
    return table.astype(np.int32)
