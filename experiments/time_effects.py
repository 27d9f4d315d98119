"""Each method's realised error at δ = 0.05 under drift, carry-over and autocorrelated noise."""

import pandas as pd

import jaxbandits as jb
from experiments.output import Output, panels

STRENGTHS = {
    "drift": (0, 1e-3, 3e-3, 1e-2),
    "carryover": (0, 0.3, 0.6, 0.9),
    "autocorrelation": (0, 0.3, 0.6, 0.9),
}


def run(quick: bool) -> Output:
    base = jb.envs.Gaussian([1.0, 0.7, 0.5, 0.0], 1.0)
    explorers = {
        "uniform": jb.explore.uniform(base.family),
        "top_two": jb.explore.top_two(base.family),
        "SBC, B = 32": jb.explore.sbc(base.family, 32, 0),
        "batched_top_two, B = 32": jb.explore.batched_top_two(base.family, 32),
        "the same, growing": jb.explore.batched_top_two(base.family, 32, growth=0.25),
    }
    figure, axes = panels(3, sharey=True)
    tables = []
    for (effect, strengths), ax in zip(STRENGTHS.items(), axes, strict=True):
        for strength in strengths:
            env = jb.envs.TimeEffects(base, **{effect: strength})
            results = jb.identify(
                0, env, explorers, 0.05, runs=50 if quick else 2000, max_pulls=2000 if quick else 20_000
            )
            tables.append(results.summary().assign(effect=effect, strength=strength))
        for name, rows in pd.concat(tables[-len(strengths) :]).groupby("method", sort=False):
            ax.plot(rows.strength, rows.error_rate, "o-", label=name)
        ax.axhline(0.05, color="black", linestyle="--", label="δ")
        ax.set(xlabel=effect, ylabel="share of runs that stop on a wrong arm")
    axes[1].legend()
    return Output(pd.concat(tables), figure)
