"""Study files: an environment, methods, and what to measure."""

import dataclasses
import tomllib
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxbandits.core import Agent, Environment, Explorer, Stream, checks
from jaxbandits.io import arm_tables, catalogue, model_settings
from jaxbandits.io.files import check_file
from jaxbandits.io.settings import check_keys, within
from jaxbandits.models import ALZHEIMERS_TREATMENTS
from jaxbandits.run import Comparison, fixed_budget, identify, simulate
from jaxbandits.run.identify import MAX_DELTAS
from jaxbandits.run.lane import check_pair, start

FORMAT = 1
BUILT_IN = Path(__file__).with_name("demo.toml")
_RUNNERS: dict[str, Any] = {"identify": identify, "simulate": simulate, "budget": fixed_budget}
_DEFAULTS = {"format": FORMAT, "seed": 0, "runs": 1000, "minimize": False}


@dataclasses.dataclass
class Study:
    """A checked study.

    Attributes:
        settings: The file's settings, with defaults filled in and tables inlined: enough to run it again.
        env: The environment, in which higher is better.
        methods: The agents or explorers by name.
        labels: Each arm's name, if the study gives them.
        options: The arguments of the runner.
    """

    settings: dict[str, Any]
    env: Environment
    methods: dict[str, Any]
    labels: list[str] | None
    options: dict[str, Any]

    @property
    def task(self) -> str:
        return next(task for task in _RUNNERS if task in self.settings)

    def run(self) -> Comparison:
        seed, runs = self.settings["seed"], self.settings["runs"]
        return _RUNNERS[self.task](seed, self.env, self.methods, runs=runs, keep_runs=False, **self.options)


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
    check_keys(settings, [*_DEFAULTS, "environment", "method", *_RUNNERS], ["environment", "method"])
    settings["seed"] = checks.whole("seed", settings["seed"], 0, 2**63 - 1)
    settings["runs"] = checks.whole("runs", settings["runs"])
    if not isinstance(settings["minimize"], bool):
        raise ValueError(f"minimize must be true or false, got {settings['minimize']!r}")
    tasks = [task for task in _RUNNERS if task in settings]
    if len(tasks) != 1:
        raise ValueError("a study needs exactly one of the tables [identify], [simulate] and [budget]")
    with within("[environment]"):
        env, labels = _environment(settings, folder)
    with within(f"[{tasks[0]}]"):
        readers = {"identify": _identify_options, "simulate": _simulate_options, "budget": _budget_options}
        options, shared = readers[tasks[0]](settings[tasks[0]])
    return Study(settings, env, _methods(settings, env, shared), labels, options)


def _environment(settings: dict[str, Any], folder: Path) -> tuple[Environment, list[str] | None]:
    catalogue.split_kind(settings["environment"], catalogue.ENVIRONMENTS)
    if "file" in settings["environment"]:
        settings["environment"] = arm_tables.inline(settings["environment"], folder)
    table = dict(settings["environment"])
    preset = list(ALZHEIMERS_TREATMENTS) if table["kind"] == "alzheimers_six_states" else None
    labels = table.pop("labels", preset)
    env = catalogue.build_environment(table, settings["minimize"])
    if labels is not None and (not isinstance(labels, list) or len(labels) != env.arms):
        raise ValueError(f"labels must be a list of {env.arms} names, one for each arm")
    return env, labels and [str(label) for label in labels]


def _identify_options(table: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The runner's arguments, and the settings that all methods share."""
    check_keys(table, ["delta", "max_pulls", "epsilon"])
    delta = table.setdefault("delta", 0.05)
    if isinstance(delta, dict):
        with within("delta"):
            check_keys(delta, ["from", "to", "count"], ["from", "to", "count"])
        ends = checks.confidence([delta["from"], delta["to"]])
        delta = np.geomspace(ends[0], ends[1], checks.whole("count", delta["count"], 1, MAX_DELTAS))
    max_pulls = checks.whole("max_pulls", table.setdefault("max_pulls", 1_000_000))
    epsilon = checks.nonnegative("epsilon", table.setdefault("epsilon", 0.0))
    return {"delta": checks.confidence(delta), "max_pulls": max_pulls}, {"epsilon": epsilon}


def _simulate_options(table: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    check_keys(table, ["horizon"], ["horizon"])
    return {"horizon": checks.whole("horizon", table["horizon"])}, {}


def _budget_options(table: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    check_keys(table, ["visits", "epsilon"], ["visits"])
    shared = {"epsilon": checks.nonnegative("epsilon", table.setdefault("epsilon", 0.0))}
    return {"visits": checks.positive("visits", table["visits"], 0, 1)} | shared, shared


def _methods(settings: dict[str, Any], env: Environment, shared: dict[str, Any]) -> dict[str, Agent]:
    tables, searching = settings["method"], "simulate" not in settings
    if not isinstance(tables, list) or not tables:
        raise ValueError("each method needs a [[method]] table, with double brackets")
    known, methods = catalogue.EXPLORERS if searching else catalogue.AGENTS, {}
    for number, table in enumerate(tables, 1):
        with within(f"[[method]] {number}"):
            catalogue.split_kind(table, known)
            table = dict(table)
            name = str(table.pop("name", table["kind"]))
            if name in methods:
                raise ValueError(f"two methods are called {name!r}: give each its own name")
            methods[name] = method = catalogue.build_method(table, known, env, shared, settings["minimize"])
            check_pair(env, method, Explorer if searching else Agent)
            jax.eval_shape(start, env, method, Stream.of(0), 1)
    return methods
