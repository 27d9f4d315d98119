import jax
import numpy as np
import pytest
from scipy.optimize import isotonic_regression

import jaxbandits as jb
from jaxbandits import testing
from jaxbandits.beliefs import ArmStats


def orderings(seed, states=5, arms=10):
    return np.random.default_rng(seed).permuted(np.tile(np.arange(arms), (states, 1)), axis=1)


@pytest.mark.parametrize(("scales", "expected"), [("shared", [17, 6, 54]), ("own", [18, 120, 54])])
def test_reference_regret_averaged_over_models(scales, expected):
    regrets = []
    for seed in range(60):
        env = jb.envs.Preference(orderings(seed), scales=scales)
        agents = {
            "lpbTS": jb.agents.PreferenceThompson(env.orderings, 1.0),
            "mTS": jb.agents.LatentThompson(env.model),
            "Thompson": jb.agents.Thompson(env.family),
        }
        regrets.append([r.regret[:, -1].mean() for r in jb.simulate(seed, env, agents, 200, 512).values()])
    # The references come from other random models, and have two digits at most.
    np.testing.assert_allclose(np.mean(regrets, axis=0), expected, rtol=0.15)


def test_preference_thompson_draws_states_by_their_isotonic_fits():
    order, noise = np.array([[0, 1, 2, 3], [1, 3, 0, 2], [2, 0, 3, 1]]), np.array([1, 2, 1, 0.5])
    counts, means = np.array([3, 5, 0, 1]), np.array([0.1, 0.9, 0, 0.4])
    agent, weights, pooled = jb.agents.PreferenceThompson(order, noise, prior=[2, 1, 1]), [], []
    for row in order:
        played = row[counts[row] > 0]
        precision = counts[played] / noise[played] ** 2
        fit = isotonic_regression(means[played], weights=precision, increasing=False).x
        weights.append(np.exp(-precision @ (means[played] - fit) ** 2 / 2))
        pooled.append(np.sum(np.diff(fit) == 0))
    state = agent.init(jb.Spec(4)).absorb(counts, means)
    arms = jax.vmap(lambda run: agent.select(state, None, jb.Stream.of(0, run)))(np.arange(40_000))
    chances = np.array(weights) * [2, 1, 1]
    np.testing.assert_allclose(np.bincount(arms) / 40_000, chances / chances.sum(), atol=0.008)
    assert agent.active_constraints(counts, means).tolist() == pooled


def test_top_arm_thompson_plays_only_top_arms():
    env = jb.envs.Preference([[3, 1, 0, 2], [1, 2, 3, 0]])
    counts = jb.simulate(0, env, jb.agents.TopArmThompson(env.family, env.orderings), 50, 100).counts
    assert (
        (counts.min(axis=0) > 0).tolist() == (counts.max(axis=0) > 0).tolist() == [False, True, False, True]
    )


def test_latent_ucb_drops_an_optimistic_state_once_it_is_inconsistent():
    model = jb.LatentModel([[2.0, 0.0], [0.0, 1.0]], 1.0)
    trace = jb.rollout(0, jb.envs.Latent(model, 1), jb.agents.LatentUCB(model), horizon=100)
    shortfall = np.cumsum(2 - np.asarray(trace.reward))
    believed = 1 + np.argmax(shortfall > np.sqrt(6 * np.arange(1, 101) * np.log(100)))
    assert trace.arm.tolist() == [0] * believed + [1] * (100 - believed)


def test_contracts_and_bad_orderings():
    env = jb.envs.Preference(orderings(0, 4, 4), [1, 2, 1, 3], "own")
    testing.check_environment(env)
    testing.check_agent(jb.agents.PreferenceThompson(env.orderings, env.noise), env)
    with pytest.raises(ValueError, match="row 1"):
        jb.agents.PreferenceThompson([[0, 1], [1, 1]], 1.0)


def test_fitting_only_the_top_arms_changes_no_choice():
    orderings = np.random.default_rng(0).permuted(np.tile(np.arange(9), (3, 1)), axis=1)
    agent, stats = jb.agents.PreferenceThompson(orderings, 0.5), ArmStats.empty(9)
    choices = jax.jit(
        jax.vmap(lambda agent, stats, run: agent.select(stats, None, jb.Stream.of(0, run)), (None, None, 0))
    )
    overridden = [arm for arm in orderings[0, ::-1] if arm not in orderings[:, 0]][:2]
    for arms, rewards in ((orderings[:, 0], [0.3, 0.0, 0.5]), (overridden, [1.5, -1.0])):
        for arm, reward in zip(arms, rewards, strict=True):
            stats = stats.add(np.int32(arm), reward)
        full, few = (choices(x, stats, np.arange(500)) for x in (agent, agent.prepare()))
        np.testing.assert_array_equal(few, full)
        assert len(np.unique(full)) > 1
