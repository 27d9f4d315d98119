"""The environments and methods that a study file can name."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from jaxbandits import agents, envs, explore, families
from jaxbandits.core import Agent, Environment, Param, checks
from jaxbandits.io.settings import call, check_name, check_table, within
from jaxbandits.models import LatentModel, alzheimers_six_states


def _latent(
    means: Param,
    noise: Param,
    prior: Param = None,
    level: str = "known",
    context_means: Param = None,
    context_noise: Param = 1.0,
    slopes: Param = None,
    state: int | None = None,
    level_spread: Param = None,
) -> envs.Latent:
    return envs.Latent(
        LatentModel(means, noise, prior, level, context_means, context_noise, slopes), state, level_spread
    )


def _six_states(level: str = "known", state: int | None = None, level_spread: Param = None) -> envs.Latent:
    return envs.Latent(alzheimers_six_states(level), state, level_spread)


def _continuous(
    seed: int = 0,
    layers: int = 2,
    dim: int = 5,
    arms: int = 20,
    noise: Param = 0.5,
    latent_noise: Param = 1.0,
) -> envs.ContinuousLatent:
    return envs.ContinuousLatent.random(seed, layers, dim, arms, noise=noise, latent_noise=latent_noise)


ENVIRONMENTS: dict[str, Callable[..., Environment]] = {
    "gaussian": envs.Gaussian,
    "bernoulli": envs.Bernoulli,
    "categorical": envs.Categorical,
    "linear": envs.Linear,
    "random_gaussian": envs.RandomGaussian,
    "random_bernoulli": envs.RandomBernoulli,
    "random_linear": envs.RandomLinear,
    "latent": _latent,
    "alzheimers_six_states": _six_states,
    "preference": envs.Preference,
    "continuous_latent": _continuous,
}
REWARD_KEYS = ("means", "values", "coefficients", "centre", "slopes", "drift")

AGENTS: dict[str, Callable[..., Agent]] = {
    "ucb": agents.UCB,
    "kl_ucb": agents.KLUCB,
    "thompson": agents.Thompson,
    "epsilon_greedy": agents.EpsilonGreedy,
    "uniform": agents.Uniform,
    "soft_elim": agents.SoftElim,
    "softmax": agents.Softmax,
    "exp3": agents.Exp3,
    "lin_ucb": agents.LinUCB,
    "linear_thompson": agents.LinearThompson,
    "latent_thompson": agents.LatentThompson,
    "latent_ucb": agents.LatentUCB,
    "preference_thompson": agents.PreferenceThompson,
    "top_arm_thompson": agents.TopArmThompson,
    "cpg": agents.CPG,
    "fpg": agents.FPG,
    "fpg_thompson": agents.FPGThompson,
    "posterior": agents.Posterior,
}

EXPLORERS: dict[str, Callable[..., Agent]] = {
    "track_and_stop": explore.track_and_stop,
    "top_two": explore.top_two,
    "top_two_thompson": explore.top_two_thompson,
    "lucb": explore.lucb,
    "uniform": explore.uniform,
    "llpt": explore.llpt,
    "divergence": explore.divergence,
    "separation": explore.separation,
    "latent_top_two": explore.latent_top_two,
    "latent_thompson": explore.latent_thompson,
    "latent_uniform": explore.latent_uniform,
    "sbc": explore.sbc,
    "spb": explore.spb,
    "batched_top_two": explore.batched_top_two,
    "batch_racing": explore.batch_racing,
}

FAMILIES = {"gaussian": families.Gaussian, "bernoulli": families.Bernoulli, "bounded": families.Bounded}


def split_kind(settings: Any, known: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """What a table's `kind` names, and its other settings."""
    if "kind" not in check_table(settings):
        raise ValueError(f"the key 'kind' is missing; choose from {', '.join(known)}")
    others = {key: value for key, value in settings.items() if key != "kind"}
    return known[check_name("kind", settings["kind"], known)], others


def keys_of(settings: Any, known: dict[str, Any]) -> list[str]:
    """The keys that a table of this kind takes."""
    special = ["time_effects"] if known is ENVIRONMENTS else ["min_visits"] if known is EXPLORERS else []
    return [*inspect.signature(split_kind(settings, known)[0]).parameters, *special]


def _timeless(env: Environment) -> Any:
    return env.env if isinstance(env, envs.TimeEffects) else env


def flipped(env: Environment, rewards: Any) -> Any:
    """Rewards turned around, since the engine maximises: -r, or 1 - r for coins. Twice restores them."""
    return 1 - rewards if isinstance(_timeless(env).family, families.Bernoulli) else -rewards


def _build(
    constructor: Callable, settings: dict[str, Any], minimize: bool, provided: dict[str, Any], origin: int = 0
) -> Any:
    """Build from the user's own values first, so that an error quotes those. Means turn about `origin`."""
    built = call(constructor, settings, provided)
    if not minimize:
        return built
    if isinstance(built, envs.RandomBernoulli):
        return built._with(low=1 - built.high, high=1 - built.low)
    origins = {"means": 1 if isinstance(built, envs.Bernoulli) else origin}
    turned = {key: origins.get(key, 0) - np.array(settings[key]) for key in REWARD_KEYS if key in settings}
    return call(constructor, settings | turned, provided)


def build_environment(settings: dict[str, Any], minimize: bool) -> Environment:
    constructor, settings = split_kind(settings, ENVIRONMENTS)
    if minimize and constructor in (_six_states, envs.Preference, _continuous):
        raise ValueError("higher is always better in this kind of environment, so minimize must be false")
    effects = settings.pop("time_effects", None)
    env = _build(constructor, settings, minimize, {})
    with within("time_effects"):
        return env if effects is None else _build(envs.TimeEffects, effects, minimize, {"env": env})


def build_method(
    settings: dict[str, Any], known: dict[str, Any], env: Any, shared: dict[str, Any], minimize: bool
) -> Agent:
    """A method takes the environment's family, model, orderings and noise, unless it gives its own."""
    constructor, settings = split_kind(settings, known)
    base = _timeless(env)
    truth = {name: getattr(base, name) for name in ("model", "orderings") if hasattr(base, name)}
    truth |= {"family": env.family, "noise": env.family.spread()}
    if "family" in settings:
        with within("family"):
            settings["family"] = family = call(*split_kind(settings["family"], FAMILIES))
        if minimize and isinstance(family, families.Bounded):
            settings["family"] = families.Bounded(flipped(env, family.high), flipped(env, family.low))
    if "model" in settings:
        with within("model"):
            unchanged = vars(truth["model"]) if "model" in truth else {}
            settings["model"] = _build(LatentModel, settings["model"], minimize, unchanged, flipped(env, 0))
    visits = settings.pop("min_visits", None) if known is EXPLORERS else None
    method = call(constructor, settings, truth | shared)
    return method if visits is None else explore.min_visits(method, checks.whole("min_visits", visits))
