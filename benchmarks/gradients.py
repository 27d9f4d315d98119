"""A gradient's time over the forward run's, and its memory: `python -m benchmarks.gradients`."""

from functools import partial

import numpy as np

import jaxbandits as jb
from benchmarks.timing import best_seconds, peak_megabytes, seconds

COLUMNS = "{:44}{:>11}{:>12}{:>8}{:>9}"


def report(
    name: str, env: jb.Environment, agent: jb.Agent, runs: int, parameters: str, **goal: float
) -> None:
    forward = partial(jb.simulate if "horizon" in goal else jb.identify, 0, env, agent, runs=runs, **goal)
    plain, slope = best_seconds(
        [forward, partial(jb.gradient, 0, env, agent, runs=runs, parameters=parameters, **goal)], 4
    )
    print(
        COLUMNS.format(
            name, f"{plain:.3f}", f"{slope:.3f}", f"{slope / plain:.1f}", f"{peak_megabytes():.0f}"
        ),
        flush=True,
    )


def main() -> None:
    two, ten = jb.envs.Bernoulli([0.6, 0.4]), jb.envs.Bernoulli(np.linspace(0.1, 0.9, 10))
    cold = seconds(lambda: jb.tune(0, two, jb.agents.SoftElim(), 200))
    print(f"tuning SoftElim, with compilation: {cold:.1f} s")
    print(COLUMNS.format("gradient", "forward s", "gradient s", "ratio", "peak MB"))
    report("SoftElim, score", ten, jb.agents.SoftElim(), 10_000, "width", horizon=1000)
    report("the same, horizon 100,000", ten, jb.agents.SoftElim(), 1536, "width", horizon=100_000)
    report("Exp3, score", ten, jb.agents.Exp3(), 10_000, "exploration", horizon=1000)
    report("UCB1's scale, smoothed", ten, jb.agents.UCB(), 10_000, "scale", horizon=1000)
    report("UCB1's ten means, smoothed", ten, jb.agents.UCB(), 10_000, "means", horizon=1000)
    report(
        "top_two's pulls in ten means, smoothed",
        ten,
        jb.explore.top_two(ten.family),
        10_000,
        "means",
        delta=0.1,
    )
    network = jb.agents.NetworkPolicy(jb.learn.policy_network(0))
    report("a Flax network's 48 weights, score", ten, network, 10_000, "network", horizon=200)


if __name__ == "__main__":
    main()
