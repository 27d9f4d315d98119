import jax
import numpy as np
import pytest

import jaxbandits as jb
from jaxbandits.core import parameters
from jaxbandits.core.parameters import Range

MODEL, NOISY = jb.models.alzheimers_six_states(), jb.families.Gaussian(2.0)


def test_a_name_is_the_end_of_a_path():
    paths = parameters.named({"env": jb.envs.Gaussian([0, 1]), "agent": jb.agents.Thompson(NOISY)})
    assert set(parameters.find("noise", paths)) == {"env.noise", "agent.family.noise"}
    assert parameters.find("agent.noise", paths) == ["agent.family.noise"]
    with pytest.raises(ValueError, match="unknown parameter 'oise'"):
        parameters.find("oise", paths)


def test_derived_values_follow_a_change():
    assert parameters.replaced(jb.envs.Preference([[0, 1]]), {"noise": 3.0}).model.noise == 3
    changed = parameters.replaced(jb.explore.sbc(NOISY, 8, 1), {"rule.batch_size": 64})
    assert jax.tree.leaves(changed) == jax.tree.leaves(jb.explore.sbc(NOISY, 64, 1))
    with pytest.raises(ValueError, match="noise must be positive"):
        parameters.replaced(jb.agents.Thompson(NOISY), {"family.noise": -1})


@pytest.mark.parametrize(
    "module",
    [
        jb.envs.Latent(MODEL),
        jb.envs.TimeEffects(jb.envs.Categorical([1, 2], [[1, 2], [3, 4]])),
        jb.envs.RandomLinear(3, 2),
        jb.envs.Preference([[0, 1], [1, 0]]),
        jb.envs.ContinuousLatent.random(0),
        jb.agents.Posterior(jb.envs.ContinuousLatent.random(0).model),
        jb.agents.PreferenceThompson([[0, 1]], 1.0),
        jb.agents.LinUCB(),
        jb.explore.min_visits(jb.explore.llpt(MODEL), 2),
        jb.explore.batch_racing(NOISY, 4),
    ],
)
def test_rebuilding_with_the_same_values_changes_nothing(module):
    rebuilt = parameters.replaced({"x": module}, parameters.real_leaves({"x": module}, "x"))["x"]
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-6), rebuilt, module)


def test_ranges_come_from_the_constructors():
    def accepted(module, path):
        return Range.accepted(module, path, np.asarray(getattr(module, path)))

    assert accepted(jb.envs.Gaussian([0.2, 0.4]), "means") == (-np.inf, np.inf)
    assert accepted(jb.envs.Bernoulli([0.2, 1.0]), "means") == (0, 1)
    assert accepted(jb.agents.UCB(0.0), "scale") == (0, np.inf)


@pytest.mark.parametrize("limits", [Range(), Range(0.0), Range(high=2.0), Range(-1.0, 3.0)])
def test_a_range_maps_to_the_line_and_back(limits):
    value = np.array([0.3, 1.7])
    free = limits.free(value)
    np.testing.assert_allclose(limits.bound(free), value)
    np.testing.assert_allclose(limits.slope(free), (limits.bound(free + 1e-6) - value) / 1e-6, rtol=1e-4)
