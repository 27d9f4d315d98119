"""Patients with a continuous hidden state, seen through a nonlinear map (Balcıoğlu et al. 2025)."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandits import families
from jaxbandits.core import Environment, Param, Stream, checks, once, take
from jaxbandits.core.arms import dot
from jaxbandits.models.continuous import MAX_DIM, ContinuousModel
from jaxbandits.models.encoders import Unmixing, leaky


class Subject(NamedTuple):
    state: Array
    means: Array


class ContinuousLatent(Environment, broadcasts=True):
    """A run draws z ~ N(shift, I). A visit shows x = g(z + latent noise), and arm a pays θ_a·z plus noise.

    Attributes:
        mixing: (blocks, dim, dim) orthogonal matrices. Each block of g is a leaky ReLU, and then one of them.
        theta: (arms, dim).
        noise: The rewards' standard deviation.
        latent_noise: That of each visit's state about z.
        emission_noise: That of noise added to x. It defaults to none, which keeps g invertible.
        shift: The population's mean state: one number, or one for each dimension.
    """

    mixing: Param
    theta: Param
    noise: Param = 0.5
    latent_noise: Param = 1.0
    emission_noise: Param = None
    shift: Param = 0.0

    def __post_init__(self) -> None:
        self.theta = checks.real("theta", self.theta, 2)
        dim = self.theta.shape[1]
        self.mixing = checks.real("mixing", self.mixing, 3) if len(self.mixing) else np.zeros((0, dim, dim))
        checks.shape("mixing", self.mixing, (len(self.mixing), dim, dim))
        products = self.mixing @ self.mixing.swapaxes(1, 2) - np.eye(dim)
        checks.require("mixing times its transpose, less I,", products, lambda x: abs(x) < 1e-3, "zero")
        self.noise = checks.positive("noise", self.noise)
        self.latent_noise = checks.positive("latent_noise", self.latent_noise)
        if self.emission_noise is not None:
            self.emission_noise = checks.nonnegative("emission_noise", self.emission_noise)
        self.shift = checks.real("shift", self.shift, 0, 1)
        checks.shape("shift", self.shift, (dim,) * self.shift.ndim)

    @staticmethod
    def random(
        key: Param, layers: int = 2, dim: int = 5, arms: int = 20, **options: Param
    ) -> "ContinuousLatent":
        """The authors' generator: layers - 1 random blocks and unit-norm θ. `options` set the rest."""
        stream, dim = Stream.of(key), checks.whole("dim", dim, 1, MAX_DIM)
        gaussian = np.asarray(stream.fork(0).normal((checks.whole("layers", layers, 1, 32), dim, dim)), float)
        rotations, triangles = np.linalg.qr(gaussian[1:])
        theta = np.asarray(
            stream.fork(1).normal((checks.whole("arms", arms, 1, checks.MAX_ARMS), dim)), float
        )
        mixing = rotations * np.sign(np.diagonal(triangles, axis1=1, axis2=2))[:, None]
        return ContinuousLatent(mixing, theta / np.linalg.norm(theta, axis=1, keepdims=True), **options)

    @property
    def arms(self) -> int:
        return len(self.theta)

    @property
    def family(self) -> families.Gaussian:
        return families.Gaussian(self.noise)

    @property
    def model(self) -> ContinuousModel:
        """The true model, which makes an agent an oracle. It ignores emission noise."""
        dim = self.theta.shape[1]
        covariances = self.latent_noise**2 * np.eye(dim), self.shift + np.zeros(dim), np.eye(dim)
        return ContinuousModel(
            Unmixing(self.mixing), self.theta, np.zeros(self.arms), self.noise, *covariances, 0.0, dim
        )

    def init(self, stream: Stream) -> Subject:
        state = self.shift + stream.normal(self.theta.shape[1])
        return Subject(state, jnp.sum(self.theta * state, axis=1))

    def context(self, state: Subject, stream: Stream) -> Array:
        context = state.state + self.latent_noise * stream.normal(len(state.state))
        for matrix in self.mixing:
            context = once(dot(matrix, leaky(context)[None], axis=1))
        if self.emission_noise is None:
            return context
        return context + self.emission_noise * stream.fork(0).normal(len(context))

    def reward(self, state: Subject, context: Array, arm: Array, stream: Stream) -> Array:
        return take(state.means, arm) + self.noise * stream.normal()

    def true_means(self, state: Subject, context: Array) -> Array:
        return state.means
