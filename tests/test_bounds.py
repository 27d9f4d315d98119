import jax
import numpy as np
import pytest

import jaxbandits as jb
from jaxbandits.bounds import characteristic_time, optimal_allocation

EIGHT = jb.envs.Gaussian([0.8, 0.65, 0.6, 0.55, 0.5, 0.45, 0.4, 0.35], 1.0)


@pytest.mark.parametrize(
    ("env", "time", "weights"),
    [
        (jb.envs.Bernoulli([0.5, 0.45, 0.43, 0.4]), 989.792, [0.41652, 0.39026, 0.13622, 0.05699]),
        (
            jb.envs.Bernoulli([0.3, 0.21, 0.2, 0.19, 0.18]),
            326.642,
            [0.33589, 0.2515, 0.17663, 0.13242, 0.10357],
        ),
        (EIGHT, 530.180, [0.35588, 0.317, 0.12831, 0.07268, 0.04751, 0.03371, 0.02525, 0.01966]),
        (jb.envs.Gaussian([0.0, 1.0], [1.0, 3.0]), 32.0, [0.25, 0.75]),
        (jb.envs.Gaussian([1e-6, 0.0], 1e-6), 8.0, [0.5, 0.5]),
        (jb.envs.Bernoulli([0.0, 1.0]), 1 / np.log(2), [0.5, 0.5]),
    ],
)
def test_reference_values(env, time, weights):
    assert characteristic_time(env) == pytest.approx(time, rel=2e-5)
    np.testing.assert_allclose(optimal_allocation(env), weights, atol=2e-5)


@pytest.mark.parametrize("epsilon", [0.0, 0.05])
def test_two_valued_categorical_is_bernoulli(epsilon):
    means = np.array([0.3, 0.5, 0.1])
    ratings = jb.envs.Categorical([2.0, 4.0], np.column_stack([1 - means, means]))
    coins = float(characteristic_time(jb.envs.Bernoulli(means), epsilon))
    assert characteristic_time(ratings, 2 * epsilon) == pytest.approx(coins, rel=1e-3)


def test_ties_and_one_arm():
    tied = jb.envs.Gaussian([1.0, 1.0], 1.0)
    assert characteristic_time(tied) == np.inf
    assert characteristic_time(tied, epsilon=0.1) == pytest.approx(800, rel=1e-4)
    assert characteristic_time(jb.envs.Gaussian([1.0], 1.0)) == 0


@pytest.mark.parametrize("means", [[0.0, 1.0], [1.0, 0.5, 0.0]])
def test_extreme_coins_give_finite_weights_and_gradients(means):
    env = jb.envs.Bernoulli(means)
    assert optimal_allocation(env).sum() == pytest.approx(1, abs=1e-5)
    assert np.isfinite(jax.grad(characteristic_time)(env).means).all()


@pytest.mark.parametrize("epsilon", [0.0, 0.05])
@pytest.mark.parametrize("make", [jb.envs.Bernoulli, lambda m: jb.envs.Gaussian(m, 0.5 + m)])
def test_gradients_match_finite_differences(float64, make, epsilon):
    def both(means):
        return jax.numpy.append(
            optimal_allocation(make(means), epsilon), characteristic_time(make(means), epsilon)
        )

    means, step = np.array([0.3, 0.6, 0.45]), 1e-3
    differences = np.stack(
        [(both(means + h) - both(means - h)) / (2 * step) for h in step * np.eye(3)], axis=1
    )
    np.testing.assert_allclose(jax.jacrev(both)(means), differences, rtol=5e-3, atol=2e-3)


@pytest.mark.parametrize(
    ("make", "values"),
    [
        (jb.envs.Gaussian, {"means": [0.3, 0.6, 0.45], "noise": [1.0, 1.0, 1.0]}),
        (lambda counts: jb.envs.Categorical([0, 1, 3], counts), {"counts": [[5.0, 3, 2], [2, 3, 5]]}),
        (
            lambda **x: jb.envs.Latent(jb.LatentModel(**x)),
            {"means": [[1, 0.6, 0.1], [0.7, 0.95, 0.2], [0.65, 0.5, 1]], "noise": [1.0, 0.8, 1.3]},
        ),
    ],
)
def test_sensitivities_match_finite_differences(float64, make, values):
    found = jb.bounds.sensitivity(make(**values), 0.05)
    assert set(found) == set(values)
    for name, value in values.items():
        direction = np.random.default_rng(0).normal(size=np.shape(value)) * 1e-3
        high, low = (
            jb.bounds.lower_bound(make(**values | {name: value + s * direction}), 0.05) for s in (1, -1)
        )
        assert np.sum(found[name] * direction) == pytest.approx(float(high - low) / 2, rel=0.01)
