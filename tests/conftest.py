import os
from pathlib import Path

import jax
import matplotlib
import pytest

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
