import functools
import signal
import subprocess
import sys
import tracemalloc

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxbandits as jb
from jaxbandits.beliefs import ArmStats
from jaxbandits.run import programs, regret_loop, workers

ENV = jb.envs.Gaussian([0.0, 0.5, 1.0], 1.0)


class FailsOnce(jb.envs.Gaussian, broadcasts=True):
    def reward(self, state, context, arm, stream):
        return jnp.where(
            (stream.run == 3) & (stream.step == 20), jnp.nan, super().reward(state, context, arm, stream)
        )


class Cycle(jb.Agent):
    def init(self, spec):
        return 0

    def select(self, state, context, stream):
        return state % 3

    def update(self, state, context, arm, reward):
        return state + 1


def test_ucb_follows_a_plain_reference_step_by_step():
    trace = jb.rollout(0, ENV, jb.agents.UCB(), horizon=200)
    counts, sums = np.zeros((2, 3))
    for t, (arm, reward) in enumerate(zip(np.asarray(trace.arm), np.asarray(trace.reward), strict=True)):
        assert (
            counts[arm] == 0
            if t < 3
            else arm == np.argmax(sums / counts + np.sqrt(2 * np.log(t + 1) / counts))
        )
        counts[arm] += 1
        sums[arm] += reward
    assert trace.regret[-1] == counts @ [1, 0.5, 0]


def test_traces_agree_with_results_and_with_rollout():
    result = jb.simulate(5, ENV, jb.agents.UCB(), horizon=5000, runs=600, trace=3)
    alone = jax.jit(jax.vmap(lambda run: jb.rollout(5, ENV, jb.agents.UCB(), 100, run)))(jnp.arange(3))
    for run, trace in enumerate(result.traces):
        np.testing.assert_array_equal(trace.arm[:100], alone.arm[run])
        np.testing.assert_array_equal(np.bincount(trace.arm), result.counts[run])
        np.testing.assert_allclose(trace.regret[result.checkpoints - 1], result.regret[run])
        assert trace.reward[trace.arm == 2].mean() == pytest.approx(result.means[run, 2], abs=1e-5)


def test_a_run_does_not_depend_on_the_other_runs_or_the_threads(monkeypatch):
    agent = jb.agents.Thompson(ENV.family)
    many = jb.simulate(1, ENV, agent, horizon=50, runs=10_000).regret
    monkeypatch.setattr(programs, "cores", lambda: 1)
    np.testing.assert_array_equal(jb.simulate(1, ENV, agent, horizon=50, runs=100).regret, many[:100])
    np.testing.assert_array_equal(jb.simulate(1, ENV, agent, 50, 100, first_run=777).regret, many[777:877])


def test_regret_does_not_depend_on_how_long_calls_take(monkeypatch):
    env = jb.envs.Gaussian([0.1, 0.3, 0.7])
    whole = jb.simulate(0, env, jb.agents.UCB(), 2345, 20).regret
    monkeypatch.setattr(workers.Pace, "record", lambda self, *_: setattr(self, "steps", 7))
    np.testing.assert_array_equal(jb.simulate(0, env, jb.agents.UCB(), 2345, 20).regret, whole)


def test_new_values_and_sizes_compile_nothing(compiled):
    jb.simulate(0, ENV, jb.agents.UCB(), horizon=10, runs=3)
    compiled.clear()
    jb.simulate(9, jb.envs.Gaussian([3, 2, 1], 2), jb.agents.UCB(3), horizon=777, runs=2000)
    assert not compiled


def test_a_users_agent_runs_through_vmap():
    result = jb.simulate(0, ENV, Cycle(), horizon=30, runs=4)
    np.testing.assert_array_equal(result.counts, 10)
    np.testing.assert_array_equal(result.regret[:, -1], 15)


@pytest.mark.parametrize("arms", [128, 256])
def test_as_many_arms_as_lanes(monkeypatch, arms):
    monkeypatch.setattr(regret_loop.programs, "tile_width", lambda *_: arms)
    env = jb.envs.Gaussian(np.arange(arms), np.linspace(0.01, 0.02, arms))
    result = jb.simulate(0, env, jb.agents.Thompson(env.family), horizon=arms + 5, runs=arms)
    np.testing.assert_allclose(result.means, np.tile(env.means, (arms, 1)), atol=0.11)
    np.testing.assert_array_equal(result.counts[:, -1], 6)


def test_a_nan_reward_fails_its_own_run_alone():
    clean = jb.simulate(0, ENV, jb.agents.UCB(), horizon=50, runs=10)
    spoilt = jb.simulate(0, FailsOnce(ENV.means), jb.agents.UCB(), horizon=50, runs=10)
    assert np.flatnonzero(spoilt.failed).tolist() == [3]
    np.testing.assert_array_equal(np.delete(spoilt.regret, 3, 0), np.delete(clean.regret, 3, 0))
    last = spoilt.summary().iloc[-1]
    assert (last.failed, last.mean_regret) == (1, pytest.approx(np.delete(clean.regret[:, -1], 3).mean()))


def test_summaries_need_no_array_of_runs():
    kept, merged = (jb.simulate(0, ENV, jb.agents.UCB(), 40, 3000, keep_runs=keep) for keep in (True, False))
    pd.testing.assert_frame_equal(kept.summary(), merged.summary())
    pd.testing.assert_frame_equal(kept.arms(), merged.arms())
    assert kept.summary().regret_sd.iloc[-1] == pytest.approx(kept.regret[:, -1].std(ddof=1), rel=1e-5)
    with pytest.raises(ValueError, match="keep_runs"):
        _ = merged.regret


def test_counts_and_means_stay_right_past_two_to_the_24():
    start = ArmStats(jnp.int32(2**25), jnp.int32([2**25]), jnp.float32([1.0]), jnp.zeros(1))
    stats = jax.lax.fori_loop(0, 100_001, lambda _, stats: stats.add(0, 2.0), start)
    assert stats.counts[0] == 2**25 + 100_001
    assert stats.means[0] == pytest.approx(1 + 100_001 / (2**25 + 100_001), abs=2e-7)


def test_long_runs_keep_exact_regret_in_the_same_memory(compiled):
    def play(horizon):
        tracemalloc.start()
        result = jb.simulate(0, jb.envs.Gaussian([0.0, 0.0, 0.1], 1.0), Cycle(), horizon, runs=2)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return result, peak

    jb.simulate(0, ENV, Cycle(), 1, 1)
    compiled.clear()
    (_, short), (result, long) = play(10_000), play(1_000_000)
    assert not compiled  # so the device holds the same buffers
    assert long < short + 200_000
    np.testing.assert_allclose(result.regret[:, -1], 66_666.7, rtol=2e-5)


@pytest.mark.parametrize(("begin", "end"), [(3, 3), (3, 9), (7, 27), (0, 45)])
def test_a_gpus_loop_takes_every_step_in_order(monkeypatch, begin, end):
    monkeypatch.setattr(programs, "on_cpu", lambda: False)
    hashed = programs.loop(jnp.int32(begin), jnp.int32(end), lambda t, x: (31 * x + t) % 10_007, jnp.int32(1))
    assert hashed == functools.reduce(lambda x, t: (31 * x + t) % 10_007, range(begin, end), 1)


def test_ctrl_c_ends_a_job_that_would_take_days():
    code = """
import jaxbandits as jb
env = jb.envs.Gaussian([0.0, 1.0])
jb.simulate(0, env, jb.agents.UCB(), horizon=1)
import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
jb.simulate(0, env, jb.agents.UCB(), horizon=10**9, runs=10**5)
"""
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=120).returncode
        == -signal.SIGINT
    )
