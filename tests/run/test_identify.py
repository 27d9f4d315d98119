import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxbandits as jb
from jaxbandits.run import programs

ENV = jb.envs.Gaussian([0.0, 0.5, 1.0], 1.0)
HEURISTIC = jb.explore.track_and_stop(ENV.family, threshold="heuristic")


class FailsOnce(jb.envs.Gaussian, broadcasts=True):
    def reward(self, state, context, arm, stream):
        return jnp.where(
            (stream.run == 3) & (stream.step == 5), jnp.nan, super().reward(state, context, arm, stream)
        )


def test_stops_match_a_plain_reference_on_the_trace():
    deltas = [0.01, 0.3, 1e-300, 0.3]
    result = jb.identify(0, ENV, HEURISTIC, delta=deltas, runs=700, trace=4)
    for run, trace in enumerate(result.traces):
        pulled = np.eye(3)[trace.arm]
        counts = pulled.cumsum(0)[2:]
        means, steps = (pulled * trace.reward[:, None]).cumsum(0)[2:] / counts, np.arange(3, len(pulled) + 1)
        leader = means.argmax(1)
        ratios = (means.max(1)[:, None] - means) ** 2 / 2 / (1 / counts + 1 / counts[steps - 3, leader, None])
        evidence = np.sort(ratios, 1)[:, 1] - np.log(1 + np.log(steps))
        stops = np.array([np.argmax(evidence >= -np.log(delta)) for delta in deltas])
        np.testing.assert_array_equal(result.pulls[run], steps[stops])
        np.testing.assert_array_equal(result.arm[run], leader[stops])
        np.testing.assert_array_equal(result.switches[run], (np.diff(trace.arm) != 0).cumsum()[stops + 1])
        np.testing.assert_array_equal(result.counts[run], counts[-1])
        np.testing.assert_allclose(result.means[run], means[-1], atol=1e-5)


def test_a_run_depends_on_neither_the_other_runs_the_threads_nor_the_other_deltas(monkeypatch, compiled):
    many = jb.identify(0, ENV, HEURISTIC, delta=[0.1, 1e-5], runs=10_000)
    compiled.clear()
    monkeypatch.setattr(programs, "cores", lambda: 3)
    few = jb.identify(0, ENV, HEURISTIC, delta=0.1, runs=100, first_run=5000, max_pulls=99_999)
    np.testing.assert_array_equal(few.pulls[:, 0], many.pulls[5000:5100, 0])
    np.testing.assert_array_equal(jb.identify(0, ENV, HEURISTIC, [0.1, 1e-5], 100).means, many.means[:100])
    assert not compiled


@pytest.mark.parametrize("explorer", [HEURISTIC, jb.explore.lucb(ENV.family, "heuristic")])
def test_the_summary_matches_the_arrays_and_does_not_need_them(explorer):
    kept, merged = (
        jb.identify(0, ENV, explorer, [0.6, 0.05], 5000, 150, keep_runs=keep) for keep in (True, False)
    )
    pd.testing.assert_frame_equal(kept.summary(), merged.summary())
    pd.testing.assert_frame_equal(kept.arms(), merged.arms())
    for column, row in kept.summary().iterrows():
        pulls, wrong = kept.pulls[:, column], (kept.stopped & ~kept.correct)[:, column]
        interval = stats.ttest_1samp(pulls, 0).confidence_interval()
        errors = stats.binomtest(wrong.sum(), 5000).proportion_ci()
        quantiles = np.quantile(pulls, [0.1, 0.5, 0.9], method="inverted_cdf")
        assert (row.pulls_low, row.pulls_high) == pytest.approx(interval)
        assert (row.error_low, row.error_high) == pytest.approx(errors)
        assert [row.pulls_q10, row.pulls_median, row.pulls_q90] == quantiles.tolist()
        assert row.mean_switches == pytest.approx(kept.switches[:, column].mean())
    assert row.lower_bound == pytest.approx(jb.bounds.characteristic_time(ENV) * 0.9 * np.log(19))


def test_a_nan_reward_fails_its_own_run_alone():
    clean, spoilt = (jb.identify(0, env, HEURISTIC, 1e-4, runs=600) for env in (ENV, FailsOnce(ENV.means)))
    assert np.flatnonzero(spoilt.failed).tolist() == np.flatnonzero(~spoilt.stopped).tolist() == [3]
    np.testing.assert_array_equal(np.delete(spoilt.pulls, 3), np.delete(clean.pulls, 3))
    row = spoilt.summary().iloc[0]
    assert (row.failed, row.mean_pulls) == (1, pytest.approx(np.delete(clean.pulls, 3).mean()))


def test_rival_explorers_meet_the_same_drawn_instances():
    env = jb.envs.RandomGaussian(3, noise=0.01)
    rivals = {
        "_a": jb.explore.uniform(env.family, epsilon=0.1),
        "$b^$": jb.explore.top_two(env.family, epsilon=0.1),
    }
    results = jb.identify(0, env, rivals, delta=[0.1, 0.01], runs=500)
    first, second = (result.means for result in results.values())
    np.testing.assert_allclose(first, second, atol=0.08)
    assert first.std() == pytest.approx(1, abs=0.06)
    ax = results.plot()
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_a", "$b^$", "lower bound"]
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), results["_a"].summary().mean_pulls)


def test_differences_count_capped_runs():
    results = jb.identify(
        0, ENV, {"a": HEURISTIC, "b": HEURISTIC._with(epsilon=np.float64(0.2))}, [0.1, 1e-5], 300, 150
    )
    table, (a, b) = results.differences(), results.values()
    assert table.capped.tolist() == (~a.stopped | ~b.stopped).sum(axis=0).tolist()
    assert 0 < table.capped[0] < table.capped[1]
    np.testing.assert_allclose(table.difference, (b.pulls - a.pulls).mean(axis=0))
