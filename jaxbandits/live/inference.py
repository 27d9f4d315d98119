"""What one patient's rewards say, at any time and however the treatments were chosen."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandits.core import Param
from jaxbandits.families import Bernoulli, Family, Pairs
from jaxbandits.solvers.roots import halved

FALSE_ALARM = 1e-3
_REPEATS = 5
_WIDER = np.array([2.0, 4.0, 16.0, 256.0])  # alternatives to the stated variance, as multiples of it
_PRIOR_PULLS = np.array([1 / 16, 1 / 2, 4, 32])
_LOG_REACH = 40.0  # widths are sought within this many powers of e from 1


class Rewards(NamedTuple):
    """Each arm's count, mean, and mean squared deviation; the last two are 0 for an arm not yet tried."""

    counts: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @staticmethod
    def of(arm: np.ndarray, reward: np.ndarray, arms: int) -> "Rewards":
        counts = np.bincount(arm, minlength=arms)
        means = np.bincount(arm, reward, arms) / np.maximum(counts, 1)
        return Rewards(
            counts, means, np.bincount(arm, (reward - means[arm]) ** 2, arms) / np.maximum(counts, 1)
        )


def difference_intervals(family: Family, rewards: Rewards, reference: int, delta: float) -> np.ndarray:
    """(2, arms): bounds on each mean less the reference's.

    They invert the stopping rule's mixture, with a union over all pairs. So with chance 1 - δ every pair's
    interval holds at every visit.
    """
    arms, span = len(rewards.counts), getattr(family, "high", np.inf) - getattr(family, "low", -np.inf)
    level = math.log(max(arms * (arms - 1) // 2, 1)) - math.log(delta)
    widths = np.asarray(_widths(family, rewards, reference, level), float)
    widths[:, (rewards.counts == 0) | (rewards.counts[reference] == 0)] = np.inf
    return np.clip(rewards.means - rewards.means[reference] + widths * [[-1], [1]], -span, span)


@jax.jit
def _widths(family: Family, rewards: Rewards, reference: Array, level: Array) -> Array:
    def width(pair: Array) -> Array:
        """How far the second arm's lead over the first may be above the observed one."""
        counts, means, variances = (jnp.asarray(x)[pair] for x in rewards)
        own = jax.tree.map(lambda x: x[pair] if jnp.ndim(x) else x, family).given(counts, means, variances)
        sizes = jnp.maximum(counts, 1).astype(float)

        def excess(log_width: Array) -> Array:
            # Means that do not matter in themselves are dropped, or a narrow width would round away.
            centres = means if isinstance(family, Bernoulli) else 0 * means
            pairs = Pairs(jnp.int32(0), sizes, centres, centres[1] - centres[0] + jnp.exp(log_width))
            return jnp.nan_to_num(own.mixture(pairs)[1], nan=jnp.inf) - level

        found = halved(excess, jnp.asarray(-_LOG_REACH), jnp.asarray(_LOG_REACH), 22)
        return jnp.where(found < _LOG_REACH - 1, jnp.exp(found), jnp.inf)

    others = jnp.arange(len(rewards.counts))
    pairs = jnp.stack([others, jnp.full_like(others, reference)], axis=1)
    return jax.vmap(jax.vmap(width))(jnp.stack([pairs, pairs[:, ::-1]]))


def _log_mean(logs: np.ndarray) -> np.ndarray:
    return np.logaddexp.reduce(logs, axis=0) - math.log(len(logs))


def _wider(pulls: int, squares: Param) -> np.ndarray:
    """The log likelihood ratios of larger variances, from the sum of squared errors in units of the noise."""
    return (np.multiply.outer(1 - 1 / _WIDER, squares).T - pulls * np.log(_WIDER)).T / 2


def too_noisy(rewards: Rewards, noise: Param) -> bool:
    """Whether the rewards vary more than `noise` allows, whatever the arms' means."""
    squares = np.sum(rewards.counts * rewards.variances / np.square(noise))
    return bool(_log_mean(_wider(rewards.counts.sum(), squares)) > -math.log(FALSE_ALARM))


def repeats(rewards: Rewards) -> bool:
    """Whether some arm's rewards are all the same, too often for any Gaussian."""
    return bool(
        np.any((rewards.counts >= _REPEATS) & (np.sqrt(rewards.variances) <= 1e-12 * np.abs(rewards.means)))
    )


def fits_no_state(rewards: Rewards, means: np.ndarray, noise: Param, any_level: bool) -> bool:
    """Whether every state is refuted by a martingale that bets on other means or on more noise."""
    counts, errors = rewards.counts, rewards.means - means

    def least_squares(weights: np.ndarray) -> np.ndarray:
        weights = weights / np.square(noise)
        level = (errors @ weights / weights.sum())[:, None] if any_level and counts.any() else 0
        return (errors - level) ** 2 @ weights

    within = np.sum(counts * rewards.variances / np.square(noise))
    shifted = [
        (least_squares(counts**2 / (counts + k)) + np.log(k / (counts + k)).sum()) / 2 for k in _PRIOR_PULLS
    ]
    evidence = _log_mean(np.concatenate([_wider(counts.sum(), within + least_squares(counts)), shifted]))
    return bool(evidence.min() > -math.log(FALSE_ALARM))
