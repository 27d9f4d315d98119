"""The command line."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from jaxbandits.cli import patient
from jaxbandits.cli.errors import one_line_errors

_CACHE_BYTES = 2**29

app = typer.Typer(
    help="Simulate bandit methods for choosing treatments.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(patient.app, name="patient")


def main() -> None:
    """Keep compiled programs in the user's cache folder, unless JAX's own settings name another."""
    import jax
    import platformdirs

    if not jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        with contextlib.suppress(OSError):  # without a home folder, every command compiles
            cache = platformdirs.user_cache_path("jaxbandits", appauthor=False)
            cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            jax.config.update("jax_compilation_cache_dir", str(cache))
            jax.config.update("jax_compilation_cache_max_size", _CACHE_BYTES)
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    app()


@app.command()
def run(
    study: Annotated[
        Path | None, typer.Argument(help="A study file. Without one, the built-in study runs.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The output folder. [default: results/STUDY]")] = None,
    runs: Annotated[int | None, typer.Option(help="Replaces the study's number of runs.")] = None,
    seed: Annotated[int | None, typer.Option(help="Replaces the study's seed.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Discard the folder's results, and start anew.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(help="The address of a Dask scheduler, whose workers run it.")
    ] = None,
) -> None:
    """Run or resume a study, print its summary, and write its tables, plot and settings."""
    from jaxbandits.io import display
    from jaxbandits.io.report import run_study
    from jaxbandits.io.study import BUILT_IN, read_study

    path = study or BUILT_IN
    folder = out or Path("results", path.stem)
    overrides = {name: value for name, value in {"runs": runs, "seed": seed}.items() if value is not None}
    with one_line_errors():
        checked = read_study(path, **overrides)
        with _client(scheduler) as client:
            results = run_study(folder, checked, overwrite, client)
    typer.echo(display.summary_text(results.summary()))
    typer.echo(f"{checked.settings['runs']:,} runs of each method. Wrote {folder}")


def _client(scheduler: str | None) -> contextlib.AbstractContextManager:
    if scheduler is None:
        return contextlib.nullcontext()
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise ValueError("--scheduler needs Dask: install jaxbandits with its dask extra") from None
    return Client(scheduler, set_as_default=False)


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(help="A study's or a sweep's folder.")],
    out: Annotated[
        Path | None, typer.Option(help="Also write the tables and plots so far to this new folder.")
    ] = None,
) -> None:
    """Summarise a study, finished or not. It changes nothing in the study's folder."""
    from jaxbandits.io.report import folder_text

    with one_line_errors():
        typer.echo(folder_text(folder, out))


@app.command()
def fit(
    log: Annotated[Path, typer.Argument(help="A CSV, TSV, Excel or Parquet file with a row for each visit.")],
    subject: Annotated[str, typer.Option(help="The column that names the patient.")],
    arm: Annotated[str, typer.Option(help="The column that names the treatment.")],
    reward: Annotated[str, typer.Option(help="The column of outcomes.")],
    time: Annotated[
        str | None,
        typer.Option(help="The column of periods or dates; '' for none. [default: one named period, day, …]"),
    ] = None,
    minimize: Annotated[bool, typer.Option("--minimize", help="Lower outcomes are better.")] = False,
    out: Annotated[Path | None, typer.Option(help="The model's folder. [default: results/LOG]")] = None,
    states: Annotated[
        int | None, typer.Option(help="The number of states. [default: chosen on held-out subjects]")
    ] = None,
    context: Annotated[
        list[str] | None,
        typer.Option(help="A column of contexts; repeat it for each. Fits a continuous state."),
    ] = None,
    dim: Annotated[
        int | None, typer.Option(help="That state's dimension. [default: the contexts', up to 5]")
    ] = None,
    max_arms: Annotated[
        int, typer.Option(min=2, max=200, help="Fit only this many of the most frequent arms.")
    ] = 50,
    seed: Annotated[int, typer.Option(help="Seeds the folds and the restarts.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier model.")] = False,
) -> None:
    """Fit a model to past visits, say whether personalising helps, and save the model."""
    from jaxbandits.io import fit_report
    from jaxbandits.io.logs import read_log, time_column
    from jaxbandits.storage import check_writable

    folder = out or Path("results", log.stem)
    with one_line_errors():
        check_writable(folder)
        taken = [name for name in fit_report.OUTPUTS if (folder / name).exists()]
        if taken and not overwrite:
            raise ValueError(f"{folder} already holds {taken[0]}: choose another --out, or pass --overwrite")
        if (states is not None and context) or (dim is not None and not context):
            raise ValueError("--states is for subtypes, and --dim for a fit with --context")
        columns = context or []
        time = time_column(log, [subject, arm, reward, *columns]) if time is None else time or None
        visits = read_log(log, subject, arm, reward, time, minimize, columns)
        used = visits.most_given(max_arms)
        if columns:
            findings = fit_report.continuous_findings(
                seed, used, min(len(columns), 5) if dim is None else dim
            )
        else:
            findings = fit_report.subtype_findings(seed, used, states)
        text = fit_report.write_fit(folder, visits, used, time, findings)
    typer.echo(f"{text}\nWrote {folder}")


@app.command()
def cohort(
    out: Annotated[Path, typer.Argument(help="The .csv or .parquet file to write.")],
    patients: int = 1000,
    years: int = 10,
    variant: Annotated[str, typer.Option(help="two_states, six_states or continuous.")] = "two_states",
    gamma: Annotated[float, typer.Option(help="How much effects differ between states.")] = 2.0,
    epsilon: Annotated[float, typer.Option(help="The chance of a random treatment.")] = 0.1,
    policy: Annotated[str, typer.Option(help="diagnosis or covariates.")] = "diagnosis",
    history: Annotated[int, typer.Option(help="Add columns for this many earlier visits.")] = 0,
    observe_state: Annotated[bool, typer.Option("--observe-state", help="Add the hidden state.")] = False,
    seed: int = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Simulate an Alzheimer's cohort with all potential outcomes. It is not medical advice."""
    from jaxbandits.envs import alzheimers
    from jaxbandits.io.cohorts import write_cohort

    with one_line_errors():
        if out.exists() and not overwrite:
            raise ValueError(f"{out} already exists: choose another name, or pass --overwrite")
        model = alzheimers.simulator(variant, gamma, epsilon, policy)
        write_cohort(
            out,
            alzheimers.cohort_parts(
                seed, patients, years, history=history, observe_state=observe_state, model=model
            ),
        )
    typer.echo(f"Wrote {patients * (years + 1):,} visits to {out}")
