"""lpbTS on orderings learned from MovieLens: simulated users, their recovered orderings, and real users."""

from pathlib import Path

import numpy as np
import pandas as pd

import jaxbandits as jb
from experiments.output import Output, panels

STATES = 5


def run(quick: bool, ratings: Path) -> Output:
    log = jb.read_log(ratings, "userId", "movieId", "rating").most_given(20)
    held_out = np.random.default_rng(0).random(len(log.subjects))[log.subject] < 0.3
    fit = jb.learn.subtypes(0, log.rows(~held_out), STATES)
    noise, runs = fit.model.noise, 100 if quick else 4000
    shared, own = (jb.envs.Preference(fit.orderings, noise, scales) for scales in ("shared", "own"))
    recovered = jb.learn.subtypes(0, jb.collect(1, own, jb.agents.Uniform(), 500, 20), STATES).orderings
    agreement = jb.learn.ordering_agreement(recovered, fit.orderings)
    baselines = {
        "lpbTS": jb.agents.PreferenceThompson(fit.orderings, noise),
        "Thompson": jb.agents.Thompson(shared.family),
    }
    simulated = baselines | {
        "mTS": jb.agents.LatentThompson(shared.model),
        f"lpbTS, recovered orderings (τ = {agreement:.2f})": jb.agents.PreferenceThompson(recovered, noise),
    }
    settings = {
        "simulated users, shared scale": (shared, simulated),
        "simulated users, own scales": (own, simulated),
        "held-out real users": (
            jb.learn.resampled(log.rows(held_out)),
            baselines | {"mTS": jb.agents.LatentThompson(fit.model)},
        ),
    }
    figure, axes = panels(3)
    tables = []
    for (title, (env, agents)), ax in zip(settings.items(), axes, strict=True):
        results = jb.simulate(0, env, agents, horizon=200, runs=runs)
        results.plot(ax).set_title(title)
        tables.append(results.summary().assign(setting=title))
    return Output(pd.concat(tables), figure)
