"""A table's columns as labels, numbers or times, with errors that name the cell."""

import dataclasses
from collections.abc import Callable

import numpy as np
import pandas as pd

from jaxbandits.io.numbers import parse_numbers
from jaxbandits.io.times import days, parse_times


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
        texts[:-1][used] = [cell_text(value) or None for value in cells.categories[used].tolist()]
        codes, names = pd.factorize(texts)
        return pd.Categorical.from_codes(codes[cells.codes], names)

    def _parsed(self, column: str, parse: Callable) -> np.ndarray | None:
        texts = self.labels(column)
        values = parse(
            texts.categories, lambda category: self.where(column, int(np.argmax(texts.codes == category)))
        )
        return None if values is None else np.append(values, np.nan)[texts.codes]

    def numbers(self, column: str) -> np.ndarray:
        """The cells as floats; NaN where they are missing. Any other text is an error."""
        cells = self.cells[column]
        if not pd.api.types.is_numeric_dtype(cells):
            return np.asarray(
                self._parsed(column, lambda texts, locate: parse_numbers(texts, self.delimiter, locate))
            )
        values = cells.to_numpy(float, na_value=np.nan)
        if np.isinf(values).any():
            raise ValueError(
                f"{self.where(column, int(np.argmax(np.isinf(values))))}: the number is infinite"
            )
        return values

    def times(self, column: str) -> np.ndarray:
        """As `numbers`, but dates are read too, as days."""
        cells = self.cells[column]
        if pd.api.types.is_datetime64_any_dtype(cells):
            return days(cells)
        dates = None if pd.api.types.is_numeric_dtype(cells) else self._parsed(column, parse_times)
        return self.numbers(column) if dates is None else dates

    def complete_numbers(self, column: str) -> np.ndarray:
        values = self.numbers(column)
        if not np.isfinite(values).all():
            raise ValueError(
                f"{self.where(column, int(np.argmin(np.isfinite(values))))}: a number is missing"
            )
        return values


def cell_text(cell: object) -> str:
    """A cell as it shows: a spreadsheet holds the label 12 as 12.0."""
    if isinstance(cell, str):
        return cell.strip()
    if pd.isna(cell):
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
