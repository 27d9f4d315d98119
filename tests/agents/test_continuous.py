import dataclasses

import jax
import numpy as np
import pytest
from scipy import linalg

import jaxbandits as jb

ENV = jb.envs.ContinuousLatent.random(1, layers=3, dim=3, arms=4, latent_noise=2.0, shift=0.3)
MODEL = dataclasses.replace(ENV.model, intercepts=[0.3, 0, -0.2, 0.1], arm_error=[0.5, 0.2, 0.4, 0.3])


def history(agent, seed, steps=6):
    """Random visits; the agent's state after them, and one more context."""
    rng = np.random.default_rng(seed)
    contexts, arms, rewards = (
        rng.normal(size=(steps + 1, 3)),
        rng.integers(4, size=steps),
        rng.normal(size=steps) / 2,
    )
    step = lambda state, visit: (agent.update(state, *visit), None)  # noqa: E731
    state, _ = jax.lax.scan(step, agent.init(jb.Spec(4, contexts[0])), (contexts[:-1], arms, rewards))
    return state, contexts[-1], MODEL.features(contexts), arms, rewards - MODEL.intercepts[arms]


def joint_posterior(features, arms, rewards):
    """The arms' means and covariance, and their variances if contexts left only the bias, by regression."""
    means_of, own = np.hstack([MODEL.theta, np.eye(4)]), MODEL.arm_error**2 / 2
    seen, bias = means_of[arms].T @ means_of[arms] / 0.25, own.mean()
    spread = 4 / len(features) + bias
    precision = linalg.block_diag(np.eye(3) * (1 + 1 / spread), np.diag(1 / own)) + seen
    information = np.r_[0.3 + features.mean(axis=0) / spread, np.zeros(4)] + means_of[arms].T @ rewards / 0.25
    covariance = means_of @ np.linalg.inv(precision)
    lasting = (
        means_of @ np.linalg.inv(linalg.block_diag(np.eye(3) / bias, np.diag(1 / own)) + seen) @ means_of.T
    )
    return covariance @ information + MODEL.intercepts, covariance @ means_of.T, np.diag(lasting)


def least_squares(features, arms, rewards, weight):
    design = np.vstack([np.eye(3), weight**0.5 * MODEL.theta[arms]])
    return (
        MODEL.theta @ np.linalg.lstsq(design, np.r_[features.mean(0), weight**0.5 * rewards])[0]
        + MODEL.intercepts
    )


@pytest.mark.parametrize(
    ("agent", "scores"),
    [
        (jb.agents.CPG(MODEL), lambda *seen: least_squares(*seen, 0)),
        (jb.agents.FPG(MODEL), lambda *seen: least_squares(*seen, 1 / 7)),
        (jb.agents.FPG(MODEL, "poster"), lambda *seen: least_squares(*seen, 1)),
        (
            jb.agents.Posterior(MODEL),
            lambda *seen: joint_posterior(*seen)[0] + 1.625 * joint_posterior(*seen)[2] ** 0.5,
        ),
    ],
)
def test_greedy_choices_match_dense_algebra(agent, scores):
    select = jax.jit(agent.select)
    for seed in range(12):
        state, context, *seen = history(agent, seed)
        assert select(state, context, jb.Stream.of(0)) == scores(*seen).argmax()


@pytest.mark.parametrize("agent", [jb.agents.Posterior(MODEL, sampling=True), jb.agents.FPGThompson(MODEL)])
def test_sampled_choices_have_the_right_chances(agent):
    state, context, *seen = history(agent, 2, steps=3)
    if isinstance(agent, jb.agents.Posterior):
        mean, covariance, _ = joint_posterior(*seen)
    else:
        played = MODEL.theta[seen[1]]
        mean = least_squares(*seen, 1 / 4)
        covariance = MODEL.theta @ np.linalg.inv(4 * np.eye(3) + played.T @ played) @ MODEL.theta.T
    expected = np.random.default_rng(0).multivariate_normal(mean, covariance, 50_000).argmax(axis=1)
    arms = jax.jit(jax.vmap(lambda run: agent.select(state, context, jb.Stream.of(0, run))))(
        np.arange(50_000)
    )
    np.testing.assert_allclose(np.bincount(arms, minlength=4), np.bincount(expected, minlength=4), atol=600)


def test_the_true_encoder_inverts_the_environment_and_contracts_hold():
    log = jb.collect(0, ENV, jb.agents.Uniform(), subjects=20_000, visits=1)
    states = ENV.model.features(log.context)
    np.testing.assert_allclose(states.mean(axis=0), 0.3, atol=0.05)
    np.testing.assert_allclose(np.cov(states.T), 5 * np.eye(3), atol=0.15)
    noisy = dataclasses.replace(ENV, emission_noise=0.1)
    jb.testing.check_environment(noisy)
    jb.testing.check_agent(jb.agents.Posterior(MODEL, sampling=True), noisy)
