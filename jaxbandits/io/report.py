"""A study's output folder."""

import functools
import importlib.metadata
import math
import platform
import tomllib
from pathlib import Path
from typing import Any

import jax
import pandas as pd
import tomli_w

from jaxbandits.io.display import summary_text
from jaxbandits.io.outputs import csv_bytes, figure_bytes, png_bytes
from jaxbandits.io.study import Study, identity
from jaxbandits.run import programs
from jaxbandits.storage import check_writable, reading, write_files
from jaxbandits.sweeps import Sweep, load_sweep
from jaxbandits.sweeps.folder import MANIFEST, Folder
from jaxbandits.version import __version__

SETTINGS, VERSIONS, SUMMARY = "settings.toml", "versions.toml", "summary.csv"
_PLOTS = {"identify": "pulls.png", "simulate": "regret.png", "budget": "success.png"}
RESULTS = (
    SUMMARY,
    "arms.csv",
    "states.csv",
    "differences.csv",
    "runs.parquet",
    "switches.png",
    *_PLOTS.values(),
)


def run_study(folder: Path, study: Study, overwrite: bool, client: Any = None) -> Sweep:
    """Run or resume a study in its folder. One that holds other results is refused before any work."""
    check_writable(folder)
    taken = [name for name in (SETTINGS, VERSIONS, *RESULTS) if (folder / name).exists()]
    same = SETTINGS in taken and _stored_identity(folder / SETTINGS) == identity(study.settings)
    if taken and not same and not overwrite:
        raise ValueError(
            f"{folder} holds {taken[0]} of another study: choose another --out, or pass --overwrite"
        )
    resumes = same and (folder / MANIFEST).exists() and not overwrite
    plan = study.plan.claim(Folder(folder), overwrite)
    if not resumes:
        contents = {SETTINGS: study.settings, VERSIONS: _versions()}
        stale = () if same else RESULTS
        write_files(folder, {name: tomli_w.dumps(x).encode() for name, x in contents.items()}, stale)
    results = plan.run(Folder(folder), client)
    write_results(folder, results)
    return results


def write_results(folder: Path, results: Sweep) -> None:
    """The tables and plots."""
    from jaxbandits import plot

    summary, tables = results.summary(), results.tables
    contents = {f"{name}.csv": csv_bytes(table) for name, table in tables.items() if name != "runs"}
    if "runs" in tables:
        mixed = [axis for axis in results.axes if tables["runs"][axis].dtype == object]
        contents["runs.parquet"] = tables["runs"].astype(dict.fromkeys(mixed, str)).to_parquet()
    facets = functools.partial(plot.facets, summary, list(results.axes), None)
    contents[_PLOTS[results.layout.task.name]] = figure_bytes(facets)
    if "mean_batches" in summary:
        contents["switches.png"] = png_bytes(plot.switches, summary)
    write_files(folder, contents, replacing=RESULTS)


def folder_text(folder: Path, out: Path | None) -> str:
    """A folder's summary, and how much of it is done. With `out`, its tables and plots are written there."""
    if not (folder / MANIFEST).exists():
        if not (folder / SUMMARY).exists():
            raise ValueError(f"{folder} is not a study's folder: it has no {MANIFEST} and no {SUMMARY}")
        if out:
            raise ValueError(f"{folder} has its tables, but no chunks to make them from")
        with reading(folder / SUMMARY, "a study's summary"):
            return summary_text(pd.read_csv(folder / SUMMARY, converters={"method": str}))
    if out and (taken := [name for name in RESULTS if (out / name).exists()]):
        raise ValueError(f"{out} already holds {taken[0]}: choose another --out")
    results = load_sweep(folder)
    if not results.done:
        return "No chunk has finished yet."
    if out:
        write_results(out, results)
    state = (
        "Finished" if results.done == 1 else f"{math.floor(100 * results.done)}% done: run it again to resume"
    )
    return f"{summary_text(results.summary())}\n{state}."


def _stored_identity(path: Path) -> str | None:
    try:
        return identity(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (ValueError, TypeError):
        return None


def _versions() -> dict[str, object]:
    packages = {name: importlib.metadata.version(name) for name in ("jax", "jaxlib", "numpy", "scipy")}
    machine = {"machine": platform.machine(), "device": jax.devices()[0].device_kind}
    python = {"python": platform.python_version(), "float64": programs.float64()}
    return {"jaxbandits": __version__, **packages, **python, **machine}
