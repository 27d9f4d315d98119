import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandits as jb
from jaxbandits.beliefs import Ridge

COINS = jb.families.Bernoulli()
TEN = jb.envs.Bernoulli(np.linspace(0.1, 0.9, 10))
TWO = jb.envs.Bernoulli([0.6, 0.4])


def regret(env, agent, horizon, runs=2048):
    return jb.simulate(0, env, agent, horizon=horizon, runs=runs).regret[:, -1]


@pytest.mark.parametrize(
    ("env", "agent", "horizon", "expected"),
    [
        (TEN, jb.agents.UCB(), 1000, 143),
        (TEN, jb.agents.Thompson(COINS), 1000, 33.1),
        (TWO, jb.agents.UCB(), 200, 9.96),
        (TWO, jb.agents.Thompson(COINS), 200, 5.4),
        (TEN, jb.agents.Uniform(), 200, 80),
        (
            jb.envs.Gaussian(np.linspace(0, 1, 10), 1.0),
            jb.agents.Thompson(jb.families.Gaussian(1.0)),
            1000,
            119.3,
        ),
        # Once each, then the worse arm with probability ε/2.
        (jb.envs.Bernoulli([0.0, 1.0]), jb.agents.EpsilonGreedy(0.2), 202, 21),
    ],
)
def test_reference_regret(env, agent, horizon, expected):
    assert regret(env, agent, horizon, 8192).mean() == pytest.approx(expected, rel=0.025)


def test_kl_ucb_beats_ucb_on_coins_and_is_ucb_on_gaussians():
    assert regret(TEN, jb.agents.KLUCB(COINS), 1000).mean() < 0.5 * 143
    env = jb.envs.Gaussian([0.0, 1.0], 2.0)
    ours, theirs = regret(env, jb.agents.KLUCB(env.family), 200), regret(env, jb.agents.UCB(2.0), 200)
    assert np.mean(ours == theirs) > 0.99


@pytest.mark.parametrize("mean", [0.0, 0.5])
@pytest.mark.parametrize("agent", [jb.agents.UCB(), jb.agents.EpsilonGreedy(0.0), jb.agents.Thompson(COINS)])
def test_equal_arms_get_equal_shares(agent, mean):
    counts = jb.simulate(0, jb.envs.Bernoulli([mean] * 4), agent, horizon=21, runs=20_000).counts
    np.testing.assert_allclose(counts.mean(axis=0) / 21, 0.25, atol=0.01)


@pytest.mark.parametrize(("shift", "scale"), [(-50, 1), (1e4, 1), (0, 1e-6)])
def test_shifting_and_rescaling_rewards_changes_no_choice(shift, scale):
    def pulls(shift, scale):
        env = jb.envs.Gaussian(shift + scale * np.array([0.0, 0.5, 1.0]), scale)
        agents = {"ucb": jb.agents.UCB(scale), "thompson": jb.agents.Thompson(env.family)}
        search = jb.identify(0, env, jb.explore.track_and_stop(env.family), runs=2000)
        return [
            *jb.simulate(0, env, agents, horizon=300, runs=2000).arms().mean_pulls,
            *search.counts.mean(0),
        ]

    np.testing.assert_allclose(pulls(shift, scale), pulls(0, 1), rtol=0.03)


def test_ridge_matches_the_closed_form():
    rng = np.random.default_rng(0)
    contexts, rewards = rng.normal(50, 10, (400, 3)), rng.normal(size=400)
    add = lambda state, seen: (state.add(seen[0], 1, seen[1]), None)  # noqa: E731
    state, _ = jax.lax.scan(add, Ridge.empty(2, 3, 0.5), (contexts, rewards))
    design = np.column_stack([contexts, np.ones(400)])
    inverse, x = np.linalg.inv(design.T @ design + 0.5 * np.eye(4)), np.array([40.0, 60, 55, 1])
    fitted, error = state.predict(jnp.asarray(x[:3]))
    np.testing.assert_allclose(fitted, [0, x @ inverse @ design.T @ rewards], atol=1e-3)
    np.testing.assert_allclose(error, np.sqrt([2 * x @ x, x @ inverse @ x]), rtol=1e-3)


@pytest.mark.parametrize("agent", [jb.agents.LinUCB(), jb.agents.LinearThompson(0.5)])
def test_linear_agents_learn_from_the_context(agent):
    env = jb.envs.RandomLinear(arms=4, dim=3, noise=0.5)
    curve = jb.simulate(0, env, agent, horizon=400, runs=200).regret.mean(axis=0)
    assert curve[-1] - curve[49] < 0.25 * curve[49]
    assert curve[-1] < 0.15 * regret(env, jb.agents.UCB(), 400, 200).mean()
