"""Named columns from a table as people save it."""

import csv
import dataclasses
import difflib
import itertools
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from jaxbandits.io.numbers import parse_numbers

MAX_BYTES = 4 * 2**30
_DELIMITERS = ",;\t"
_TITLE_ROWS = 50
_CHUNK_CELLS = 4_000_000


@dataclasses.dataclass
class Table:
    """The wanted columns of every row that is not empty. The index is the row's number in the source."""

    source: str
    cells: pd.DataFrame
    delimiter: str = ","

    def where(self, column: str, position: int) -> str:
        return f"{self.source}, row {self.cells.index[position]}, column {column!r}"

    def labels(self, column: str) -> pd.Categorical:
        """The cells as written, less surrounding spaces; NaN where they are empty."""
        cells = pd.Categorical(self.cells[column])
        used = np.bincount(cells.codes[cells.codes >= 0], minlength=len(cells.categories)) > 0
        texts = np.full(len(used) + 1, None, object)
        texts[:-1][used] = [_text(value) or None for value in cells.categories[used].tolist()]
        codes, names = pd.factorize(texts)
        return pd.Categorical.from_codes(codes[cells.codes], names)

    def numbers(self, column: str) -> np.ndarray:
        """The cells as floats; NaN where they are missing. Any other text is an error."""
        cells = self.cells[column]
        if pd.api.types.is_numeric_dtype(cells):
            return cells.to_numpy(float, na_value=np.nan)
        texts = self.labels(column)

        def locate(category: int) -> str:
            return self.where(column, int(np.argmax(texts.codes == category)))

        return np.append(parse_numbers(texts.categories, self.delimiter, locate), np.nan)[texts.codes]

    def complete_numbers(self, column: str) -> np.ndarray:
        values = self.numbers(column)
        if not np.isfinite(values).all():
            raise ValueError(
                f"{self.where(column, int(np.argmin(np.isfinite(values))))}: a number is missing"
            )
        return values


def read_table(source: str | Path | pd.DataFrame, columns: Sequence[str]) -> Table:
    """Read a CSV, TSV, Excel or Parquet file. The header is the first row that has all of `columns`.

    Names match whatever their letter case and surrounding spaces.
    """
    columns = list(dict.fromkeys(columns))
    if isinstance(source, pd.DataFrame):
        return _from_frame("the table", source, columns)
    path = Path(source).expanduser()
    if not path.is_file():
        raise FileNotFoundError(
            f"{path} is a folder, not a table" if path.is_dir() else f"{path}: no such file"
        )
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES // 2**30} GiB")
    try:
        return _from_text(path, columns)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from None
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise ValueError(f"{path} has a row with too many cells, or an unclosed quote ({cause})") from None


def _from_frame(source: str, frame: pd.DataFrame, columns: list[str]) -> Table:
    _, places = _find_header(source, [list(frame.columns)], columns)
    return _table(source, frame.iloc[:, places].set_axis(columns, axis=1).set_axis(range(1, len(frame) + 1)))


def _from_text(path: Path, columns: list[str]) -> Table:
    openings = []
    for delimiter in _DELIMITERS:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
            openings.append(list(itertools.islice(rows, _TITLE_ROWS)))
    candidates = [
        (d, number, row)
        for d, rows in zip(_DELIMITERS, openings, strict=True)
        for number, row in enumerate(rows)
    ]
    found, places = _find_header(str(path), [row for _, _, row in candidates], columns)
    delimiter, skipped, header = candidates[found]
    width = len(header)
    # One spare column lets a row end in a delimiter, and shows a row that has spilled over.
    options = {
        "sep": delimiter,
        "header": None,
        "names": range(width + 1),
        "skiprows": skipped,
        "index_col": False,
    }
    text = {"encoding": "utf-8-sig", "na_filter": False, "skip_blank_lines": False, "skipinitialspace": True}
    types = dict.fromkeys(range(width), "S1") | dict.fromkeys([*places, width], "category")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.ParserWarning)
        with pd.read_csv(
            path, dtype=types, chunksize=_CHUNK_CELLS // (width + 1) + 1, **options, **text
        ) as chunks:
            parts = [[chunk[place].array for place in [*places, width]] for chunk in chunks]
    *wanted, spare = (pd.api.types.union_categoricals(pieces)[1:] for pieces in zip(*parts, strict=True))
    rows_read = pd.RangeIndex(skipped + 2, skipped + 2 + len(spare))
    spilled = rows_read[np.array([bool(_text(value)) for value in spare.categories])[spare.codes]]
    if len(spilled):
        raise ValueError(
            f"{path}, row {spilled[0]} has more cells than the header: is a {delimiter!r} not quoted?"
        )
    return _table(str(path), pd.DataFrame(dict(zip(columns, wanted, strict=True)), rows_read), delimiter)


def _find_header(source: str, rows: list[list], columns: list[str]) -> tuple[int, list[int]]:
    """The first row with all the columns, and where each stands in it."""
    names = [[_text(cell) for cell in row] for row in rows]
    keys = [[name.casefold() for name in row] for row in names]
    wanted = [_text(column).casefold() for column in columns]
    if not any(map(any, names)):
        raise ValueError(f"{source} is empty")
    best = max(
        range(len(rows)),
        key=lambda i: (len(set(wanted) & set(keys[i])), -i if set(wanted) <= set(keys[i]) else len(keys[i])),
    )
    places = []
    for column, key in zip(columns, wanted, strict=True):
        matches = [i for i, name in enumerate(names[best]) if name == _text(column)]
        matches = matches or [i for i, name in enumerate(keys[best]) if name == key]
        if not matches:
            close = difflib.get_close_matches(column, names[best], n=1)
            hint = (
                f"did you mean {close[0]!r}?" if close else f"its columns are {', '.join(names[best])!r:.200}"
            )
            raise ValueError(f"{source} has no column {column!r}; {hint}")
        if len(matches) > 1:
            raise ValueError(f"{source} has {len(matches)} columns named {column!r}")
        places.append(matches[0])
    return best, places


def _table(source: str, cells: pd.DataFrame, delimiter: str = ",") -> Table:
    def blank(column: pd.Series) -> np.ndarray:
        if not isinstance(column.dtype, pd.CategoricalDtype):
            return column.isna().to_numpy()
        return np.append(column.cat.categories.astype(str).str.strip() == "", True)[column.cat.codes]

    cells = cells[~np.logical_and.reduce([blank(cells[name]) for name in cells])]
    if cells.empty:
        raise ValueError(f"{source} has a header but no rows")
    return Table(source, cells, delimiter)


def _text(cell: object) -> str:
    """A cell as it shows: a spreadsheet holds the label 12 as 12.0."""
    if isinstance(cell, str):
        return cell.strip()
    if pd.isna(cell):
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
