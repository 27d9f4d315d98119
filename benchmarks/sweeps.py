"""What a sweep costs over a bare `identify`, and how it scales: `python -m benchmarks.sweeps`."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np

import jaxbandits as jb
from benchmarks.timing import best_seconds, peak_megabytes, seconds
from benchmarks.workloads import DELTAS, EIGHT_ARMS

MODEL = jb.models.alzheimers_six_states()
LATENT, ARMS = jb.envs.Latent(MODEL), jb.envs.Gaussian(EIGHT_ARMS / 0.3, 1.0)


def stored(*arguments: object, **options: object) -> None:
    with tempfile.TemporaryDirectory() as folder:
        jb.sweep(*arguments, folder=folder, **options)


def overhead(name: str, env: jb.Environment, explorers: dict, runs: int) -> None:
    def bare() -> None:
        jb.identify(0, env, explorers, DELTAS, runs, keep_runs=False).summary()

    plain, swept = best_seconds([bare, partial(stored, 0, env, explorers, delta=DELTAS, runs=runs)], 5)
    print(
        f"{name}, {runs:,} runs: identify {plain:.2f} s, a stored sweep {swept / plain:.2f} times that",
        flush=True,
    )


@contextlib.contextmanager
def pinned_worker(scheduler: str, core: int) -> Iterator[None]:
    options = [
        "--nthreads",
        "1",
        "--host",
        "127.0.0.1",
        "--no-nanny",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    command = [
        "taskset",
        "-c",
        str(core),
        sys.executable,
        "-m",
        "distributed.cli.dask_worker",
        scheduler,
        *options,
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as worker:
        try:
            yield
        finally:
            worker.terminate()


def scaling() -> None:
    """Linux only: each worker is pinned to a core."""
    from distributed import Client, LocalCluster

    first, second = sorted(os.sched_getaffinity(0))[:2]
    with contextlib.ExitStack() as stack:
        rivals = []
        for cores in ([first], [first, second]):
            cluster = stack.enter_context(
                LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
            )
            client = stack.enter_context(Client(cluster))
            for core in cores:
                stack.enter_context(pinned_worker(cluster.scheduler_address, core))
            client.wait_for_workers(len(cores))
            explorer, grid = jb.explore.top_two(ARMS.family), {"penalty": np.linspace(0.5, 1, 12)}
            rivals.append(partial(stored, 0, ARMS, explorer, grid, delta=DELTAS, runs=10_000, client=client))
        one, two = best_seconds(rivals, 4)
    print(f"one single-core worker {one:.1f} s; two are {one / two:.2f} times as fast", flush=True)


def main() -> None:
    separation = {"separation": jb.explore.separation(MODEL)}
    took = seconds(partial(stored, 0, LATENT, separation, delta=np.logspace(-1, -8, 100), runs=10**7))
    print(
        f"ten million runs at 100 δ, with compilation: {took:.0f} s, peak {peak_megabytes():.0f} MB",
        flush=True,
    )
    overhead("six states", LATENT, separation, 10**6)
    overhead("six states, two methods", LATENT, separation | {"llpt": jb.explore.llpt(MODEL)}, 10**5)
    overhead("eight arms", ARMS, {"top_two": jb.explore.top_two(ARMS.family)}, 10**5)
    scaling()


if __name__ == "__main__":
    main()
