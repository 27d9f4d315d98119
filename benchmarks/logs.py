"""Time and peak memory of reading and fitting simulated logs: `python -m benchmarks.logs [ROWS …]`."""

import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

import jaxbandits as jb
from benchmarks.timing import peak_megabytes


def write_trial(path: Path, rows: int) -> None:
    """Four subtypes, eight arms, ten visits each."""
    rng = np.random.default_rng(0)
    subject, visit = np.indices((rows // 10, 10)).reshape(2, -1)
    arm, state = rng.integers(8, size=rows), rng.integers(4, size=rows // 10)[subject]
    reward = (
        rng.normal(size=(4, 8))[state, arm] + 5 * rng.normal(size=rows // 10)[subject] + rng.normal(size=rows)
    )
    csv.write_csv(pa.table({"subject": subject, "arm": arm, "reward": reward.round(5), "time": visit}), path)


def write_ratings(path: Path, rows: int) -> None:
    """Shaped like MovieLens 20M: 145 ratings a user, 27,000 films with a long tail, and timestamps."""
    rng = np.random.default_rng(0)
    films = np.minimum(rng.pareto(1.0, rows) * 400, 26_999).astype(int)
    columns = {"subject": np.arange(rows) // 145, "arm": films, "reward": rng.integers(1, 11, rows) / 2}
    csv.write_csv(pa.table(columns | {"time": rng.integers(8 * 10**8, 14 * 10**8, rows)}), path)


def measure(path: Path) -> str:
    start = time.perf_counter()
    log = jb.read_log(path, "subject", "arm", "reward", "time")
    read = time.perf_counter()
    fit = jb.learn.subtypes(0, log.most_given(50))
    return (
        f"{len(log):12,}{read - start:9.1f}{time.perf_counter() - read:9.1f}{peak_megabytes():10.0f}   {fit}"
    )


def main() -> None:
    print(f"{'rows':>12}{'read s':>9}{'fit s':>9}{'peak MB':>10}")
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with pool, tempfile.TemporaryDirectory() as folder:
        for rows in map(int, sys.argv[1:] or (100_000, 1_000_000, 10_000_000, 20_000_000)):
            path = Path(folder, "log.csv")
            pool.submit(write_ratings if rows >= 20_000_000 else write_trial, path, rows).result()
            print(pool.submit(measure, path).result(), flush=True)


if __name__ == "__main__":
    main()
