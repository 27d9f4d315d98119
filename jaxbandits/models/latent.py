"""A population of a few subtypes, each with known mean rewards."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandits.core import Module, Param, Stream, checks, static
from jaxbandits.core.arms import near_best

MAX_STATES = 1024


class StateTable(NamedTuple):
    """A model's states at one context.

    Attributes:
        means: (states, arms).
        best: (states,): each state's best arm.
        wrong: (arms, states): whether the arm is more than ε below that state's best.
    """

    means: Array
    best: Array
    wrong: Array


class LatentModel(Module, broadcasts=True):
    """Gaussian rewards whose means depend on a hidden state, and perhaps on a baseline context x.

    For other kinds of context, subclass it and override `means_at`, `log_context` and `draw_context`.

    Attributes:
        means: (states, arms).
        noise: One standard deviation, or one for each arm.
        prior: The states' shares, which are scaled to sum to 1. Equal by default.
        level: "known", or "unknown" if each patient adds an offset of their own to all arms.
        context_means: (states, dim): x is N(context_means[s], context_noise²) in state s.
        context_noise: One standard deviation, or one for each dimension.
        slopes: (states, arms, dim): the means become means + slopes·x.
        labels: The arms' names, for a live session.
        minimize: Whether the rewards are minus a patient's outcomes. Higher is always better in the model.
    """

    means: Param
    noise: Param
    prior: Param = None
    level: str = static(default="known")
    context_means: Param = None
    context_noise: Param = 1.0
    slopes: Param = None
    labels: tuple[str, ...] = static(default=())
    minimize: bool = static(default=False)

    def __post_init__(self) -> None:
        self.means = checks.real("means", self.means, 2)
        checks.whole("the number of states", self.states, 1, MAX_STATES)
        self.noise = checks.positive("noise", self.noise, 0, 1)
        checks.per_arm("noise", self.noise, self.arms)
        checks.resolvable("means", self.means, self.noise)
        self.prior = check_prior(self.prior, self.states)
        self.labels = tuple(map(str, self.labels))
        checks.shape("labels", self.labels, (self.arms if self.labels else 0,))
        checks.one_of("level", self.level, ("known", "unknown"))
        self.context_noise = checks.positive("context_noise", self.context_noise, 0, 1)
        if self.slopes is not None:
            self.slopes = checks.real("slopes", self.slopes, 3)
            if self.context_means is None:
                self.context_means = np.zeros((self.states, self.slopes.shape[2]))
        if self.context_means is not None:
            self.context_means = checks.real("context_means", self.context_means, 2)
            dim = self.context_means.shape[1]
            checks.shape("context_means", self.context_means, (self.states, dim))
            checks.shape("context_noise", self.context_noise, (dim,) * np.ndim(self.context_noise))
            if self.slopes is not None:
                checks.shape("slopes", self.slopes, (self.states, self.arms, dim))

    @property
    def states(self) -> int:
        return self.means.shape[0]

    @property
    def arms(self) -> int:
        return self.means.shape[1]

    @property
    def means_vary(self) -> bool:
        """Whether the means depend on the context."""
        return self.slopes is not None or type(self).means_at is not LatentModel.means_at

    @property
    def has_context(self) -> bool:
        return self.context_means is not None or type(self).draw_context is not LatentModel.draw_context

    def means_at(self, context: Array | None) -> Array:
        """(states, arms): the means of a patient with this context."""
        if self.slopes is None:
            return jnp.asarray(self.means)
        return self.means + jnp.sum(self.slopes * self._checked(context), axis=-1)

    def log_context(self, context: Array | None) -> Array:
        """(states,): log p(x | s), up to a constant. An absent context says nothing."""
        if self.context_means is None or context is None:
            return jnp.zeros(self.states)
        return (
            -jnp.sum(((self._checked(context) - self.context_means) / self.context_noise) ** 2, axis=-1) / 2
        )

    def draw_context(self, state: Array, stream: Stream) -> Array | None:
        if self.context_means is None:
            return None
        centre = jnp.asarray(self.context_means)[state]
        return centre + self.context_noise * stream.normal(centre.shape)

    def table(self, context: Array | None, epsilon: Param = 0.0) -> StateTable:
        means = self.means_at(context)
        wrong = ~near_best(means, jnp.max(means, axis=1, keepdims=True), epsilon)
        return StateTable(means, jnp.argmax(means, axis=1).astype(jnp.int32), wrong.T)

    def _checked(self, context: Array | None) -> Array:
        if context is None:
            raise ValueError("the model's means depend on a context, but there is none")
        checks.shape("the context", jnp.asarray(context), self.context_means.shape[1:])
        return jnp.asarray(context)


def check_prior(prior: Param, states: int) -> Param:
    prior = np.ones(states) if prior is None else checks.nonnegative("prior", prior, 1)
    checks.shape("prior", prior, (states,))
    checks.positive("the sum of prior", prior.sum())
    return prior / prior.sum()


def check_model(model: object) -> None:
    if not isinstance(model, LatentModel):
        raise TypeError(f"model must be a jaxbandits.LatentModel, got {model!r:.60}")
