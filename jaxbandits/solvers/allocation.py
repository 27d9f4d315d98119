"""The allocation of pulls that best separates a leader from all its rivals."""

import jax.numpy as jnp
from jax import Array, lax

from jaxbandits.core.arms import highest, larger, once, total


def balance(leader_cost: Array, rival_cost: Array, is_leader: Array, steps: int) -> tuple[Array, Array]:
    """Minimise max_b (α_b/w_leader + β_b/w_b) over the simplex, for α `leader_cost` and β `rival_cost`.

    At the optimum w_b/w_leader = β_b/(r - α_b), where r solves F(r) = Σ α_b β_b/(r - α_b)² = 1. Newton's
    method on 1/√F rises to that root from the left, and is exact when all rivals are alike.

    Returns:
        The weights, and the value that they attain.
    """
    alpha = once(jnp.where(is_leader, 0, leader_cost))
    beta = once(jnp.where(is_leader, 0, rival_cost))
    start = lax.stop_gradient(alpha + larger(jnp.sqrt(alpha) * jnp.sqrt(beta), alpha * 1e-6))
    root = once(highest(start))
    for _ in range(steps):
        inverse = 1 / (root - alpha)
        terms = (alpha * inverse) * (beta * inverse)
        value, slope = total(terms), total(terms * inverse)
        root = once(larger(root + value * (jnp.sqrt(value) - 1) / slope, root * (1 - 1e-7)))
    ratios = once(jnp.where(is_leader, 1, beta / (root - alpha)))
    size = once(total(ratios))
    return ratios / size, root * size


def local_costs(leader_divergence: Array, rival_divergence: Array, ratio: Array) -> tuple[Array, Array]:
    """The α and β for which 1/(α/w_leader + β/w_b) has a pair's evidence and slope at w_b/w_leader = `ratio`.

    The divergences are from each arm to the closest instance in which the rival wins. Repeating
    `balance` on these costs converges to the optimal allocation of any family.
    """
    leader, rival = larger(leader_divergence, 1e-14), larger(rival_divergence, 1e-14)
    evidence = leader + ratio * rival
    return leader / evidence / evidence, rival * (ratio / evidence) ** 2
