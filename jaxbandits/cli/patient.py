"""`jaxbandits patient`: one patient's trial, a visit at a time."""

import csv
import math
import secrets
from pathlib import Path
from typing import Annotated

import typer

from jaxbandits.cli.errors import one_line_errors
from jaxbandits.core import Explorer
from jaxbandits.io import patient_settings
from jaxbandits.live import Session

app = typer.Typer(
    help="Guide one patient's trial. It is not a medical device.", no_args_is_help=True, rich_markup_mode=None
)

File = Annotated[Path, typer.Argument(help="The patient's file.")]
Context = Annotated[str | None, typer.Option(help="The context, as numbers with commas between them.")]
_LISTED_VISITS = 20


@app.command()
def new(
    file: File,
    arms: Annotated[
        str | None, typer.Option(help="The treatments, with commas between them. [default: the model's]")
    ] = None,
    minimize: Annotated[
        bool | None,
        typer.Option(
            "--minimize/--maximize", help="Whether lower or higher outcomes are better. [default: ask]"
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(help=f"A model from `jaxbandits fit`, or {patient_settings.PRESET}.")
    ] = None,
    study: Annotated[Path | None, typer.Option(help="Take the method from this study file.")] = None,
    method: Annotated[
        str | None,
        typer.Option(
            help="A kind, or a name in the study. [default: top_two; with a model, separation or posterior]"
        ),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", help="A setting of the method, such as batch_size=4; repeat it."),
    ] = None,
    noise: Annotated[
        float | None, typer.Option(help="The outcomes' standard deviation. [default: unknown]")
    ] = None,
    binary: Annotated[bool, typer.Option("--binary", help="Outcomes are 0 or 1.")] = False,
    low: Annotated[float | None, typer.Option(help="With --high, the range of a scale.")] = None,
    high: float | None = None,
    epsilon: Annotated[
        float | None, typer.Option(help="A difference too small to matter. [default: 0]")
    ] = None,
    delta: Annotated[float | None, typer.Option(help="The chance of a wrong stop. [default: 0.05]")] = None,
    context: Context = None,
    horizon: Annotated[int | None, typer.Option(help="The planned visits, for agents that use it.")] = None,
    seed: Annotated[int | None, typer.Option(help="[default: a new one for each patient]")] = None,
) -> None:
    """Start a patient's file."""
    given = {"noise": noise, "binary": binary or None, "low": low, "high": high}
    family = {name: value for name, value in given.items() if value is not None}
    assignments = (assignments or []) + ([] if epsilon is None else [f"epsilon={epsilon}"])
    with one_line_errors():
        if file.exists():
            raise ValueError(f"{file} already exists: choose another name")
        if study and (model or family or assignments):
            raise ValueError("--study gives the whole method, so it takes no model, outcomes or settings")
        choice = (
            patient_settings.from_study(study, method)
            if study
            else patient_settings.from_options(method, model, family, assignments)
        )
        if epsilon is not None and not isinstance(choice.agent, Explorer):
            raise ValueError(
                f"--epsilon is for a stopping rule, and {method} has none: use --set for its settings"
            )
        labels = _fields(arms) if arms is not None else choice.arms
        if labels is None:
            raise ValueError("name the treatments, as in --arms placebo,aspirin")
        if choice.arms and labels != choice.arms:
            raise ValueError(f"the treatments are already named: {', '.join(choice.arms):.400}")
        if None not in (minimize, choice.minimize) and minimize != choice.minimize:
            raise ValueError(f"{'lower' if choice.minimize else 'higher'} is better in {study or model}")
        minimize = choice.minimize if minimize is None else minimize
        session = Session(
            choice.agent,
            labels,
            (choice.delta or 0.05) if delta is None else delta,
            secrets.randbits(32) if seed is None else seed,
            minimize=_lower_is_better() if minimize is None else minimize,
            context=_numbers(context),
            horizon=horizon,
        )
        session.save(file)
    typer.echo(f"Wrote {file}. {_direction(session)} Treatments: {', '.join(map(str, session.arms))}")


def _lower_is_better() -> bool:
    while True:
        try:
            answer = typer.prompt("Is a higher or a lower outcome better? [higher/lower]").strip().lower()
        except typer.Abort:
            raise ValueError("say which way is better, with --minimize or --maximize") from None
        if answer in ("higher", "h", "lower", "l"):
            return answer.startswith("l")


@app.command()
def suggest(file: File, context: Context = None) -> None:
    """Print the treatment to give next. It changes nothing."""
    with one_line_errors():
        session = Session.load(file)
        arm, found = session.suggest(_numbers(context)), session.status()
    if found.stopped or found.misfit:
        typer.echo(f"{found}\nIf the trial goes on all the same, the next treatment is:", err=True)
    typer.echo(arm)


# Unknown options are let through, so that a reward may start with a minus sign.
@app.command(context_settings={"ignore_unknown_options": True})
def record(
    file: File,
    arm: Annotated[str | None, typer.Argument(help="The treatment that was really given.")] = None,
    reward: Annotated[str | None, typer.Argument(help="The outcome.")] = None,
    missed: Annotated[bool, typer.Option("--missed", help="The visit gave no result.")] = False,
    correct: Annotated[
        int | None, typer.Option(help="Replace the values of the visit with this number.")
    ] = None,
    context: Context = None,
    note: str | None = None,
) -> None:
    """Add a visit to the file, or correct one."""
    with one_line_errors():
        if missed == (reward is not None):
            raise ValueError("give the treatment and its outcome, or else --missed")
        session = Session.load(file)
        values = arm, None if reward is None else _number(reward), _numbers(context), note
        if correct is None:
            session.record(*values)
        else:
            session.correct(correct, *values)
        session.save(file)
    typer.echo(f"{'Corrected' if correct else 'Recorded'} {_visit(session, correct or len(session.visits))}")
    typer.echo(session.status())


@app.command()
def status(
    file: File,
    reference: Annotated[
        str | None, typer.Option(help="Compare with this treatment. [default: the best mean]")
    ] = None,
    all_visits: Annotated[
        bool, typer.Option("--all", help=f"List every visit, not only the last {_LISTED_VISITS}.")
    ] = False,
) -> None:
    """Print the visits, the differences between treatments, and the recommendation."""
    with one_line_errors():
        session = Session.load(file)
        found, rows = session.status(), session.differences(reference)
    numbers = range(1, len(session.visits) + 1)
    lines = [_visit(session, number) for number in (numbers if all_visits else numbers[-_LISTED_VISITS:])]
    lines.append(f"Results so far: {found.results}. {_direction(session)}\n")
    if found.results:
        width = max(len(str(label)) for label in ("treatment", *session.arms))
        row = f"{{:{width}}}  {{:>7}}  {{:>8}}  {{:>10}}  {{}}".format
        lines.append(
            row(
                "treatment",
                "results",
                "mean",
                "difference",
                f"{-100 * math.expm1(-found.needed):.4g}% interval, valid at every visit",
            )
        )
        for x in rows:
            span = (
                f"{x.low:.3g} to {x.high:.3g}"
                if math.isfinite(x.high - x.low)
                else "too few results"
                if x.low < 0
                else "-"
            )
            lines.append(
                row(
                    str(x.arm),
                    x.results,
                    _shown(x.mean),
                    _shown(x.difference),
                    "the reference" if x.low == x.high else span,
                )
            )
        lines.append("")
    typer.echo("\n".join([*lines, str(found)]))


def _shown(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.4g}"


def _direction(session: Session) -> str:
    return f"{'Lower' if session.minimize else 'Higher'} is better."


def _visit(session: Session, number: int) -> str:
    visit = session.visits[number - 1]
    outcome = "no result" if visit.reward is None else f"{visit.reward:.10g}"
    remarks = ["corrected"] * (visit.event == "correction") + [repr(visit.note)] * bool(visit.note)
    remarks += [f"{visit.suggested} was suggested"] * (visit.suggested not in (None, visit.arm))
    given = "" if visit.arm is None else f"{visit.arm}, "
    return f"visit {number}: {given}{outcome}" + (f" ({'; '.join(remarks)})" if remarks else "")


def _fields(text: str) -> list[str]:
    return [field.strip() for field in next(csv.reader([text], skipinitialspace=True), [])]


def _number(text: str) -> float:
    try:
        return float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise ValueError(
            f"{text!r:.40} is not a number" + "; write decimals with a point" * ("," in text)
        ) from None


def _numbers(text: str | None) -> list[float] | None:
    return None if text is None else [_number(field) for field in _fields(text)]
