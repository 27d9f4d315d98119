"""Agents that fit each arm's reward as a linear function of the context, with an intercept."""

import jax.numpy as jnp
from jax import Array

from jaxbandits.beliefs import Ridge
from jaxbandits.core import Agent, Param, Spec, Stream, argmax, checks, once
from jaxbandits.core.arms import dot, draw_log


class _LinearAgent(Agent):
    needs_context = True

    def _empty(self, spec: Spec, ridge: Param) -> Ridge:
        if spec.context is None or jnp.ndim(spec.context) != 1:
            raise ValueError(f"{type(self).__name__} needs an environment whose context is a vector")
        return Ridge.empty(spec.arms, len(spec.context), ridge)

    def update(self, state: Ridge, context: Array, arm: Array, reward: Array) -> Ridge:
        return state.add(context, arm, reward)


class LinUCB(_LinearAgent, broadcasts=True):
    """LinUCB with a model for each arm (Li et al. 2010): the highest θ_a·x + scale·√(xᵀA_a⁻¹x).

    Attributes:
        scale: Multiplies the bonus; about the size of the noise.
        ridge: The penalty on the coefficients: A_a = ridge·I + Σ x xᵀ.
    """

    scale: Param = 1.0
    ridge: Param = 1.0

    def __post_init__(self) -> None:
        self.scale, self.ridge = checks.nonnegative("scale", self.scale), checks.positive("ridge", self.ridge)

    def init(self, spec: Spec) -> Ridge:
        return self._empty(spec, self.ridge)

    def select(self, state: Ridge, context: Array, stream: Stream) -> Array:
        fitted, error = state.predict(context)
        return argmax(once(fitted + self.scale * error), stream)


class LinearThompson(_LinearAgent, broadcasts=True):
    """Thompson sampling with θ_a drawn from N(fit, noise²·A_a⁻¹), for A_a as in `LinUCB`."""

    noise: Param = 1.0
    ridge: Param = 1.0

    def __post_init__(self) -> None:
        self.noise, self.ridge = checks.positive("noise", self.noise), checks.positive("ridge", self.ridge)

    def init(self, spec: Spec) -> Ridge:
        return self._empty(spec, self.ridge)

    def select(self, state: Ridge, context: Array, stream: Stream) -> Array:
        fitted, error = state.predict(context)
        return argmax(once(fitted + self.noise * error * stream.normal(len(fitted))), stream)


class ContextPolicy(Agent, broadcasts=True):
    """A fixed policy with chances ∝ exp(weights·x). It never learns: use it to `collect` a confounded log.

    Attributes:
        weights: (arms, context dim). Larger ones tie the treatment more closely to the context.
    """

    needs_context = True
    weights: Param

    def __post_init__(self) -> None:
        self.weights = checks.real("weights", self.weights, 2)

    def init(self, spec: Spec) -> None:
        if spec.context is None:
            raise ValueError("ContextPolicy needs an environment with contexts")
        checks.shape("weights", self.weights, (spec.arms, *jnp.shape(spec.context)))

    def select(self, state: None, context: Array, stream: Stream) -> Array:
        return draw_log(once(dot(self.weights, context[None], axis=1)), stream.uniform())

    def update(self, state: None, context: Array, arm: Array, reward: Array) -> None:
        return None
