import numpy as np
import pytest
from scipy import stats

import jaxbandits as jb


def test_the_crossover_has_its_exact_chance():
    env, visits = jb.envs.Gaussian([0.0, 0.5], 1.0), np.array([40, 2, 10])
    results = jb.fixed_budget(0, env, jb.explore.sbc(env.family, 4, 0), visits, runs=20_000)
    table = results["crossover"].summary()
    np.testing.assert_allclose(table.success, stats.norm.cdf(0.5 * np.sqrt(visits / 4)), atol=0.01)
    for result in results.values():
        np.testing.assert_array_equal(result.pulls, np.tile(visits, (20_000, 1)))
        np.testing.assert_allclose(result.summary().success, (result.arm == 1).mean(axis=0))
    assert results.plot().get_xlabel() == "visits"


def test_a_model_beats_the_crossover_and_epsilon_widens_success():
    model = jb.models.alzheimers_six_states()
    env, explorer = jb.envs.Latent(model), jb.explore.separation(model)
    exact, loose = (jb.fixed_budget(0, env, explorer, 8, 4000, epsilon).summary() for epsilon in (0, 100))
    assert exact.success_low[0] > 0.97 > 0.7 > exact.success_high[1]
    assert loose.success.tolist() == [1, 1]
    with pytest.raises(ValueError, match="visits"):
        jb.fixed_budget(0, env, explorer, 2.5)
