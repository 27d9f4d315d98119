"""Projections onto parts of the simplex."""

from jax import Array

from jaxbandits.core.arms import larger, once, total


def floored(weights: Array, floor: Array) -> Array:
    """Proportions along the first axis that are all at least `floor`, and close to `weights`.

    Weights under the floor rise to it, and the others pay in proportion to their excess. None
    moves by more than K·floor, which is all that C-tracking's guarantee needs.
    """
    excess = larger(weights - floor, 0)
    return floor + excess * once((1 - len(weights) * floor) / total(excess))
