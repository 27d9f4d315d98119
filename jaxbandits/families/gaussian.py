"""Gaussian rewards, and bounded ones treated as sub-Gaussian."""

from typing import Any

import numpy as np
from jax import Array

from jaxbandits.core import Param, checks
from jaxbandits.families.base import Family
from jaxbandits.families.sub_gaussian import SubGaussian
from jaxbandits.families.unknown_noise import EstimatedGaussian


class Gaussian(SubGaussian, broadcasts=True):
    """Gaussian rewards, under a flat prior on their means.

    Attributes:
        noise: One standard deviation, or one for each arm; sub-Gaussian rewards then do too. With None each
            arm's noise is unknown, and rewards must be truly Gaussian.
    """

    noise: Param = None

    def __post_init__(self) -> None:
        if self.noise is not None:
            self.noise = checks.positive("noise", self.noise, 0, 1)

    @property
    def needs_variances(self) -> bool:
        return self.noise is None

    def given(self, counts: Array, means: Array, variances: Any) -> Family:
        return EstimatedGaussian.of(counts, means, variances) if self.noise is None else self

    def check_arms(self, arms: int) -> None:
        checks.per_arm("noise", self.noise, arms)

    def check_reward(self, reward: float) -> None:
        if self.noise is not None:
            checks.resolvable("the rewards", reward, np.max(self.noise))

    def spread(self) -> Param:
        if self.noise is None:
            raise ValueError("this method needs a known noise")
        return self.noise


class Bounded(SubGaussian, broadcasts=True):
    """Rewards in [low, high]. By Hoeffding's lemma they are sub-Gaussian with noise (high - low)/2."""

    low: Param
    high: Param

    def __post_init__(self) -> None:
        self.low, self.high = checks.real("low", self.low, 0), checks.real("high", self.high, 0)
        if not checks.traced(self.low):
            checks.require("high", self.high, lambda high: high > self.low, f"above low ({self.low:g})")

    def spread(self) -> Param:
        return (self.high - self.low) / 2

    def check_reward(self, reward: float) -> None:
        checks.require(
            "reward", reward, lambda x: self.low <= x <= self.high, f"from {self.low:g} to {self.high:g}"
        )

    def check_covers(self, rewards: Family) -> None:
        low, high = getattr(rewards, "low", -np.inf), getattr(rewards, "high", np.inf)
        if not checks.traced(self, rewards) and (low < self.low or high > self.high):
            raise ValueError(
                f"family is Bounded({self.low:g}, {self.high:g}), but the environment's rewards lie in "
                f"[{low:g}, {high:g}]"
            )
