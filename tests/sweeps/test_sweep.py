import errno
import json
import os
from pathlib import Path

import jax
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxbandits as jb
from jaxbandits.sweeps import tasks

ENV = jb.envs.Gaussian([0.0, 0.5, 1.0], 1.0)
AGENTS = {"UCB1": jb.agents.UCB(), "Thompson": jb.agents.Thompson(ENV.family)}
EXPLORERS = {"top_two": jb.explore.top_two(ENV.family), "uniform": jb.explore.uniform(ENV.family)}


@pytest.fixture
def played(monkeypatch):
    """The agent and runs of each call of a runner."""
    calls, play = [], tasks.Task.play

    def recording(self, key, env, agent, runs, keep_runs):
        calls.append((agent, runs))
        return play(self, key, env, agent, runs, keep_runs)

    monkeypatch.setattr(tasks.Task, "play", recording)
    return calls


def small(folder=None, **options):
    options = {"delta": [0.1, 0.01], "runs": 90, "chunk_runs": 40, "keep_runs": True} | options
    return jb.sweep(0, ENV, EXPLORERS, {"noise": [0.5, 1.0]}, folder=folder, **options)


def assert_same(first, second):
    assert set(first.tables) == set(second.tables)
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(table, second.tables[name], check_exact=True)


def test_each_cell_is_what_identify_gives():
    result = small()
    for noise in (0.5, 1.0):
        env = jb.envs.Gaussian(ENV.means, noise)
        explorers = {"top_two": jb.explore.top_two(env.family), "uniform": jb.explore.uniform(env.family)}
        direct = jb.identify(0, env, explorers, [0.1, 0.01], 90)
        for name in ("summary", "arms", "differences"):
            cell = getattr(result, name)().query("noise == @noise").drop(columns="noise")
            pd.testing.assert_frame_equal(cell.reset_index(drop=True), getattr(direct, name)())
        rows = result.runs().query("noise == @noise and method == 'uniform'")
        np.testing.assert_array_equal(rows.pulls, direct["uniform"].pulls.ravel())
        assert rows[["run", "delta"]][:3].to_numpy().tolist() == [[0, 0.1], [0, 0.01], [1, 0.1]]
    paired = stats.ttest_rel(
        direct["uniform"].pulls[:, 1], direct["top_two"].pulls[:, 1]
    ).confidence_interval()
    last = result.differences().iloc[-1]
    assert (last.method, last.baseline) == ("uniform", "top_two")
    assert (last.difference_low, last.difference_high) == pytest.approx(tuple(paired))


def test_a_hundred_values_compile_once_and_a_baseline_is_not_replayed(played, compiled):
    class Unseen(jb.agents.UCB, broadcasts=True):
        pass

    scales = np.linspace(0.1, 2, 100)
    result = jb.sweep(0, ENV, AGENTS | {"UCB1": Unseen()}, {"scale": scales}, horizon=30, runs=50)
    assert sum(isinstance(agent, Unseen) for agent in compiled) == 1
    assert sum(isinstance(agent, jb.agents.Thompson) for agent, _ in played) <= os.cpu_count() + 1
    last = result.summary().query("step == 30 and method == 'UCB1'")
    assert last.scale.tolist() == scales.tolist()
    direct = jb.simulate(0, ENV, jb.agents.UCB(scales[40]), 30, 50).regret[:, -1]
    assert last.mean_regret.iloc[40] == pytest.approx(direct.mean())
    assert result.plot().axes[0].get_xlabel() == "scale"
    plt.close("all")


def test_instances_labelled_values_and_one_methods_parameter():
    envs = {"$easy": jb.envs.Gaussian([0.0, 0.0, 3.0]), "hard": ENV}
    agents = {"a": jb.agents.UCB(), "b": jb.agents.UCB()}
    result = jb.sweep(0, envs, agents, {"b.scale": {"same": 1.0, "wide": 5.0}}, horizon=40, runs=50)
    last = result.differences().query("step == 40")
    assert last[["instance", "b.scale"]].to_numpy().tolist() == [
        [e, s] for e in envs for s in ("same", "wide")
    ]
    assert (last.difference > 0).tolist() == [False, True] * 2
    assert result.plot().axes[1].get_title() == "instance = $easy\nb.scale = wide"
    assert len(result.plot(x="b.scale").axes) == 2
    plt.close("all")


def test_budgets_and_latent_states(tmp_path):
    model = jb.LatentModel([[1.0, 0.0], [0.0, 1.0], [0.5, 0.6]], 1.0, [0.6, 0.38, 0.02])
    env, explorer = jb.envs.Latent(model), jb.explore.separation(model)
    jb.sweep(1, env, explorer, delta=0.1, runs=300, chunk_runs=10, folder=tmp_path)
    direct = jb.identify(1, env, {"explorer": explorer}, 0.1, 300)
    pd.testing.assert_frame_equal(
        jb.load_sweep(tmp_path).summary(by_state=True), direct.summary(by_state=True)
    )
    budget = jb.sweep(1, ENV, EXPLORERS["top_two"], visits=[3, 9], runs=100, chunk_runs=30)
    pd.testing.assert_frame_equal(
        budget.summary(), jb.fixed_budget(1, ENV, EXPLORERS["top_two"], [3, 9], 100).summary()
    )


