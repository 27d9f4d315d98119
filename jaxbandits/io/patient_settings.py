"""The explorer of a new patient, from the command line's options."""

import dataclasses
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from jaxbandits import explore, families
from jaxbandits.core import Agent, checks, parameters
from jaxbandits.io import catalogue
from jaxbandits.io.models import load_model
from jaxbandits.io.settings import call, check_name, within
from jaxbandits.models import ContinuousModel, FittedModel, LatentModel, alzheimers_six_states

PRESET = "alzheimers_six_states"


class Choice(NamedTuple):
    """An explorer, with whatever its model or study says of the trial."""

    agent: Agent
    arms: list[str] | None = None
    minimize: bool | None = None
    delta: float | None = None


def from_options(
    method: str | None, model: str | None, family: dict[str, Any], assignments: list[str]
) -> Choice:
    """`family` holds the options given of noise, binary, low and high."""
    provided: dict[str, Any] = {}
    choice, default = Choice(Agent()), "top_two"
    if model is not None:
        loaded = alzheimers_six_states() if model == PRESET else load_model(model)
        if isinstance(loaded, FittedModel):
            provided["orderings"], loaded = loaded.orderings, loaded.model
        provided |= {"model": loaded, "noise": loaded.noise, "family": families.Gaussian(loaded.noise)}
        choice = choice._replace(arms=list(loaded.labels) or None, minimize=loaded.minimize)
        default = "posterior" if isinstance(loaded, ContinuousModel) else "separation"
    if family or model is None:
        provided |= {"family": _family(family)} | ({"noise": family["noise"]} if "noise" in family else {})
    kinds = catalogue.AGENTS | catalogue.EXPLORERS
    settings = dict(map(_assignment, assignments))
    visits = settings.pop("min_visits", None)
    with within(method or default):
        agent = call(kinds[check_name("method", method or default, kinds)], settings, provided)
        used = parameters.named(agent).values()
        if (
            family
            and not any(part is provided["family"] for part in used)
            and not ("noise" in family and hasattr(agent, "noise"))
        ):
            raise ValueError(f"it does not use --{next(iter(family))}")
        return choice._replace(agent=agent if visits is None else explore.min_visits(agent, visits))


def _family(options: dict[str, Any]) -> families.Family:
    if options.keys() <= {"noise"}:
        return families.Gaussian(options.get("noise"))
    if options.keys() == {"binary"}:
        return families.Bernoulli()
    if options.keys() == {"low", "high"}:
        return families.Bounded(**options)
    raise ValueError("describe the outcomes by one of --noise, --binary, or --low with --high")


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise ValueError(f"--set takes key=value, got {text!r}")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def from_study(path: Path, method: str | None) -> Choice:
    """The very method that the study simulates."""
    from jaxbandits.io.study import read_study

    study = read_study(path)
    layout, minimize = study.plan.layout, study.settings["minimize"]
    if layout.cells > 1:
        raise ValueError(f"{path} has a grid, so its methods have no one set of values")
    if method is None and len(study.settings["method"]) > 1:
        raise ValueError(f"choose one of the study's methods with --method: {', '.join(study.methods)}")
    agent = study.methods[checks.one_of("method", method or next(iter(study.methods)), study.methods)]
    changes: dict[str, Any] = {}
    for place, part in parameters.named(agent).items() if minimize else ():
        if isinstance(part, LatentModel):
            changes[place] = dataclasses.replace(part, means=part.means - layout.turned_at, minimize=True)
        elif isinstance(part, families.Bounded):  # a session takes the range in the user's units
            changes[place] = families.Bounded(layout.turned_at - part.high, layout.turned_at - part.low)
    delta = layout.task.levels[0] if layout.task.name == "identify" and len(layout.task.levels) == 1 else None
    return Choice(parameters.replaced(agent, changes), layout.arms, minimize, delta)
