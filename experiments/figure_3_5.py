"""Regret on the Alzheimer's simulator's continuous variant, with a model learned from 100 past patients."""

import jaxbandits as jb
from experiments.output import Output
from jaxbandits.envs import alzheimers


def run(quick: bool) -> Output:
    env = alzheimers.Bandit(alzheimers.simulator("continuous"), "visits")
    log = jb.collect(0, env, jb.agents.Uniform(), subjects=100, visits=200)
    model = jb.learn.contrastive(0, log, dim=5, steps=200 if quick else 3000)
    agents = {
        "Posterior": jb.agents.Posterior(model),
        "FPG": jb.agents.FPG(model),
        "CPG": jb.agents.CPG(model),
        "Thompson": jb.agents.Thompson(env.family),
        "LinUCB": jb.agents.LinUCB(scale=1.0),
    }
    results = jb.simulate(1, env, agents, horizon=50 if quick else 500, runs=200 if quick else 2000)
    ax = results.plot()
    ax.set(ylim=(0.05, None), yscale="log")
    return Output(results.summary(), ax.figure)
