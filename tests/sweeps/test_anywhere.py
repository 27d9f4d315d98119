"""One study gives the same runs in one process, on four devices, on a cluster, and after a kill."""

import ipaddress
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import jax.numpy as jnp
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import jaxbandits as jb
from jaxbandits.cli import app
from jaxbandits.run import programs

STUDY = """
runs = 2400
chunk_runs = 100
keep_runs = true
environment = { kind = "gaussian", means = [1.0, 0.7, 0.0] }
identify.delta = [0.1, 0.001]
grid.environment.noise = [1.0, 2.0]
method = [{ kind = "top_two" }]
"""

# A cluster's own warnings, on sockets that a killed worker leaves open, are not ours.
pytestmark = [
    pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"),
]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "study.toml"
    path.write_text(STUDY)
    return path


@pytest.fixture(scope="module")
def expected(study):
    return jb.read_study(study).run().runs()


@pytest.fixture(scope="module")
def client():
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        yield client


def command(*arguments):
    return [sys.executable, "-m", "jaxbandits", *map(str, arguments)]


def wait_for_a_chunk(folder, running):
    while not list(folder.glob("chunks/*.npz")):
        assert running()
        time.sleep(0.002)


def assert_expected(folder, expected):
    pd.testing.assert_frame_equal(pd.read_parquet(folder / "runs.parquet"), expected, check_exact=True)


def test_kill_9_and_resume(study, expected, tmp_path):
    folder, home = tmp_path / "out", {"XDG_CACHE_HOME": str(tmp_path), "HOME": str(tmp_path)}
    variables = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"} | home
    with subprocess.Popen(command("run", study, "--out", folder), env=variables) as process:
        wait_for_a_chunk(folder, lambda: process.poll() is None)
        process.kill()
    assert 0 < jb.load_sweep(folder).done < 1
    assert "run it again to resume" in CliRunner().invoke(app, ["report", str(folder)]).stdout
    assert list(tmp_path.rglob("jaxbandits/*advance*")), "the command keeps its compiled programs"
    kept = {path: path.stat().st_mtime_ns for path in folder.glob("chunks/*.npz")}
    assert CliRunner().invoke(app, ["run", str(study), "--out", str(folder)]).exit_code == 0
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert_expected(folder, expected)


DEVICES = """
import jax, numpy as np, jaxbandits as jb, sys
env, agent = jb.envs.Bernoulli([0.6, 0.4]), jb.agents.SoftElim()
regret = jb.simulate(0, env, agent, 20, 4000, trace=2)
slope = jb.gradient(0, env, agent, 20, 4000)["width"]
arrays = {"regret": regret.regret, "arms": regret.traces[1].arm, "slope": slope[:2]}
"""


@pytest.mark.skipif(not programs.on_cpu(), reason="virtual devices are CPUs, which round otherwise")
def test_four_devices(study, expected, tmp_path):
    finish = """
assert jax.device_count() == 4
jb.read_study(sys.argv[1]).run().runs().to_parquet("runs.parquet")
np.savez("arrays.npz", **arrays)
"""
    variables = os.environ | {"JAX_NUM_CPU_DEVICES": "4"}
    subprocess.run([sys.executable, "-c", DEVICES + finish, study], env=variables, cwd=tmp_path, check=True)
    assert_expected(tmp_path, expected)
    here = {}
    exec(DEVICES, here)
    with here["np"].load(tmp_path / "arrays.npz") as there:
        assert (there["regret"] == here["arrays"]["regret"]).all()
        assert (there["arms"] == here["arrays"]["arms"]).all()
        assert there["slope"] == pytest.approx(here["arrays"]["slope"], rel=1e-6)


def test_a_cluster_and_a_killed_worker(study, expected, client, tmp_path):
    def run(name):
        arguments = [
            "run",
            str(study),
            "--out",
            str(tmp_path / name),
            "--scheduler",
            client.scheduler.address,
        ]
        assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
        assert_expected(tmp_path / name, expected)

    run("whole")
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    workers = list(client.run(os.getpid).values())
    for process in map(psutil.Process, [os.getpid(), *workers]):
        listening = [x.laddr.ip for x in process.net_connections() if x.status == psutil.CONN_LISTEN]
        assert listening
        assert all(ipaddress.ip_address(address).is_loopback for address in listening)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run, "killed")
        wait_for_a_chunk(tmp_path / "killed", lambda: not running.done())
        os.kill(workers[0], signal.SIGKILL)
        assert len(list(tmp_path.glob("killed/chunks/*.npz"))) < 48
        running.result()


def test_a_class_from_a_notebook_reaches_the_workers(client):
    class Cycle(jb.Agent):
        stride: int = jb.static(default=1)

        def init(self, spec):
            return jnp.int32(0)

        def select(self, state, context, stream):
            return sum([state] * self.stride) % 2

        def update(self, state, context, arm, reward):
            return state + 1

    result = jb.sweep(
        0, jb.envs.Gaussian([0.0, 1.0]), Cycle(), {"stride": [1, 2]}, horizon=10, runs=5, client=client
    )
    assert result.summary().query("step == 10").mean_regret.tolist() == [5, 10]
