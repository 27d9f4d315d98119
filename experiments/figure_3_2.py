"""Pulls against confidence on the six-state Alzheimer's model, with and without the model."""

import numpy as np

import jaxbandits as jb
from experiments.output import Output


def run(quick: bool) -> Output:
    model = jb.models.alzheimers_six_states()
    env = jb.envs.Latent(model)
    explorers = {
        "LLPT": jb.explore.llpt(model),
        "Divergence": jb.explore.divergence(model),
        "separation": jb.explore.separation(model),
        "top-two Thompson over states": jb.explore.latent_top_two(model),
        "top-two Thompson, no model": jb.explore.top_two_thompson(env.family),
    }
    results = jb.identify(0, env, explorers, np.logspace(-1, -8, 15), runs=200 if quick else 20_000)
    return Output(results.summary(), results.plot().figure)
