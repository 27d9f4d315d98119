"""LLPT's stopping times in each true state, and their approach to the lower bound as δ falls."""

import numpy as np

import jaxbandits as jb
from experiments.output import Output, panels


def run(quick: bool) -> Output:
    model, deltas = jb.models.alzheimers_six_states(), 10 ** -np.geomspace(2, 100, 12)
    every_state = jb.envs.Latent(jb.LatentModel(model.means, model.noise))
    result = jb.identify(0, every_state, jb.explore.llpt(model), deltas, runs=600 if quick else 60_000)
    table = result.summary(by_state=True)
    figure, (density, ratio) = panels(2)
    for state, rows in table.groupby("state"):
        pulls = result.pulls[result.state == state, 0]
        density.plot(np.bincount(pulls, minlength=26)[:26] / len(pulls), ".-", label=f"state {state}")
        ratio.semilogx(-np.log(rows.delta), rows.mean_pulls / rows.lower_bound, ".-")
    density.set(xlabel="pulls at δ = 0.01", ylabel="share of runs")
    ratio.set(xlabel="log(1/δ)", ylabel="mean pulls over the lower bound", ylim=1)
    density.legend()
    return Output(table, figure)
