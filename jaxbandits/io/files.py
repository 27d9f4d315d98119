"""Writing files whole or not at all, and CSV whose text stays text."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_bytes(table: pd.DataFrame) -> bytes:
    """A cell of text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def guard(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell

    texts = {name: table[name].map(guard) for name in table.select_dtypes(exclude=["number", "bool"])}
    return table.assign(**texts).rename(columns=guard).to_csv(index=False).encode()


def write_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write every file before any takes its place, so a full disk or a crash leaves no part of one."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as staging:
        for name, data in contents.items():
            with Path(staging, name).open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        for name in contents:
            Path(staging, name).replace(folder / name)
