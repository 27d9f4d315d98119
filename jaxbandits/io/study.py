"""Study files: an environment, methods, and what to measure."""

import dataclasses
import functools
import json
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from jaxbandits.core import Agent, Environment, Explorer, checks, description
from jaxbandits.io import arm_tables, catalogue, model_settings
from jaxbandits.io.settings import check_keys, within
from jaxbandits.io.study_grid import Cell, read_axes
from jaxbandits.models import ALZHEIMERS_TREATMENTS
from jaxbandits.run import programs
from jaxbandits.run.identify import DEFAULT_MAX_PULLS, MAX_DELTAS
from jaxbandits.run.lane import check_start
from jaxbandits.storage import check_file
from jaxbandits.sweeps import Sweep
from jaxbandits.sweeps.execution import Plan
from jaxbandits.sweeps.layout import Layout, chunk_runs
from jaxbandits.sweeps.tasks import Task

FORMAT = 1
BUILT_IN = Path(__file__).with_name("demo.toml")
_DEFAULTS = {"format": FORMAT, "seed": 0, "runs": 1000, "minimize": False}


@dataclasses.dataclass
class Study:
    """A checked study.

    Attributes:
        settings: The file's settings, with defaults filled in and tables inlined: enough to run it again.
        env: The environment, in which higher is better. With a grid, that of its first cell.
        methods: The agents or explorers by name, likewise.
    """

    settings: dict[str, Any]
    env: Environment
    methods: dict[str, Any]
    plan: Plan

    def run(self, client: Any = None) -> Sweep:
        """Run it without storing anything, on a `distributed.Client`'s workers if one is given."""
        return self.plan.run(None, client)


def read_study(path: str | Path = BUILT_IN, **overrides: Any) -> Study:
    """Read and check a study file. `overrides` replace its top-level values, such as `runs`."""
    path = Path(path)
    check_file(path)
    with within(str(path)):
        try:
            settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError:
            raise ValueError("it is not UTF-8 text: save it as UTF-8") from None
        except tomllib.TOMLDecodeError as error:
            raise ValueError(f"it is not valid TOML: {error}") from None
        model_settings.inline(settings, path.parent)
        return _build(_DEFAULTS | settings | overrides, path.parent)


def _build(settings: dict[str, Any], folder: Path) -> Study:
    if checks.whole("format", settings["format"]) > FORMAT:
        raise ValueError(f"format {settings['format']} needs a newer jaxbandits; this one reads {FORMAT}")
    readers = {"identify": _identify_task, "simulate": _simulate_task, "budget": _budget_task}
    optional = ["grid", "keep_runs", "chunk_runs", *readers]
    check_keys(settings, [*_DEFAULTS, "environment", "method", *optional], ["environment", "method"])
    settings["seed"] = checks.whole("seed", settings["seed"], 0, 2**63 - 1)
    runs = settings["runs"] = checks.whole("runs", settings["runs"])
    for switch in ("minimize", "keep_runs"):
        if not isinstance(settings.get(switch, False), bool):
            raise ValueError(f"{switch} must be true or false, got {settings[switch]!r}")
    tasks = [name for name in readers if name in settings]
    if len(tasks) != 1:
        raise ValueError("a study needs exactly one of the tables [identify], [simulate] and [budget]")
    with within(f"[{tasks[0]}]"):
        task = readers[tasks[0]](settings[tasks[0]])
    with within("[grid]"):
        axes = read_axes(settings.get("grid", {}))
    if axes:
        settings["grid"] = {name: values for name, (_, values) in axes.items()}
    with within("[environment]"):
        catalogue.split_kind(settings["environment"], catalogue.ENVIRONMENTS)
        if "file" in settings["environment"]:
            settings["environment"] = arm_tables.inline(settings["environment"], folder)

    def build(place: dict[str, int]) -> tuple[Environment, dict[str, Any]]:
        cell = Cell({name: axes[name][1][position] for name, position in place.items()}, settings["minimize"])
        with within("[environment]"):
            env = _environment(settings, cell)
        methods = task.methods(_methods(settings, task, env, cell))
        cell.check_used()
        return env, methods

    env, methods = build(dict.fromkeys(axes, 0))
    layout = Layout(
        task,
        list(methods),
        {name: labels for name, (labels, _) in axes.items()},
        runs,
        chunk_runs(settings.get("chunk_runs"), runs, task, methods, env.arms),
        settings.get("keep_runs", False),
        description.fingerprint([identity(settings), programs.float64()]),
        _labels(settings),
        catalogue.flipped(env, 0) if settings["minimize"] else None,
    )
    return Study(settings, env, methods, Plan.checked(settings["seed"], layout, build))


