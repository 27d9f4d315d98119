"""The command line."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)


@app.callback()
def main() -> None:
    """Simulate bandit methods for choosing treatments."""


@contextlib.contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        typer.echo(f"error: {' '.join(str(error).splitlines())}", err=True)
        raise typer.Exit(1) from None


@app.command()
def run(
    study: Annotated[
        Path | None, typer.Argument(help="A study file. Without one, the built-in study runs.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The output folder. [default: results/STUDY]")] = None,
    runs: Annotated[int | None, typer.Option(help="Replaces the study's number of runs.")] = None,
    seed: Annotated[int | None, typer.Option(help="Replaces the study's seed.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace another study's results.")] = False,
) -> None:
    """Run a study, print its summary, and write its tables, plot and settings."""
    from jaxbandits.io import display, report
    from jaxbandits.io.study import BUILT_IN, read_study

    path = study or BUILT_IN
    folder = out or Path("results", path.stem)
    overrides = {name: value for name, value in {"runs": runs, "seed": seed}.items() if value is not None}
    with _one_line_errors():
        checked = read_study(path, **overrides)
        report.check_folder(folder, checked, overwrite)
        summary = report.write_report(folder, checked, checked.run())
    typer.echo(display.summary_text(summary))
    typer.echo(f"{checked.settings['runs']:,} runs of each method. Wrote {folder}")
