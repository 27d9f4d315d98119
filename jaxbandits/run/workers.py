"""One thread for each core, sharing a range of runs, with a progress bar and prompt interruption."""

import collections
import contextlib
import contextvars
import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_EXCEPTION, CancelledError, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from jaxbandits.core import checks
from jaxbandits.run.programs import cores, inheriting

MAX_RESULT_BYTES = 8 * 2**30
MAX_TRACED_RUNS = 16
STEPS_PER_CALL = 4096
_RUNS_PER_THREAD = 8192
_SECONDS_PER_CALL = 0.1
_SECONDS_BEFORE_BAR = 1.0

Result = TypeVar("Result")

# A job inside a larger one shows no bar of its own, and ends when any of these is set.
_outer: contextvars.ContextVar[tuple[threading.Event, ...]] = contextvars.ContextVar("outer", default=())
_overlapped = contextvars.ContextVar("overlapped", default=False)


class Job:
    """The runs still to be claimed, and how many are done."""

    def __init__(self, runs: int, first_run: int) -> None:
        self.runs = checks.whole("runs", runs)
        self.first = checks.whole("first_run", first_run, 0, checks.MAX_COUNT - self.runs)
        self.threads = _inner_threads(self.runs) if _overlapped.get() else cores()
        self.lock = threading.Lock()
        self._stops = (*_outer.get(), threading.Event())
        self.unclaimed = self.runs
        self._done = 0.0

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


def _inner_threads(runs: int) -> int:
    """A tile idles through its last runs, so a small job among others takes few."""
    return max(1, min(runs // _RUNS_PER_THREAD, cores()))


@contextlib.contextmanager
def among_others() -> Iterator[None]:
    """Jobs in this context leave cores to others, and show no bar."""
    tokens = _overlapped.set(True), _outer.set((*_outer.get(), threading.Event()))
    try:
        yield
    finally:
        _overlapped.reset(tokens[0])
        _outer.reset(tokens[1])


def each(
    tasks: Collection[Callable[[], Result]], runs: int, label: str, take: Callable[[Result], object]
) -> None:
    """Pass on, in order, the results of tasks of about `runs` runs each. They overlap, to fill the cores."""
    threads, waiting = max(2, cores() // _inner_threads(runs)), collections.deque[Future]()
    with ThreadPoolExecutor(threads) as pool, progress_bar(label, len(tasks)) as show:
        with among_others():
            stop, context = _outer.get()[-1], contextvars.copy_context()
        remaining = iter(tasks)
        try:
            for done in range(len(tasks)):
                while len(waiting) < 2 * threads and (task := next(remaining, None)) is not None:
                    waiting.append(pool.submit(context.copy().run, inheriting(task)))
                while not wait([waiting[0]], 0.2).done:
                    show(done)
                take(waiting.popleft().result())
                show(done + 1)
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def progress_bar(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yields a function that moves a bar. It appears after a second, on a terminal or in a notebook."""
    outermost, began, bar, shown = not _outer.get(), time.perf_counter(), None, 0.0

    def show(done: float) -> None:
        nonlocal bar, shown
        now = time.perf_counter()
        if outermost and now - began > _SECONDS_BEFORE_BAR and now - shown > 0.1:
            bar, shown = bar or stack.enter_context(_bar(label, total)), now
            bar(done)

    with contextlib.ExitStack() as stack:
        stack.callback(_outer.set, _outer.get())
        _outer.set((*_outer.get(), threading.Event()))
        yield show


@contextlib.contextmanager
def _bar(label: str, total: float) -> Iterator[Callable[[float], None]]:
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

    def record(self, steps: int, began: float) -> None:
        affordable = int(max(steps, 1) * _SECONDS_PER_CALL / max(time.perf_counter() - began, 1e-6))
        self.steps = max(self._least, min(affordable, STEPS_PER_CALL))


def check_size(what: str, size: float, remedy: str) -> None:
    if size > MAX_RESULT_BYTES:
        limit = MAX_RESULT_BYTES // 2**30
        raise ValueError(f"{what} would take {size / 2**30:,.0f} GiB, over the limit of {limit}: {remedy}")


def traced_runs(trace: int, runs: int) -> int:
    return min(checks.whole("trace", trace, 0, MAX_TRACED_RUNS), runs)
