"""Cumulative and simple regret of agents with a learned model, beside an oracle and baselines."""

import numpy as np
import pandas as pd

import jaxbandits as jb
from experiments.output import Output, panels


def run(quick: bool) -> Output:
    summaries = []
    for seed in range(1 if quick else 5):
        env = jb.envs.ContinuousLatent.random(seed, layers=2)
        log = jb.collect(seed, env, jb.agents.Uniform(), subjects=100, visits=200)
        model = jb.learn.contrastive(seed, log, steps=200 if quick else 3000)
        agents = {
            "Posterior": jb.agents.Posterior(model),
            "FPG": jb.agents.FPG(model),
            "FPG, the poster's weighting": jb.agents.FPG(model, "poster"),
            "CPG": jb.agents.CPG(model),
            "FPG-TS": jb.agents.FPGThompson(model),
            "oracle": jb.agents.Posterior(env.model),
            "regression": jb.agents.CPG(jb.learn.regression(log)),
            "Thompson": jb.agents.Thompson(env.family),
            "LinUCB": jb.agents.LinUCB(scale=0.5),
        }
        summaries.append(
            jb.simulate(100 + seed, env, agents, horizon=100 if quick else 2000, runs=1024).summary()
        )
    table = (
        pd.concat(summaries)
        .groupby(["method", "step"], sort=False)[["mean_regret", "simple_regret"]]
        .mean()
        .reset_index()
    )
    figure, (cumulative, simple) = panels(2)
    for method, rows in table.groupby("method", sort=False):
        cumulative.plot(rows.step, rows.mean_regret, label=method)
        simple.semilogy(rows.step, np.maximum(rows.simple_regret, 1e-5))
    cumulative.set(xlabel="visit", ylabel="cumulative regret", ylim=(0, 100))
    simple.set(xlabel="visit", ylabel="simple regret")
    figure.legend(loc="outside right center")
    return Output(table, figure)
