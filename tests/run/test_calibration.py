import numpy as np
import pytest
from scipy import stats

import jaxbandits as jb

MODEL = jb.models.alzheimers_six_states()


def test_the_six_states_need_under_five_pulls():
    proven = jb.explore.separation(MODEL)
    found = jb.calibrate(0, proven, 0.01, runs=100_000)
    table = found.summary()
    assert found.mean_pulls < 5 < 6 < found.proven_pulls
    assert table.error_bound.max() <= 0.01
    errors = np.round(table.error_rate * table.runs)
    np.testing.assert_allclose(stats.binom.cdf(errors, table.runs, table.error_bound), 0.01, rtol=1e-6)

    for state in range(6):
        row = jb.identify(1, jb.envs.Latent(MODEL, state), found.explorer, 0.01, 100_000).summary().iloc[0]
        assert row.error_low < 0.01
        assert row.mean_pulls == pytest.approx(table.mean_pulls[state], rel=0.02)

    results = jb.identify(
        2, jb.envs.Latent(MODEL, 0), {"a": found.explorer, "b": proven}, [0.1, 0.01, 1e-3], 2000
    )
    same = (results["a"].pulls == results["b"].pulls).all(axis=0)
    assert same.tolist() == [True, False, True]
    with pytest.raises(TypeError, match="unbatched Explorer"):
        jb.explore.min_visits(found.explorer, 2)


def test_batches_and_the_population_rule_are_calibrated_for_each_state():
    model = jb.LatentModel([[1, 0.6, 0.2], [0.7, 0.9, 0.2], [0.7, 0.6, 1]], 1.0, [0.8, 0.15, 0.05])
    found = jb.calibrate(
        0, jb.explore.min_visits(jb.explore.separation(model, "population"), 3), 0.05, 10_000
    )
    result = jb.identify(1, jb.envs.Latent(model, 1), found.explorer, 0.05, 20_000)
    assert 0.02 < 1 - result.correct.mean() < 0.053
    assert (result.pulls == 3 * result.batches).all()


def test_what_cannot_be_certified_is_refused():
    with pytest.raises(ValueError, match=r"too small for 200,000 runs.*at least 46,051,679"):
        jb.calibrate(0, jb.explore.separation(MODEL), 1e-6)
    with pytest.raises(TypeError, match="latent model"):
        jb.calibrate(0, jb.explore.top_two(jb.families.Bernoulli()), 0.1)
    with pytest.raises(ValueError, match="had not stopped after 2 pulls"):
        jb.calibrate(0, jb.explore.separation(MODEL), 0.01, max_pulls=2)
