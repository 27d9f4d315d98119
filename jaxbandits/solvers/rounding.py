"""Sharing a whole number of pulls among arms, along the first axis."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbandits.core.arms import highest, larger, once, smaller, total

_PAIRWISE = 64  # up to this many arms, comparing all pairs in vector registers beats a sort


class Ranking(NamedTuple):
    """Arms by falling score. Equal scores go by `priority`, whose values are distinct."""

    scores: Array
    priority: Array

    def ahead(self, values: Array) -> Array:
        """For each arm, the sum of `values` over the arms before it."""
        scores, priority = once((self.scores, jnp.broadcast_to(self.priority, self.scores.shape)))
        if len(scores) <= _PAIRWISE:
            before = (scores[:, None] > scores) | (
                (scores[:, None] == scores) & (priority[:, None] > priority)
            )
            return once(total(jnp.where(before, values[:, None], 0)))
        order = jnp.lexsort((~priority, -scores), axis=0)
        ordered = jnp.take_along_axis(values, order, axis=0)
        return jnp.take_along_axis(jnp.cumsum(ordered, axis=0) - ordered, jnp.argsort(order, axis=0), axis=0)

    @property
    def ranks(self) -> Array:
        return self.ahead(jnp.ones(self.scores.shape, jnp.int32))


def levelled(deficits: Ranking, chosen: Array, pulls: Array) -> Array:
    """Shares of `pulls` that bring the chosen arms' deficits down to one level. They must be the top arms."""
    scores = jnp.where(chosen, deficits.scores, 0)
    levels = (deficits.ahead(scores) + scores - pulls) / (deficits.ranks + 1)
    return jnp.where(chosen, larger(scores - once(highest(jnp.where(chosen, levels, -jnp.inf))), 0), 0)


def in_order(deficits: Ranking, chosen: Array, pulls: Array) -> Array:
    """Each chosen arm in turn takes the whole part of its positive deficit, while pulls are left."""
    wanted = once(jnp.where(chosen, jnp.floor(larger(deficits.scores, 0)), 0))
    return smaller(wanted, larger(pulls - deficits.ahead(wanted), 0))


def largest_remainders(shares: Array, pulls: Array, priority: Array) -> Array:
    """Whole numbers near `shares`, zero where they are, that sum to `pulls` exactly."""
    shares = once(shares)
    whole = shares.astype(jnp.int32)
    ranks = Ranking(jnp.where(shares > 0, shares - whole, -1), priority).ranks
    counts = once(whole + ((ranks < once(pulls - total(whole))) & (shares > 0)))
    # Rounding in very large shares can leave a pull over or short.
    return once(counts + jnp.where(ranks == 0, once(pulls - total(counts)), 0))