def test_only_missing_and_damaged_chunks_are_redone(tmp_path, played):
    whole = small(tmp_path)
    assert_same(jb.load_sweep(tmp_path), whole)
    chunks = sorted((tmp_path / "chunks").iterdir())
    chunks[0].unlink()
    chunks[2].write_bytes(chunks[2].read_bytes()[:500])
    flipped = bytearray(chunks[3].read_bytes())
    flipped[100] ^= 1
    chunks[3].write_bytes(flipped)
    chunks[4].write_bytes(chunks[5].read_bytes())
    partial = jb.load_sweep(tmp_path)
    assert partial.done == 50 / 180
    assert partial.summary().runs.tolist() == [40] * 4 + [10] * 4
    played.clear()
    assert_same(small(tmp_path, chunk_runs=7), whole)
    assert sorted(runs.start for _, runs in played) == [0] * 4 + [40] * 2 + [80] * 2
    (tmp_path / "sweep.json").write_text("{")
    played.clear()
    assert_same(small(tmp_path), whole)
    assert not played


def test_another_sweep_is_refused(tmp_path):
    def greedy(bonus):
        class Mine(jb.agents.IndexAgent, broadcasts=True):
            index = bonus

        return Mine()

    first = greedy(lambda self, stats, stream: stats.means + 1 / stats.sizes)
    options = {"horizon": 5, "runs": 10, "folder": tmp_path}
    jb.sweep(0, ENV, first, **options)
    jb.sweep(jax.random.key(0), ENV, first, **options)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    edited = greedy(lambda self, stats, stream: stats.means + 2 / stats.sizes)
    for arguments in [(1, ENV, first), (0, jb.envs.Gaussian([0, 0.5, 1.01]), first), (0, ENV, edited)]:
        with pytest.raises(ValueError, match="holds another study"):
            jb.sweep(*arguments, **options)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert jb.sweep(0, ENV, first, **options, overwrite=True, chunk_runs=4).layout.chunks == 3
    jb.sweep(1, ENV, greedy(lambda self, stats, stream, c=1: c * stats.means), **options, overwrite=True)
    with pytest.raises(ValueError, match="holds another study"):
        jb.sweep(1, ENV, greedy(lambda self, stats, stream, c=-1: c * stats.means), **options)
    manifest = tmp_path / "sweep.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    with pytest.raises(ValueError, match="needs a newer jaxbandits"):
        jb.sweep(1, ENV, first, **options)


def test_a_full_disk_loses_no_finished_chunk(tmp_path, monkeypatch):
    room = iter(range(8))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match=r"No space left.*run again to resume"):
            small(tmp_path)
    assert [path.name for path in sorted((tmp_path / "chunks").iterdir())] == [
        f"00000{i}.npz" for i in range(3)
    ]
    assert jb.load_sweep(tmp_path).done == 0.5
    assert_same(small(tmp_path), small())


def test_an_edited_task_is_not_read_as_another(tmp_path):
    manifest = (Path(__file__).parent / "format_1/sweep.json").read_text()
    (tmp_path / "sweep.json").write_text(manifest.replace('"identify"', '"identify "'))
    with pytest.raises(ValueError, match=r"is damaged.*its task must be one of"):
        jb.load_sweep(tmp_path)


def test_format_1_opens():
    stored = jb.load_sweep(Path(__file__).parent / "format_1")
    runs, summary = stored.runs(), stored.summary()
    assert (stored.done, stored.axes) == (1, {"noise": [5.0]})
    np.testing.assert_allclose(summary.mean_pulls, runs.groupby("method", sort=False).pulls.mean())
    assert stored.differences().difference[0] == pytest.approx(summary.mean_pulls.diff()[1])


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"scael": [1]}, {}, "did you mean 'agent.scale'"),
        ({"scale": 1.0}, {}, "needs a list"),
        ({"scale": []}, {}, "number of values of scale"),
        ({"scale": [1, 1.0]}, {}, "repeats a value"),
        ({"scale": [1, -2]}, {}, "at scale = -2: scale must be zero or more"),
        ({"noise": [1], "env.noise": [2]}, {}, "both set noise"),
        ({"agent.noise": [[1, 2]]}, {}, "noise has 2 values"),
        ({"scale": range(2000), "noise": range(1, 2000)}, {}, r"would take [\d,]+ GiB.*fewer values"),
        ({}, {"runs": 10**9, "keep_runs": True}, r"would take [\d,]+ GiB.*keep_runs"),
        ({}, {"delta": 0.1}, "give one of"),
    ],
)
def test_mistakes_are_refused_before_any_work(tmp_path, played, grid, options, message):
    with pytest.raises(ValueError, match=message):
        jb.sweep(0, ENV, AGENTS, grid, horizon=100, folder=tmp_path / "out", **options)
    assert not played
    assert not (tmp_path / "out").exists()
