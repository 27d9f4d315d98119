"""Writing files whole or not at all, and CSV whose text stays text."""

import io
import os
import tempfile
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_bytes(table: pd.DataFrame) -> bytes:
    """A cell of text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def guard(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell

    texts = {name: table[name].map(guard) for name in table.select_dtypes(exclude=["number", "bool"])}
    return table.assign(**texts).rename(columns=guard).to_csv(index=False).encode()


def png_bytes(draw: Callable, table: pd.DataFrame) -> bytes:
    from matplotlib.figure import Figure

    figure, image = Figure(layout="constrained"), io.BytesIO()
    draw(table, figure.subplots())
    figure.savefig(image, format="png", dpi=150)
    return image.getvalue()


def check_file(path: Path) -> None:
    if not path.is_file():
        raise FileNotFoundError(
            f"{path} is a folder, not a file" if path.is_dir() else f"{path}: no such file"
        )


def check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ValueError(f"cannot write to {folder}: {nearest} is not a writable folder")


def write_files(folder: Path, contents: Mapping[str, bytes], replacing: Collection[str] = ()) -> None:
    """Write every file before any takes its place, so a full disk or a crash leaves no part of one.

    Files named in `replacing` that are not written again are removed, since they describe an earlier result.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as staging:
        for name, data in contents.items():
            with Path(staging, name).open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        for name in contents:
            Path(staging, name).replace(folder / name)
    for name in set(replacing) - set(contents):
        (folder / name).unlink(missing_ok=True)
