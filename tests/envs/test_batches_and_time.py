import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jaxbandits as jb


def batch_means(env, counts, runs=20_000):
    draw = lambda run: env.batch_means(None, None, jnp.array(counts), jb.Stream.of(0, run))  # noqa: E731
    return np.asarray(jax.jit(jax.vmap(draw))(jnp.arange(runs)), float)


def test_bernoulli_batches_are_binomial():
    counts = [7, 1000, 50, 50, 0]
    wins = np.round(batch_means(jb.envs.Bernoulli([0.3, 0.01, 0, 1, 0.5]), counts) * counts).astype(int)
    assert (wins[:, 2:] == [0, 50, 0]).all()
    for column, law in enumerate([stats.binom(7, 0.3), stats.binom(1000, 0.01)]):
        observed = np.bincount(wins[:, column]).cumsum() / len(wins)
        assert np.abs(observed - law.cdf(np.arange(len(observed)))).max() < 0.012


def test_categorical_batches_have_the_right_moments():
    values, chances = np.array([1, 2, 5]), np.array([[0.2, 0.5, 0.3], [0.5, 0.5, 0]])
    means = batch_means(jb.envs.Categorical(values, 10 * chances), [40, 3])
    np.testing.assert_allclose(means.mean(0), chances @ values, atol=0.01)
    np.testing.assert_allclose(
        means.var(0) * [40, 3], chances @ values**2 - (chances @ values) ** 2, rtol=0.04
    )


def test_a_subclass_with_its_own_rewards_is_played_pull_by_pull():
    class Shifted(jb.envs.Gaussian):
        def reward(self, state, context, arm, stream):
            return 100 + super().reward(state, context, arm, stream)

    env = Shifted([0.0, 1.0])
    assert jb.identify(0, env, jb.explore.sbc(env.family, 8, 0), runs=8).means.min() > 95


def test_drift_and_carryover_follow_their_recursion():
    env = jb.envs.TimeEffects(jb.envs.Gaussian([0.0, 1.0, 3.0], 1e-4), drift=0.1, carryover=0.4)
    trace = jb.rollout(0, env, jb.agents.Uniform(), horizon=30)
    means = env.env.means[trace.arm]
    effect, expected = means[0], []
    for step, mean in enumerate(means):
        effect = 0.6 * mean + 0.4 * effect
        expected.append(effect + 0.1 * step)
    np.testing.assert_allclose(trace.reward, expected, atol=1e-3)


def test_autocorrelated_noise_keeps_its_size_and_breaks_the_guarantee():
    base = jb.envs.Gaussian([0.0, 0.2], 2.0)
    env = jb.envs.TimeEffects(base, autocorrelation=0.9)
    trace = jb.rollout(0, env, jb.agents.Uniform(), horizon=200_000)
    noise = np.asarray(trace.reward) - base.means[trace.arm]
    assert (noise.std(), np.corrcoef(noise[1:], noise[:-1])[0, 1]) == pytest.approx((2, 0.9), rel=0.02)
    assert jb.identify(0, env, jb.explore.sbc(env.family, 32, 0), 0.05, 1000).correct.mean() < 0.9
