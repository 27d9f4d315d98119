"""Treatment effects on ADAS13, of which lower is better. They do not carry over."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandits.core import Module, Param, checks, static
from jaxbandits.envs.alzheimers import values
from jaxbandits.envs.alzheimers.progression import Record
from jaxbandits.models import alzheimers_six_states

ARMS = len(values.AVERAGE_EFFECTS)


def _per_arm(name: str, value: Param) -> Param:
    value = checks.real(name, value, 1)
    checks.shape(name, value, (ARMS,))
    return value


class DiscreteEffects(Module):
    gamma: Param = 2.0
    average: Param = values.AVERAGE_EFFECTS

    def __post_init__(self) -> None:
        self.gamma, self.average = checks.nonnegative("gamma", self.gamma), _per_arm("average", self.average)

    def table(self, prior: Array) -> tuple[Array, Array]:
        """Each state's chance, and its effects, from the prior over the six states."""
        raise NotImplementedError

    def state(self, person: Record) -> Array:
        raise NotImplementedError

    def of(self, person: Record, prior: Array) -> Array:
        return self.table(prior)[1][self.state(person)]


class TwoStates(DiscreteEffects):
    """Each arm is `gamma` times stronger in one amyloid subtype, at the same `average`. 1 is homogeneous."""

    def table(self, prior: Array) -> tuple[Array, Array]:
        shares = jnp.reshape(prior, (2, 3)).sum(axis=1)
        strong_in_0 = np.isin(np.arange(ARMS), values.HIGH_IN_SUBTYPE_0)
        factors = jnp.where(np.stack([strong_in_0, ~strong_in_0]), self.gamma, 1.0)
        return shares, self.average * factors / jnp.sum(shares[:, None] * factors, axis=0)

    def state(self, person: Record) -> Array:
        return person["subtype"]


class SixStates(DiscreteEffects):
    """Effects average·(1 + gamma·β) in the states 3 × subtype + APOE4 count. 0 is homogeneous.

    Attributes:
        centred: Whether β has mean zero, so that `average` holds. The published table does not.
    """

    centred: bool = static(default=True)

    def table(self, prior: Array) -> tuple[Array, Array]:
        published = -alzheimers_six_states().means[:, 1:] / [
            *values.AVERAGE_EFFECTS[1:-1],
            values.LAST_EFFECT_IN_CODE,
        ]
        beta = jnp.pad((published - 1) / 2, ((0, 0), (1, 0)))
        beta = beta - self.centred * jnp.sum(jnp.asarray(prior)[:, None] * beta, axis=0)
        return jnp.asarray(prior), self.average * (1 + self.gamma * beta)

    def state(self, person: Record) -> Array:
        return 3 * person["subtype"] + person["APOE4"]


class ContinuousEffects(Module):
    """Effects that are linear in the amyloid ratio."""

    slopes: Param = values.RATIO_SLOPES
    intercepts: Param = values.RATIO_INTERCEPTS

    def __post_init__(self) -> None:
        self.slopes, self.intercepts = (
            _per_arm("slopes", self.slopes),
            _per_arm("intercepts", self.intercepts),
        )

    def state(self, person: Record) -> Array:
        return person["amyloid_ratio"]

    def of(self, person: Record, prior: Array) -> Array:
        return self.slopes * person["amyloid_ratio"] + self.intercepts
