"""Each state's error and pulls on the six-state model at δ = 0.01, under three stopping rules."""

import pandas as pd

import jaxbandits as jb
from experiments.output import Output, panels

DELTA = 0.01


def run(quick: bool) -> Output:
    model, runs = jb.models.alzheimers_six_states(), 5000 if quick else 200_000
    explorers = {
        "proven": jb.explore.separation(model),
        "calibrated": jb.calibrate(0, jb.explore.separation(model), DELTA, runs).explorer,
        "population": jb.explore.separation(model, "population"),
    }
    table = pd.concat(
        jb.identify(1, jb.envs.Latent(model, state), explorers, DELTA, runs).summary(by_state=True)
        for state in range(model.states)
    )
    figure, axes = panels(2)
    for column, ax in zip(("error_rate", "mean_pulls"), axes, strict=True):
        bars = table.pivot(index="state", columns="method", values=column)[list(explorers)]
        bars.plot.bar(ax=ax, rot=0, ylabel=column.replace("_", " "), logy=column == "error_rate")
    axes[0].axhline(DELTA, color="black", linestyle="--")
    return Output(table, figure)
