"""Times as people type them: numbers, dates, or a number in a fixed phrase such as "visit 2"."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from jaxbandits.io.numbers import MISSING

_DATE = r"^(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d{2})((?:[ T].*)?)$"
_NAMED_MONTH = r"(?i)\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b.*\d\d"


def days(dates: pd.Series) -> np.ndarray:
    since = pd.to_datetime(dates, utc=True) - pd.Timestamp(0, tz="UTC")
    return (since / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)


def parse_times(cells: pd.Index, locate: Callable[[int], str]) -> np.ndarray | None:
    """The distinct cells of a column as floats, with dates in days; None if they look like plain numbers."""
    everything = pd.Series(cells, dtype=object)
    texts = everything[~everything.str.lower().isin(MISSING)]
    if texts.empty:
        return None
    parts, phrase = texts.str.extract(_DATE), texts.str.lower().str.extract(r"^([^\W\d]+)[ _]*(\d+)$")
    if phrase[0].notna().all() and phrase[0].nunique() == 1:
        return phrase[1].astype(float).reindex(everything.index).to_numpy()
    if parts[0].notna().any():
        dates = _day_and_month(texts, parts, locate)
    elif texts.str.match(r"\d{4}[-/]\d{1,2}\b").any():
        dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
    elif texts.str.contains(_NAMED_MONTH).all():
        dates = pd.to_datetime(texts, format="mixed", errors="coerce", utc=True)
    else:
        return None
    if dates.isna().any():
        first = dates.isna().idxmax()
        raise ValueError(f"{locate(first)}: {texts[first]!r:.40} is not a date like the others in its column")
    return days(dates.reindex(everything.index))


def _day_and_month(texts: pd.Series, parts: pd.DataFrame, locate: Callable[[int], str]) -> pd.Series:
    """The whole column shows whether the day or the month comes first."""
    year = parts[2].mask(parts[2].str.len() == 2, np.where(parts[2].fillna("") < "69", "20", "19") + parts[2])
    clock = pd.to_datetime(
        "1970-01-01 " + parts[3].str.strip(" T"), format="mixed", errors="coerce", utc=True
    )
    day_first, month_first = (
        pd.to_datetime(
            year + "-" + parts[month] + "-" + parts[day], format="%Y-%m-%d", errors="coerce", utc=True
        )
        + (clock - pd.Timestamp(0, tz="UTC"))
        for day, month in ((0, 1), (1, 0))
    )
    differs = day_first != month_first
    if day_first.notna().all() and month_first.notna().all() and differs.any():
        first = differs.idxmax()
        raise ValueError(
            f"{locate(first)}: in {texts[first]!r} the day or the month could be first: "
            "write dates as 2024-12-31"
        )
    return max(day_first, month_first, key=pd.Series.count)
