"""w* and T* of arms that are unrelated (Garivier and Kaufmann 2016)."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandits.core import Optimum, Param, checks
from jaxbandits.core.arms import larger
from jaxbandits.families import Family, Pairs
from jaxbandits.solvers.allocation import balance, local_costs
from jaxbandits.solvers.roots import bisect

_ROUNDS = 24
_CANDIDATES = 16


def family_optimum(family: Family, means: Array, epsilon: Param) -> Optimum:
    """w* and T* among instances of one family."""
    return _family_optimum(family, means, epsilon, _candidates(len(means), epsilon))


def categorical_optimum(values: Array, probabilities: Array, epsilon: Param) -> Optimum:
    """w* and T* among all reward distributions on the range of `values`."""
    return _categorical_optimum(values, probabilities, epsilon, _candidates(len(probabilities), epsilon))


def _candidates(arms: int, epsilon: Param) -> int:
    """How many top arms to try as the answer: with ε > 0 the best need not be the cheapest to certify."""
    return min(arms, _CANDIDATES) if checks.traced(epsilon) or epsilon > 0 else 1


def _solve(
    costs: Callable[[Pairs], tuple[Array, Array]], means: Array, epsilon: Array, tried: int
) -> Optimum:
    if len(means) == 1:
        return Optimum(jnp.ones(1), jnp.zeros(()))

    def certify(leader: Array) -> Optimum:
        pairs = Pairs(leader, jnp.full_like(means, 1 / len(means)), means, epsilon)

        def improve(optimum: Optimum, _: None) -> tuple[Optimum, None]:
            leader_cost, rival_cost = costs(pairs._replace(counts=larger(optimum.weights, 1e-15)))
            return Optimum(*balance(leader_cost, rival_cost, pairs.is_leader, steps=5)), None

        weights, time = lax.scan(improve, Optimum(pairs.counts, jnp.zeros(())), length=_ROUNDS)[0]
        return Optimum(weights, jnp.where(jnp.all(pairs.is_leader | (pairs.gaps > 0)), time, jnp.inf))

    optima = lax.map(certify, lax.top_k(means, tried)[1])
    cheapest = jnp.argmin(optima.time)
    return Optimum(optima.weights[cheapest], optima.time[cheapest])


@jax.jit(static_argnums=3)
def _family_optimum(family: Family, means: Array, epsilon: Array, tried: int) -> Optimum:
    return _solve(family.costs, means, epsilon, tried)


@jax.jit(static_argnums=3)
def _categorical_optimum(values: Array, probabilities: Array, epsilon: Array, tried: int) -> Optimum:
    """The divergence to the closest distribution with another mean is Honda and Takemura's K_inf."""
    span = jnp.ptp(values)
    values, epsilon = (values - jnp.min(values)) / span, jnp.minimum(epsilon / span, 1 - 1e-5)

    def raise_mean(weights: Array, scores: Array, target: Array) -> tuple[Array, Array]:
        """K_inf for lifting the mean of `scores` in [0, 1] to `target`, and its slope in the target."""
        shortfall = (target[:, None] - scores) / larger(1 - target[:, None], 1e-6)

        def descent(share: Array) -> Array:
            return -jnp.sum(weights * shortfall / larger(1 + share[:, None] * shortfall, 1e-7), axis=1)

        share = bisect(descent, jnp.zeros_like(target), jnp.ones_like(target), 22)
        terms = jnp.log1p(larger(share[:, None] * shortfall, 1e-7 - 1))
        return jnp.sum(weights * terms, axis=1), share / larger(1 - target, 1e-6)

    def costs(pairs: Pairs) -> tuple[Array, Array]:
        ratio = pairs.counts / pairs.leader_count

        def moves(point: Array) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
            leader = raise_mean(probabilities[pairs.leader], 1 - values, 1 - point)
            return leader, raise_mean(probabilities, values, point + epsilon)

        def slope(point: Array) -> Array:
            leader, rival = moves(point)
            return ratio * rival[1] - leader[1]

        low, high = larger(pairs.means - epsilon, 0), jnp.minimum(pairs.leader_mean, 1 - epsilon)
        leader, rival = moves(bisect(slope, low, high, 20))
        return local_costs(leader[0], rival[0], ratio)

    return _solve(costs, jnp.sum(probabilities * values, axis=1), epsilon, tried)
