"""Spending a measurement budget across treatments, by gradient through the lower bound's linear programme.

A treatment whose outcome is measured r times has noise σ/√r. The r average 1, and none is under 1/4.
"""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd

import jaxbandits as jb
from experiments.output import Output, panels

MODEL = jb.models.alzheimers_six_states()
DELTA, LEAST = 1e-4, 0.25


def effort(logits: jax.Array) -> jax.Array:
    return LEAST + (1 - LEAST) * len(logits) * jax.nn.softmax(logits)


def designed(logits: jax.Array) -> jb.LatentModel:
    return jb.LatentModel(MODEL.means, MODEL.noise / jnp.sqrt(effort(logits)), MODEL.prior)


def bound(logits: jax.Array) -> jax.Array:
    return jb.bounds.lower_bound(jb.envs.Latent(designed(logits)), DELTA)


def run(quick: bool) -> Output:
    even = logits = jnp.zeros(MODEL.arms)
    optimizer, slope = optax.sgd(0.3), jax.jit(jax.grad(bound))
    state = optimizer.init(logits)
    for _ in range(20 if quick else 300):
        change, state = optimizer.update(slope(logits), state)
        logits = optax.apply_updates(logits, change)
    tables = []
    for name, model in {"even": designed(even), "optimised": designed(logits)}.items():
        result = jb.identify(
            0, jb.envs.Latent(model), jb.explore.separation(model), DELTA, 500 if quick else 100_000
        )
        tables.append(result.summary().assign(design=name))
    table = pd.concat(tables)
    figure, (first, second, third) = panels(3)
    names, noise = (
        jb.models.ALZHEIMERS_TREATMENTS,
        jb.bounds.sensitivity(jb.envs.Latent(MODEL), DELTA)["noise"],
    )
    first.barh(names, noise)
    first.set(xlabel="pulls in the bound for each unit of noise, at even effort")
    second.barh(names, np.asarray(effort(logits)))
    second.axvline(1, color="black", linestyle="--")
    second.set(xlabel="optimised measurements a visit", yticklabels=[])
    bars = table.set_index("design").rename(columns={"lower_bound": "lower bound", "mean_pulls": "simulated"})
    bars[["lower bound", "simulated"]].plot.bar(ax=third, rot=0, ylabel=f"mean pulls at δ = {DELTA:g}")
    return Output(table, figure)
