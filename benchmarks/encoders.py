"""Agents with a learned encoder beside a vectorised NumPy loop: `python -m benchmarks.encoders`."""

from functools import partial

import jax
import numpy as np

import jaxbandits as jb
from benchmarks.timing import best_seconds, peak_megabytes, seconds

HORIZON, RUNS = 250, 6144


def numpy_loop(name: str, env: jb.envs.ContinuousLatent, model: jb.models.ContinuousModel) -> np.ndarray:
    """All runs at once, in float32; each run's final regret."""
    env, model = jax.tree.map(np.float32, (env, model))
    rng, net, theta, every = np.random.default_rng(0), model.encoder, model.theta, np.arange(RUNS)
    normal, dim = partial(rng.standard_normal, dtype=np.float32), theta.shape[1]
    state = normal((RUNS, dim))
    means, features, regret = state @ env.theta.T, np.zeros_like(state), np.zeros(RUNS)
    counts, sums = np.zeros((2, *means.shape), np.float32)
    squares, best = np.einsum("ai,aj->aij", theta, theta).reshape(len(theta), -1), means.max(axis=1)
    prior, per_visit = np.linalg.inv(model.prior_covariance), np.linalg.inv(model.feature_covariance)
    own = model.arm_error**2 / 2
    bias = own.mean() / np.mean(squares @ model.feature_covariance.ravel())

    def solve(precision: np.ndarray, information: np.ndarray, weights: np.ndarray) -> np.ndarray:
        matrices = precision + (weights @ squares).reshape(RUNS, dim, dim)
        return np.linalg.solve(matrices, information[..., None])[..., 0] @ theta.T

    for t in range(1, HORIZON + 1):
        x = state + normal(state.shape)
        for matrix in env.mixing:
            x = np.maximum(x, 0.2 * x) @ matrix.T
        hidden = x = x - net.centre
        for weight, offset in zip(net.weights, net.biases, strict=False):
            hidden = hidden @ weight.T + offset
            hidden = np.maximum(hidden, 0.2 * hidden)
        features += (x @ net.linear.T + hidden @ net.weights[-1].T - features) / t
        if name == "CPG":
            scores = features @ theta.T
        elif name == "FPG":
            scores = solve(np.eye(dim, dtype=np.float32), features + sums @ theta / t, counts / t)
        else:
            visits, scale = 1 / (1 / t + bias), 1 / (model.noise**2 + counts * own)
            information = prior @ model.prior_mean + visits * features @ per_visit + (scale * sums) @ theta
            doubt, weights = scale * model.noise**2, scale * counts
            lasting = np.linalg.inv(per_visit + bias * (weights @ squares).reshape(RUNS, dim, dim))
            unsure = np.sqrt(doubt**2 * bias * (lasting.reshape(RUNS, -1) @ squares.T) + own * doubt)
            scores = doubt * solve(prior + visits * per_visit, information, weights) + scale * own * sums
            scores += 2.5 * (1 - 0.7 * (t - 1) / HORIZON) * unsure
        arm = (scores + model.intercepts).argmax(axis=1)
        counts[every, arm] += 1
        sums[every, arm] += means[every, arm] + env.noise * normal(RUNS) - model.intercepts[arm]
        regret += best - means[every, arm]
    return regret


def main() -> None:
    env = jb.envs.ContinuousLatent.random(0, layers=2)
    log = jb.collect(0, env, jb.agents.Uniform(), subjects=100, visits=200)
    print(f"One fit, with compilation: {seconds(partial(jb.learn.contrastive, 0, log)):.1f} s")
    model = jb.learn.contrastive(0, log)
    print(f"{'agent':10}{'M steps/s':>11}{'NumPy':>8}{'× NumPy':>9}{'our regret':>12}{'NumPy’s':>9}")
    for name in ("CPG", "FPG", "Posterior"):
        rivals = [
            partial(jb.simulate, 0, env, getattr(jb.agents, name)(model), HORIZON, RUNS),
            partial(numpy_loop, name, env, model),
        ]
        regrets = rivals[0]().regret[:, -1].mean(), rivals[1]().mean()
        ours, theirs = (HORIZON * RUNS / time / 1e6 for time in best_seconds(rivals, 2))
        print(
            f"{name:10}{ours:11.2f}{theirs:8.2f}{ours / theirs:9.1f}{regrets[0]:12.2f}{regrets[1]:9.2f}",
            flush=True,
        )
    large = jb.collect(0, env, jb.agents.Uniform(), subjects=100_000, visits=10)
    time = seconds(partial(jb.learn.contrastive, 0, large))
    print(f"100,000 subjects × 10 visits: {time:.1f} s, peak {peak_megabytes():.0f} MB")


if __name__ == "__main__":
    main()