def identity(settings: dict[str, Any]) -> str:
    """What decides a study's results, however its file orders the keys."""
    decisive = {key: value for key, value in settings.items() if key != "chunk_runs"}
    return json.dumps([decisive, list(settings.get("grid", ()))], sort_keys=True, default=str)


def _labels(settings: dict[str, Any]) -> list[str] | None:
    table = settings["environment"]
    labels = table.get(
        "labels", list(ALZHEIMERS_TREATMENTS) if table["kind"] == "alzheimers_six_states" else None
    )
    return labels if labels is None else [str(label) for label in labels]


def _environment(settings: dict[str, Any], cell: Cell) -> Environment:
    table = dict(settings["environment"])
    labels = table.pop("labels", None)
    make = functools.partial(catalogue.build_environment, minimize=settings["minimize"])
    env = cell.build(make, table, catalogue.ENVIRONMENTS, "environment")
    if labels is not None and (not isinstance(labels, list) or len(labels) != env.arms):
        raise ValueError(f"labels must be a list of {env.arms} names, one for each arm")
    return env


def _identify_task(table: Any) -> Task:
    check_keys(table, ["delta", "max_pulls", "epsilon"])
    delta = table.setdefault("delta", 0.05)
    if isinstance(delta, dict):
        with within("delta"):
            check_keys(delta, ["from", "to", "count"], ["from", "to", "count"])
        ends = checks.confidence([delta["from"], delta["to"]])
        delta = np.geomspace(ends[0], ends[1], checks.whole("count", delta["count"], 1, MAX_DELTAS))
    task = Task.of(delta=delta, max_pulls=table.setdefault("max_pulls", DEFAULT_MAX_PULLS))
    return task._replace(epsilon=float(checks.nonnegative("epsilon", table.setdefault("epsilon", 0.0))))


def _simulate_task(table: Any) -> Task:
    return Task.of(**check_keys(table, ["horizon"], ["horizon"]))


def _budget_task(table: Any) -> Task:
    check_keys(table, ["visits", "epsilon"], ["visits"]).setdefault("epsilon", 0.0)
    return Task.of(**table)


def _methods(settings: dict[str, Any], task: Task, env: Environment, cell: Cell) -> dict[str, Agent]:
    tables, searching = settings["method"], task.kind is Explorer
    if not isinstance(tables, list) or not tables:
        raise ValueError("each method needs a [[method]] table, with double brackets")
    known, methods = catalogue.EXPLORERS if searching else catalogue.AGENTS, {}
    shared = {"epsilon": task.epsilon} if searching else {}
    make = functools.partial(
        catalogue.build_method, known=known, env=env, shared=shared, minimize=settings["minimize"]
    )
    for number, table in enumerate(tables, 1):
        with within(f"[[method]] {number}"):
            catalogue.split_kind(table, known)
            table = dict(table)
            name = str(table.pop("name", table["kind"]))
            if name in methods:
                raise ValueError(f"two methods are called {name!r}: give each its own name")
            methods[name] = cell.build(make, table, known, "method", name)
            check_start(env, methods[name], task.kind)
    return methods
