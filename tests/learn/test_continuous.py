import dataclasses

import jax
import numpy as np
import pandas as pd
import pytest
from flax import nnx
from typer.testing import CliRunner

import jaxbandits as jb
from experiments.poster_table import recovery
from jaxbandits.cli import app

ENV = jb.envs.ContinuousLatent.random(0, layers=4)


@pytest.fixture(scope="module")
def log():
    return jb.collect(0, ENV, jb.agents.Uniform(), subjects=100, visits=100)


@pytest.fixture(scope="module")
def model(log):
    return jb.learn.contrastive(0, log, dim=5)


def test_the_state_is_recovered_on_new_subjects_and_the_encoder_matters(log, model):
    assert min(recovery(ENV, log, model, 100).values()) >= 0.93
    assert max(recovery(ENV, log, jb.learn.regression(log), 100).values()) < 0.9
    assert model.noise == pytest.approx(0.5, abs=0.03)


def test_scales_directions_confounding_drift_and_uneven_histories_do_no_harm():
    env = jb.envs.TimeEffects(ENV, drift=0.05)
    log = jb.collect(1, env, jb.agents.ContextPolicy(ENV.theta), subjects=400, visits=100)
    log = log.rows(log.time < 1 + log.subject // 4)
    scale, shift = np.array([1e-4, 1, 1e5, 3, 7]), np.array([0, -50, 1e6, 0, 0])
    contexts = np.column_stack([log.context * scale + shift, np.full(len(log), 0.1)])
    model = jb.learn.contrastive(
        0, dataclasses.replace(log, context=contexts, reward=-log.reward, minimize=True)
    )
    errors = []
    for run in range(30):
        subject = ENV.init(jb.Stream.of(7, run))
        seen = jax.vmap(lambda t, s=subject, run=run: ENV.context(s, jb.Stream.of(8, run, t)))(np.arange(200))
        error = model.predict(np.column_stack([seen * scale + shift, np.full(200, 0.1)])) + subject.means
        errors.append(np.var(error))
    assert np.mean(errors) < 0.07


def test_the_default_agent_beats_fpg_with_the_same_model(model):
    agents = {
        "ours": jb.agents.Posterior(model),
        "FPG": jb.agents.FPG(model),
        "oracle": jb.agents.Posterior(ENV.model),
    }
    results = jb.simulate(3, ENV, agents, horizon=2000, runs=512)
    ours, fpg, oracle = (result.regret[:, -1].mean() for result in results.values())
    assert 3 < oracle < 5 < ours < 0.6 * fpg
    np.testing.assert_allclose(
        results["ours"].simple_regret.sum(axis=1) * 20, results["ours"].regret[:, -1], atol=1e-3
    )


def test_a_users_encoder(log, tmp_path):
    encoder = nnx.Linear(5, 5, rngs=nnx.Rngs(0))
    before = np.array(encoder.kernel[...])
    model = jb.learn.contrastive(0, log, encoder=encoder, steps=300)
    np.testing.assert_array_equal(encoder.kernel[...], before)
    affine = recovery(ENV, log, jb.learn.regression(log), 100)
    assert recovery(ENV, log, model, 100) == pytest.approx(affine, abs=0.01)
    assert jb.simulate(0, ENV, jb.agents.CPG(model), 50, 64).regret[:, -1].mean() < 20
    with pytest.raises(TypeError, match="never your own code"):
        jb.save_model(tmp_path / "m.npz", model)


def test_a_saved_model_predicts_the_same(log, model, tmp_path):
    jb.save_model(tmp_path / "m.npz", model)
    loaded = jb.load_model(tmp_path / "m.npz")
    assert jax.tree.structure(loaded) == jax.tree.structure(model)
    assert all(map(np.array_equal, jax.tree.leaves(loaded), jax.tree.leaves(model)))


def test_logs_that_cannot_identify_the_model(log):
    never = dataclasses.replace(log, arms=[*log.arms, "new"])
    cases = {"7 subjects": log.rows(log.subject < 5), "'new' was never given": never}
    for message, unfit in (cases | {"no contexts": dataclasses.replace(log, context=None)}).items():
        with pytest.raises(ValueError, match=message):
            jb.learn.contrastive(0, unfit)


def test_the_command_fits_contexts_and_judges_them(log, tmp_path):
    log.to_frame().to_csv(tmp_path / "log.csv")
    options = [f"--context=context_{i}" for i in range(5)] + [
        "--subject=subject",
        "--arm=arm",
        "--reward=reward",
    ]
    result = CliRunner().invoke(
        app, ["fit", str(tmp_path / "log.csv"), *options, "--out", str(tmp_path / "m")]
    )
    assert "Verdict: gain" in result.stdout
    assert jb.load_model(tmp_path / "m").labels == tuple(log.arms)
    assert len(pd.read_csv(tmp_path / "m/effects.csv")) == 20
    unrelated = dataclasses.replace(log, reward=np.random.default_rng(0).permutation(log.reward))
    assert jb.learn.contrastive_gain(0, unrelated).verdict == "no gain"
