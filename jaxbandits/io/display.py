"""Summaries as text for a terminal."""

import pandas as pd

_MOST_ROWS = 200


def summary_text(summary: pd.DataFrame) -> str:
    """The main columns of a summary of several methods, and a note on any runs that did not end well."""
    rows = summary[summary.step == summary.step.max()] if "step" in summary else summary
    layout = _regret_columns if "step" in rows else _budget_columns if "visits" in rows else _search_columns
    shown = rows[:_MOST_ROWS]
    counts = {"runs": shown.runs} if rows.runs.nunique() > 1 else {}
    lines = [shown.loc[:, :"method"].assign(**layout(shown), **counts).to_string(index=False)]
    if len(rows) > len(shown):
        lines.append(f"These are the first {len(shown)} of {len(rows):,} rows.")
    if "not_stopped" in rows and (rows.not_stopped > 0).any():
        lines.append(
            "≥ marks a mean that is only a lower bound: some runs reached max_pulls without stopping."
        )
    for method, failed in rows.groupby("method", sort=False).failed.max().items():
        if failed:
            lines.append(f"{method}: {failed:,} runs failed on a value that is not finite, and are left out.")
    return "\n".join(lines)


def _amount(value: float) -> str:
    return "-" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _range(low: pd.Series, high: pd.Series) -> pd.Series:
    return low.map(_amount) + " to " + high.map(_amount)


def _percent(rate: pd.Series) -> pd.Series:
    return rate.map(lambda value: f"{100 * value:.3g}%")


def _regret_columns(rows: pd.DataFrame) -> dict[str, pd.Series]:
    interval = _range(rows.regret_low, rows.regret_high)
    return {"step": rows.step, "mean regret": rows.mean_regret.map(_amount), "95% interval": interval}


def _budget_columns(rows: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        "visits": rows.visits,
        "correct": _percent(rows.success),
        "95% interval": _percent(rows.success_low) + " to " + _percent(rows.success_high),
        "switches": rows.mean_switches.map(_amount),
    }


def _search_columns(rows: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        "δ": rows.delta.map("{:.2g}".format),
        "mean pulls": rows.mean_is.map({"estimate": "", "lower bound": "≥ "}) + rows.mean_pulls.map(_amount),
        "95% interval": _range(rows.pulls_low, rows.pulls_high),
        "median": rows.pulls_median.map(_amount),
        "bound": rows.lower_bound.map(_amount),
        "switches": rows.mean_switches.map(_amount),
        "errors": _percent(rows.error_rate),
        "at most": _percent(rows.error_high),
        "not stopped": _percent(rows.not_stopped),
    }
