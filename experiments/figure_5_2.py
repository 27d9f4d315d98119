"""Errors of learners of conditional effects at visit 5, as the sample, γ, ε and the history vary."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
from flax import nnx
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Ridge

from experiments.output import Output, panels
from jaxbandits.envs import alzheimers
from jaxbandits.envs.alzheimers.values import VARIABLES

ARMS = 8
USUAL = {"patients": 10_000, "gamma": 2.0, "epsilon": 0.1, "history": 3}
VARIED = {
    "patients": (2500, 10_000, 40_000),
    "gamma": (1.0, 2.0, 8.0),
    "epsilon": (0.02, 0.1, 0.5),
    "history": (1, 3, 5),
}
REGRESSORS = {
    "linear": Ridge,
    "boosted": lambda: HistGradientBoostingRegressor(max_iter=60, max_depth=4, random_state=0),
    "forest": lambda: RandomForestRegressor(30, min_samples_leaf=10, max_features=0.3, random_state=0),
}


def sample(seed: int, history: int, **options: float) -> tuple[np.ndarray, ...]:
    """Standardised histories (patients, visits, features), arms, outcomes and true effects."""
    rows = alzheimers.cohort(seed, years=5, history=history, **options).query("visit == 5")
    person = rows[["female", "APOE4"]].assign(age=(rows.age - 77) / 7, education=(rows.education - 16) / 3)

    def visit(lag: int) -> np.ndarray:
        measures = [(rows[f"{name}_lag{lag}"] - v.mean) / v.sd for name, v in VARIABLES.items()]
        return np.column_stack(
            [person, *measures, rows[f"diagnosis_lag{lag}"], np.eye(ARMS)[rows[f"arm_lag{lag}"].astype(int)]]
        )

    histories = np.stack([visit(lag) for lag in range(history, 0, -1)], axis=1).astype("f")
    return histories, rows.arm.to_numpy(), rows.ADAS13.to_numpy(), rows.filter(like="effect_").to_numpy()


def s_learner(make: Callable, x: np.ndarray, arm: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    model = make().fit(np.hstack([x, np.eye(ARMS)[arm]]), y)
    return np.column_stack(
        [model.predict(np.hstack([new, np.tile(row, (len(new), 1))])) for row in np.eye(ARMS)]
    )


def t_learner(make: Callable, x: np.ndarray, arm: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    return np.column_stack([make().fit(x[arm == a], y[arm == a]).predict(new) for a in range(ARMS)])


def recurrent_learner(
    x: np.ndarray, arm: np.ndarray, y: np.ndarray, new: np.ndarray, steps: int
) -> np.ndarray:
    """A GRU over the history, with a head for each arm."""
    rngs, optimizer = nnx.Rngs(0), optax.adamw(optax.cosine_decay_schedule(1e-2, steps), weight_decay=0.1)
    graph, start, rest = nnx.split(
        nnx.List([nnx.GRUCell(x.shape[2], 16, rngs=rngs), nnx.Linear(16, ARMS, rngs=rngs)]), nnx.Param, ...
    )

    def predict(parameters: nnx.State, histories: jax.Array) -> jax.Array:
        (cell, heads), state = nnx.merge(graph, parameters, rest, copy=True), jnp.zeros((len(histories), 16))
        for visit in histories.swapaxes(0, 1):
            state, _ = cell(state, visit)
        return y.mean() + y.std() * heads(state)

    def step(carry: tuple, batch: tuple) -> tuple:
        histories, arms, outcomes = batch
        gradient = jax.grad(
            lambda p: jnp.mean((predict(p, histories)[jnp.arange(len(arms)), arms] - outcomes) ** 2)
        )(carry[0])
        updates, state = optimizer.update(gradient, carry[1], carry[0])
        return (optax.apply_updates(carry[0], updates), state), None

    rows = np.random.default_rng(0).integers(len(x), size=(steps, 256))
    (parameters, _), _ = jax.lax.scan(step, (start, optimizer.init(start)), (x[rows], arm[rows], y[rows]))
    return np.asarray(predict(parameters, jnp.asarray(new)))


def errors(setting: dict, quick: bool) -> dict[str, float]:
    (x, arm, y, _), (new, _, _, effects) = sample(0, **setting), sample(1, **setting | {"patients": 2000})
    flat = x.reshape(len(x), -1), arm, y, new.reshape(len(new), -1)
    outcomes = {"recurrent T": recurrent_learner(x, arm, y, new, 20 if quick else 800)}
    for name, make in REGRESSORS.items():
        outcomes |= {f"{name} S": s_learner(make, *flat), f"{name} T": t_learner(make, *flat)}
    return {name: np.mean((o[:, 1:] - o[:, :1] - effects[:, 1:]) ** 2) for name, o in outcomes.items()}


def run(quick: bool) -> Output:
    varied = {"patients": (1000,)} if quick else VARIED
    table = pd.DataFrame(
        [
            {"knob": knob, "value": x} | errors(USUAL | {knob: x}, quick)
            for knob in varied
            for x in varied[knob]
        ]
    )
    figure, axes = panels(len(VARIED), sharey=True)
    for (knob, rows), ax in zip(table.groupby("knob", sort=False), axes, strict=False):
        rows.plot(
            x="value",
            ax=ax,
            marker="o",
            logy=True,
            xlabel=knob,
            ylabel="mean squared error of effects",
            legend=ax is axes[0],
        )
    return Output(table, figure)
