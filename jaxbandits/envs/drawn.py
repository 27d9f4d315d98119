"""Environments that draw a new instance for each run."""

from jax import Array

from jaxbandits import families
from jaxbandits.core import Environment, Param, PyTree, Stream, checks, static
from jaxbandits.envs.linear import Linear
from jaxbandits.envs.stationary import Bernoulli, Gaussian


class Random(Environment):
    """A distribution over problems. A subclass defines `init`, which returns a stateless environment."""

    arms: int = static()

    def __post_init__(self) -> None:
        self.arms = checks.whole("arms", self.arms, 1, checks.MAX_ARMS)

    def context(self, state: Environment, stream: Stream) -> PyTree:
        return state.context(None, stream)

    def reward(self, state: Environment, context: PyTree, arm: Array, stream: Stream) -> Array:
        return state.reward(None, context, arm, stream)

    def batch_means(self, state: Environment, context: PyTree, counts: Array, stream: Stream) -> Array | None:
        return state.batch_means(None, context, counts, stream)

    def true_means(self, state: Environment, context: PyTree) -> Array:
        return state.true_means(None, context)

    def lower_bound(self, state: Environment, level: Array, epsilon: Param) -> Array | None:
        return state.lower_bound(None, level, epsilon)


class RandomGaussian(Random, broadcasts=True):
    """Gaussian arms whose means are drawn from N(centre, spread²)."""

    noise: Param = 1.0
    centre: Param = 0.0
    spread: Param = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.noise = checks.positive("noise", self.noise, 0, 1)
        self.centre = checks.real("centre", self.centre, 0, 1)
        self.spread = checks.nonnegative("spread", self.spread, 0, 1)
        for name in ("noise", "centre", "spread"):
            checks.per_arm(name, getattr(self, name), self.arms)
        checks.resolvable("the means", self.centre, self.noise)

    @property
    def family(self) -> families.Gaussian:
        return families.Gaussian(self.noise)

    def init(self, stream: Stream) -> Gaussian:
        return Gaussian(self.centre + self.spread * stream.normal(self.arms), self.noise)


class RandomBernoulli(Random, broadcasts=True):
    """Bernoulli arms whose means are drawn uniformly from [low, high]."""

    low: Param = 0.0
    high: Param = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.low, self.high = checks.probability("low", self.low), checks.probability("high", self.high)
        checks.require("high - low", self.high - self.low, lambda width: width >= 0, "zero or more")

    @property
    def family(self) -> families.Bernoulli:
        return families.Bernoulli()

    def init(self, stream: Stream) -> Bernoulli:
        return Bernoulli(self.low + (self.high - self.low) * stream.uniform(self.arms))


class RandomLinear(Random, broadcasts=True):
    """`Linear` with coefficients drawn from N(0, I/dim)."""

    dim: int = static()
    noise: Param = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.dim = checks.whole("dim", self.dim, 1, 4096)
        self.noise = checks.positive("noise", self.noise, 0, 1)
        checks.per_arm("noise", self.noise, self.arms)

    @property
    def family(self) -> families.Gaussian:
        return families.Gaussian(self.noise)

    def init(self, stream: Stream) -> Linear:
        return Linear(stream.normal((self.arms, self.dim)) / self.dim**0.5, self.noise)
