"""The environments and methods that a study file can name."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jaxbandits import agents, envs, explore, families
from jaxbandits.core import Agent, Environment
from jaxbandits.io.settings import call, check_name

# Each kind's constructor, and the settings that hold rewards, which `minimize` turns around.
ENVIRONMENTS: dict[str, tuple[Callable[..., Environment], tuple[str, ...]]] = {
    "gaussian": (envs.Gaussian, ("means",)),
    "bernoulli": (envs.Bernoulli, ("means",)),
    "categorical": (envs.Categorical, ("values",)),
    "linear": (envs.Linear, ("coefficients",)),
    "random_gaussian": (envs.RandomGaussian, ("centre",)),
    "random_bernoulli": (envs.RandomBernoulli, ()),
    "random_linear": (envs.RandomLinear, ()),
}

AGENTS: dict[str, Callable[..., Agent]] = {
    "ucb": agents.UCB,
    "kl_ucb": agents.KLUCB,
    "thompson": agents.Thompson,
    "epsilon_greedy": agents.EpsilonGreedy,
    "uniform": agents.Uniform,
    "lin_ucb": agents.LinUCB,
    "linear_thompson": agents.LinearThompson,
}

EXPLORERS: dict[str, Callable[..., Agent]] = {
    "track_and_stop": explore.track_and_stop,
    "top_two": explore.top_two,
    "top_two_thompson": explore.top_two_thompson,
    "lucb": explore.lucb,
    "uniform": explore.uniform,
}

FAMILIES = {"gaussian": families.Gaussian, "bernoulli": families.Bernoulli, "bounded": families.Bounded}


def split_kind(settings: Any, known: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """What a table's `kind` names, and its other settings."""
    if not isinstance(settings, dict):
        raise ValueError(f"must be a table of settings, got {settings!r:.60}")
    if "kind" not in settings:
        raise ValueError(f"the key 'kind' is missing; choose from {', '.join(known)}")
    others = {key: value for key, value in settings.items() if key != "kind"}
    return known[check_name("kind", settings["kind"], known)], others


def build_environment(settings: dict[str, Any], minimize: bool) -> Environment:
    """The engine maximises, so under `minimize` a reward r becomes -r, or 1 - r if it is 0 or 1."""
    (constructor, rewards), settings = split_kind(settings, ENVIRONMENTS)
    env = call(constructor, settings)
    if not minimize:
        return env
    if isinstance(env, envs.RandomBernoulli):
        return env._with(low=1 - env.high, high=1 - env.low)
    return call(
        constructor,
        settings | {key: flipped(env, np.array(settings[key])) for key in rewards if key in settings},
    )


def flipped(env: Environment, rewards: Any) -> Any:
    """Rewards turned around; doing so twice restores them."""
    return 1 - rewards if isinstance(getattr(env, "family", None), families.Bernoulli) else -rewards


def build_method(
    settings: dict[str, Any], known: dict[str, Any], env: Any, shared: dict[str, Any], minimize: bool
) -> Agent:
    """A method knows the environment's family unless its settings give another."""
    constructor, settings = split_kind(settings, known)
    if "family" in settings:
        family = call(*split_kind(settings["family"], FAMILIES))
        if minimize and isinstance(family, families.Bounded):
            family = families.Bounded(flipped(env, family.high), flipped(env, family.low))
        settings["family"] = family
    return call(constructor, settings, {"family": env.family} | shared)
