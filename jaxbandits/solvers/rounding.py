"""Sharing a whole number of pulls among arms, along the first axis."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandits.core.arms import highest, larger, once, smaller, total

_PAIRWISE = 64  # up to this many arms, comparing all pairs in vector registers beats a sort


class Ranking(NamedTuple):
    """Arms by falling score. Equal scores go by `priority`, whose values are distinct.

    With `leading`, only that many first arms need be right. The rest then come after them, in no order.
    """

    scores: Array
    priority: Array
    leading: Array | None = None

    def ahead(self, values: Array) -> Array:
        """For each arm, the sum of `values` over the arms before it."""
        scores, priority = once((self.scores, jnp.broadcast_to(self.priority, self.scores.shape)))
        if len(scores) <= _PAIRWISE:
            before = (scores[:, None] > scores) | (
                (scores[:, None] == scores) & (priority[:, None] > priority)
            )
            return once(total(jnp.where(before, values[:, None], 0)))
        if self.leading is None:
            return _by_sorting(scores, priority, values)
        return _among_leading(scores, priority, values, jnp.max(self.leading))

    @property
    def ranks(self) -> Array:
        return self.ahead(jnp.ones(self.scores.shape, jnp.int32))


def _by_sorting(scores: Array, priority: Array, values: Array) -> Array:
    order = jnp.lexsort((~priority, -scores), axis=0)
    ordered = jnp.take_along_axis(values, order, axis=0)
    return jnp.take_along_axis(jnp.cumsum(ordered, axis=0) - ordered, jnp.argsort(order, axis=0), axis=0)


@jax.jit  # so that repeated calls in one step are recognised as the same
def _among_leading(scores: Array, priority: Array, values: Array, leading: Array) -> Array:
    def take_top(_: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        left, sums = carry
        tied = once(left == once(highest(left)))
        top = once(tied & (priority == once(highest(jnp.where(tied, priority, 0)))))
        left = once(jnp.where(top, -jnp.inf, left))
        return left, sums + jnp.where(left > -jnp.inf, once(total(jnp.where(top, values, 0))), 0)

    return lax.cond(
        leading <= _PAIRWISE,
        lambda: lax.fori_loop(0, leading, take_top, (scores, jnp.zeros_like(values)))[1],
        lambda: _by_sorting(scores, priority, values),
    )


def levelled(deficits: Ranking, chosen: Array, pulls: Array) -> Array:
    """Shares of `pulls` that bring the chosen arms' deficits down to one level. They must be the top arms."""
    scores = jnp.where(chosen, deficits.scores, 0)
    levels = (deficits.ahead(scores) + scores - pulls) / (deficits.ranks + 1)
    return jnp.where(chosen, larger(scores - once(highest(jnp.where(chosen, levels, -jnp.inf))), 0), 0)


def in_order(deficits: Ranking, chosen: Array, pulls: Array) -> Array:
    """Each chosen arm in turn takes the whole part of its positive deficit, while pulls are left."""
    wanted = once(jnp.where(chosen, jnp.floor(larger(deficits.scores, 0)), 0))
    return smaller(wanted, larger(pulls - deficits.ahead(wanted), 0))


def largest_remainders(shares: Array, pulls: Array, ties: Ranking) -> Array:
    """Whole numbers near `shares`, zero where they are, that sum to `pulls`. Ties go as in `ties`."""
    shares = once(shares)
    whole = shares.astype(jnp.int32)
    ranks = ties._replace(scores=jnp.where(shares > 0, shares - whole, -1)).ranks
    counts = once(whole + ((ranks < once(pulls - total(whole))) & (shares > 0)))
    # Rounding in very large shares can leave a pull over or short.
    return once(counts + jnp.where(ranks == 0, once(pulls - total(counts)), 0))
