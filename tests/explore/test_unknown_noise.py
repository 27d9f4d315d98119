import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

import jaxbandits as jb
from jaxbandits.beliefs import ArmStats
from jaxbandits.families import Pairs
from jaxbandits.families.unknown_noise import MIXTURE_GRID

UNKNOWN = jb.families.Gaussian(noise=None)
TOP_TWO = jb.explore.top_two(UNKNOWN)


def log_martingale(x, mean, noise, k):
    """The marginal likelihood under a normal-gamma prior worth k pulls about the truth, over the true one."""
    z, n = (x - mean) / noise, len(x)
    return stats.multivariate_t(np.zeros(n), np.eye(n) + 1 / k, df=k).logpdf(z) - stats.norm.logpdf(z).sum()


def least_over_noise(x, mean, k):
    return optimize.minimize_scalar(lambda s: log_martingale(x, mean, np.exp(s), k), bounds=(-4, 9)).fun


def test_the_reference_is_the_integral_that_it_claims():
    x, k = np.array([0.3, -1.0]), 8.0

    def density(mean, precision):
        prior = stats.gamma.pdf(precision, k / 2, scale=2 / k) * np.exp(-k * precision * mean**2 / 2)
        return (
            prior
            * np.sqrt(k * precision / 2 / np.pi)
            * precision
            * np.exp(np.sum(x**2 - precision * (x - mean) ** 2) / 2)
        )

    mean, precision = np.meshgrid(np.linspace(-8, 8, 201), np.linspace(1e-6, 8, 101))
    values = np.vectorize(density)(mean[::2, ::2], precision[::2, ::2])
    total = integrate.simpson(integrate.simpson(values, dx=0.16), dx=0.16)
    assert np.log(total) == pytest.approx(log_martingale(x, 0, 1, k), abs=2e-3)


@pytest.mark.parametrize(
    ("sizes", "gap", "noises"), [((3, 2), 9, (1, 1)), ((12, 20), 3, (0.5, 2)), ((40, 30), 1, (1, 1))]
)
def test_the_statistic_is_just_under_the_martingale_at_its_least(sizes, gap, noises):
    rng = np.random.default_rng(0)
    a, b = gap + noises[0] * rng.normal(size=sizes[0]), noises[1] * rng.normal(size=sizes[1])
    points = np.linspace(b.mean(), a.mean(), 41)
    least = [min(least_over_noise(a, x, k) + least_over_noise(b, x, k) for x in points) for k in MIXTURE_GRID]
    exact = special.logsumexp(least) - np.log(len(least))
    counts, means, variances = (np.array([f(a), f(b)], float) for f in (len, np.mean, np.var))
    family = UNKNOWN.given(counts, means, variances)
    ours, start = (family.mixture(Pairs(0, counts, x, 0.0))[1] for x in (means, 0 * means))
    assert ours < exact + 0.01  # the proof
    assert ours - start > 0.65 * (exact - start)  # the chords give little away


def test_variances_match_numpy_pull_by_pull_and_in_batches():
    rewards = 1e4 + np.random.default_rng(0).normal(size=12).astype(np.float32)
    halves = [ArmStats.empty(2, variances=True) for _ in range(2)]
    for number, reward in enumerate(rewards):
        halves[number // 7] = halves[number // 7].add(np.int32(1), reward)
    np.testing.assert_allclose(halves[0].absorb(*halves[1].batch).variances, [0, rewards.var()], rtol=2e-3)


def test_the_error_stays_under_delta_where_a_guessed_noise_fails():
    env = jb.envs.Gaussian([0.0, 1e-4], [0.1, 3.0])  # all but tied, so half of all stops are wrong
    methods = {"unknown": TOP_TWO, "guessed": jb.explore.top_two(jb.families.Gaussian(1.0))}
    results = jb.identify(0, env, methods, [0.5, 0.1], runs=4000, max_pulls=1000)
    assert (results["unknown"].summary().error_high < [0.5, 0.1]).all()
    assert (results["unknown"].stopped.mean(axis=0) < [0.5, 0.1]).all()
    assert results["guessed"].summary().error_low[1] > 0.1


def test_its_cost_and_its_invariance():
    means = np.array([1.0, 0.5, 0.0])
    known = jb.identify(0, jb.envs.Gaussian(means), jb.explore.top_two(jb.families.Gaussian(1.0)), runs=2000)
    plain, moved, tiny = (
        jb.identify(0, jb.envs.Gaussian(shift + scale * means, scale), TOP_TWO, runs=2000)
        for shift, scale in ((0, 1), (1e4, 1), (0, 1e-6))
    )
    assert known.pulls.mean() < plain.pulls.mean() < 1.8 * known.pulls.mean()
    assert plain.correct.mean() > 0.99
    np.testing.assert_allclose([moved.pulls.mean(), tiny.pulls.mean()], plain.pulls.mean(), rtol=0.03)


@pytest.mark.parametrize(
    "explorer", [jb.explore.track_and_stop(UNKNOWN), jb.explore.batched_top_two(UNKNOWN, 4, 1)]
)
def test_other_rules_stop_and_are_right(explorer):
    result = jb.identify(
        0, jb.envs.Gaussian([2.0, 0.0, -30.0], [1.0, 0.3, 2.0]), explorer, runs=300, max_pulls=500
    )
    assert result.stopped.all()
    assert result.correct.all()


def test_thompson_returns_to_a_noisy_arm_that_started_badly():
    result = jb.simulate(0, jb.envs.Gaussian([1.0, 0.0], [3.0, 0.01]), jb.agents.Thompson(UNKNOWN), 2000, 500)
    assert (result.counts[:, 0] > 1000).mean() > 0.9


def test_racing_needs_the_noise():
    with pytest.raises(ValueError, match="known noise"):
        jb.explore.batch_racing(UNKNOWN, 4)
