"""Compiled loops on every core: what jaxbandits must beat, and an independent check of its statistics.

Each workload returns the steps that it simulated, and each run's final regret or pulls at each δ.
Gaussian rewards have noise 1.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

Outcome = tuple[int, np.ndarray]
compiled = numba.njit(fastmath=True, nogil=True)


def on_all_cores(loop: Callable, runs: int, *args: object) -> np.ndarray:
    cores = len(os.sched_getaffinity(0))
    streams = [np.random.Generator(np.random.SFC64(seed)) for seed in range(cores)]
    shares = [len(share) for share in np.array_split(np.arange(runs), cores)]
    with ThreadPoolExecutor(cores) as pool:
        return np.concatenate(list(pool.map(lambda rng, n: loop(rng, n, *args), streams, shares)))


@compiled
def _index_loop(rng, runs, means, horizon, sampled):
    arms, top, regret = len(means), means.max(), np.zeros(runs)
    for run in range(runs):
        count, total, mean, width = np.zeros((4, arms))
        for t in range(horizon):
            arm, best = t, -1e30
            if t >= arms:
                bonus = 0.0 if sampled else np.sqrt(2 * np.log(t + 1.0))
                for a in range(arms):
                    index = mean[a] + width[a] * (rng.standard_normal() if sampled else bonus)
                    if index > best:
                        arm, best = a, index
            count[arm] += 1
            total[arm] += means[arm] + rng.standard_normal()
            mean[arm], width[arm] = total[arm] / count[arm], 1 / np.sqrt(count[arm])
            regret[run] += top - means[arm]
    return regret


@compiled
def _beta_loop(rng, runs, means, horizon):
    arms, top, regret = len(means), means.max(), np.zeros(runs)
    for run in range(runs):
        wins, losses = np.ones((2, arms))
        for _ in range(horizon):
            arm, best = 0, -1.0
            for a in range(arms):
                index = rng.beta(wins[a], losses[a])
                if index > best:
                    arm, best = a, index
            won = rng.random() < means[arm]
            wins[arm] += won
            losses[arm] += 1 - won
            regret[run] += top - means[arm]
    return regret


@compiled
def _optimal_weights(squared_gaps, leader, weights):
    """Gaussian w*: Newton's method on sum_a (gap_a^2 r - 1)^-2 = 1."""
    squared_gaps[leader] = 1e30
    r = 2 / squared_gaps.min()
    for _ in range(20):
        value = slope = 0.0
        for gap in squared_gaps:
            x = 1 / (gap * r - 1)
            value += x * x
            slope += x * x * x * gap
        step = value * (np.sqrt(value) - 1) / slope
        r += step
        if step < 1e-3 * r:
            break
    total = 0.0
    for a in range(len(weights)):
        weights[a] = 1.0 if a == leader else 1 / (squared_gaps[a] * r - 1)
        total += weights[a]
    for a in range(len(weights)):
        weights[a] /= total


@compiled
def _tracking_loop(rng, runs, means, levels):
    arms, pulls = len(means), np.zeros((runs, len(levels)))
    count, total, mean, squared_gaps, weights = np.zeros((5, arms))
    for run in range(runs):
        for a in range(arms):
            count[a] = 1
            mean[a] = total[a] = means[a] + rng.standard_normal()
        t, crossed = arms, 0
        while crossed < len(levels):
            leader, evidence = np.argmax(mean), 1e30
            for a in range(arms):
                squared_gaps[a] = (mean[leader] - mean[a]) ** 2 + 1e-12
                if a != leader:
                    pair = count[a] * count[leader] / (count[a] + count[leader])
                    evidence = min(evidence, pair * squared_gaps[a] / 2)
            if evidence > levels[crossed] and evidence - np.log(1 + np.log(t)) > levels[crossed]:
                pulls[run, crossed] = t
                crossed += 1
                continue
            arm = np.argmin(count)
            if count[arm] >= np.sqrt(t) - arms / 2:
                _optimal_weights(squared_gaps, leader, weights)
                best = -1e30
                for a in range(arms):
                    if t * weights[a] - count[a] > best:
                        arm, best = a, t * weights[a] - count[a]
            count[arm] += 1
            total[arm] += means[arm] + rng.standard_normal()
            mean[arm] = total[arm] / count[arm]
            t += 1
    return pulls


