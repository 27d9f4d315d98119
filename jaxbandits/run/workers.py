"""One thread for each core, sharing a range of runs, with a progress bar and prompt interruption."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from jaxbandits.core import checks
from jaxbandits.run.programs import cores

MAX_RESULT_BYTES = 8 * 2**30
MAX_TRACED_RUNS = 16
STEPS_PER_CALL = 4096
_SECONDS_PER_CALL = 0.1
_SECONDS_BEFORE_BAR = 1.0


class Job:
    """The runs still to be claimed, and how many are done."""

    def __init__(self, runs: int, first_run: int) -> None:
        self.runs = checks.whole("runs", runs)
        self.first = checks.whole("first_run", first_run, 0, checks.MAX_COUNT - self.runs)
        self.threads = cores()
        self.lock = threading.Lock()
        self.cancelled = False
        self.unclaimed = self.runs
        self._done = 0.0

    def claim(self, count: int) -> range:
        with self.lock:
            first = self.first + self.runs - self.unclaimed
            count = min(count, self.unclaimed)
            self.unclaimed -= count
        return range(first, first + count)

    def advance(self, runs: float) -> None:
        with self.lock:
            self._done += runs

    def execute(self, work: Callable[[], None], label: str, spare_threads: int = 0) -> None:
        """Call `work` on every thread. It must return soon after `cancelled` is set."""
        threads = self.threads + spare_threads
        with ThreadPoolExecutor(threads) as pool:
            try:
                futures = [pool.submit(work) for _ in range(threads)]

                def ended(seconds: float) -> bool:
                    done, pending = wait(futures, seconds, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    return not pending

                if not ended(_SECONDS_BEFORE_BAR):
                    with progress_bar(label, self.runs) as show:
                        while not ended(0.2):
                            show(self._done)
            finally:
                self.cancelled = True


@contextlib.contextmanager
def progress_bar(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal or in a notebook, and nothing elsewhere. Yields a function that moves it."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    hidden = not (console.is_terminal or console.is_jupyter)
    with Progress(console=console, transient=True, auto_refresh=False, disable=hidden) as bar:
        task = bar.add_task(escape(label), total=total)
        yield lambda done: bar.update(task, completed=done, refresh=True)


class Pace:
    """How many steps fit in one short call, so that Ctrl-C is obeyed however slow a step is."""

    def __init__(self, least: int) -> None:
        self.steps = self._least = least
        self._since = time.perf_counter()

    def record(self, steps: int) -> None:
        now = time.perf_counter()
        affordable = int(max(steps, 1) * _SECONDS_PER_CALL / max(now - self._since, 1e-6))
        self.steps, self._since = max(self._least, min(affordable, STEPS_PER_CALL)), now


def check_size(what: str, size: float, remedy: str) -> None:
    if size > MAX_RESULT_BYTES:
        limit = MAX_RESULT_BYTES // 2**30
        raise ValueError(f"{what} would take {size / 2**30:,.0f} GiB, over the limit of {limit}: {remedy}")


def traced_runs(trace: int, runs: int) -> int:
    return min(checks.whole("trace", trace, 0, MAX_TRACED_RUNS), runs)
