"""Stopping rules for arms that are unrelated. Each gives evidence on the scale of log(1/δ)."""

import math

import jax.numpy as jnp
from jax import Array

from jaxbandits.beliefs import ArmStats
from jaxbandits.core import once
from jaxbandits.core.arms import larger, lowest
from jaxbandits.families import Family, Pairs


def mixture(family: Family, stats: ArmStats, pairs: Pairs) -> Array:
    """Proven: Ville's inequality for each pair's mixture, and a union over the K - 1 wrong arms."""
    return _weakest(family.mixture(pairs), stats, pairs) - math.log(max(len(stats.counts) - 1, 1))


def heuristic(family: Family, stats: ArmStats, pairs: Pairs) -> Array:
    """Unproven: min_b Z_ab against log((1 + log t)/δ), as in the papers' experiments."""
    allowance = jnp.log(1 + jnp.log(larger(stats.pulls, 1).astype(float)))
    return _weakest(family.likelihood_ratio(pairs), stats, pairs) - allowance


def _weakest(statistics: Array, stats: ArmStats, pairs: Pairs) -> Array:
    return lowest(
        once(jnp.where(pairs.is_leader, jnp.inf, jnp.where(stats.counts > 0, statistics, -jnp.inf)))
    )


THRESHOLDS = {"mixture": mixture, "heuristic": heuristic}