@compiled
def _draw_state(rng, log_weights, weights):
    """Fill `weights` with the unnormalised posterior; return a draw and the weights' sum."""
    top, total = log_weights.max(), 0.0
    for s in range(len(weights)):
        weights[s] = np.exp(log_weights[s] - top)
        total += weights[s]
    left, state = rng.random() * total, 0
    while state < len(weights) - 1 and left >= weights[state]:
        left -= weights[state]
        state += 1
    return state, total


@compiled
def _divergence_loop(rng, runs, means, best_arm, levels):
    (states, arms), pulls = means.shape, np.zeros((runs, len(levels)))
    loglik, weights = np.zeros((2, states))
    for run in range(runs):
        truth, t, crossed = int(rng.random() * states), 0, 0
        loglik[:] = 0
        while crossed < len(levels):
            drawn, total = _draw_state(rng, loglik, weights)
            leader, rival = np.argmax(loglik), -1e30
            for s in range(states):
                if best_arm[s] != best_arm[leader]:
                    rival = max(rival, loglik[s])
            if loglik[leader] + np.log(total / states) - rival >= levels[crossed]:
                pulls[run, crossed] = t
                crossed += 1
                continue
            arm, best = 0, -1.0
            for a in range(arms):
                score = 0.0
                for s in range(states):
                    score += weights[s] * (means[drawn, a] - means[s, a]) ** 2
                if score > best:
                    arm, best = a, score
            reward = means[truth, arm] + rng.standard_normal()
            for s in range(states):
                loglik[s] -= (reward - means[s, arm]) ** 2 / 2
            t += 1
    return pulls


@compiled
def _ordered_loglik(order, count, total, block_count, block_total):
    """Log-likelihood, up to a constant, of the best means that fall along `order`."""
    blocks = 0
    for a in order:
        if count[a] > 0:
            n, s = count[a], total[a]
            while blocks and s * block_count[blocks - 1] > block_total[blocks - 1] * n:
                blocks -= 1
                n, s = n + block_count[blocks], s + block_total[blocks]
            block_count[blocks], block_total[blocks] = n, s
            blocks += 1
    loglik = 0.0
    for b in range(blocks):
        loglik += block_total[b] ** 2 / block_count[b] / 2
    return loglik


@compiled
def _preference_loop(rng, runs, means, orders, horizon):
    (states, arms), regret = means.shape, np.zeros(runs)
    loglik, weights = np.zeros((2, states))
    block_count, block_total = np.zeros((2, arms))
    for run in range(runs):
        truth = int(rng.random() * states)
        count, total = np.zeros((2, arms))
        for _ in range(horizon):
            for s in range(states):
                loglik[s] = _ordered_loglik(orders[s], count, total, block_count, block_total)
            arm = orders[_draw_state(rng, loglik, weights)[0], 0]
            count[arm] += 1
            total[arm] += means[truth, arm] + rng.standard_normal()
            regret[run] += means[truth, orders[truth, 0]] - means[truth, arm]
    return regret


def ucb(means: np.ndarray, horizon: int, runs: int) -> Outcome:
    return horizon * runs, on_all_cores(_index_loop, runs, means, horizon, False)


def thompson(means: np.ndarray, horizon: int, runs: int) -> Outcome:
    return horizon * runs, on_all_cores(_index_loop, runs, means, horizon, True)


def beta_thompson(means: np.ndarray, horizon: int, runs: int) -> Outcome:
    return horizon * runs, on_all_cores(_beta_loop, runs, means, horizon)


def track_and_stop(means: np.ndarray, deltas: np.ndarray, runs: int) -> Outcome:
    """D-tracking with the heuristic threshold; one trajectory serves all `deltas` (descending)."""
    pulls = on_all_cores(_tracking_loop, runs, means, -np.log(deltas))
    return int(pulls[:, -1].sum()), pulls


def divergence(means: np.ndarray, deltas: np.ndarray, runs: int) -> Outcome:
    """The Divergence Explorer with per-state stopping; `means` is (states, arms), prior uniform."""
    pulls = on_all_cores(_divergence_loop, runs, means, means.argmax(1), -np.log(deltas))
    return int(pulls[:, -1].sum()), pulls


def preference_thompson(means: np.ndarray, horizon: int, runs: int) -> Outcome:
    """lpbTS, told only each state's ordering; `means` is (states, arms), prior uniform."""
    orders = np.argsort(-means, axis=1)
    return horizon * runs, on_all_cores(_preference_loop, runs, means, orders, horizon)
