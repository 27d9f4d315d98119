import gc
import os
import tempfile
from pathlib import Path

import jax
import matplotlib
import pytest

from jaxbandits.run import programs

matplotlib.use("agg")
gc.set_threshold(50_000, 20, 100)  # JAX's caches hold millions of objects, which each full collection walks


def pytest_configure(config):
    """Workers and subprocesses share the programs that they compile. A size limit makes JAX lock them."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        config.add_cleanup(folder.cleanup)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = folder.name
        os.environ["JAX_COMPILATION_CACHE_MAX_SIZE"] = str(2**30)
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.3"


@pytest.fixture
def data():
    """The folder of real tables."""
    if "JAXBANDITS_DATA" not in os.environ:
        pytest.skip("JAXBANDITS_DATA is not set")
    return Path(os.environ["JAXBANDITS_DATA"])


@pytest.fixture
def float64():
    with jax.enable_x64():
        yield


@pytest.fixture
def compiled(monkeypatch):
    """The agents for which a runner compiles a program from now on."""
    agents, compile_step = [], programs.compile_step

    def recording(advance, common, *rest, **options):
        agents.append(common[1])
        return compile_step(advance, common, *rest, **options)

    monkeypatch.setattr(programs, "compile_step", recording)
    return agents
