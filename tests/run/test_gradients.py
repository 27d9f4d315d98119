import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandits as jb
from jaxbandits.core import parameters

MEANS = np.array([0.7, 0.4])
COINS = jb.envs.Bernoulli(MEANS)
HORIZON = 6


def exact_regret(chances, means=MEANS, history=()):
    """The sum over every sequence of arms and rewards. `chances` maps a history to action probabilities."""
    if len(history) == HORIZON:
        return 0.0
    return sum(
        p * (max(means) - means[arm] + sum(
            q * exact_regret(chances, means, (*history, (arm, reward)))
            for reward, q in ((1, means[arm]), (0, 1 - means[arm]))
        ))
        for arm, p in enumerate(chances(history))
        if p > 0
    )  # fmt: skip


def derivative(function, x, step=1e-4):
    return (function(x + step) - function(x - step)) / (2 * step)


def each_once_then(weigh):
    def chances(history):
        counts = np.array([sum(a == arm for a, _ in history) for arm in (0, 1)])
        wins = np.array([sum(r for a, r in history if a == arm) for arm in (0, 1)])
        weights = counts == 0 if counts.min() == 0 else weigh(wins / counts, counts)
        return weights / weights.sum()

    return chances


def soft_elim(width):
    return each_once_then(lambda m, n: np.exp(-2 * (m.max() - m) ** 2 * n / width**2))


def softmax(temperature):
    return each_once_then(lambda m, n: np.exp(m / temperature))


def exp3(gamma):
    def chances(history):
        sums, p = np.zeros(2), np.full(2, 0.5)
        for arm, reward in history:
            sums[arm] += reward / p[arm]
            weights = np.exp(gamma * sums / 2)
            p = (1 - gamma) * weights / weights.sum() + gamma / 2
        return p

    return chances


def ucb(m, n):
    index = m + np.sqrt(2 * np.log(n.sum() + 1) / n)
    return index == index.max()


def agrees(slope, exact):
    """Within four standard errors, which must be small enough to tell."""
    assert np.all(np.abs(slope.value - exact) <= 4 * slope.error)
    assert np.all(slope.error < 0.08 * np.abs(exact).max())


@pytest.mark.parametrize(
    ("agent", "name", "reference"),
    [
        (jb.agents.SoftElim(0.8), "width", soft_elim),
        (jb.agents.Softmax(0.4), "temperature", softmax),
        (jb.agents.Exp3(0.7), "exploration", exp3),
    ],
)
def test_the_score_function_matches_enumeration(agent, name, reference):
    found, value = jb.gradient(0, COINS, agent, HORIZON, runs=200_000), getattr(agent, name)
    assert list(found) == [f"agent.{name}"]
    assert found[name].step is None
    agrees(found[name], derivative(lambda x: exact_regret(reference(x)), value))
    assert abs(found.cost - exact_regret(reference(value))) < 4 * found.cost_error


def test_a_flax_policy_matches_enumeration():
    last = np.random.default_rng(0).normal(size=(3, 1)) / 2
    agent = jb.agents.NetworkPolicy(jb.learn.policy_network(0, hidden=3))
    first_path, last_path = parameters.real_leaves(agent, "network")
    agent = parameters.replaced(agent, {last_path: last})
    first = parameters.real_leaves(agent, "network")[first_path]

    def regret(first, last):
        def weigh(m, n):
            gaps = m.max() - m
            inputs = np.stack(
                [gaps * n**0.5, gaps, n**-0.5, np.full(2, np.log1p(n.sum()) / 5), np.ones(2)], 1
            )
            return np.exp(-2 * gaps**2 * n * np.exp(np.tanh(inputs @ first) @ last)[:, 0])

        return exact_regret(each_once_then(weigh))

    found = jb.gradient(0, COINS, agent, HORIZON, runs=200_000, parameters="network")
    units = np.eye(3)[:, :, None]
    agrees(
        found[last_path],
        np.array([[derivative(lambda h, e=e: regret(first, last + h * e), 0)] for e in units]),
    )
    corner = np.outer(np.eye(5)[4], np.eye(3)[2])
    slope = found[first_path]
    assert (
        abs(slope.value[4, 2] - derivative(lambda h: regret(first + h * corner, last), 0))
        < 4 * slope.error[4, 2]
    )


def test_a_policy_whose_state_starts_from_its_parameters():
    class Leaning(jb.Policy):
        start: np.ndarray
        rate: float

        def init(self, spec):
            return self.start

        def logits(self, state, context):
            return state

        def update(self, state, context, arm, reward):
            return state.at[arm].add(self.rate * (2 * reward - 1))

    def regret(start, rate):
        def chances(history):
            logs = start + [rate * sum(2 * r - 1 for a, r in history if a == arm) for arm in (0, 1)]
            return np.exp(logs) / np.exp(logs).sum()

        return exact_regret(chances)

    start = np.array([0.0, 0.5])
    found = jb.gradient(0, COINS, Leaning(start, 0.5), HORIZON, runs=50_000)
    agrees(found["rate"], derivative(lambda x: regret(start, x), 0.5))
    agrees(
        found["start"],
        np.array([derivative(lambda h, e=e: regret(start + h * e, 0.5), 0) for e in np.eye(2)]),
    )


