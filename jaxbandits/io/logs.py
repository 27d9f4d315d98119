"""Reading a table of past visits."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from jaxbandits.io.columns import Table
from jaxbandits.io.tables import header_of, read_table
from jaxbandits.models.log import Log, renumber

# "none" and "-" are left out: they can name a treatment.
_MISSING_LABELS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL")
_TIME_NAMES = ("period", "visit", "time", "day", "date", "timestamp", "week", "month", "year")


def read_log(
    path: str | Path | pd.DataFrame,
    subject: str,
    arm: str,
    reward: str,
    time: str | None = None,
    minimize: bool = False,
    context: str | Sequence[str] = (),
) -> Log:
    """Read a CSV, TSV, Excel or Parquet file, or a DataFrame, with a row for each visit.

    Rows that lack one of the named values are left out, and listed in `dropped`. The order of the rows
    does not matter. docs/logs.md lists the forms that a file may take.

    Args:
        path: The table.
        subject: The column that names the patient.
        arm: The column that names the treatment.
        reward: The column of outcomes.
        time: The column of periods, visit numbers or dates. Without it, time cannot be adjusted for.
        minimize: Whether lower outcomes are better.
        context: The columns of numbers that were known before each choice.
    """
    contexts = [context] if isinstance(context, str) else list(context)
    numeric = [reward, *([] if time is None else [time]), *contexts]
    table = read_table(path, [subject, arm], numeric)
    (subject_codes, subjects), (arm_codes, arms) = _labels(table, subject), _labels(table, arm)
    _check_spellings(table, arm, arms)
    values = {name: table.times(name) if name == time else table.numbers(name) for name in numeric}

    lacking = {subject: subject_codes < 0, arm: arm_codes < 0} | {
        name: np.isnan(x) for name, x in values.items()
    }
    kept, dropped = np.ones(len(arm_codes), bool), {}
    for name, absent in lacking.items():
        if (absent & kept).any():
            dropped[f"no value in {name!r}"] = table.cells.index[absent & kept].to_numpy()
            kept &= ~absent
    if not kept.any():
        raise ValueError(f"{table.source} has no complete row: {', '.join(dropped)}")

    keys = [subject_codes, *([] if time is None else [values[time]]), arm_codes, values[reward]]
    order = np.flatnonzero(kept)[np.lexsort([key[kept] for key in reversed(keys)])]
    subject_codes, used_subjects = renumber(subject_codes[order], len(subjects))
    arm_codes, used_arms = renumber(arm_codes[order], len(arms))
    return Log(
        subject_codes,
        arm_codes,
        values[reward][order],
        subjects[used_subjects].tolist(),
        arms[used_arms].tolist(),
        None if time is None else values[time][order],
        np.column_stack([values[name][order] for name in contexts]) if contexts else None,
        bool(minimize),
        dropped,
    )


def time_column(path: Path, others: Sequence[str]) -> str | None:
    """The column whose name says that it holds the time, if there is one beside `others`."""
    taken = {name.strip().casefold() for name in others}
    names = {name.casefold(): name for name in header_of(path, others) if name.casefold() not in taken}
    return next((names[name] for name in _TIME_NAMES if name in names), None)


def _labels(table: Table, column: str) -> tuple[np.ndarray, pd.Index]:
    """Codes, -1 where missing, and the labels: numbers in their order first, and then text in its own."""
    labels = table.labels(column)
    names = labels.categories[~labels.categories.isin(_MISSING_LABELS)].sort_values()
    names = names[np.argsort(pd.to_numeric(names, errors="coerce"), kind="stable")]
    return labels.set_categories(names).codes.astype(np.int32), names


def _check_spellings(table: Table, column: str, arms: pd.Index) -> None:
    spellings: dict[str, str] = {}
    for label in arms:
        first = spellings.setdefault(" ".join(label.casefold().split()), label)
        if first != label:
            raise ValueError(
                f"{table.source}, column {column!r} has both {first!r} and {label!r}: spell one arm one way, "
                "or give different arms names that differ in more than case and spaces"
            )
