"""The bounds of any environment that knows its optimum."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandits.core import Environment, Optimum, Param, checks, parameters


def characteristic_time(env: Environment, epsilon: Param = 0.0) -> Array:
    """T*: a method that errs with probability at most δ needs T*·kl(δ, 1 - δ) pulls on average.

    It is infinite when arms tie for best, and differentiable in the environment's parameters.
    With ε > 0 the bound is asymptotic, as δ falls.

    >>> import jaxbandits as jb
    >>> round(float(characteristic_time(jb.envs.Gaussian([1.0, 0.0], 1.0))), 3)
    8.0
    """
    return _optimum(env, epsilon).time


def optimal_allocation(env: Environment, epsilon: Param = 0.0) -> Array:
    """w*: the share of pulls that each arm gets from a method that attains T*."""
    return _optimum(env, epsilon).weights


def lower_bound(env: Environment, delta: Param, epsilon: Param = 0.0) -> Array:
    """T*·kl(δ, 1 - δ) for each δ."""
    level = confidence_level(delta).reshape(np.shape(delta))
    return jnp.where(level > 0, characteristic_time(env, epsilon), 0) * level


def sensitivity(env: Environment, delta: float, epsilon: Param = 0.0) -> dict[str, np.ndarray]:
    """The derivative of `lower_bound` in each mean and in each arm's noise, through the solver.

    The keys are "means" and "noise", as far as the environment has them; `Categorical` has "counts".

    >>> import jaxbandits as jb
    >>> slopes = sensitivity(jb.envs.Gaussian([1.0, 0.0], 1.0), delta=0.05)
    >>> slopes["means"].round(1).tolist(), slopes["noise"].round(1).tolist()
    ([-42.4, 42.4], [21.2, 21.2])
    """
    checks.real("delta", delta, 0)
    if not np.isfinite(lower_bound(env, delta, epsilon)):
        raise ValueError("the lower bound is infinite, since arms tie for best: give an epsilon")
    source = getattr(env, "model", env)
    values = {name: x for name, x in parameters.named(source).items() if name in ("means", "noise", "counts")}
    if "noise" in values:
        values["noise"] = np.broadcast_to(values["noise"], env.arms)

    def bound(values: dict[str, Array]) -> Array:
        changed = parameters.replaced(source, values)
        return lower_bound(changed if source is env else env._with(model=changed), delta, epsilon)

    return {name: np.asarray(slope, float) for name, slope in jax.grad(bound)(values).items()}


def confidence_level(delta: Param) -> np.ndarray:
    """kl(δ, 1 - δ), the factor on T* in the lower bound. The bound says nothing from δ = 1/2 up."""
    delta = np.minimum(checks.confidence(delta), 0.5)
    return (1 - 2 * delta) * (np.log1p(-delta) - np.log(delta))


def _optimum(env: Environment, epsilon: Param) -> Optimum:
    optimum = env.optimum(checks.nonnegative("epsilon", epsilon))
    if optimum is None:
        raise ValueError(f"{type(env).__name__} has no single known characteristic time")
    return optimum


def batched_lower_bound(env: Environment, delta: Param, batch_size: Param, epsilon: Param = 0.0) -> Array:
    """The fewest mean batches. Batches of one arm can realise any allocation, so the switch limit is free."""
    return lower_bound(env, delta, epsilon) / checks.positive("batch_size", batch_size)
