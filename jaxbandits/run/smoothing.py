"""Gradients through discrete choices, as central differences on shared noise.

The runs are split into blocks. Each block moves every scalar up or down, by the signs in a row of a
Hadamard matrix, and then the other way. So every run informs every scalar, and their effects cancel
exactly in each other's estimates.
"""

import functools
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from jaxbandits.core import checks
from jaxbandits.core.parameters import Range
from jaxbandits.run.intervals import Mean
from jaxbandits.run.nesting import each

MAX_SCALARS = 1024
_LEAST_BLOCK = 16
SPARE_RUNS = MAX_SCALARS * _LEAST_BLOCK
_LARGEST_CHANGE = 0.15  # of the cost, for one step; beyond it the curvature would bias the estimate
_ATTEMPTS = 8


class Differences(NamedTuple):
    """The cost at the centre, and for each path the flattened slopes, their standard errors and the steps."""

    cost: Mean
    slopes: dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]


def smoothed_gradient(
    costs: Callable[[Mapping[str, np.ndarray], range], np.ndarray],
    values: Mapping[str, np.ndarray],
    ranges: Mapping[str, Range],
    runs: range,
    step: float | None,
) -> Differences:
    """`costs(values, runs)` gives each run's cost. It may be asked for up to `SPARE_RUNS` past `runs`."""
    from scipy.linalg import hadamard

    centre = np.concatenate([x.ravel() for x in values.values()])
    checks.whole("the number of scalars in a smoothed gradient", len(centre), 1, MAX_SCALARS)
    signs = hadamard(2 ** (len(centre) - 1).bit_length())[:, : len(centre)]
    size = max(_LEAST_BLOCK, -(-len(runs) // len(signs)))
    blocks = [range(runs.start + size * b, runs.start + size * (b + 1)) for b in range(len(signs))]
    ends = np.cumsum([x.size for x in values.values()])[:-1]
    floor, ceiling = np.repeat([ranges[path] for path in values], [x.size for x in values.values()], axis=0).T

    def at(point: np.ndarray, block: range) -> np.ndarray:
        parts = zip(values.items(), np.split(point, ends), strict=True)
        return costs({path: part.reshape(x.shape) for (path, x), part in parts}, block)

    def reach(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.maximum(centre - steps, floor), np.minimum(centre + steps, ceiling)

    def sides(steps: np.ndarray, numbers: range) -> np.ndarray:
        """(2, blocks, runs): the costs on each side."""
        (low, high), parts = reach(steps), list[np.ndarray]()
        tasks = [
            functools.partial(at, np.where(side * signs[b] > 0, high, low), blocks[b])
            for side in (1, -1)
            for b in numbers
        ]
        each(tasks, "gradient", parts.append, size)
        return np.reshape(parts, (2, len(numbers), size))

    def overshoot(moved: np.ndarray) -> float:
        """How many times too far the steps surely move the cost."""
        shift = Mean.of(moved - base[: moved.shape[1]])
        change = np.max(np.abs(shift.mean) - 4 * shift.error)
        return change / (_LARGEST_CHANGE * base.mean()) if step is None and base.any() else 0.0

    # As the runs grow, this step makes the bias (h²) fall faster than the standard error (1/√(runs·h)).
    units = np.concatenate([ranges[path].unit(x).ravel() for path, x in values.items()])
    steps = units * len(runs) ** -0.25 if step is None else np.full_like(centre, step)
    base = costs({}, range(runs.start, blocks[-1].stop)).reshape(len(blocks), size)
    trial = min(2, len(blocks))  # the first blocks mostly show a step that is too long
    for _ in range(_ATTEMPTS):
        moved = sides(steps, range(trial))
        if overshoot(moved) <= 1:
            moved = np.concatenate([moved, sides(steps, range(trial, len(blocks)))], axis=1)
        if (excess := overshoot(moved)) <= 1:
            break
        steps = steps / min(2 * excess, 10)
    else:
        raise ValueError(
            "the cost jumps at these values, so it has no gradient: give a step to smooth it over"
        )
    low, high = reach(steps)
    difference, span = Mean.of(moved[0] - moved[1]), len(blocks) * (high - low)
    columns = difference.mean @ signs / span, np.linalg.norm(difference.error) / span, steps
    by_path = zip(*(np.split(column, ends) for column in columns), strict=True)
    return Differences(Mean.of(base.ravel()), dict(zip(values, by_path, strict=True)))
