"""Explorers that know a latent model: a sampling rule and a stopping rule over one posterior."""

import jax.numpy as jnp
from jax import Array

from jaxbandits.beliefs.latent import LatentAgent, LatentState, StatePosterior, Tables
from jaxbandits.core import Explorer, Module, Param, PyTree, Stream, Verdict, checks, once, static
from jaxbandits.core.arms import dot, first_highest, highest, log_total
from jaxbandits.models.latent import LatentModel, StateTable


class LatentRule(Module):
    """Chooses the next pull from a posterior over states."""

    def tabulate(self, model: LatentModel, table: StateTable) -> PyTree:
        """Work that does not depend on the rewards. `select` finds it in `posterior.extra`."""
        return None

    def select(self, posterior: StatePosterior, stream: Stream) -> Array:
        raise NotImplementedError(f"{type(self).__name__} must define `select`")


def per_patient(posterior: StatePosterior, slack: Array | None = None) -> Verdict:
    """Proven for every state and context: Σ_s p(s|x)·L_s / L_s' is a martingale under each rival s'."""
    arm = posterior.best_arm(first_highest(posterior.log_likelihood))
    likelihood = posterior.log_likelihood if slack is None else posterior.log_likelihood - slack
    rival = highest(jnp.where(posterior.rivals(arm), likelihood, -jnp.inf))
    return Verdict(arm, posterior.log_evidence - rival)


def over_population(posterior: StatePosterior) -> Verdict:
    """Proven only on average over the prior: the posterior chance that the recommendation is wrong."""
    weights = once(jnp.exp(posterior.log_weights - posterior.log_evidence))
    arm = first_highest(-dot(posterior.table.wrong, weights, 1))
    wrong = log_total(jnp.where(posterior.rivals(arm), posterior.log_weights, -jnp.inf))
    return Verdict(arm, posterior.log_evidence - wrong)


class LatentSearch(LatentAgent, Explorer, broadcasts=True):
    """Finds a patient's best arm by telling the states of a model apart. Guarantees assume that model.

    Attributes:
        model: The states, with their prior and their mean rewards.
        rule: How to choose the next pull. The guarantee does not depend on it.
        guarantee: "patient" keeps the error under δ in every state. "population" keeps only its average
            under δ, and can fail rare states far more often.
        epsilon: How far below the best an acceptable arm may be.
        slack: (states,): less evidence rules each state out, which voids the proof. `jb.calibrate` sets it.
    """

    rule: LatentRule
    guarantee: str = static(default="patient")
    epsilon: Param = 0.0
    slack: Param = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.one_of("guarantee", self.guarantee, ("patient", "population"))
        self.epsilon = checks.nonnegative("epsilon", self.epsilon)
        if self.slack is not None:
            checks.one_of("with slack, guarantee", self.guarantee, ["patient"])
            self.slack = checks.real("slack", self.slack, 1)
            checks.shape("slack", self.slack, (self.model.states,))

    @property
    def tolerance(self) -> Param:
        return self.epsilon

    @property
    def short_runs(self) -> bool:
        return True

    def tabulate(self, context: Array | None) -> Tables:
        table = self.model.table(context, self.epsilon)
        return Tables(table, self.rule.tabulate(self.model, table))

    def select(self, state: LatentState, context: PyTree, stream: Stream) -> Array:
        return self.rule.select(self.posterior(state), stream)

    def verdict(self, state: LatentState, context: PyTree, stream: Stream) -> Verdict:
        posterior = self.posterior(state)
        return (
            per_patient(posterior, self.slack) if self.guarantee == "patient" else over_population(posterior)
        )
