"""The linear programme that bounds a search among latent states (Kinyanjui et al. 2023)."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandits.bounds.general import confidence_level
from jaxbandits.core import Optimum, Param, Stream, checks
from jaxbandits.models.latent import LatentModel, StateTable, check_model
from jaxbandits.solvers import linprog


@jax.jit
def state_optimum(table: StateTable, noise: Array, state: Array, needed: Param = 1.0) -> Optimum:
    """The fewest pulls γ with Σ_a γ_a·KL_a(s, s') ≥ `needed` for each s' in which s's best arm is wrong."""
    divergences = ((table.means[state] - table.means) / noise) ** 2 / 2
    limits = jnp.where(table.wrong[table.best[state]], -needed, jnp.inf)
    pulls = linprog(jnp.ones(divergences.shape[1]), -divergences, limits).x
    time = jnp.sum(pulls)
    return Optimum(jnp.where(time == 0, 1 / len(pulls), pulls / jnp.where(time == 0, 1, time)), time)


def state_optima(table: StateTable, noise: Array) -> Optimum:
    """`state_optimum` of every state."""
    return jax.lax.map(
        lambda state: state_optimum(table, noise, state), jnp.arange(len(table.best)), batch_size=128
    )


def latent_lower_bound(
    model: LatentModel,
    delta: Param,
    state: int | None = None,
    context: Param = None,
    *,
    context_counts: bool = False,
    key: Param = 0,
    samples: int = 256,
) -> Array:
    """The fewest mean pulls of a method whose error is at most δ, for each δ. It is differentiable.

    Args:
        model: The true model. With an unknown level the bound still holds, but is looser.
        delta: One error level or a list of them.
        state: The true state. By default, the average over the population.
        context: The patient's context. By default, the average over `samples` drawn with `key`.
        context_counts: Count ρ = log p(x|s)/p(x|s') as evidence against s'. That suits a method whose
            error is bounded on average over contexts; the per-patient guarantee cannot use it.
    """
    check_model(model)
    levels = jnp.asarray(confidence_level(delta))

    def given(state: Array, context: Array | None) -> Array:
        table, likelihood = model.table(context), model.log_context(context)
        known = likelihood[state] - likelihood if context_counts else 0.0
        return jax.vmap(lambda level: state_optimum(table, model.noise, state, level - known).time)(levels)

    def of_state(state: Array) -> Array:
        stream = Stream.of(key).at(state)
        if context is not None or model.draw_context(state, stream) is None:
            return given(state, context)
        runs = jnp.arange(checks.whole("samples", samples))
        return jax.vmap(lambda run: given(state, model.draw_context(state, stream.at(state, run))))(
            runs
        ).mean(0)

    if state is None:
        shares = jax.nn.softmax(jnp.log(model.prior) + model.log_context(context))
        bound = jnp.sum(shares[:, None] * jax.lax.map(of_state, jnp.arange(model.states)), axis=0)
    else:
        bound = of_state(jnp.asarray(checks.whole("state", state, 0, model.states - 1)))
    return bound.reshape(jnp.shape(jnp.asarray(delta)))
