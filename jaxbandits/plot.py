"""Plots of summary tables."""

from collections.abc import Iterator

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_MOST_PANELS = 24
_MEASURES = {"step": "mean_regret", "visits": "success", "delta": "mean_pulls"}
_CAPPED = "at least: some runs hit the cap"


def summary(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The plot that suits a summary of `simulate`, `identify` or `fixed_budget`."""
    return (regret if "mean_regret" in table else success if "success" in table else pulls)(table, ax)


def facets(table: pd.DataFrame, by: list[str], x: str | None = None, figure: Figure | None = None) -> Figure:
    """A panel for each value of the columns `by`, up to 24. One of them, `x`, may run along the bottom."""
    if x is not None and x not in by:
        raise ValueError(f"x must be an axis of the grid, one of {', '.join(by) or 'none'}; got {x!r}")
    lengths = {name: table[name].nunique() for name in by if table[name].dtype.kind in "iuf"}
    if x is None and max(lengths.values(), default=0) > 4:
        x = max(lengths, key=lambda name: lengths[name])
    by = [name for name in by if name != x]
    panels = list(table.groupby(by, sort=False)) if by else [((), table)]
    shown, figure = panels[:_MOST_PANELS], figure or plt.figure(layout="constrained")
    across = table[by[-1]].nunique() if len(by) > 1 else len(shown)
    across = across if across <= 5 else 4
    down = -(-len(shown) // across)
    if len(shown) > 1:
        figure.set_size_inches(4.4 * across, 3.4 * down)
    for number, (values, rows) in enumerate(shown, 1):
        ax = figure.add_subplot(down, across, number)
        _ = summary(rows, ax) if x is None else along(rows, x, ax)
        titles = [f"{name} = {value}"[:50] for name, value in zip(by, values, strict=True)]
        ax.set_title("\n".join(titles), fontsize=10, parse_math=False)
        if number > 1 and (legend := ax.get_legend()):
            legend.remove()
    if len(panels) > len(shown):
        figure.suptitle(f"the first {len(shown)} of {len(panels):,} panels")
    return figure


def along(table: pd.DataFrame, x: str, ax: Axes | None = None) -> Axes:
    """The last regret, the pulls at the smallest δ, or the success on the largest budget, against `x`."""
    ax, entries = _axes(ax), []
    level, value = next((level, value) for level, value in _MEASURES.items() if value in table)
    last, stem = table[level].agg("min" if level == "delta" else "max"), value.removeprefix("mean_")
    numeric = table[x].dtype.kind in "iuf"
    labels = {} if numeric else {label: place for place, label in enumerate(table[x].unique())}
    for name, rows in _methods(table[table[level] == last]):
        rows = rows.sort_values(x) if numeric else rows
        place = rows[x] if numeric else rows[x].map(labels)
        line = _band(
            ax, place, rows[value], rows[f"{stem}_low"], rows[f"{stem}_high"], "." if len(rows) < 30 else ""
        )
        entries.append((line, name))
        if "not_stopped" in rows and (capped := rows.not_stopped > 0).any():
            (marks,) = ax.plot(place[capped], rows[value][capped], "^", color=line.get_color())
            entries.append((marks, _CAPPED))
    if not numeric:
        ax.set_xticks(range(len(labels)), list(map(str, labels)), parse_math=False)
    elif table[x].min() > 0 and table[x].median() < table[x].max() / 4:
        ax.set_xscale("log")
    ax.set_xlabel(x, parse_math=False)
    ax.set(ylabel=f"{value.replace('_', ' ')} at {level} = {last:g}".replace("delta", "δ"), ylim=0)
    return _legend(ax, entries)


def success(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The chance of a correct recommendation against the budget, with its interval."""
    ax, entries = _axes(ax), []
    for name, rows in _methods(table.sort_values("visits", kind="stable")):
        entries.append((_band(ax, rows.visits, rows.success, rows.success_low, rows.success_high, "."), name))
    ax.set(xlabel="visits", ylabel="chance of a correct recommendation", ylim=(0, 1.02))
    return _legend(ax, entries)


def switches(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Mean pulls against mean switches: a line for each method, through its rows."""
    ax, entries = _axes(ax), []
    for name, rows in _methods(table):
        entries.append(
            (_band(ax, rows.mean_switches, rows.mean_pulls, rows.pulls_low, rows.pulls_high, "o"), name)
        )
    ax.set_xscale("symlog", linthresh=1)
    span = table.mean_switches.min() / 2, 2 * table.mean_switches.max() + 1
    ax.set(xlabel="mean switches", ylabel="mean pulls", xlim=span, ylim=0)
    return _legend(ax, entries)


def regret(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Mean regret against the step, with its interval."""
    ax, entries = _axes(ax), []
    for name, rows in _methods(table):
        entries.append((_band(ax, rows.step, rows.mean_regret, rows.regret_low, rows.regret_high), name))
    ax.set(xlabel="step", ylabel="mean cumulative regret", xlim=0, ylim=0)
    return _legend(ax, entries)


def pulls(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Mean pulls against log(1/δ), with the lower bound. Triangles mark means that are lower bounds."""
    ax, entries, notes = _axes(ax), [], {}
    drawn: list[np.ndarray] = []
    for name, unsorted in _methods(table):
        rows = unsorted.sort_values("delta", ascending=False)
        level, capped, bound = -np.log(rows.delta), rows.not_stopped > 0, rows.lower_bound.to_numpy()
        line = _band(ax, level, rows.mean_pulls, rows.pulls_low, rows.pulls_high, marker=".")
        entries.append((line, name))
        if capped.any():
            (marks,) = ax.plot(level[capped], rows.mean_pulls[capped], "^", color=line.get_color())
            notes[_CAPPED] = marks
        if np.isfinite(bound).all() and not any(np.allclose(bound, other) for other in drawn):
            colour = line.get_color() if drawn else "black"
            (curve,) = ax.plot(level, bound, "--", color=colour, marker="_" if len(rows) == 1 else None)
            notes[f"lower bound for {name}" if drawn else "lower bound"] = curve
            drawn.append(bound)
    ax.set(xlabel="log(1/δ)", ylabel="mean pulls")
    ranges = table.groupby("delta").mean_pulls
    if table.mean_pulls.min() > 0 and (ranges.max() / ranges.min()).max() > 8:
        ax.set_yscale("log")
    else:
        ax.set_ylim(0)
    return _legend(ax, entries + [(artist, note) for note, artist in notes.items()])


def tuning(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The mean regret or pulls at each step of `tune`."""
    ax, cost = _axes(ax), table.columns[1]
    ax.plot(table.step, table[cost])
    ax.set(xlabel="gradient step", ylabel=cost.replace("_", " "))
    return ax


def states(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each arm's effect in each state of a fitted model, with the arms sorted by their average effect."""
    ax, entries = _axes(ax), []
    order = (table.effect * table.share).groupby(table.arm).sum().sort_values().index
    for state, rows in table.groupby("state"):
        (line,) = ax.plot(
            rows.set_index("arm").effect[order], range(len(order)), "o-", linewidth=0.8, markersize=4
        )
        entries.append((line, f"state {state} ({rows.share.iloc[0]:.0%})"))
    names = [arm if len(arm) <= 40 else arm[:39] + "…" for arm in order]
    ax.set_yticks(range(len(order)), names, parse_math=False, fontsize=min(10, 280 / len(order)))
    ax.set(xlabel="effect against the subject's average arm")
    return _legend(ax, entries)


def trajectories(real: pd.DataFrame, simulated: pd.DataFrame, measure: str, ax: Axes | None = None) -> Axes:
    """A measure by age in a real and a simulated cohort: its mean, and its 10th to 90th percentile."""
    ax, entries = _axes(ax), []
    for name, table in (
        ("real", real),
        ("simulated", simulated[simulated.age.between(real.age.min(), real.age.max())]),
    ):
        bins = table.age // 3 * 3 + 1.5
        by_age = table[measure][bins.map(bins.value_counts()) >= 10].groupby(bins)
        mean = by_age.mean()
        entries.append((_band(ax, mean.index, mean, by_age.quantile(0.1), by_age.quantile(0.9), "."), name))
    ax.set(xlabel="age", ylabel=measure)
    return _legend(ax, entries)


def _axes(ax: Axes | None) -> Axes:
    ax = ax or plt.subplots(layout="constrained")[1]
    ax.grid(alpha=0.25)
    return ax


def _methods(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    if "method" in table:
        yield from ((str(name), rows) for name, rows in table.groupby("method", sort=False))
    else:
        yield "", table


def _band(
    ax: Axes, x: pd.Series, y: pd.Series, low: pd.Series, high: pd.Series, marker: str = ""
) -> plt.Line2D:
    (line,) = ax.plot(x, y, marker=marker)
    ax.fill_between(x, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    return line


def _legend(ax: Axes, entries: list[tuple[plt.Line2D, str]]) -> Axes:
    """Names are set afterwards, as plain text: matplotlib would hide "_a" and typeset "$a$"."""
    entries = [entry for entry in entries if entry[1]]
    if entries:
        legend = ax.legend([artist for artist, _ in entries], ["name"] * len(entries))
        for text, (_, name) in zip(legend.get_texts(), entries, strict=True):
            text.set(text=name, parse_math=False)
    return ax
