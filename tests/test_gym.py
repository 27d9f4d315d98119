import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import jaxbandits as jb
import jaxbandits.gym


@pytest.mark.parametrize("kind", jaxbandits.gym.DEFAULTS)
def test_gymnasiums_own_check_passes(kind):
    check_env(gymnasium.make(f"jaxbandits/{kind}-v0").unwrapped)


def test_every_environment_has_an_id():
    assert set(jb.envs.__all__) - {"Random", "alzheimers"} < set(jaxbandits.gym.DEFAULTS)


def test_vector_episodes_pay_the_means_and_restart():
    envs = gymnasium.make_vec("jaxbandits/Linear-v0", num_envs=500, horizon=2, noise=1e-3)
    seen, _ = envs.reset(seed=0)
    first, arms = seen, np.arange(500) % 2
    for last in (False, True):
        expected = seen[np.arange(500), arms]
        best = seen.max(axis=1)
        seen, rewards, terminated, truncated, info = envs.step(arms)
        np.testing.assert_allclose(rewards, expected, atol=0.01)
        np.testing.assert_allclose(info["regret"], best - expected, atol=1e-6)
        assert (truncated == last).all()
        assert not terminated.any()
    seen, rewards, *_ = envs.step(arms)
    assert not rewards.any()
    assert (seen != first).all()
    with pytest.raises(ValueError, match="arm from 0 to 1"):
        envs.step(arms + 1)
