"""Each workload through the public interface with default settings, and its baselines."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import numpy as np

import jaxbandits as jb
from benchmarks.plain_jax import Outcome, plain_jax

DELTAS = np.logspace(-1, -8, 32)
EIGHT_ARMS = np.array([0.8, 0.65, 0.6, 0.55, 0.5, 0.45, 0.4, 0.35])
# A GPU needs more runs to fill it. Numba keeps its own number, since only rates are compared.
FILL = 1 if jax.default_backend() == "cpu" else 32


class Workload(NamedTuple):
    ours: Callable[[], Outcome]
    numba: Callable[[], Outcome]
    plain: Callable[[], Outcome] | None = None


def _numba(name: str, *args: object) -> Outcome:
    """Imported late, so that Numba's memory does not count as ours."""
    from benchmarks import numba_loops

    return getattr(numba_loops, name)(*args)


def _simulate(env: jb.Environment, agent: jb.Agent, horizon: int, runs: int) -> Outcome:
    return horizon * runs * FILL, jb.simulate(0, env, agent, horizon=horizon, runs=runs * FILL).regret


def _identify(env: jb.Environment, explorer: jb.Explorer, runs: int) -> Outcome:
    pulls = jb.identify(0, env, explorer, delta=DELTAS, runs=runs * FILL).pulls
    return int(pulls[:, -1].sum()), pulls


def regret(name: str, runs_at_ten_arms: int, arms: int = 10) -> Workload:
    coins = name == "beta_thompson"
    means = np.linspace(0.1, 0.9, arms) if coins else np.linspace(0.0, 1.0, arms)
    env = jb.envs.Bernoulli(means) if coins else jb.envs.Gaussian(means, 1.0)
    agent = jb.agents.UCB() if name == "ucb" else jb.agents.Thompson(env.family)
    horizon = max(1000, 2 * arms)
    runs = max(128, 2 ** round(np.log2(runs_at_ten_arms * 10 * 1000 / max(arms, 10) / horizon)))
    plain = (
        partial(plain_jax, name, means, horizon, runs // 16 if FILL == 1 else runs * FILL)
        if arms == 10
        else None
    )
    return Workload(
        partial(_simulate, env, agent, horizon, runs), partial(_numba, name, means, horizon, runs), plain
    )


def tracking(threshold: str, arms: int = 8) -> Workload:
    """The Numba loop has only the heuristic threshold. Many arms get wide gaps, to keep runs short."""
    others = np.linspace(0.65, 0.35, arms - 1) - (0 if arms <= 8 else 0.5 if arms <= 100 else 6)
    means = np.concatenate([[0.8], others])
    runs = 4096 if arms <= 30 else 512 if arms <= 100 else 128
    explorer = jb.explore.track_and_stop(jb.families.Gaussian(1.0), threshold=threshold)
    ours = partial(_identify, jb.envs.Gaussian(means, 1.0), explorer, runs)
    return Workload(ours, partial(_numba, "track_and_stop", means, DELTAS, runs))


def divergence(arms: int = 8, states: int = 6, rule: Callable = jb.explore.divergence) -> Workload:
    """The Numba loop has only the Divergence rule."""
    means = np.random.default_rng(1).normal(scale=0.5, size=(states, arms))
    model, runs = jb.LatentModel(means, 1.0), max(2048, 131072 * 48 // max(48, arms * states))
    ours = partial(_identify, jb.envs.Latent(model), rule(model), runs)
    return Workload(ours, partial(_numba, "divergence", means, DELTAS, runs))


def preference(arms: int = 10, states: int = 5) -> Workload:
    means = np.random.default_rng(1).permuted(np.tile(np.linspace(-1.5, 1.5, arms), (states, 1)), axis=1)
    env, runs = (
        jb.envs.Preference(np.argsort(-means, axis=1)),
        max(1024, 16384 * 50 // max(50, arms * states)),
    )
    ours = partial(_simulate, env, jb.agents.PreferenceThompson(env.orderings, 1.0), 200, runs)
    return Workload(ours, partial(_numba, "preference_thompson", means, 200, runs))


WORKLOADS: dict[str, Callable[..., Workload]] = {
    "ucb": partial(regret, "ucb", 32768),
    "thompson": partial(regret, "thompson", 16384),
    "beta_thompson": partial(regret, "beta_thompson", 2048),
    "track_and_stop_heuristic": partial(tracking, "heuristic"),
    "track_and_stop": partial(tracking, "mixture"),
    "divergence": divergence,
    "divergence_100_states": partial(divergence, states=100),
    "llpt_100_states": partial(divergence, states=100, rule=jb.explore.llpt),
    "preference_thompson": preference,
    "preference_thompson_50": partial(preference, arms=50, states=50),
}
