"""Each command's wall time, before and after its programs are cached: `python -m benchmarks.commands`."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import jaxbandits as jb
from benchmarks.timing import seconds

COLUMNS = "{:66}{:>9}{:>9}"
GRID = """
environment = { kind = "random_gaussian", arms = 23 }
simulate.horizon = 300
grid.method.scale = { from = 0.1, to = 2, count = 50 }
method = [{ kind = "ucb" }, { kind = "thompson" }]
"""
COMMANDS = (
    "--help",
    "run --out demo{n}",
    "run grid.toml --out grid{n}",
    "report grid{n}",
    "fit log.csv --subject subject --arm arm --reward reward --out model{n}",
    "cohort cohort{n}.parquet --patients 10000",
    "patient new a{n}.json --arms A,B,C --minimize",
    "patient suggest a{n}.json",
    "patient record a{n}.json A 1.5",
    "patient status a{n}.json",
    "patient new b{n}.json --model model{n}",
    "patient suggest b{n}.json",
    "patient record b{n}.json 0 1.5",
    "patient status b{n}.json",
)


def main() -> None:
    print(COLUMNS.format("jaxbandits …", "first s", "later s"))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "grid.toml").write_text(GRID)
        env = jb.envs.Latent(jb.models.alzheimers_six_states("unknown"))
        jb.collect(0, env, jb.agents.Uniform(), 500, 12).to_frame().to_csv(
            Path(folder, "log.csv"), index=False
        )
        variables = os.environ | {"XDG_CACHE_HOME": folder, "HOME": folder}
        for command in (c for c in COMMANDS if all(word in c for word in sys.argv[1:])):

            def run(n: int, command: str = command) -> None:
                words = [sys.executable, "-m", "jaxbandits", *shlex.split(command.format(n=n))]
                subprocess.run(words, cwd=folder, env=variables, check=True, capture_output=True)

            first, *later = (seconds(lambda n=n: run(n)) for n in range(3))
            print(COLUMNS.format(command.format(n=""), f"{first:.1f}", f"{min(later):.1f}"), flush=True)


if __name__ == "__main__":
    main()
