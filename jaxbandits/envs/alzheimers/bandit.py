"""Repeated trials on one simulated patient."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandits import families
from jaxbandits.core import Environment, Param, Stream, checks, static
from jaxbandits.envs.alzheimers import values
from jaxbandits.envs.alzheimers.effects import ARMS, DiscreteEffects
from jaxbandits.envs.alzheimers.progression import Record, features
from jaxbandits.envs.alzheimers.simulator import Simulator
from jaxbandits.envs.stationary import gaussian_means
from jaxbandits.models import LatentModel

_BIOMARKERS = ("TAU", "PTAU", "FDG", "AV45")
_SAMPLED_PATIENTS = 200_000


class Enrolled(NamedTuple):
    baseline: Record
    means: Array


class Bandit(Environment):
    """Each run is a patient at baseline. A reward is the arm's reduction of ADAS13, plus noise.

    Attributes:
        simulator: The patients and their effects.
        contexts: "none"; "baseline", the levels of the four biomarkers, for latent explorers; or "visits",
            new measurements of those and of the amyloid ratio at every step, for CPG and FPG.
        noise: The rewards' standard deviation. By default 5, or 0.25 in the continuous variant.
    """

    simulator: Simulator
    contexts: str = static(default="none")
    noise: Param = None

    def __post_init__(self) -> None:
        checks.one_of("contexts", self.contexts, ("none", "baseline", "visits"))
        usual = values.DISCRETE_NOISE if self._discrete else values.CONTINUOUS_NOISE
        self.noise = checks.positive("noise", usual if self.noise is None else self.noise)

    @property
    def _discrete(self) -> bool:
        return isinstance(self.simulator.effects, DiscreteEffects)

    @property
    def arms(self) -> int:
        return ARMS

    @property
    def family(self) -> families.Gaussian:
        return families.Gaussian(self.noise)

    def latent_model(self) -> LatentModel:
        """The true rewards, and for a baseline context a Gaussian in each state, fitted by simulation.

        That Gaussian is approximate. The per-patient guarantee holds all the same, since it uses the
        context only as a prior.
        """
        if not self._discrete or self.contexts == "visits":
            raise ValueError("a latent model needs a discrete variant, and contexts 'none' or 'baseline'")
        prior, effects = map(np.asarray, self.simulator.effects.table(self.simulator.progression.prior))
        if self.contexts == "none":
            return LatentModel(-effects, self.noise, prior)
        states, contexts = map(np.asarray, _sample(self))
        centres = np.array(
            [contexts[states == s if (states == s).any() else ...].mean(0) for s in range(len(prior))]
        )
        return LatentModel(
            -effects, self.noise, prior, "known", centres, (contexts - centres[states]).std(axis=0)
        )

    def init(self, stream: Stream) -> Enrolled:
        baseline = self.simulator.progression.baseline(stream)
        return Enrolled(baseline, -self.simulator.effects.of(baseline, self.simulator.progression.prior))

    def context(self, state: Enrolled, stream: Stream) -> Array | None:
        if self.contexts == "none":
            return None
        levels = jnp.stack([features(state.baseline)[name] for name in _BIOMARKERS])
        if self.contexts == "baseline":
            return levels
        noises = [self.simulator.progression.mechanisms[name].yearly_noise for name in _BIOMARKERS]
        return jnp.append(levels, state.baseline["amyloid_ratio"]) + jnp.array(
            [*noises, values.RATIO_NOISE]
        ) * stream.normal(5)

    def reward(self, state: Enrolled, context: Array | None, arm: Array, stream: Stream) -> Array:
        return state.means[arm] + self.noise * stream.normal()

    def batch_means(
        self, state: Enrolled, context: Array | None, counts: Array, stream: Stream
    ) -> Array | None:
        return None if self.contexts == "visits" else gaussian_means(state.means, self.noise, counts, stream)

    def true_means(self, state: Enrolled, context: Array | None) -> Array:
        return state.means

    def group(self, state: Enrolled) -> Array | None:
        return self.simulator.effects.state(state.baseline) if self._discrete else None


@jax.jit
def _sample(env: Bandit) -> tuple:
    def one(run: Array) -> tuple:
        patient = env.init(Stream.of(0, run))
        return env.group(patient), env.context(patient, Stream.of(0, run))

    return jax.vmap(one)(jnp.arange(_SAMPLED_PATIENTS))
