import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads
from scipy.optimize import isotonic_regression

from jaxbandits.solvers import isotonic


@pytest.mark.parametrize("size", [1, 2, 8, 50, 700])
@pytest.mark.parametrize("increasing", [True, False])
def test_agrees_with_scipy_with_ties_and_zero_weights(size, increasing):
    rng = np.random.default_rng(size)
    y = np.round(rng.normal(size=(2, 300, size)) + np.linspace(0, 2, size), 1)
    weights = rng.exponential(size=y.shape) * (rng.random(y.shape) < 0.7)
    weights[..., size // 2] += 0.1
    fits = np.asarray(jax.vmap(jax.vmap(lambda y, w: isotonic(y, w, increasing)))(y, weights))
    assert (np.diff(fits) * (1 if increasing else -1) >= 0).all()
    for values, w, fit in zip(*(x.reshape(-1, size) for x in (y, weights, fits)), strict=True):
        expected = isotonic_regression(values[w > 0], weights=w[w > 0], increasing=increasing).x
        np.testing.assert_allclose(fit[w > 0], expected, atol=1e-5)


@pytest.mark.parametrize("size", [9, 200])
def test_derivatives(float64, size):
    rng = np.random.default_rng(0)
    y, weights = rng.normal(size=size) + np.linspace(0, 3, size), rng.uniform(0.5, 2, size)
    check_grads(isotonic, (jnp.asarray(y), jnp.asarray(weights)), order=2, eps=1e-6, rtol=1e-4, atol=1e-4)


def test_zero_weights_and_missing_values():
    np.testing.assert_allclose(isotonic([3, 1, 2, 0], [1, 0, 0, 1]), 1.5)
    np.testing.assert_allclose(isotonic([3, 1, 2, 4], [0, 0, 0, 0]), [2, 2, 2, 4])
    np.testing.assert_allclose(isotonic([1, np.nan, 2, np.nan], [1, 0, 1, 0]), [1, 2, 2, 2])
    assert np.isnan(isotonic([1, np.nan, 2])).all()
    with pytest.raises(ValueError, match="weights"):
        isotonic([1, 2], [1, -1])


def test_jacobians_need_no_tolerance():
    np.testing.assert_array_equal(jax.jacrev(isotonic)(jnp.array([1e-9, 2e-9, 3e-9])), np.eye(3))
    y, weights = jnp.array([0.5, 0.0]), jnp.array([2.0, 1.0])
    np.testing.assert_allclose(isotonic(y, weights), 1 / 3, rtol=1e-6)
    np.testing.assert_allclose(jax.jacfwd(isotonic)(y, weights), [[2 / 3, 1 / 3]] * 2, rtol=1e-6)


@pytest.mark.parametrize("size", [50, 500])
def test_a_large_level_cancels_no_digits(size):
    y = (1e4 + 0.1 * np.random.default_rng(0).normal(size=size)).astype("f")
    np.testing.assert_allclose(isotonic(y), isotonic_regression(y.astype(float)).x, atol=0.002, rtol=0)
