"""Print each workload beside the Numba and plain-JAX baselines: `python -m benchmarks --help`."""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import jax

from benchmarks.timing import best_seconds, peak_megabytes, seconds
from benchmarks.workloads import WORKLOADS

COLUMNS = "{:28}{:>6}{:>11}{:>9}{:>9}{:>11}{:>11}{:>9}{:>11}{:>11}"


def measure(name: str, arms: int | None, repeats: int) -> str:
    workload = WORKLOADS[name]() if arms is None else WORKLOADS[name](arms=arms)
    cold = seconds(workload.ours)
    memory = peak_megabytes()
    rivals = [work for work in workload if work]
    steps, values = zip(*(work() for work in rivals), strict=True)
    times = best_seconds(list(rivals), repeats)
    ours, numba, *plain = (count / time / 1e6 for count, time in zip(steps, times, strict=True))
    means = (f"{value.reshape(len(value), -1)[:, -1].mean():.1f}" for value in values[:2])
    rates = f"{ours:.2f}", f"{numba:.2f}", f"{ours / numba:.2f}", f"{ours / plain[0]:.1f}" if plain else "-"
    return COLUMNS.format(name, arms or "", *rates, f"{max(cold - times[0], 0):.1f}", f"{memory:.0f}", *means)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=f"any of {', '.join(WORKLOADS)}")
    parser.add_argument("--arms", type=int, nargs="+", default=[None], help="other numbers of arms to try")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    if unknown := set(options.names) - set(WORKLOADS):
        parser.error(f"unknown workload {', '.join(unknown)}")
    print(f"jax {jax.__version__} on {jax.devices()[0].device_kind}. Rates are millions of steps a second.")
    print("The means are of regret or pulls.")
    header = "rate", "Numba", "× Numba", "× plain", "compile s", "peak MB", "our mean", "Numba's"
    print(COLUMNS.format("workload", "arms", *header))
    # A new process for each row makes its compile time and peak memory its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in options.names or WORKLOADS:
            for arms in options.arms:
                print(pool.submit(measure, name, arms, options.repeats).result(), flush=True)
