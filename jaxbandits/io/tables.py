"""Finding named columns in a table as people save it."""

import csv
import difflib
import functools
import itertools
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import ArrowInvalid, parquet

from jaxbandits.io.columns import Table, cell_text
from jaxbandits.models.log import MAX_ROWS
from jaxbandits.storage import check_file

MAX_BYTES = 2 * 2**30
_DELIMITERS = ",;\t"
_TITLE_ROWS = 50
_CHUNK_CELLS = 4_000_000


class MissingColumn(ValueError):
    def __init__(self, message: str, header: list[str]) -> None:
        super().__init__(message)
        self.header = header


def read_table(
    source: str | Path | pd.DataFrame, labels: Sequence[str], numbers: Sequence[str] = ()
) -> Table:
    """Read the named columns of text and of numbers from a CSV, TSV, Excel or Parquet file.

    The header is the first row that has all the names, whatever their letter case and surrounding spaces.
    """
    columns = [*labels, *numbers]
    if repeated := [name for name in columns if columns.count(name) > 1]:
        raise ValueError(f"the column {repeated[0]!r} is named for two purposes")
    if isinstance(source, pd.DataFrame):
        return _from_frame("the table", source, columns)
    path = Path(source).expanduser()
    check_file(path)
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES // 2**30} GiB")
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise ValueError(f"{path}: {suffix} files are not read; save it as .xlsx or as 'CSV UTF-8'")
    try:
        if suffix in (".xlsx", ".xlsm"):
            return _from_workbook(path, columns)
        return (
            _from_parquet(path, columns)
            if suffix in (".parquet", ".pq")
            else _from_text(path, labels, numbers)
        )
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from None
    except (csv.Error, pd.errors.ParserError, pd.errors.ParserWarning) as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise ValueError(f"{path} has a row with too many cells, or an unclosed quote ({cause})") from None
    except (zipfile.BadZipFile, ArrowInvalid):
        raise ValueError(f"{path} is damaged, or is not a {suffix} file") from None


def header_of(source: str | Path | pd.DataFrame, known: Sequence[str]) -> list[str]:
    """The names in the row that holds the most of `known`, found by asking for a column that cannot exist."""
    try:
        read_table(source, [*dict.fromkeys(known), "\0"])
    except MissingColumn as error:
        return error.header
    return []


