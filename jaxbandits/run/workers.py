"""One thread for each core, sharing a range of runs, with a progress bar and prompt interruption."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait

from jaxbandits.core import checks
from jaxbandits.run.nesting import outer, progress_bar

MAX_RESULT_BYTES = 8 * 2**30
MAX_TRACED_RUNS = 16
STEPS_PER_CALL = 4096
_SECONDS_PER_CALL = 0.1


class Job:
    """The runs still to be claimed, and how many are done."""

    def __init__(self, runs: int, first_run: int) -> None:
        self.runs = checks.whole("runs", runs)
        self.first = checks.whole("first_run", first_run, 0, checks.MAX_COUNT - self.runs)
        self.threads = outer.get().threads(self.runs)
        self.lock = threading.Lock()
        self._stops = (*outer.get().stops, threading.Event())
        self.unclaimed = self.runs
        self._done, self._report = 0.0, outer.get().report

    def check(self) -> None:
        """End a thread whose job was interrupted, or has failed in another thread."""
        if any(stop.is_set() for stop in self._stops):
            raise CancelledError

    def claim(self, count: int) -> range:
        with self.lock:
            first = self.first + self.runs - self.unclaimed
            count = min(count, self.unclaimed)
            self.unclaimed -= count
        return range(first, first + count)

    def advance(self, runs: float) -> None:
        with self.lock:
            self._done += runs
        if self._report:
            self._report(self._done / self.runs)

    def spans(self, pace: "Pace", horizon: int, runs: float) -> Iterator[tuple[int, int]]:
        """The steps of `runs` runs, cut into short calls. One ends at each multiple of `STEPS_PER_CALL`."""
        now = 0
        while now < horizon:
            self.check()
            until = min(horizon, now + pace.steps, (now // STEPS_PER_CALL + 1) * STEPS_PER_CALL)
            began = time.perf_counter()
            yield now, until
            pace.record(until - now, began)
            self.advance(runs * (until - now) / horizon)
            now = until

    def execute(self, work: Callable[[], None], label: str, threads: int | None = None) -> None:
        """Call `work` on every thread. It must call `check` often."""
        threads = threads or self.threads
        if threads == 1 and self._report:  # the enclosing work has the bar, and watches for Ctrl-C
            work()
            return
        with ThreadPoolExecutor(threads) as pool, progress_bar(label, self.runs) as show:
            try:
                pending = {pool.submit(work) for _ in range(threads)}
                while pending:
                    done, pending = wait(pending, 0.2, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    show(self._done)
            finally:
                self._stops[-1].set()


class Pace:
    """How many steps fit in one short call, so that Ctrl-C is obeyed however slow a step is."""

    def __init__(self, least: int) -> None:
        self.steps = self._least = least

    def record(self, steps: int, began: float) -> None:
        affordable = int(max(steps, 1) * _SECONDS_PER_CALL / max(time.perf_counter() - began, 1e-6))
        self.steps = max(self._least, min(affordable, STEPS_PER_CALL))


def check_size(what: str, size: float, remedy: str) -> None:
    if size > MAX_RESULT_BYTES:
        limit = MAX_RESULT_BYTES // 2**30
        raise ValueError(f"{what} would take {size / 2**30:,.0f} GiB, over the limit of {limit}: {remedy}")


def traced_runs(trace: int, runs: int) -> int:
    return min(checks.whole("trace", trace, 0, MAX_TRACED_RUNS), runs)
