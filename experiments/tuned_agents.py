"""Agents before and after tuning on five Bernoulli arms with uniform means, beside Thompson sampling."""

import matplotlib.pyplot as plt
import pandas as pd

import jaxbandits as jb
from experiments.output import Output

HORIZON = 200


def run(quick: bool) -> Output:
    env = jb.envs.RandomBernoulli(5)
    agents = {"UCB1": jb.agents.UCB(), "SoftElim": jb.agents.SoftElim()}
    if not quick:
        agents |= {
            "Exp3": jb.agents.Exp3(),
            "softmax": jb.agents.Softmax(0.5),
            "ε-greedy": jb.agents.EpsilonGreedy(),
        }
        agents["Flax network"] = jb.agents.NetworkPolicy(jb.learn.policy_network(0))
    options = {"steps": 5, "fresh_runs": 500} if quick else {}
    tuned = {name: jb.tune(0, env, agent, HORIZON, **options) for name, agent in agents.items()}
    table = pd.concat([result.summary().assign(method=name) for name, result in tuned.items()])
    thompson = (
        jb.simulate(0, env, jb.agents.Thompson(env.family), HORIZON, table.runs.max()).regret[:, -1].mean()
    )
    figure, ax = plt.subplots(layout="constrained")
    bars = table.pivot(index="method", columns="agent", values="mean_regret").sort_values("after")
    bars[["before", "after"]].plot.barh(ax=ax, xlabel=f"mean regret after {HORIZON} pulls", ylabel="")
    ax.axvline(thompson, color="black", linestyle="--", label="Thompson")
    ax.legend()
    return Output(table.assign(thompson=thompson), figure)
