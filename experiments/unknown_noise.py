"""What not knowing the noise costs `top_two` in pulls, and its error where two arms all but tie."""

import numpy as np
import pandas as pd

import jaxbandits as jb
from experiments.output import EIGHT_ARMS, Output, panels

INSTANCES = {
    "eight arms": EIGHT_ARMS,
    "gaps of ½σ and σ": jb.envs.Gaussian([1.0, 0.5, 0.0]),
    "gaps of 2σ": jb.envs.Gaussian([2.0, 0.0, 0.0]),
}
TIED = jb.envs.Gaussian([0.0, 1e-4], [0.3, 2.0])


def run(quick: bool) -> Output:
    def explorers(**noises: object) -> dict:
        return {name: jb.explore.top_two(jb.families.Gaussian(noise)) for name, noise in noises.items()}

    instances = dict(list(INSTANCES.items())[1:]) if quick else INSTANCES
    pulls = jb.sweep(
        0, instances, explorers(known=1.0, unknown=None), delta=0.05, runs=100 if quick else 10_000
    ).summary()
    rivals, deltas = explorers(known=TIED.noise, unknown=None, guessed=1.0), np.geomspace(0.5, 0.005, 7)
    errors = jb.identify(0, TIED, rivals, deltas, 100 if quick else 40_000, max_pulls=5000).summary()
    figure, (left, right) = panels(2)
    bars = pulls.pivot(index="instance", columns="method", values="mean_pulls")
    bars.plot.bar(ax=left, rot=0, logy=True, xlabel="", ylabel="mean pulls at δ = 0.05")
    for name, rows in errors.groupby("method", sort=False):
        right.loglog(rows.delta, rows.error_high, "o-", label=f"noise {name}")
    right.plot(deltas, deltas, "--", color="black", label="δ")
    right.set(xlabel="δ", ylabel="upper bound on wrong stops within 5,000 pulls")
    right.legend()
    return Output(pd.concat([pulls, errors.assign(instance="all but tied")]), figure)
