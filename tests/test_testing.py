import itertools

import jax.numpy as jnp
import pytest

import jaxbandits as jb
from jaxbandits import testing

COINS, NOISY = jb.families.Bernoulli(), jb.envs.Gaussian([0.0, 1.0, 2.0], [1.0, 2.0, 3.0])


@pytest.mark.parametrize(
    ("agent", "env"),
    [
        (jb.agents.UCB(), None),
        (jb.agents.Thompson(COINS), None),
        (jb.agents.KLUCB(NOISY.family), NOISY),
        (jb.agents.EpsilonGreedy(), None),
        (jb.agents.SoftElim(), None),
        (jb.agents.Exp3(), None),
        (jb.agents.LinearThompson(), jb.envs.RandomLinear(3, 3)),
        (jb.explore.track_and_stop(NOISY.family, "C"), NOISY),
        (jb.explore.top_two_thompson(NOISY.family), NOISY),
    ],
)
def test_built_in_agents_keep_the_contract(agent, env):
    testing.check_agent(agent, env)


@pytest.mark.parametrize(
    "env",
    [
        jb.envs.Categorical([1, 2, 5], [[1, 0, 3], [2, 2, 1], [0, 1, 0]]),
        jb.envs.Linear([[1.0, 2.0], [0.0, -1.0]], [0.5, 1.0]),
        jb.envs.RandomBernoulli(3, 0.2, 0.9),
        jb.envs.RandomGaussian(3, centre=[0.0, 1.0, 2.0]),
    ],
)
def test_built_in_environments_keep_the_contract(env):
    testing.check_environment(env)


CALLS = itertools.count()


class Impure(jb.agents.UCB):
    def select(self, state, context, stream):
        return jnp.int32(next(CALLS) % 4)


class OutOfRange(jb.agents.UCB):
    def select(self, state, context, stream):
        return state.pulls


class WrongAxis(jb.agents.UCB, broadcasts=True):
    def index(self, stats, stream):
        return stats.means + jnp.arange(4.0)


class Named(jb.agents.UCB):
    name: str = "mine"


class Biased(jb.envs.Gaussian):
    def true_means(self, state, context):
        return self.means + 0.5


@pytest.mark.parametrize(
    ("agent", "message"),
    [(Impure(), "hidden state"), (OutOfRange(), "of 4 arms"), (WrongAxis(), "run axis"), (Named(), "static")],
)
def test_broken_agents_are_caught(agent, message):
    with pytest.raises(AssertionError, match=message):
        testing.check_agent(agent)


def test_rewards_that_miss_their_means_are_caught():
    with pytest.raises(AssertionError, match="true_means"):
        testing.check_environment(Biased([0.0, 1.0]))
