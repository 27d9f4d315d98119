import numpy as np
import optax
import pytest

import jaxbandits as jb

COINS = jb.envs.Bernoulli([0.6, 0.4])


def test_tuned_soft_elim_beats_thompson():
    tuned = jb.tune(0, COINS, jb.agents.SoftElim(width=1.0), horizon=200)
    assert tuned.before == pytest.approx(7.22, abs=0.15)
    assert 0.45 < tuned.agent.width < 0.62
    assert jb.simulate(1, COINS, tuned.agent, 200, 100_000).regret[:, -1].mean() < 4.9
    table = tuned.summary().set_index("agent")
    assert table.mean_regret["change"] == pytest.approx(tuned.after - tuned.before)
    assert table.regret_high["change"] < 0
    assert tuned.history()["agent.width"][0] == 1
    assert tuned.plot().get_ylabel() == "mean regret"


def test_the_same_key_gives_the_same_agent():
    first, second = (jb.tune(3, COINS, jb.agents.SoftElim(), 200, steps=10).agent.width for _ in range(2))
    assert first == second


def test_ranges_hold_under_huge_steps():
    options = {"steps": 5, "runs": 512, "fresh_runs": 100, "optimizer": optax.adam(3.0)}
    assert 0 <= jb.tune(0, COINS, jb.agents.EpsilonGreedy(0.9), 50, **options).agent.epsilon < 0.9
    limited = jb.tune(0, COINS, jb.agents.SoftElim(), 200, parameters={"width": (0.8, 2)}, **options)
    assert 0.8 <= limited.agent.width < 0.85
    with pytest.raises(ValueError, match=r"agent\.width must start between 2 and 3, got 1"):
        jb.tune(0, COINS, jb.agents.SoftElim(), 200, parameters={"width": (2, 3)})


def test_an_argmax_agent_is_tuned_over_drawn_instances():
    tuned = jb.tune(0, jb.envs.RandomBernoulli(4), jb.agents.UCB(), 200, steps=40, runs=768)
    assert tuned.agent.scale < 0.5
    assert tuned.after < 0.6 * tuned.before


def test_an_explorer_keeps_its_guarantee_and_tolerance():
    env = jb.envs.Gaussian([1.0, 0.0, 0.0], 1.0)
    start = jb.explore.top_two_thompson(env.family, epsilon=0.1, leader_share=0.95)
    tuned = jb.tune(0, env, start, delta=0.1, steps=30, runs=256, fresh_runs=1000)
    assert list(tuned.values) == ["agent.rule.leader_share"]
    assert (tuned.agent.epsilon, tuned.agent.family.noise) == (0.1, 1.0)
    assert tuned.after < 0.7 * tuned.before
    with pytest.raises(ValueError, match="unknown parameter"):
        jb.tune(0, env, start, delta=0.1, parameters="env.means")


def test_a_network_starts_as_soft_elim():
    network = jb.agents.NetworkPolicy(jb.learn.policy_network(0))
    traces = (jb.rollout(0, COINS, agent, 100) for agent in (network, jb.agents.SoftElim()))
    np.testing.assert_array_equal(*(trace.arm for trace in traces))
