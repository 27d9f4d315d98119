"""Each feature's first and later calls, on small and large inputs: `python -m benchmarks.survey [WORD …]`."""

import itertools
import sys
from collections.abc import Callable, Iterator
from functools import partial

import jax.numpy as jnp
import numpy as np

import jaxbandits as jb
from benchmarks.timing import best_seconds, seconds

COLUMNS = "{:58}{:>9}{:>10}{:>14}"
Row = tuple[str, Callable[[], float]]
"""A name, and work that returns how many arm-steps, or other units, it did."""


class Forgetful(jb.Agent):
    """The manual's example of a user's agent, written for one run."""

    def init(self, spec):
        return jnp.zeros(spec.arms)

    def select(self, state, context, stream):
        return jnp.argmax(state + 0.2 * stream.normal(len(state)))

    def update(self, state, context, arm, reward):
        return state.at[arm].add(0.1 * (reward - state[arm]))


def regret(env: jb.Environment, agent: jb.Agent, horizon: int, runs: int) -> int:
    jb.simulate(0, env, agent, horizon, runs)
    return horizon * runs * env.arms


def search(env: jb.Environment, explorer: jb.Explorer, runs: int, max_pulls: int = 2000) -> int:
    return int(jb.identify(0, env, explorer, [0.1, 0.01], runs, max_pulls).pulls[:, 1].sum()) * env.arms


def agents() -> Iterator[Row]:
    for arms, runs in ((3, 20_000), (37, 3000), (3000, 128)):
        coins, noisy = (
            jb.envs.Bernoulli(np.linspace(0.2, 0.8, arms)),
            jb.envs.Gaussian(np.linspace(0, 1, arms)),
        )
        pairs = {
            "UCB": (noisy, jb.agents.UCB()),
            "KL-UCB": (coins, jb.agents.KLUCB(coins.family)),
            "Thompson, unknown noise": (noisy, jb.agents.Thompson(jb.families.Gaussian(None))),
            "SoftElim": (coins, jb.agents.SoftElim()),
            "Exp3": (coins, jb.agents.Exp3()),
            "a user's agent": (noisy, Forgetful()),
            "LinUCB, 6 features": (jb.envs.RandomLinear(arms, 6), jb.agents.LinUCB()),
        }
        for name, pair in pairs.items():
            yield f"simulate {name}, {arms:,} arms", partial(regret, *pair, 100, runs)


def explorers() -> Iterator[Row]:
    for arms, runs in ((3, 4000), (37, 1000), (3000, 128)):
        means = np.append(0.8, np.linspace(0.2, 0.5, arms - 1))
        coins, noisy, cap = (
            jb.envs.Bernoulli(means),
            jb.envs.Gaussian(means, 0.4),
            2000 if arms < 100 else 200,
        )
        pairs = {
            "top_two": (noisy, jb.explore.top_two(noisy.family)),
            "top_two, coins": (coins, jb.explore.top_two(coins.family)),
            "top_two, coins, ε": (coins, jb.explore.top_two(coins.family, epsilon=0.05)),
            "top_two, unknown noise": (noisy, jb.explore.top_two(jb.families.Gaussian(None))),
            "track_and_stop, coins": (coins, jb.explore.track_and_stop(coins.family)),
            "sbc, batches of 20": (noisy, jb.explore.sbc(noisy.family, 20, 2)),
            "batched_top_two, batches of 20": (noisy, jb.explore.batched_top_two(noisy.family, 20, 2)),
        }
        for name, pair in pairs.items():
            yield f"identify {name}, {arms:,} arms", partial(search, *pair, runs, cap)


