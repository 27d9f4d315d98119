"""Timing that is fair on a shared machine."""

import resource
import sys
import time
from collections.abc import Callable


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_seconds(rivals: list[Callable[[], object]], repeats: int) -> list[float]:
    """Each rival's best time. They take turns, so a slow spell of the machine falls on all of them."""
    return [
        min(times)
        for times in zip(*([seconds(work) for work in rivals] for _ in range(repeats)), strict=True)
    ]


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
