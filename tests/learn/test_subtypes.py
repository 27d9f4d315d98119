import dataclasses

import numpy as np
import pytest

import jaxbandits as jb

MEANS = np.array([[2.0, 0.7, -0.7, -2.0], [-2.0, 2.0, 0.7, -0.7], [-0.7, -2.0, 2.0, 0.7]])
TRUTH = jb.LatentModel(MEANS, 1.0, [0.5, 0.3, 0.2])


def simulated(model, seed=0, visits=16):
    env = jb.envs.TimeEffects(jb.envs.Latent(model, level_spread=20), drift=0.5)
    return jb.collect(seed, env, jb.agents.Uniform(), subjects=600, visits=visits)


@pytest.mark.parametrize("minimize", [False, True])
def test_subtypes_are_recovered_through_levels_and_drift(minimize):
    log = simulated(TRUTH)
    sign = -1 if minimize else 1
    fit = jb.learn.subtypes(0, dataclasses.replace(log, reward=sign * log.reward, minimize=minimize))
    np.testing.assert_allclose(fit.model.means, MEANS, atol=0.15)
    np.testing.assert_allclose(fit.effects, sign * MEANS, atol=0.15)
    np.testing.assert_allclose(fit.model.prior, np.bincount(log.states) / 600, atol=0.01)
    assert (fit.model.level, fit.model.noise) == ("unknown", pytest.approx(1, abs=0.03))
    assert np.mean(fit.memberships.to_numpy().argmax(axis=1) == log.states) > 0.98
    np.testing.assert_array_equal(fit.orderings, np.argsort(-MEANS))
    assert fit.verdict == "gain"
    assert fit.gain.mean == pytest.approx(2 - (TRUTH.prior @ MEANS).max(), abs=0.25)
    assert fit.realised.error_rate < 0.1


def test_without_subtypes_there_is_one_state_and_no_gain():
    flat = jb.LatentModel([[0.0, 0.1, 0.1, -0.5]], 1.0)
    fits = [jb.learn.subtypes(seed, simulated(flat, seed)) for seed in range(6)]
    assert {(fit.model.states, fit.verdict) for fit in fits} == {(1, "no gain")}
    forced = [jb.learn.subtypes(seed, simulated(flat, seed), states=3).gain for seed in range(6)]
    assert np.mean([gain.mean for gain in forced]) < 0.01


def test_subtypes_that_share_their_best_arm_gain_nothing():
    fit = jb.learn.subtypes(0, simulated(jb.LatentModel([[5.0, 2, 0, -2], [5.0, -2, 0, 2]], 1.0), visits=40))
    assert (fit.model.states, fit.verdict) == (2, "no gain")


def test_three_visits_cannot_tell():
    assert jb.learn.subtypes(0, simulated(TRUTH, visits=3), states=1).verdict == "cannot tell"


def test_orderings_from_sparse_tied_ratings_on_own_scales():
    rng = np.random.default_rng(0)
    true = rng.permuted(np.tile(np.arange(8), (2, 1)), axis=1)
    group = rng.integers(2, size=6000)
    liking = rng.uniform(0.2, 0.5, (6000, 1)) * -true.argsort(axis=1)[group] + rng.normal(size=(6000, 8))
    ratings = np.where(
        rng.random((6000, 8)) < 0.3, np.round(liking / 2) + rng.integers(9, size=(6000, 1)), np.nan
    )
    found = jb.learn.bradley_terry(ratings, np.eye(2)[:, group])
    assert jb.learn.ordering_agreement(found[::-1], true) == pytest.approx(1)
    assert jb.learn.ordering_agreement([[0, 1, 2]], [[2, 1, 0]]) == -1


def test_resampling_returns_the_logs_subjects_without_the_trend():
    log = simulated(TRUTH, visits=60)
    env = jb.learn.resampled(log)
    np.testing.assert_allclose(env.means - env.means.mean(axis=1, keepdims=True), MEANS[log.states], atol=1.2)
    assert env.family.noise == pytest.approx(1, abs=0.03)
    jb.testing.check_environment(env)


def test_collect_logs_the_runs_of_rollout():
    env = jb.envs.Linear([[1.0, 0.0], [0.0, -1.0]], 1e-3)
    log = jb.collect(3, env, jb.agents.LinUCB(), subjects=1500, visits=5)
    np.testing.assert_array_equal(
        log.arm[log.subject == 1400], jb.rollout(3, env, jb.agents.LinUCB(), 5, run=1400).arm
    )
    np.testing.assert_allclose(log.reward, (log.context * env.coefficients[log.arm]).sum(axis=1), atol=0.01)
    assert list(log.to_frame()) == ["subject", "time", "arm", "reward", "context_0", "context_1"]
