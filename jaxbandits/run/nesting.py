"""Work inside other work: one progress bar, one way to stop, and a share of the cores."""

import collections
import contextlib
import contextvars
import functools
import itertools
import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple, TypeVar

from jaxbandits.run import programs

Result = TypeVar("Result")

_RUNS_PER_THREAD = 8192
_SECONDS_BEFORE_BAR = 1.0


class Outer(NamedTuple):
    """What the enclosing work gives: signals to stop, a taker of the share done, and cores to count on."""

    stops: tuple[threading.Event, ...] = ()
    report: Callable[[float], object] | None = None
    cores: int | None = None

    def threads(self, runs: int) -> int:
        """A tile idles through its last runs, so a small job among others takes few."""
        return min(max(self.cores or programs.cores(), runs // _RUNS_PER_THREAD), programs.cores())


_OUTERMOST = Outer()
outer = contextvars.ContextVar("outer", default=_OUTERMOST)


@contextlib.contextmanager
def inside(**changes: object) -> Iterator[None]:
    token = outer.set(outer.get()._replace(**changes))  # type: ignore[arg-type]
    try:
        yield
    finally:
        outer.reset(token)


def unseen(share: float) -> None:
    """The `report` of work whose progress nobody follows."""


def each(
    tasks: Collection[Callable[[], Result]],
    label: str,
    take: Callable[[Result], object],
    runs: int | None = None,
) -> None:
    """Pass on the results of tasks, in order. They overlap, so that cores wait for no compiler or last run.

    Tasks of about `runs` runs each share the cores out. Without it two go at a time, each on all cores.
    """
    if len(tasks) == 1:
        take(next(iter(tasks))())
        return
    here, stop, wide = outer.get(), threading.Event(), programs.float64()
    cores = here.threads(0)
    threads = max(2, cores // Outer(cores=1).threads(runs)) if runs else 2
    share = -(-cores // max(1, min(threads, len(tasks)))) if runs else cores
    waiting, shares = collections.deque[Future](), dict[int, float]()

    def perform(number: int, task: Callable[[], Result]) -> Result:
        report = functools.partial(shares.__setitem__, number)
        with programs.precision(wide), inside(stops=(*here.stops, stop), report=report, cores=share):
            return task()

    with ThreadPoolExecutor(threads) as pool, progress_bar(label, len(tasks)) as show:
        remaining = enumerate(tasks)
        try:
            for done in range(len(tasks)):
                waiting.extend(
                    pool.submit(perform, *x) for x in itertools.islice(remaining, 2 * threads - len(waiting))
                )
                while not wait([waiting[0]], 0.2).done:
                    show(done + sum(shares.copy().values()))
                take(waiting.popleft().result())
                shares.pop(done, None)
                show(done + 1)
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def progress_bar(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yields a function that moves a bar. It appears after a second, on a terminal or in a notebook."""
    report, due, bar = outer.get().report, time.perf_counter() + _SECONDS_BEFORE_BAR, None

    def show(done: float) -> None:
        nonlocal bar, due
        if report:
            report(done / total)
        elif time.perf_counter() > due:
            bar, due = bar or stack.enter_context(_bar(label, total)), time.perf_counter() + 0.1
            bar(done)

    with contextlib.ExitStack() as stack, inside(report=unseen):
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
