"""lpbTS beside its baselines, when patients share a reward scale and when each has their own."""

import numpy as np
import pandas as pd

import jaxbandits as jb
from experiments.output import Output, panels, random_orderings
from jaxbandits import plot


def run(quick: bool) -> Output:
    figure, axes = panels(2, sharey=True)
    tables, models = [], 2 if quick else 100
    for scales, ax in zip(("shared", "own"), axes, strict=True):
        summaries = []
        for seed in range(models):
            env = jb.envs.Preference(random_orderings(seed, 5, 10), scales=scales)
            agents = {
                "lpbTS": jb.agents.PreferenceThompson(env.orderings, env.noise),
                "mTS": jb.agents.LatentThompson(env.model),
                "Thompson": jb.agents.Thompson(env.family),
                "Thompson on top arms": jb.agents.TopArmThompson(env.family, env.orderings),
            }
            summaries.append(jb.simulate(seed, env, agents, horizon=200, runs=512).summary())
        over_models = pd.concat(summaries).groupby(["method", "step"], sort=False).mean_regret
        mean, margin = over_models.mean(), 1.96 * over_models.std() / np.sqrt(models)
        table = pd.DataFrame({"mean_regret": mean, "regret_low": mean - margin, "regret_high": mean + margin})
        tables.append(table.reset_index().assign(scales=scales))
        plot.regret(tables[-1], ax).set(title=f"{scales} scales", ylim=(0, 130))
    return Output(pd.concat(tables), figure)
