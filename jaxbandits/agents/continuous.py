"""Regret minimisers that know a `ContinuousModel`."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbandits.beliefs import ArmStats
from jaxbandits.core import Agent, Param, Spec, Stream, argmax, checks, once, static
from jaxbandits.core.arms import dot
from jaxbandits.models.continuous import ContinuousModel
from jaxbandits.solvers.small_matrices import apply, inverse


class Visits(NamedTuple):
    """The rewards so far, and the mean of the features of the visits that have ended."""

    stats: ArmStats
    features: Array
    horizon: Array | None


class _ContinuousAgent(Agent):
    needs_context = True
    model: ContinuousModel

    def __post_init__(self) -> None:
        if not isinstance(self.model, ContinuousModel):
            raise TypeError(
                f"model must be a ContinuousModel, as from learn.contrastive; got {self.model!r:.60}"
            )

    def init(self, spec: Spec) -> Visits:
        if spec.arms != self.model.arms:
            raise ValueError(f"the model has {self.model.arms} arms, but the environment has {spec.arms}")
        if spec.context is None:
            raise ValueError(f"{type(self).__name__} needs an environment with contexts")
        checks.shape("the context", spec.context, (self.model.context_dim,))
        horizon = None if spec.horizon is None else jnp.asarray(spec.horizon, float)
        return Visits(ArmStats.empty(spec.arms), jnp.zeros(self.model.theta.shape[1]), horizon)

    def _mean_features(self, state: Visits, context: Array) -> Array:
        """z̄, with this visit included."""
        return once(state.features + (self.model.encoder(context) - state.features) / (state.stats.pulls + 1))

    def _means(self, latent: Array) -> Array:
        return once(dot(self.model.theta, once(latent)[None], axis=1) + self.model.intercepts)

    def _solve(
        self, precision: Array, information: Array, weights: Array, targets: Array
    ) -> tuple[Array, Array]:
        """Add to a Gaussian over z one observation θ_a·z of each arm, given as weight × value in `targets`.

        Returns the mean and the covariance.
        """
        theta = self.model.theta
        gram = apply(_squares(theta).T, weights).reshape(theta.shape[1], theta.shape[1], *weights.shape[1:])
        covariance = inverse(precision + gram)
        return dot(
            covariance, once(information + dot(theta, once(targets)[:, None]))[None], axis=1
        ), covariance

    def update(self, state: Visits, context: Array, arm: Array, reward: Array) -> Visits:
        return Visits(state.stats.add(arm, reward), self._mean_features(state, context), state.horizon)

    def observed(self, state: Visits) -> ArmStats:
        return state.stats


def _squares(theta: Array) -> Array:
    """(arms, dim²): each θθᵀ."""
    return (theta[:, :, None] * theta[:, None]).reshape(len(theta), -1)


def _identity(latent: Array) -> Array:
    return jnp.expand_dims(jnp.eye(len(latent)), range(2, latent.ndim + 1))


class CPG(_ContinuousAgent, broadcasts=True):
    """Context Posterior Greedy (the poster's Greedy1): the best arm at z̄, the mean of the features so far."""

    def select(self, state: Visits, context: Array, stream: Stream) -> Array:
        return argmax(self._means(self._mean_features(state, context)), stream)


class FPG(_ContinuousAgent, broadcasts=True):
    """Full Posterior Greedy (Greedy2): the best arm at argmin |z - z̄|² + c·Σ (r - θ_a·z - b_a)².

    Attributes:
        weighting: "visits" for c = 1/t, as in the authors' code, or "poster" for c = 1.
    """

    weighting: str = static(default="visits")

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.one_of("weighting", self.weighting, ("visits", "poster"))

    def select(self, state: Visits, context: Array, stream: Stream) -> Array:
        features, stats = self._mean_features(state, context), state.stats
        weights = stats.counts / (stats.pulls + 1.0 if self.weighting == "visits" else 1.0)
        latent, _ = self._solve(
            _identity(features), features, weights, weights * (stats.means - self.model.intercepts)
        )
        return argmax(self._means(latent), stream)


class FPGThompson(_ContinuousAgent, broadcasts=True):
    """FPG-TS: the best arm of a draw about FPG's estimate, with covariance (tI + Σ θθᵀ)⁻¹."""

    def select(self, state: Visits, context: Array, stream: Stream) -> Array:
        features, stats = self._mean_features(state, context), state.stats
        visits, counts = stats.pulls + 1.0, stats.counts.astype(float)
        # Adding unit noise to every observation gives an exact draw, with no Cholesky factor.
        information = visits * features + jnp.sqrt(visits) * stream.fork(0).normal(len(features))
        targets = counts * (stats.means - self.model.intercepts) + jnp.sqrt(counts) * stream.normal(
            len(counts)
        )
        return argmax(
            self._means(self._solve(visits * _identity(features), information, counts, targets)[0]), stream
        )


class Posterior(_ContinuousAgent, broadcasts=True):
    """The exact Gaussian posterior of the state and of the model's error on each arm. Try this one first.

    Half of the model's error variance is taken to be a lasting bias in the patient's features, which all
    arms share, and half to be each arm's own. The agent plays the highest posterior mean plus a bonus on
    the part of that error that rewards have not yet settled. Unlike FPG it does not depend on the
    features' affine coordinates. The split and the bonus are heuristics.

    Attributes:
        bonus: In standard deviations; 0 is greedy. It falls to 30% of this by the horizon, and is 65% of
            it throughout if there is none.
        sampling: Whether to play the best arm of a posterior draw instead.
    """

    bonus: Param = 2.5
    sampling: bool = static(default=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.bonus = checks.nonnegative("bonus", self.bonus)

    def prepare(self) -> "Posterior":
        model = self.model
        per_visit = jnp.mean(jnp.sum(apply(model.theta, model.feature_covariance) * model.theta, axis=1))
        bias = jnp.mean(model.arm_error**2) / 2 / per_visit  # in units of one visit's noise variance
        return self._with(_shared=(inverse(model.prior_covariance), inverse(model.feature_covariance), bias))

    def select(self, state: Visits, context: Array, stream: Stream) -> Array:
        model, stats, features = self.model, state.stats, self._mean_features(state, context)
        prior, per_visit, bias = vars(self if "_shared" in vars(self) else self.prepare())["_shared"]
        visits, own = 1 / (1 / (stats.pulls + 1.0) + bias), model.arm_error**2 / 2
        information = dot(prior, model.prior_mean[None], 1) + visits * dot(per_visit, features[None], 1)
        weights = once(stats.counts / (model.noise**2 + stats.counts * own))
        targets, doubt = weights * (stats.means - model.intercepts), jnp.maximum(1 - weights * own, 0)
        latent, covariance = self._solve(prior + visits * per_visit, information, weights, targets)
        if self.sampling:
            latent = latent + _correlated(covariance, stream.fork(0).normal(len(latent)))
            extra = stream.normal(len(weights)) * jnp.sqrt(own * doubt)
        else:
            # More contexts settle the rest for nothing, so it earns no bonus.
            _, lasting = self._solve(per_visit, information, bias * weights, targets)
            shared = bias * apply(_squares(model.theta), lasting.reshape(-1, *lasting.shape[2:]))
            elapsed = 0.5 if state.horizon is None else jnp.minimum(stats.pulls / state.horizon, 1)
            extra = (
                self.bonus * (1 - 0.7 * elapsed) * jnp.sqrt(jnp.maximum(doubt**2 * shared + own * doubt, 0))
            )
        return argmax(once(stats.means + doubt * (self._means(latent) - stats.means) + extra), stream)


def _correlated(covariance: Array, normals: Array) -> Array:
    """A draw from N(0, covariance), one column of the Cholesky factor at a time."""
    draw = jnp.zeros_like(normals)
    for k, normal in enumerate(normals):
        column = once(covariance[k] / jnp.sqrt(jnp.maximum(covariance[k, k], 1e-30)))
        draw, covariance = draw + column * normal, once(covariance - column[:, None] * column)
    return draw
