"""Other libraries on the same jobs, if they are installed: `python -m benchmarks.peers`."""

import importlib.util
from functools import partial

import jax
import numpy as np

import jaxbandits as jb
from benchmarks.timing import best_seconds

COLUMNS = "{:44}{:>10}{:>12}{:>12}{:>16}"
HORIZON, RUNS = 1000, 200


def against_pymab() -> None:
    import pymab
    from pymab import policies

    env = jb.envs.Bernoulli(np.linspace(0.1, 0.9, 10))
    their_env = pymab.BanditEnvironment(means=env.means, reward_model=pymab.BernoulliReward())
    config = pymab.ExperimentConfig(horizon=HORIZON, n_replicates=RUNS, seed=0)
    for name, agent, policy in (
        ("UCB1", jb.agents.UCB(), policies.UCBPolicy(n_arms=10)),
        (
            "Beta Thompson",
            jb.agents.Thompson(env.family),
            policies.BernoulliThompsonSamplingPolicy(n_arms=10),
        ),
    ):
        ours = partial(jb.simulate, 0, env, agent, HORIZON, RUNS)
        theirs = pymab.Experiment(environment=their_env, policies={name: policy}, config=config).run
        regrets = ours().regret[:, -1].mean(), np.ravel(theirs().cumulative_regret[-1])[0]
        report(
            f"pymab: {name}, 10 arms, {RUNS:,} runs",
            *best_seconds([ours, theirs], 3),
            "regret {:.1f}, {:.1f}".format(*regrets),
        )


def against_linrax() -> None:
    import linrax
    from scipy import optimize

    count, checked = 8192, 300
    problems = (
        np.ones((count, 8)),
        -(np.random.default_rng(0).normal(size=(count, 5, 8)) ** 2),
        -np.ones((count, 5)),
    )
    solvers = lambda *p: jb.solvers.linprog(*p).x, lambda *p: linrax.linprog(*p)[0].x
    on_device = jax.device_put(problems)
    rivals = [lambda f=f: np.asarray(f(*on_device)) for f in map(jax.jit, map(jax.vmap, solvers))]
    truth = [optimize.linprog(*(x[i] for x in problems)).fun for i in range(checked)]
    right = (np.isclose(work()[:checked, :8].sum(axis=1), truth, rtol=1e-3).mean() for work in rivals)
    report(
        f"linrax: {count:,} covering LPs, 5 × 8",
        *best_seconds(rivals, 3),
        "{:.0%}, {:.0%} as SciPy".format(*right),
    )


def report(name: str, ours: float, theirs: float, check: str) -> None:
    print(
        COLUMNS.format(
            name, f"{1e3 * ours:.1f}", f"{1e3 * theirs:.1f}", f"{theirs / ours:.1f}", f"  {check}"
        ),
        flush=True,
    )


def main() -> None:
    print(COLUMNS.format("job", "ours ms", "theirs ms", "ratio", "check"))
    for name, compare in (("pymab", against_pymab), ("linrax", against_linrax)):
        if importlib.util.find_spec(name):
            compare()
        else:
            print(f"{name}: skipped, since it is not installed")
    print("SciPy is the peer in `python -m benchmarks.solvers`.")


if __name__ == "__main__":
    main()
