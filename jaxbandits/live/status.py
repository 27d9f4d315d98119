"""Where a patient's trial stands."""

import dataclasses
import math
from typing import NamedTuple

from jaxbandits.live.trial import Label


class Interval(NamedTuple):
    """A treatment's results, and its mean outcome less the reference's. Values that are not known are NaN."""

    arm: Label
    results: int
    mean: float
    difference: float
    low: float
    high: float


@dataclasses.dataclass(frozen=True)
class Status:
    """`print` it for a report.

    Attributes:
        results: The visits that gave a result.
        recommendation: The best treatment so far. It is None under a `misfit`, or with nothing to go on.
        stopped: Whether the explorer's stopping rule is met, as it would be in a simulation.
        evidence: The rule is met once this reaches `needed`, which is log(1/δ). None without a rule.
            With batches it moves only when one ends.
        guarantee: What a stop promises.
        misfit: How the results contradict what that promise assumes, if they do.
    """

    results: int
    recommendation: Label | None
    stopped: bool
    evidence: float | None
    needed: float
    guarantee: str
    misfit: str | None

    @property
    def confident(self) -> bool:
        """Whether the trial can end on `recommendation`."""
        return self.stopped and self.misfit is None

    def __str__(self) -> str:
        if self.misfit:
            return f"No recommendation. {self.misfit}"
        if self.stopped:
            return f"Stop, and recommend: {self.recommendation}\nGuarantee: {self.guarantee}"
        lines = (
            [] if self.recommendation is None else [f"Best so far, and not yet sure: {self.recommendation}"]
        )
        if self.evidence is not None and math.isfinite(self.evidence):
            lines.append(f"Go on: the evidence is {self.evidence:.2f}, and a stop needs {self.needed:.2f}.")
        elif self.evidence is not None:
            lines.append("Go on: the stopping rule is not met, and cannot yet say by how much.")
        return "\n".join([*lines, f"Guarantee: {self.guarantee}"])
