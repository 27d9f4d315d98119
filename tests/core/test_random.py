import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.extend.random import threefry_2x32
from scipy import stats

from jaxbandits.core import Stream
from jaxbandits.core.gamma import beta, gamma
from jaxbandits.core.random import threefry


def tile(runs, step=0):
    return Stream.of(3).at(step, jnp.arange(runs))


def test_threefry_is_jaxs_own():
    key, words = (
        np.uint32([17, 2**31 + 5]),
        np.random.default_rng(0).integers(2**32, size=(2, 50), dtype=np.uint32),
    )
    np.testing.assert_array_equal(threefry(*jnp.asarray(key), *jnp.asarray(words)), threefry_2x32(key, words))


@pytest.mark.parametrize("shape", [(), (5,)])
def test_normal_draws_follow_the_normal_law_into_the_tails(shape):
    draws = np.asarray(jax.jit(lambda s: s.normal(shape))(tile(4_000_000 // (5 if shape else 1)))).ravel()
    assert stats.kstest(draws[::7], "norm").pvalue > 1e-3
    for side in (draws, -draws):
        for cut in (2, 3, 4):
            assert stats.binomtest(int((side > cut).sum()), len(draws), stats.norm.sf(cut)).pvalue > 1e-4


def test_draws_are_uncorrelated_across_elements_steps_forks_and_kinds():
    stream = tile(200_000)
    others = [
        stream.at(1).normal(),
        stream.fork(1).normal(),
        stream.uniform(),
        stream.integers(7),
        stream.tie_bits(),
    ]
    draws = np.vstack([stream.normal(6), *others]).astype(float)
    for values in (draws, (draws - draws.mean(1, keepdims=True)) ** 2):
        assert np.abs(np.corrcoef(values) - np.eye(len(values))).max() < 0.012


def test_a_run_draws_the_same_alone_and_in_a_tile():
    np.testing.assert_allclose(
        tile(8, 4).normal((3, 3))[..., 5], Stream.of(3, 5, 4).normal((3, 3)), atol=1e-6
    )


def test_a_seed_and_its_jax_key_give_one_stream():
    keys = (7, jax.random.key(7), jax.random.PRNGKey(7), np.int64(7))
    assert len({float(Stream.of(key).normal()) for key in keys}) == 1


def test_gamma_and_beta_follow_their_laws():
    shapes = np.geomspace(1, 1e6, 19)
    tiled = jnp.broadcast_to(shapes[:, None], (19, 20_000))
    for shape, draws in zip(shapes, jax.jit(gamma)(tiled, tile(20_000)), strict=True):
        assert stats.kstest(draws, "gamma", (shape,)).pvalue > 1e-4
    draws = jax.jit(beta)(tiled[:2], tiled[2:4], tile(20_000))
    assert stats.kstest(draws[1], "beta", (shapes[1], shapes[3])).pvalue > 1e-3
