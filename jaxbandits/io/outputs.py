"""Tables as CSV whose text stays text, and plots as PNG."""

import io
from collections.abc import Callable

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_bytes(table: pd.DataFrame) -> bytes:
    """A cell of text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def guard(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell

    texts = {name: table[name].map(guard) for name in table.select_dtypes(exclude=["number", "bool"])}
    return table.assign(**texts).rename(columns=guard).to_csv(index=False).encode()


def png_bytes(draw: Callable, table: pd.DataFrame) -> bytes:
    """A plot on one pair of axes."""
    return figure_bytes(lambda figure: draw(table, figure.subplots()))


def figure_bytes(draw: Callable) -> bytes:
    from matplotlib.figure import Figure

    figure, image = Figure(layout="constrained"), io.BytesIO()
    draw(figure)
    figure.savefig(image, format="png", dpi=150)
    return image.getvalue()
