import numpy as np
import pytest

import jaxbandits as jb

EIGHT = jb.envs.Gaussian([0.8, 0.65, 0.6, 0.55, 0.5, 0.45, 0.4, 0.35], 1.0)
RECIPES = {
    "D": jb.explore.track_and_stop,
    "C": lambda family, **options: jb.explore.track_and_stop(family, "C", **options),
    "top_two": jb.explore.top_two,
    "top_two_thompson": jb.explore.top_two_thompson,
    "lucb": jb.explore.lucb,
    "uniform": jb.explore.uniform,
}


@pytest.mark.parametrize(
    ("threshold", "expected"), [("heuristic", [2390, 3530, 8340]), ("mixture", [5350, 6760, 11990])]
)
def test_reference_pulls_on_the_eight_arms(threshold, expected):
    explorer = jb.explore.track_and_stop(EIGHT.family, threshold=threshold)
    pulls = jb.identify(0, EIGHT, explorer, delta=[0.1, 0.01, 1e-6], runs=2000).pulls.mean(axis=0)
    np.testing.assert_allclose(pulls, expected, rtol=0.05)
    assert pulls[0] <= 5600


@pytest.mark.parametrize(
    ("means", "expected"), [([0.5, 0.45, 0.43, 0.4], 4052), ([0.3, 0.21, 0.2, 0.19, 0.18], 1406)]
)
def test_garivier_and_kaufmanns_pulls(means, expected):
    env = jb.envs.Bernoulli(means)
    result = jb.identify(0, env, jb.explore.track_and_stop(env.family, threshold="heuristic"), 0.1, runs=3000)
    assert result.pulls.mean() == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize(
    "env", [jb.envs.Gaussian([1.0, 0.6, 0.0], [1.0, 2.0, 0.5]), jb.envs.Bernoulli([0.1, 0.7, 0.5])]
)
@pytest.mark.parametrize("name", RECIPES)
def test_every_rule_stops_on_the_best_arm_and_the_optimal_ones_reach_w_star(name, env):
    result = jb.identify(0, env, RECIPES[name](env.family), delta=[0.1, 1e-60], runs=300)
    summary = result.summary()
    assert result.stopped.all()
    assert (summary.error_rate <= summary.delta).all()
    assert (summary.mean_pulls > summary.lower_bound).all()
    if name in ("D", "C", "top_two"):
        shares = result.counts.sum(axis=0) / result.counts.sum()
        np.testing.assert_allclose(shares, jb.bounds.optimal_allocation(env), atol=0.025)
        assert summary.mean_pulls[1] < 1.15 * summary.lower_bound[1]


@pytest.mark.parametrize("env", [jb.envs.Gaussian([0.0, 1e-3], 1.0), jb.envs.Bernoulli([0.5, 0.5001])])
def test_the_default_keeps_its_error_on_near_ties_and_the_heuristic_errs_more(env):
    explorers = {name: jb.explore.top_two(env.family, name) for name in ("mixture", "heuristic")}
    results = jb.identify(0, env, explorers, delta=[0.3, 0.05], runs=2000, max_pulls=10_000)
    proven = results["mixture"].summary()
    assert (proven.error_high < proven.delta).all()
    assert (results["heuristic"].summary().error_rate > proven.error_rate).all()


def test_tied_arms_rarely_stop_and_both_count_as_correct():
    env = jb.envs.Gaussian([0.0, 0.0], 1.0)
    result = jb.identify(0, env, jb.explore.top_two(env.family), delta=0.2, runs=2000, max_pulls=3000)
    assert 0 < result.stopped.mean() <= 0.4
    assert result.correct.all()
    assert (result.pulls[~result.stopped] == 3000).all()
    row = result.summary().iloc[0]
    assert (row.mean_is, row.not_stopped) == ("lower bound", pytest.approx(1 - result.stopped.mean()))


def test_epsilon_good_stopping_ends_a_tie():
    env = jb.envs.Gaussian([0.0, 0.0, -0.4], 1.0)
    result = jb.identify(0, env, jb.explore.track_and_stop(env.family, epsilon=0.3), runs=500)
    assert result.stopped.all()
    np.testing.assert_array_equal(result.correct, result.arm < 2)
    assert result.pulls.mean() < 1500


def test_bounded_rewards_and_one_arm():
    env = jb.envs.Categorical([1, 2, 3], [[5, 3, 2], [1, 2, 7]])
    result = jb.identify(0, env, jb.explore.top_two(env.family), runs=500)
    assert (result.arm == 1).mean() > 0.95
    np.testing.assert_allclose(result.arms().mean_reward, [1.7, 2.6], atol=0.03)
    alone = jb.identify(0, jb.envs.Gaussian([3.0], 1.0), jb.explore.track_and_stop(EIGHT.family, "C"), runs=5)
    assert alone.stopped.all()
    assert (alone.pulls == 0).all()
