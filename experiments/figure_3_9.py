"""lpbTS with as many states as arms: regret, and the constraints that its fits make active."""

import jax
import pandas as pd

import jaxbandits as jb
from experiments.output import Output, panels, random_orderings


def run(quick: bool) -> Output:
    rows = []
    for arms in (5, 10) if quick else (5, 10, 20, 30, 40, 50):
        for seed in range(1 if quick else 10):
            env = jb.envs.Preference(random_orderings(seed, arms, arms))
            agents = {
                "lpbTS": jb.agents.PreferenceThompson(env.orderings, 1.0),
                "Thompson": jb.agents.Thompson(env.family),
            }
            results = jb.simulate(seed, env, agents, horizon=200, runs=128)
            active = jax.jit(jax.vmap(type(agents["lpbTS"]).active_constraints, (None, 0, 0)))
            pooled = active(agents["lpbTS"], results["lpbTS"].counts, results["lpbTS"].means)
            regrets = {name: result.regret[:, -1].mean() for name, result in results.items()}
            rows.append({"arms": arms, **regrets, "active_constraints": float(pooled.mean())})
    table = pd.DataFrame(rows).groupby("arms", as_index=False).mean()
    figure, (regret, constraints) = panels(2)
    table.plot(x="arms", y=["lpbTS", "Thompson"], ax=regret, marker="o", ylabel="regret at 200 steps", ylim=0)
    table.plot(x="arms", y="active_constraints", ax=constraints, marker="o", legend=False, ylim=0)
    constraints.set_ylabel("active constraints in an average state's fit")
    return Output(table, figure)
