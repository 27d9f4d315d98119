"""How well the latent state and the rewards are recovered on new subjects, beside no encoder at all."""

import jax
import numpy as np
import pandas as pd

import jaxbandits as jb
from experiments.output import Output, panels

NEW_SUBJECTS = 500


def recovery(
    env: jb.envs.ContinuousLatent, log: jb.Log, model: jb.models.ContinuousModel, visits: int
) -> dict:
    """The per-visit correlation after an affine alignment fitted on the log, and R² of the mean rewards."""

    def subject(run: jax.Array) -> tuple[jax.Array, jax.Array]:
        state = env.init(jb.Stream.of(99, run))
        return state.means, jax.vmap(lambda step: env.context(state, jb.Stream.of(98, run, step)))(
            np.arange(visits)
        )

    def with_intercept(contexts: np.ndarray) -> np.ndarray:
        return np.column_stack([model.features(contexts), np.ones(len(contexts))])

    means, contexts = map(np.asarray, jax.vmap(subject)(np.arange(NEW_SUBJECTS)))
    contexts = contexts.reshape(NEW_SUBJECTS * visits, -1)
    alignment = np.linalg.lstsq(with_intercept(log.context), env.model.features(log.context))[0]
    features, true = with_intercept(contexts), env.model.features(contexts)
    correlation = np.mean(
        [np.corrcoef(a, b)[0, 1] for a, b in zip((features @ alignment).T, true.T, strict=True)]
    )
    states = model.states(
        features[:, :-1].reshape(NEW_SUBJECTS, visits, -1).mean(axis=1), np.full(NEW_SUBJECTS, visits)
    )
    errors = states @ model.theta.T + model.intercepts - means
    return {
        "correlation": correlation,
        "r_squared": np.mean(1 - np.mean(errors**2, axis=0) / means.var(axis=0)),
    }


def run(quick: bool) -> Output:
    rows = []
    for layers in (2,) if quick else (2, 4):
        for visits in (100,) if quick else (100, 200, 300):
            for seed in range(1 if quick else 5):
                env = jb.envs.ContinuousLatent.random(seed, layers)
                log = jb.collect(seed, env, jb.agents.Uniform(), subjects=100, visits=visits)
                learned = jb.learn.contrastive(seed, log, steps=200 if quick else 3000)
                for name, model in {"contrastive": learned, "no encoder": jb.learn.regression(log)}.items():
                    rows.append(
                        {"layers": layers, "visits": visits, "model": name}
                        | recovery(env, log, model, visits)
                    )
    scores = pd.DataFrame(rows).groupby(["layers", "visits", "model"]).agg(["mean", "min"])
    figure, axes = panels(2, sharey=True)
    for score, ax in zip(("correlation", "r_squared"), axes, strict=True):
        scores[score, "mean"].unstack().plot.bar(
            ax=ax, ylim=(0.7, 1), title=score.replace("r_squared", "R²"), rot=0, legend=ax is axes[0]
        )
    return Output(scores.set_axis(scores.columns.map("_".join), axis=1).reset_index(), figure)
