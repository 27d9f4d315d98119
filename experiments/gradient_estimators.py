"""The slope of regret by `jb.gradient` and by `jax.grad`, drawn on the curve that both should touch."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

import jaxbandits as jb
from experiments.output import Output, panels

HORIZON = 200
CASES = {
    "SoftElim's width": (
        lambda x: (jb.envs.Bernoulli([0.6, 0.4]), jb.agents.SoftElim(x)),
        "width",
        np.linspace(0.3, 1.2, 19),
    ),
    "the second mean, under UCB1": (
        lambda x: (jb.envs.Gaussian([1.0, x], 1.0), jb.agents.UCB()),
        "env.means",
        np.linspace(-0.9, 0.9, 19),
    ),
}


def run(quick: bool) -> Output:
    runs, rows = 2000 if quick else 400_000, []
    figure, axes = panels(2)
    for (name, (make, parameter, values)), ax in zip(CASES.items(), axes, strict=True):

        def regret(x: float, make=make) -> jax.Array:
            return jax.vmap(lambda run: jb.rollout(0, *make(x), HORIZON, run).regret[-1])(
                jnp.arange(2000)
            ).mean()

        curve = [
            jb.simulate(0, *make(x), HORIZON, runs, keep_runs=False).summary().mean_regret.iloc[-1]
            for x in values
        ]
        ax.plot(values, curve, color="black", label="mean regret")
        around, autodiff = np.array([-1.5, 1.5]) * (values[1] - values[0]), jax.jit(jax.grad(regret))
        for x, height in zip(values[1::4], curve[1::4], strict=True):
            slope = jb.gradient(0, *make(x), HORIZON, runs, parameters=parameter)[parameter]
            slopes = {"jb.gradient": slope.value.flat[-1], "jax.grad": float(autodiff(x))}
            rows.append({"parameter": name, "value": x, **slopes, "standard_error": slope.error.flat[-1]})
            for colour, (label, value) in enumerate(slopes.items()):
                ax.plot(
                    x + around, height + value * around, f"C{colour}", label=label if x == values[1] else None
                )
        ax.set(xlabel=name, ylabel=f"regret after {HORIZON} pulls")
        ax.legend()
    return Output(pd.DataFrame(rows), figure)
