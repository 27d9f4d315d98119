"""What `jaxbandits fit` prints and writes."""

import textwrap
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from jaxbandits import learn, plot
from jaxbandits.io.models import FILE_NAME, Saved, model_bytes
from jaxbandits.io.outputs import csv_bytes, png_bytes
from jaxbandits.learn import Subtypes
from jaxbandits.learn.verdict import DELTA, LEAST_SUBJECTS, MAX_PULLS, Gain, Realised
from jaxbandits.models.log import Log
from jaxbandits.storage import write_files

OUTPUTS = (FILE_NAME, "report.txt", "effects.csv", "states.csv", "memberships.csv", "states.png")
_ARMS_SHOWN = 20


class Findings(NamedTuple):
    """A fit's model, its part of the report, and its files."""

    model: Saved
    effects: pd.DataFrame
    lines: list[str]
    verdict: list[str]
    files: dict[str, bytes]


def subtype_findings(seed: int, log: Log, states: int | None) -> Findings:
    fit = learn.subtypes(seed, log, states)
    chooser = "state" if fit.model.states > 1 else "the best model with several states"
    files = {
        "states.csv": csv_bytes(fit.states()),
        "memberships.csv": csv_bytes(fit.memberships.add_prefix("state_").reset_index()),
        "states.png": png_bytes(plot.states, fit.states()),
    }
    verdict = [_gain_paragraph(fit.verdict, fit.gain, chooser), *_realised_paragraphs(fit.realised)]
    return Findings(fit, fit.arm_effects, _state_lines(fit), verdict, files)


def continuous_findings(seed: int, log: Log, dim: int) -> Findings:
    effects, model = learn.arm_effects(log), learn.contrastive(seed, log, dim)
    gain = learn.contrastive_gain(seed, log, dim)
    line = (
        f"A continuous state in {dim} dimensions, from {model.context_dim} context columns. "
        f"Noise: {model.noise:.4g}. The model's own error on an arm: {model.arm_error.mean():.3g}."
    )
    return Findings(model, effects, [line], [_gain_paragraph(gain.verdict, gain, "context")], {})


def write_fit(folder: Path, log: Log, used: Log, time: str | None, findings: Findings) -> str:
    """Write the model and its report, and return the report. `used` is the part of `log` that was fitted."""
    effects = findings.effects.sort_values("effect", ascending=log.minimize).reset_index()
    adjusted = "subject (with no time column, not for time)" if time is None else f"subject and {time!r}"
    hidden = len(effects) - _ARMS_SHOWN
    sections = [
        _data_lines(log, used),
        [
            f"Effects against the average arm, adjusted for {adjusted}, with 95% intervals:",
            effects.head(_ARMS_SHOWN).to_string(index=False, float_format="{:.4g}".format),
            *([f"… and {hidden} more in effects.csv"] if hidden > 0 else []),
        ],
        findings.lines,
        [textwrap.fill(paragraph, 100) for paragraph in findings.verdict],
    ]
    report = "\n\n".join("\n".join(lines) for lines in sections) + "\n"
    files = {
        FILE_NAME: model_bytes(findings.model),
        "report.txt": report.encode(),
        "effects.csv": csv_bytes(effects),
    }
    write_files(folder, files | findings.files, replacing=OUTPUTS)
    return report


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


def _gain_paragraph(verdict: str, gain: Gain, chooser: str) -> str:
    opening = f"Does personalising help? Verdict: {verdict}."
    if verdict == "cannot tell":
        return (
            f"{opening} The test needs {LEAST_SUBJECTS} held-out subjects with four visits or more, two to "
            f"choose an arm and two to score the choice. The log has {gain.subjects}."
        )
    return (
        f"{opening} On {gain.subjects:,} held-out subjects, a choice by {chooser} gains {gain.mean:.3g} "
        f"a visit over the best single treatment (95% interval {gain.low:.3g} to {gain.high:.3g})."
    )


def _realised_paragraphs(realised: Realised | None) -> list[str]:
    if realised is None:
        return []
    error, pulls, unstopped = realised
    found = (
        f"On resampled held-out subjects, the model's explorer at δ = {DELTA} took {pulls:.1f} visits, "
        f"and stopped on an arm other than the subject's own observed best in {error:.1%} of runs; "
        f"{unstopped:.1%} had not stopped after {MAX_PULLS}."
    )
    doubt = (
        "That is above δ, so these data do not bear out the model's guarantee. With few visits on "
        "each arm, noise in the observed best inflates the figure."
    )
    return [found, doubt] if error > DELTA else [found]
