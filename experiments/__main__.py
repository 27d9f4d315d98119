"""Run experiments, and write each one's table and figure."""

import argparse
import importlib
import inspect
import pkgutil
from pathlib import Path

import matplotlib.pyplot as plt

import experiments

NAMES = [m.name for m in pkgutil.iter_modules(experiments.__path__) if m.name not in ("__main__", "output")]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}; all by default")
    parser.add_argument("--quick", action="store_true", help="few runs, to check that it works")
    parser.add_argument("--out", type=Path, default=Path("results/experiments"))
    parser.add_argument("--ratings", type=Path, help="a MovieLens ratings.csv, for figure_3_8")
    options = parser.parse_args(arguments)
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"unknown experiment {', '.join(unknown)}")
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.names or NAMES:
        run = importlib.import_module(f"experiments.{name}").run
        inputs = {key: vars(options)[key] for key in inspect.signature(run).parameters}
        if missing := [key for key, value in inputs.items() if value is None]:
            print(f"{name}: skipped, since it needs --{missing[0]}")
            continue
        table, figure = run(**inputs)
        table.to_csv(options.out / f"{name}.csv", index=False)
        figure.savefig(options.out / f"{name}.png", dpi=130)
        plt.close(figure)
        print(f"{name}: wrote {options.out / name}.csv and .png", flush=True)


if __name__ == "__main__":
    main()
