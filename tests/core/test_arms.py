import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

from jaxbandits.core import Stream, arms
from jaxbandits.core.arms import near_best


@pytest.mark.parametrize("count", [1, 3, 17, 150])
def test_operations_on_a_tile_match_numpy(count):
    rng = np.random.default_rng(count)
    rows, arm, lanes = rng.normal(size=(count, 40)).astype("f"), rng.integers(count, size=40), np.arange(40)
    written = rows.copy()
    written[arm, lanes] = lanes

    @jax.jit
    def ours(rows):
        stream = Stream.of(0).at(0, lanes)
        folds = [f(rows) for f in (arms.total, arms.highest, arms.lowest, arms.log_total, arms.running_total)]
        choices = [arms.argmax(rows, stream), arms.first_highest(rows)]
        return [*folds, *choices, arms.take(rows, arm), arms.put(rows, arm, lanes.astype("f"))]

    folds = [rows.sum(0), rows.max(0), rows.min(0), special.logsumexp(rows, 0), rows.cumsum(0)]
    expected = [*folds, rows.argmax(0), rows.argmax(0), rows[arm, lanes], written]
    for got, wanted in zip(ours(rows), expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-4)


@pytest.mark.parametrize("count", [3, 10, 40])
def test_ties_break_evenly_and_afresh_at_each_step(count):
    scores = jnp.zeros((count + 1, 60_000)).at[1].set(-1)
    first, second = (np.asarray(arms.argmax(scores, Stream.of(1).at(t, jnp.arange(60_000)))) for t in (0, 1))
    counts = np.bincount(first, minlength=count + 1)
    assert counts[1] == 0
    assert stats.chisquare(np.delete(counts, 1)).pvalue > 1e-3
    assert np.mean(first == second) == pytest.approx(1 / count, rel=0.1)


def test_draw_follows_the_weights_and_skips_zeros():
    weights = jnp.array([0.0, 3.0, 0.0, 1.0, 0.0])[:, None]
    rows = arms.draw(weights, jnp.linspace(0, 1 - 2**-24, 4000))
    np.testing.assert_allclose(np.bincount(rows, minlength=5), [0, 3000, 0, 1000, 0], rtol=2e-3)


def test_a_gap_of_exactly_epsilon_is_near_in_float32():
    means = jnp.linspace(0, 3, 31)
    assert near_best(means[:-1], means[1:], jnp.float32(0.1)).all()
    assert not near_best(means[:-1], means[1:], jnp.float32(0.0999)).any()
