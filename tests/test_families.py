import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize, special

from jaxbandits.families import Bernoulli, Gaussian, Pairs


def kl(p, q):
    return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)


def pairs(counts, means, epsilon=0.0):
    return Pairs(jnp.int32(0), jnp.array(counts, float), jnp.array(means, float), epsilon)


def test_gaussian_statistics_match_their_formulas():
    n, m, noise, grid = (
        np.array([300, 40.0]),
        np.array([1.0, 0.2]),
        np.array([2.0, 0.5]),
        8.0 ** np.arange(-1, 5),
    )
    family, state = Gaussian(noise), pairs(n, m, 0.1)
    assert family.likelihood_ratio(state)[1] == pytest.approx(0.9**2 / 2 / np.sum(noise**2 / n), rel=1e-5)
    terms = [
        np.exp(0.9**2 / 2 / np.sum(noise**2 * (n + k) / n**2)) * k / np.sqrt(np.prod(n + k)) for k in grid
    ]
    assert family.mixture(state)[1] == pytest.approx(np.log(np.mean(terms)), rel=1e-5)


@pytest.mark.parametrize("epsilon", [0.0, 0.07])
@pytest.mark.parametrize(
    ("wins", "counts"), [((30, 9), (50, 40)), ((5, 0), (5, 3)), ((50_400, 9_900), (1e5, 2e4))]
)
def test_bernoulli_statistics_match_direct_minimisation(wins, counts, epsilon):
    wins, n = np.array(wins), np.array(counts)
    m = wins / n
    cost = lambda x: n[0] * kl(m[0], x) + n[1] * kl(m[1], x + epsilon)  # noqa: E731
    ratio = optimize.minimize_scalar(cost, bounds=(1e-9, 1 - epsilon - 1e-9), options={"xatol": 1e-10}).fun
    best = special.xlogy(wins, m) + special.xlogy(n - wins, 1 - m)
    regrets = best - special.betaln(wins + 0.5, n - wins + 0.5) + np.log(np.pi)
    state = pairs(n, m, epsilon)
    assert Bernoulli().likelihood_ratio(state)[1] == pytest.approx(ratio, rel=1e-3)
    assert Bernoulli().mixture(state)[1] == pytest.approx(ratio - regrets.sum(), rel=1e-3, abs=0.02)


def test_bernoulli_upper_bound_solves_its_equation():
    grid = np.meshgrid([0, 0.001, 0.1, 0.5, 0.9, 0.999], [1, 3, 30, 1e3, 1e6], [0.7, 7, 30])
    p, n, level = (x.ravel() for x in grid)
    high = 1 - 1e-15
    exact = [
        optimize.brentq(lambda q, a=a, c=c: kl(a, q) - c, a + 1e-15, high) if kl(a, high) > c else 1
        for a, c in zip(p, level / n, strict=True)
    ]
    np.testing.assert_allclose(Bernoulli().upper_bound(n, p, level) - p, exact - p, rtol=0.01, atol=1e-6)
