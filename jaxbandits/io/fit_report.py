"""What `jaxbandits fit` prints and writes."""

import textwrap
from pathlib import Path

from jaxbandits import plot
from jaxbandits.io.files import csv_bytes, png_bytes, write_files
from jaxbandits.io.models import FILE_NAME, model_bytes
from jaxbandits.learn import Subtypes
from jaxbandits.learn.verdict import DELTA, LEAST_SUBJECTS, MAX_PULLS
from jaxbandits.models.log import Log

OUTPUTS = (FILE_NAME, "report.txt", "effects.csv", "states.csv", "memberships.csv", "states.png")
_ARMS_SHOWN = 20


def write_fit(folder: Path, fit: Subtypes, report: str) -> None:
    tables = fit.arm_effects.reset_index(), fit.states(), fit.memberships.add_prefix("state_").reset_index()
    contents = (
        model_bytes(fit),
        report.encode(),
        *map(csv_bytes, tables),
        png_bytes(plot.states, fit.states()),
    )
    write_files(folder, dict(zip(OUTPUTS, contents, strict=True)))


def report_text(log: Log, used: Log, fit: Subtypes, time: str | None) -> str:
    """`used` is the part of `log` that was fitted."""
    effects = fit.arm_effects.sort_values("effect", ascending=log.minimize).reset_index()
    adjusted = "subject (with no time column, not for time)" if time is None else f"subject and {time!r}"
    sections = [
        _data_lines(log, used),
        [
            f"Effects against the average arm, adjusted for {adjusted}, with 95% intervals:",
            effects.head(_ARMS_SHOWN).to_string(index=False, float_format="{:.4g}".format),
            *(
                [f"… and {len(effects) - _ARMS_SHOWN} more in effects.csv"]
                if len(effects) > _ARMS_SHOWN
                else []
            ),
        ],
        _state_lines(fit),
        [textwrap.fill(paragraph, 100) for paragraph in _verdict_paragraphs(fit)],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections) + "\n"


def _data_lines(log: Log, used: Log) -> list[str]:
    direction = "Lower" if log.minimize else "Higher"
    lines = [
        f"Read {len(log):,} rows: {len(log.subjects):,} subjects, {len(log.arms):,} arms. "
        f"{direction} is better."
    ]
    for reason, rows in log.dropped.items():
        listed = ", ".join(map(str, rows[:5])) + (", …" if len(rows) > 5 else "")
        lines.append(f"Dropped {len(rows):,} with {reason} (rows {listed}).")
    if len(used) < len(log):
        lines.append(
            f"Fitted only the {len(used.arms)} most frequent arms (--max-arms): {len(used):,} rows "
            f"of {len(used.subjects):,} subjects."
        )
    return lines


def _state_lines(fit: Subtypes) -> list[str]:
    tried = ", ".join(
        f"{row.states}: {row.log_likelihood:+.3f} ± {row.se:.3f}" for row in fit.selection[1:].itertuples()
    )
    lines = [f"States: {fit.model.states}. Held-out log-likelihood per subject, against one state, {tried}"]
    for state, (share, means) in enumerate(zip(fit.model.prior, fit.model.means, strict=True)):
        best = ", ".join(fit.arms[arm] for arm in (-means).argsort()[:3])
        lines.append(f"  state {state}: {share:.0%} of subjects; best arms {best}")
    return [*lines, f"Noise: {fit.model.noise:.4g}"]


def _verdict_paragraphs(fit: Subtypes) -> list[str]:
    gain, opening = fit.gain, f"Does personalising help? Verdict: {fit.verdict}."
    if fit.verdict == "cannot tell":
        paragraphs = [
            f"{opening} The test needs {LEAST_SUBJECTS} subjects with four visits or more, two to "
            f"choose an arm and two to score the choice. The log has {gain.subjects}."
        ]
    else:
        model = (
            "a choice by state" if fit.model.states > 1 else "a choice by the best model with several states"
        )
        paragraphs = [
            f"{opening} On {gain.subjects:,} held-out subjects, {model} gains {gain.mean:.3g} a visit "
            f"over the best single treatment (95% interval {gain.low:.3g} to {gain.high:.3g})."
        ]
    if fit.realised:
        error, pulls, unstopped = fit.realised
        paragraphs.append(
            f"On resampled held-out subjects, the model's explorer at δ = {DELTA} took {pulls:.1f} visits, "
            f"and stopped on an arm other than the subject's own observed best in {error:.1%} of runs; "
            f"{unstopped:.1%} had not stopped after {MAX_PULLS}."
        )
        if error > DELTA:
            paragraphs.append(
                "That is above δ, so these data do not bear out the model's guarantee. With few visits on "
                "each arm, noise in the observed best inflates the figure."
            )
    return paragraphs
