"""A study's output folder."""

import importlib.metadata
import platform
from pathlib import Path

import jax
import pandas as pd
import tomli_w

from jaxbandits import __version__, plot
from jaxbandits.io.catalogue import flipped
from jaxbandits.io.files import check_writable, csv_bytes, png_bytes, write_files
from jaxbandits.io.study import Study
from jaxbandits.run import Comparison

SETTINGS = "settings.toml"
_PLOTS = {"identify": "pulls.png", "simulate": "regret.png", "budget": "success.png"}
_OUTPUTS = (
    SETTINGS,
    "versions.toml",
    "summary.csv",
    "arms.csv",
    "states.csv",
    "switches.png",
    *_PLOTS.values(),
)


def check_folder(folder: Path, study: Study, overwrite: bool) -> None:
    """Refuse, before any work is done, a folder that cannot be written or that holds other results."""
    check_writable(folder)
    taken = [name for name in _OUTPUTS if (folder / name).exists()]
    same = SETTINGS in taken and (folder / SETTINGS).read_bytes() == _settings(study)
    if taken and not same and not overwrite:
        raise ValueError(
            f"{folder} holds {taken[0]} of another study: choose another --out, or pass --overwrite"
        )


def write_report(folder: Path, study: Study, results: Comparison) -> pd.DataFrame:
    """Write the tables, the plot, and the settings and versions that reproduce them; return the summary."""
    summary, arms = results.summary(), results.arms()
    if study.labels:
        arms.insert(2, "label", [study.labels[arm] for arm in arms.arm])
    if study.settings["minimize"]:
        arms["mean_reward"] = flipped(study.env, arms.mean_reward)
    contents = {
        SETTINGS: _settings(study),
        "versions.toml": tomli_w.dumps(_versions()).encode(),
        "summary.csv": csv_bytes(summary),
        "arms.csv": csv_bytes(arms),
        _PLOTS[study.task]: png_bytes(plot.summary, summary),
    }
    if "mean_batches" in summary:
        contents["switches.png"] = png_bytes(plot.switches, summary)
    if study.task == "identify" and None not in next(iter(results.values())).tally.groups:
        contents["states.csv"] = csv_bytes(results.summary(by_state=True))
    write_files(folder, contents, replacing=_OUTPUTS)
    return summary


def _settings(study: Study) -> bytes:
    return tomli_w.dumps(study.settings).encode()


def _versions() -> dict[str, object]:
    packages = {name: importlib.metadata.version(name) for name in ("jax", "jaxlib", "numpy", "scipy")}
    machine = {"machine": platform.machine(), "device": jax.devices()[0].device_kind}
    python = {"python": platform.python_version(), "float64": bool(jax.config.read("jax_enable_x64"))}
    return {"jaxbandits": __version__, **packages, **python, **machine}
