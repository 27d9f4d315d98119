"""A study's arms, from a table of counts or of means."""

from pathlib import Path
from typing import Any

import numpy as np

from jaxbandits.core import checks
from jaxbandits.io.tables import read_table

_COLUMN_KEYS = ("means", "noise", "labels")


def inline(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The environment's settings with the columns that they name replaced by the file's values."""
    settings = dict(settings)
    file, scores = settings.pop("file"), settings.get("counts")
    if not isinstance(file, str):
        raise ValueError(f"file must be a path in quotes, got {file!r}")
    if scores is not None and (not isinstance(scores, dict) or not scores or "values" in settings):
        raise ValueError(
            "with a file, counts gives each column's reward, as in counts = { bad = 0, good = 1 }"
        )
    named = {key: settings[key] for key in _COLUMN_KEYS if isinstance(settings.get(key), str)}
    if not scores and "means" not in named:
        raise ValueError('a file needs the name of its column of means, as in means = "mean", or counts')
    texts, numbers = (
        [name for key, name in named.items() if (key == "labels") == wanted] for wanted in (True, False)
    )
    table = read_table(folder / Path(file).expanduser(), texts, [*numbers, *(scores or ())])
    checks.whole(f"the number of rows in {table.source}", len(table.cells), 1, checks.MAX_ARMS)
    for key, column in named.items():
        if key == "labels":
            settings[key] = [label if isinstance(label, str) else "" for label in table.labels(column)]
        else:
            settings[key] = table.complete_numbers(column).tolist()
    if scores:
        counts = np.column_stack([table.complete_numbers(column) for column in scores])
        for problem, rows in {"a negative count": counts.min(1) < 0, "no counts": counts.sum(1) == 0}.items():
            if rows.any():
                raise ValueError(f"{table.source}, row {table.cells.index[np.argmax(rows)]} has {problem}")
        if len(counts) > 2 and np.allclose(counts[-1], counts[:-1].sum(axis=0), rtol=1e-9):
            raise ValueError(
                f"{table.source}, row {table.cells.index[-1]} totals the rows above it: remove it"
            )
        settings.update(values=list(scores.values()), counts=counts.tolist())
    return settings
