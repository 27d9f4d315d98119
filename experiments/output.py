"""What every experiment returns."""

from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import jaxbandits as jb

EIGHT_ARMS = jb.envs.Gaussian([0.8, 0.65, 0.6, 0.55, 0.5, 0.45, 0.4, 0.35], 1.0)


class Output(NamedTuple):
    table: pd.DataFrame
    figure: Figure


def panels(count: int, **options: object) -> tuple[Figure, np.ndarray]:
    return plt.subplots(1, count, figsize=(5.5 * count, 4.4), layout="constrained", **options)


def random_orderings(seed: int, states: int, arms: int) -> np.ndarray:
    return np.random.default_rng(seed).permuted(np.tile(np.arange(arms), (states, 1)), axis=1)