def latent() -> Iterator[Row]:
    for states, arms, runs in ((2, 3, 50_000), (23, 13, 5000), (100, 40, 1000)):
        model = jb.LatentModel(np.random.default_rng(5).normal(size=(states, arms)) / 2, 1.0)
        env, size, orderings = (
            jb.envs.Latent(model),
            f"{states} states, {arms} arms",
            np.argsort(-model.means),
        )
        for recipe in (jb.explore.separation, jb.explore.llpt):
            yield f"identify {recipe.__name__}, {size}", partial(search, env, recipe(model), runs)
        for agent in (jb.agents.LatentThompson(model), jb.agents.PreferenceThompson(orderings, 1.0)):
            yield f"simulate {type(agent).__name__}, {size}", partial(regret, env, agent, 50, runs)


def sizes() -> Iterator[Row]:
    env = jb.envs.Gaussian([1.0, 0.0, 0.3, -0.4])
    explorer = jb.explore.top_two(env.family)
    for runs in (1, 1000, 10**6):
        yield f"simulate UCB, horizon 100, {runs:,} runs", partial(regret, env, jb.agents.UCB(), 100, runs)
        yield f"identify top_two, {runs:,} runs", partial(search, env, explorer, runs)
    yield "simulate UCB, horizon 100,000, 1 run", partial(regret, env, jb.agents.UCB(), 10**5, 1)
    yield (
        "rollout UCB, horizon 100,000",
        lambda: np.size(np.asarray(jb.rollout(0, env, jb.agents.UCB(), 10**5).arm)) * 4,
    )
    yield (
        "fixed_budget, 20 visits, 100,000 runs",
        lambda: len(jb.fixed_budget(0, env, explorer, 20, 10**5)) * 8e6,
    )
    yield (
        "collect, 10,000 subjects × 20 visits",
        lambda: len(jb.collect(0, env, jb.agents.Uniform(), 10**4, 20).arm) * 4,
    )
    grid = {"scale": np.linspace(0.1, 2, 100)}
    yield (
        "sweep, 100 cells of 500 runs",
        lambda: jb.sweep(0, env, jb.agents.UCB(), grid, horizon=100, runs=500).done * 2e7,
    )


def others() -> Iterator[Row]:
    model = jb.models.alzheimers_six_states()
    yield "calibrate, six states", lambda: jb.calibrate(0, jb.explore.separation(model), 0.01) and 0
    for arms in (3, 3000):
        env = jb.envs.Bernoulli(np.linspace(0.2, 0.8, arms))
        yield (
            f"characteristic_time, {arms:,} coins",
            lambda env=env: 0 * float(jb.bounds.characteristic_time(env)),
        )
        for visits in (10, 5000):
            patient = jb.Session(jb.explore.top_two(jb.families.Gaussian(None)), arms)
            for arm, reward in zip(
                itertools.cycle(range(arms)), np.random.default_rng(0).normal(size=visits)
            ):
                patient.record(arm, reward)
            size = f"{arms:,} arms, {visits:,} visits"
            yield f"Session.suggest, {size}", lambda x=patient: 0 * x.suggest()
            yield f"Session.differences, {size}", lambda x=patient: 0 * len(x.differences())

    def episodes() -> int:
        import gymnasium

        import jaxbandits.gym  # noqa: F401

        env = gymnasium.make("jaxbandits/Alzheimers-v0")
        env.reset(seed=0)
        for _ in range(1000):
            if any(env.step(0)[2:4]):
                env.reset()
        return 0

    yield "Gymnasium, 1,000 steps", episodes


def main() -> None:
    print(COLUMNS.format("feature", "first s", "later ms", "ns/arm-step"))
    for name, work in itertools.chain(sizes(), agents(), explorers(), latent(), others()):
        if all(word in name for word in sys.argv[1:]):
            cold, units = seconds(work), work()
            (warm,) = best_seconds([work], 1 if cold > 8 else 3)
            print(
                COLUMNS.format(
                    name, f"{cold:.1f}", f"{1e3 * warm:.1f}", f"{1e9 * warm / units:.2f}" if units else ""
                ),
                flush=True,
            )


if __name__ == "__main__":
    main()