def _from_frame(source: str, frame: pd.DataFrame, columns: list[str]) -> Table:
    if any(name is not None and name not in frame for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    _, places = _find_header(source, [list(frame.columns)], columns)
    return _table(source, frame.iloc[:, places].set_axis(columns, axis=1).set_axis(range(1, len(frame) + 1)))


def _from_parquet(path: Path, columns: list[str]) -> Table:
    with parquet.ParquetFile(path) as file:
        _check_rows(path, file.metadata.num_rows)
        names = file.schema_arrow.names
        _, places = _find_header(str(path), [names], columns)
        frame = file.read([names[place] for place in places]).to_pandas(
            strings_to_categorical=True, ignore_metadata=True
        )
    return _from_frame(str(path), frame, columns)


def _from_workbook(path: Path, columns: list[str]) -> Table:
    sheets = pd.read_excel(
        path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
    )
    found, failures = {}, []
    for name, sheet in sheets.items():
        try:
            found[name] = _find_header(str(path), sheet[:_TITLE_ROWS].to_numpy().tolist(), columns)
        except ValueError as error:
            failures.append(error)
    if len(found) != 1:
        raise (
            failures[0]
            if not found
            else ValueError(f"{path} has these columns on several sheets: {list(found)}")
        )
    ((name, (header, places)),) = found.items()
    cells = sheets[name].iloc[header + 1 :, places].set_axis(columns, axis=1)
    return _table(str(path), cells.mask(cells.eq("")).infer_objects().set_axis(cells.index + 1))


def _from_text(path: Path, labels: Sequence[str], numbers: Sequence[str]) -> Table:
    columns, candidates = [*labels, *numbers], []
    for delimiter in _DELIMITERS:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = itertools.islice(csv.reader(file, delimiter=delimiter, skipinitialspace=True), _TITLE_ROWS)
            candidates += [(delimiter, number, row) for number, row in enumerate(rows, 1)]
    found, places = _find_header(str(path), [row for _, _, row in candidates], columns)
    delimiter, skipped, header = candidates[found]
    # One spare column lets a row end in a delimiter, and shows a row that has spilled over.
    width = len(header)
    read = functools.partial(_read_columns, path, delimiter, skipped, [*places, width])
    try:
        # Plain numbers need no Python string each. With semicolons, even "1.234" needs a closer look.
        *wanted, spare = read([] if delimiter == ";" else places[len(labels) :])
    except ValueError:
        *wanted, spare = read([])
    numbered = pd.RangeIndex(skipped + 1, skipped + 1 + len(spare))
    spilled = numbered[~_blank(pd.Series(spare))]
    if len(spilled):
        raise ValueError(
            f"{path}, row {spilled[0]} has more cells than the header: is a {delimiter!r} not quoted?"
        )
    return _table(
        str(path), pd.DataFrame(dict(zip(columns, wanted, strict=True)), numbered, copy=False), delimiter
    )


def _read_columns(path: Path, delimiter: str, skipped: int, places: list[int], plain: list[int]) -> list:
    """The columns at `places`: floats if they are `plain`, and otherwise categories of text."""
    width = places[-1] + 1
    layout = {
        "sep": delimiter,
        "header": None,
        "names": range(width),
        "skiprows": skipped,
        "index_col": False,
    }
    text = {
        "encoding": "utf-8-sig",
        "skip_blank_lines": False,
        "skipinitialspace": True,
        "keep_default_na": False,
    }
    types = (
        dict.fromkeys(range(width), "S1") | dict.fromkeys(places, "object") | dict.fromkeys(plain, "float64")
    )
    missing = {place: ["", "NA"] for place in plain}
    parts, rows = [], 0
    with (
        warnings.catch_warnings(action="error", category=pd.errors.ParserWarning),
        pd.read_csv(
            path, dtype=types, na_values=missing, chunksize=_CHUNK_CELLS // width + 1, **layout, **text
        ) as chunks,
    ):
        for chunk in chunks:
            _check_rows(path, rows := rows + len(chunk))
            parts.append([chunk[x].to_numpy() if x in plain else _categories(chunk[x]) for x in places])
    if not rows:
        raise ValueError(f"{path} has a header but no rows")
    joins = [np.concatenate if place in plain else pd.api.types.union_categoricals for place in places]
    return [join(pieces) for join, pieces in zip(joins, zip(*parts, strict=True), strict=True)]


def _categories(texts: pd.Series) -> pd.Categorical:
    """Not `dtype="category"`, with which pandas turns a column such as 007, 1.200 into numbers."""
    codes, distinct = pd.factorize(texts.to_numpy())
    return pd.Categorical.from_codes(codes, pd.Index(distinct, dtype=object))


def _check_rows(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise ValueError(f"{path} has more than {MAX_ROWS:,} rows, which is the limit")


def _find_header(source: str, rows: list[list], columns: list[str]) -> tuple[int, list[int]]:
    """The first row with all the columns, and where each stands in it."""
    names = [[cell_text(cell) for cell in row] for row in rows]
    keys = [[name.casefold() for name in row] for row in names]
    wanted = [cell_text(column).casefold() for column in columns]
    if not any(map(any, names)):
        raise ValueError(f"{source} is empty")
    best = max(
        range(len(rows)),
        key=lambda i: (len(set(wanted) & set(keys[i])), -i if set(wanted) <= set(keys[i]) else len(keys[i])),
    )
    places = []
    for column, key in zip(columns, wanted, strict=True):
        matches = [i for i, name in enumerate(names[best]) if name == cell_text(column)]
        matches = matches or [i for i, name in enumerate(keys[best]) if name == key]
        if not matches:
            close = difflib.get_close_matches(column, names[best], n=1)
            hint = (
                f"did you mean {close[0]!r}?" if close else f"its columns are {', '.join(names[best])!r:.200}"
            )
            raise MissingColumn(f"{source} has no column {column!r}; {hint}", names[best])
        if len(matches) > 1:
            raise ValueError(f"{source} has {len(matches)} columns named {column!r}")
        places.append(matches[0])
    return best, places


def _blank(column: pd.Series) -> np.ndarray:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column.isna().to_numpy()
    return np.append(column.cat.categories.astype(str).str.strip() == "", True)[column.cat.codes]


def _table(source: str, cells: pd.DataFrame, delimiter: str = ",") -> Table:
    cells = cells[~np.logical_and.reduce([_blank(cells[name]) for name in cells])]
    if cells.empty:
        raise ValueError(f"{source} has a header but no rows")
    return Table(source, cells, delimiter)
