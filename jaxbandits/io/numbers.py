"""Numbers as people type them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-", "?")


def parse_numbers(texts: pd.Index, delimiter: str, locate: Callable[[int], str]) -> np.ndarray:
    """The distinct cells of one column as floats; NaN for a marker in `MISSING`.

    The column decides between decimal points and decimal commas. If every cell fits both, as "1,234"
    does, only the delimiter's own convention is trusted: commas with semicolons, and otherwise points.
    """
    texts = pd.Series(texts, dtype=object)
    plain = pd.to_numeric(texts, errors="coerce").to_numpy(float)
    unread = ~np.isfinite(plain)
    missing = np.zeros(len(texts), bool)
    missing[unread] = texts[unread].str.lower().isin(MISSING)
    if delimiter != ";" and (missing == unread).all():
        return plain
    texts = texts.str.replace("\N{MINUS SIGN}", "-")
    point, comma = _read(texts, ".", ","), _read(texts, ",", ".")
    no_point, no_comma = ~np.isfinite(point) & ~missing, ~np.isfinite(comma) & ~missing

    def refuse(cells: np.ndarray, problem: str) -> ValueError:
        first = int(np.argmax(cells))
        return ValueError(f"{locate(first)}: {texts[first]!r:.40} {problem}")

    if (no_point & no_comma).any():
        raise refuse(no_point & no_comma, "is not a number")
    if no_point.any() and no_comma.any():
        raise refuse(no_point, "has a decimal comma, but other cells have a decimal point")
    if no_point.any() or no_comma.any():
        return comma if no_point.any() else point
    foreign = ~missing & texts.str.contains("." if delimiter == ";" else ",", regex=False).to_numpy(bool)
    if foreign.any():
        raise refuse(foreign, "could be a decimal or a thousands separator: save numbers without grouping")
    return comma if delimiter == ";" else point


def _read(texts: pd.Series, decimal: str, thousands: str) -> np.ndarray:
    marks = f"[{thousands} \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}']"
    grouped = texts.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}(?:{marks}\d{{3}})+(?:[{decimal}]\d*)?").astype(bool)
    bare = texts.mask(grouped, texts[grouped].str.replace(marks, "", regex=True))
    bare = bare.mask(bare.str.contains(thousands, regex=False).astype(bool), "")
    return pd.to_numeric(bare.str.replace(decimal, "."), errors="coerce").to_numpy(float)
