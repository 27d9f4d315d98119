"""Batched play beside unbatched C-tracking on the eight arms: `python -m benchmarks.batches`."""

from functools import partial

import jaxbandits as jb
from benchmarks.timing import best_seconds
from benchmarks.workloads import EIGHT_ARMS


def main() -> None:
    env = jb.envs.Gaussian(EIGHT_ARMS, 1.0)
    explorers = {"C-tracking": jb.explore.track_and_stop(env.family, "C", "heuristic")}
    explorers |= {
        f"SBC, B = {size}": jb.explore.sbc(env.family, size, 1, "heuristic") for size in (32, 128, 1024)
    }
    print(f"{'explorer':16}{'runs':>8}{'seconds':>10}{'× C-tracking':>14}")
    for runs in (1000, 10_000, 50_000):
        times = best_seconds([partial(jb.identify, 0, env, x, 0.01, runs) for x in explorers.values()], 3)
        for name, time in zip(explorers, times, strict=True):
            print(f"{name:16}{runs:8}{time:10.3f}{times[0] / time:14.1f}", flush=True)


if __name__ == "__main__":
    main()
