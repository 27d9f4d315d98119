"""Reading a cohort for `learn.progression`, and writing a simulated one."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from jaxbandits.envs.alzheimers import values
from jaxbandits.io.columns import Table
from jaxbandits.io.numbers import MISSING
from jaxbandits.io.settings import check_name
from jaxbandits.io.tables import header_of, read_table

_ADNIMERGE = {name: name for name in (*values.VARIABLES, "APOE4", "ABETA")} | {
    "patient": "RID",
    "years": "Years_bl",
    "months": "Month",
    "visit": "VISCODE",
    "baseline_age": "AGE",
    "sex": "PTGENDER",
    "education": "PTEDUCAT",
    "ethnicity": "PTETHCAT",
    "race": "PTRACCAT",
    "marital_status": "PTMARRY",
    "diagnosis": "DX",
}
_UNKNOWN = (*MISSING, "unknown", "-1", "-4")
_WORDS = {
    "sex": {"female": 1, "f": 1, "male": 0, "m": 0},
    "diagnosis": {"cn": 0, "nl": 0, "smc": 0, "mci": 1, "emci": 1, "lmci": 1, "dementia": 2, "ad": 2},
}
_RANGES = {name: sorted(variable[:2]) for name, variable in values.VARIABLES.items()}
_RANGES |= {
    "APOE4": [0, 2],
    "male": [0, 1],
    "female": [0, 1],
    "age": [0, 120],
    "baseline_age": [0, 120],
    "education": [0, 40],
}


def read_cohort(source: str | Path | pd.DataFrame, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """A long table of visits in the simulator's names, for `learn.progression`.

    Args:
        source: A file or a DataFrame, read as by `read_log`.
        columns: Your column for each of our names, which docs/alzheimers.md lists. It needs `patient`, a
            time, and some measures. By default, whichever of ADNIMERGE's columns are there.
    """
    if columns is None:
        header = {re.sub("[. ]", "_", name.casefold()): name for name in header_of(source, ["RID"])}
        columns = {
            ours: header[theirs.casefold()]
            for ours, theirs in _ADNIMERGE.items()
            if theirs.casefold() in header
        }
    for name in columns:
        check_name("name in columns", name, [*_ADNIMERGE, "age", "female", "male"])
    if "patient" not in columns or not {"years", "months", "visit", "age"} & set(columns):
        raise ValueError("a cohort needs a column for patient, and one for years, months, visit or age")
    table = read_table(source, list(columns.values()))
    visits = pd.DataFrame({"patient": table.labels(columns["patient"])}, table.cells.index)
    for name, column in columns.items():
        if name != "patient":
            visits = visits.assign(**_decode(table, name, column))
    times = visits.reindex(columns=["years", "months", "visit"]) / [1, 12, 12]
    visits["years"] = times.bfill(axis=1).years if set(times) & set(columns) else visits.age
    visits = visits.dropna(subset=["patient", "years"])
    if "baseline_age" in visits and "age" not in visits:
        visits["age"] = visits.baseline_age + visits.years
    visits["years"] -= visits.groupby("patient", observed=True).years.transform("min")
    return visits.drop(columns=["months", "visit", "baseline_age"], errors="ignore").sort_values(
        ["patient", "years"], ignore_index=True
    )


def _decode(table: Table, name: str, column: str) -> dict[str, pd.Series]:
    text = pd.Series(table.labels(column), table.cells.index).astype(object).fillna("").str.lower()
    text = text.mask(text.isin(_UNKNOWN))

    def refuse(wrong: pd.Series, problem: str) -> None:
        if wrong.any():
            raise ValueError(
                f"{table.where(column, int(np.argmax(wrong)))}: {text[wrong].iloc[0]!r:.40} {problem}"
            )

    def matches(pattern: str) -> pd.Series:
        return text.map(lambda cell: float(bool(re.match(pattern, cell))), na_action="ignore").astype(float)

    if name in _WORDS:
        codes = text.map(
            lambda cell: _WORDS[name].get(cell.rpartition(" to ")[2]), na_action="ignore"
        ).astype(float)
        refuse(text.notna() & codes.isna(), f"is not one of {', '.join(_WORDS[name])}")
        return {"female" if name == "sex" else name: codes}
    if name == "race":
        return {"black": matches("black"), "other": 1 - matches("black|white")}
    if name in ("ethnicity", "marital_status"):
        return {"hispanic": matches("hisp")} if name == "ethnicity" else {"married": matches("married")}
    if name == "visit":
        return {name: text.fillna("").replace("bl", "m0").str.extract(r"^m(\d+)$")[0].astype(float)}
    bare = Table(table.source, text.fillna("").str.lstrip("<> ").to_frame(column), table.delimiter)
    numbers = pd.Series(bare.numbers(column), text.index).replace([-1, -4], np.nan)
    low, high = _RANGES.get(name, (-np.inf, np.inf))
    refuse((numbers < low) | (numbers > high), f"is outside the range of {name}, {low} to {high}")
    if name == "ABETA":
        return {"subtype": (numbers >= values.AMYLOID_CUTOFF).astype(float).where(numbers.notna())}
    if name == "male":
        return {"female": 1 - numbers}
    return {name: numbers} | (
        {f"{name}_censored": matches(">") - matches("<")} if name in values.VARIABLES else {}
    )


def write_cohort(path: Path, parts: Iterator[pd.DataFrame]) -> None:
    """Write a CSV or Parquet file part by part, and put it in place only when it is whole."""
    writers = {".csv": csv.CSVWriter, ".parquet": parquet.ParquetWriter}
    writer = writers[check_name("file type", path.suffix.lower(), writers)]
    tables = (pa.Table.from_pandas(part.astype({"diagnosis": str}), preserve_index=False) for part in parts)
    first = next(tables)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=path.parent) as staging:
        with writer(os.path.join(staging, path.name), first.schema) as file:
            file.write_table(first)
            for table in tables:
                file.write_table(table)
        Path(staging, path.name).replace(path)
