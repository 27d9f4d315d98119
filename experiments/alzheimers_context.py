"""What baseline biomarkers save a latent explorer on the six-state simulator, under each guarantee."""

import numpy as np

import jaxbandits as jb
from experiments.output import Output
from jaxbandits.envs import alzheimers


def run(quick: bool) -> Output:
    patients = alzheimers.simulator("six_states")
    env = alzheimers.Bandit(patients, "baseline")
    models = {"context": env.latent_model(), "no context": alzheimers.Bandit(patients).latent_model()}
    explorers = {
        f"{name}, {guarantee} guarantee": jb.explore.divergence(model, guarantee)
        for guarantee in ("patient", "population")[: 1 if quick else 2]
        for name, model in models.items()
    }
    results = jb.identify(0, env, explorers, np.logspace(-1, -4, 7), runs=200 if quick else 20_000)
    return Output(results.summary(), results.plot().figure)
