"""What agents and explorers need to know of a kind of reward."""

from typing import NamedTuple

from jax import Array

from jaxbandits.core import Module, Param, Stream, once, one_hot, take


class Pairs(NamedTuple):
    """A leader against every arm. `counts` are positive floats, and need not be whole."""

    leader: Array
    counts: Array
    means: Array
    epsilon: Param

    @property
    def is_leader(self) -> Array:
        return one_hot(self.leader, len(self.means))

    @property
    def leader_count(self) -> Array:
        return once(take(self.counts, self.leader))

    @property
    def leader_mean(self) -> Array:
        return once(take(self.means, self.leader))

    @property
    def gaps(self) -> Array:
        return self.leader_mean - self.means + self.epsilon


class Family(Module):
    """A kind of reward. Methods on `Pairs` return one row for each arm; the leader's row is arbitrary."""

    @property
    def needs_variances(self) -> bool:
        return False

    def given(self, counts: Array, means: Array, variances: Array | None) -> "Family":
        """The family to compute with, after rewards with these statistics."""
        return self

    def check_reward(self, reward: float) -> None:
        """Refuse a reward that this family cannot hold."""

    def check_arms(self, arms: int) -> None:
        """Refuse parameters that are given for another number of arms."""

    def check_covers(self, rewards: "Family") -> None:
        """Refuse an environment whose rewards this family cannot hold."""

    def spread(self) -> Param:
        """A σ for which rewards are σ-sub-Gaussian: one number, or one for each arm."""
        raise NotImplementedError

    def divergence(self, mean: Array, other: Array) -> Array:
        """The Kullback-Leibler divergence between the members with these means."""
        raise NotImplementedError

    def upper_bound(self, counts: Array, means: Array, level: Array) -> Array:
        """The highest mean q with counts · divergence(means, q) ≤ level."""
        raise NotImplementedError

    def sample(self, counts: Array, means: Array, stream: Stream) -> Array:
        """Each arm's mean, drawn from its posterior."""
        raise NotImplementedError

    def likelihood_ratio(self, pairs: Pairs) -> Array:
        """Z_ab: the generalised log-likelihood ratio against arm b beating the leader by ε."""
        raise NotImplementedError

    def mixture(self, pairs: Pairs) -> Array:
        """The log of a statistic that a mixture supermartingale bounds when arm b beats the leader by ε."""
        raise NotImplementedError

    def divergence_ratio(self, pairs: Pairs) -> Array:
        """The leader's divergence over arm b's, at their closest alternative. These sum to 1 under w*."""
        raise NotImplementedError

    def costs(self, pairs: Pairs) -> tuple[Array, Array]:
        """α and β with 1/Z_ab = α/n_a + β/n_b, at least near the present ratio of counts."""
        raise NotImplementedError


def check_family(family: object) -> None:
    if not isinstance(family, Family):
        raise TypeError(f"family must be one of jaxbandits.families, such as env.family; got {family!r:.60}")
