"""A study's [grid]: lists of values for its settings."""

import copy
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from jaxbandits.core import checks, parameters
from jaxbandits.io import catalogue
from jaxbandits.io.settings import check_keys, check_table, within
from jaxbandits.sweeps.grids import axis, set_once
from jaxbandits.sweeps.layout import MAX_CELLS

_RANGE = ("from", "to", "count")


def read_axes(table: Any) -> dict[str, tuple[list, list]]:
    """Each axis's labels and values. TOML makes nested tables of dotted keys, unless they are quoted."""
    axes = {}
    for name, values in _flattened(check_table(table), ""):
        with within(name):
            values = _spaced(values) if isinstance(values, dict) else values
        axes[name] = axis(name, values)
    return axes


def _flattened(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and not set(_RANGE) & set(value):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _spaced(table: dict[str, Any]) -> list:
    check_keys(table, [*_RANGE, "spacing"], _RANGE)
    logarithmic = checks.one_of("spacing", table.get("spacing", "even"), ("even", "log")) == "log"
    ends = (checks.positive if logarithmic else checks.real)("from and to", [table["from"], table["to"]], 1)
    values = (np.geomspace if logarithmic else np.linspace)(
        ends[0], ends[1], checks.whole("count", table["count"], 1, MAX_CELLS)
    )
    return [float(f"{value:.12g}") for value in values]


class Cell:
    """One value of each axis, put into the tables that its name points to."""

    def __init__(self, values: dict[str, Any], minimize: bool) -> None:
        self._values, self._minimize = values, minimize
        self._unused, self._paths = set(values), list[str]()

    def build(self, make: Callable, table: dict[str, Any], known: dict[str, Any], *roots: str) -> Any:
        """`make(table)`. A name that is no key of the table's kind sets a parameter of the result."""
        table, keys, others = copy.deepcopy(table), catalogue.keys_of(table, known), {}
        setters: dict[str, str] = {}
        for name, value in self._values.items():
            root = next((root for root in roots if name.startswith(f"{root}.")), None)
            if root is None:
                continue
            key, _, inner = (path := name[len(root) + 1 :]).partition(".")
            set_once(setters, path, name)
            if key in keys and not inner:
                table[key] = value
            elif key in keys and (key in table or key in ("time_effects", "model")):
                check_table(table.setdefault(key, {}))[inner] = value
            else:
                others[name] = path
                continue
            self._unused.discard(name)
        built, changes = make(table), {}
        paths = parameters.named(built)
        self._paths += [f"{roots[0]}.{path}" for path in (*keys, *paths)]
        for name, ending in others.items():
            for path in filter(functools.partial(parameters.matches, ending), paths):
                if self._minimize and path.rpartition(".")[2] in (*catalogue.REWARD_KEYS, "low", "high"):
                    raise ValueError(f"with minimize, write {name} as the path of a key in the study")
                set_once(setters, path, name)
                changes[path] = self._values[name]
                self._unused.discard(name)
        return parameters.replaced(built, changes)

    def check_used(self) -> None:
        for name in self._unused:
            with within("[grid]"):
                raise parameters.unknown(name, self._paths)
