import os
from pathlib import Path

import jax
import matplotlib
import pytest

from jaxbandits.run import programs

matplotlib.use("agg")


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