@pytest.mark.parametrize(
    ("agent", "chances"), [(jb.agents.UCB(), each_once_then(ucb)), (jb.agents.SoftElim(), soft_elim(1))]
)
def test_smoothing_matches_enumeration_in_the_means(agent, chances):
    found = jb.gradient(0, COINS, agent, HORIZON, runs=40_000, parameters="env.means")
    agrees(
        found["means"],
        np.array([derivative(lambda h, e=e: exact_regret(chances, MEANS + h * e), 0) for e in np.eye(2)]),
    )
    assert found.summary().estimator.tolist() == ["smoothed"] * 2


def test_a_policy_that_derives_a_value_is_smoothed_rather_than_given_zero():
    class Sharp(jb.agents.Softmax):
        def __post_init__(self):
            self.sharpness = 1 / self.temperature

        def penalty(self, gaps, stats):
            return gaps * self.sharpness

    slope = jb.gradient(0, COINS, Sharp(0.4), HORIZON, runs=200_000)["temperature"]
    agrees(slope, derivative(lambda x: exact_regret(softmax(x)), 0.4))


class Walk(jb.Explorer):
    """Pulls arm 0 until wins and losses differ by 5."""

    def init(self, spec):
        return jnp.zeros(())

    def select(self, state, context, stream):
        return jnp.int32(0)

    def update(self, state, context, arm, reward):
        return state + 2 * reward - 1

    def verdict(self, state, context, stream):
        return jb.Verdict(jnp.int32(0), jnp.where(jnp.abs(state) >= 5, jnp.inf, 0))


def test_a_stopping_time_matches_the_gamblers_ruin():
    def duration(p):
        odds = ((1 - p) / p) ** 5
        return 5 / (2 * p - 1) * (1 - odds) / (1 + odds)

    found = jb.gradient(0, COINS, Walk(), delta=0.1, runs=40_000, parameters="means")
    agrees(found["means"], np.array([derivative(duration, 0.7), 0]))
    with pytest.raises(ValueError, match="no run stopped within 3 pulls"):
        jb.gradient(0, COINS, Walk(), delta=0.1, max_pulls=3, parameters="means")


def test_steps_shrink_where_two_arms_are_close():
    env = jb.envs.Gaussian([1.0, 0.7, -9.0], 0.5)
    found = jb.gradient(0, env, jb.explore.top_two(env.family), delta=0.1, runs=4000, parameters="env.means")
    slope = found["means"]
    assert slope.step.max() < 0.03
    assert slope.value[1] == pytest.approx(2 * found.cost / 0.3, rel=0.35)  # pulls go nearly as 1/gap²


def test_ucb1_has_the_sign_that_autodiff_gets_wrong():
    env, agent = jb.envs.Gaussian([1.0, 0.0], 1.0), jb.agents.UCB()

    def regret(env):
        return jax.vmap(lambda run: jb.rollout(0, env, agent, 200, run).regret[-1])(jnp.arange(500)).mean()

    assert jax.grad(regret)(env).means[1] < -7
    slope = jb.gradient(0, env, agent, 200, runs=100_000, parameters="env.means")["means"]
    assert abs(slope.value[1] - 3.8) < 3 * np.hypot(slope.error[1], 0.4)
    assert slope.error[1] < 0.4


def test_standard_errors_match_the_spread_over_seeds():
    found = [
        jb.gradient(seed, COINS, jb.agents.SoftElim(), 30, 2000, parameters=["width", "means"])
        for seed in range(40)
    ]
    for name in ("width", "means"):
        values, errors = np.array([g[name].value for g in found]), np.array([g[name].error for g in found])
        np.testing.assert_allclose(values.std(axis=0, ddof=1), errors.mean(axis=0), rtol=0.35)


def test_a_long_horizon_agrees_with_a_difference_of_simulations():
    env, horizon = jb.envs.Bernoulli([0.7, 0.4]), 9000  # past two of the host's partial sums
    found = jb.gradient(0, env, jb.agents.Softmax(0.3), horizon, runs=2048)
    low, high = (
        jb.simulate(1, env, jb.agents.Softmax(t), horizon, 2048).regret[:, -1].mean() for t in (0.29, 0.31)
    )
    assert abs(found["temperature"].value - (high - low) / 0.02) < 4 * found["temperature"].error
    assert found.cost == pytest.approx((high + low) / 2, rel=0.01)


def test_a_mean_at_the_edge_of_its_range_moves_one_way():
    slope = jb.gradient(0, jb.envs.Bernoulli([1.0, 0.0]), jb.agents.UCB(), 2, parameters="means")["means"]
    np.testing.assert_allclose(slope.value, [1, -1], atol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 5, "parameters": "scael"}, "did you mean 'agent.scale'"),
        ({"horizon": 5, "delta": 0.1}, "either horizon"),
        ({}, "either horizon"),
        ({"horizon": 5, "agent": jb.agents.Thompson(COINS.family)}, "name the parameters.*env.means"),
        (
            {"delta": 0.1, "agent": jb.explore.sbc(COINS.family, 8, 1), "parameters": "batch_size"},
            "no real number",
        ),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        jb.gradient(0, COINS, **({"agent": jb.agents.UCB()} | options))
