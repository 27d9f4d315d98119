"""Checks of the keys in a study file."""

import contextlib
import difflib
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any


def check_name(what: str, name: Any, known: Collection[str]) -> str:
    if isinstance(name, str) and name in known:
        return name
    close = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
    raise ValueError(f"unknown {what} {name!r}; {hint}")


def check_table(table: Any) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError(f"must be a table of settings, got {table!r:.60}")
    return table


def check_keys(table: Any, known: Collection[str], required: Collection[str] = ()) -> dict[str, Any]:
    for key in check_table(table):
        check_name("key", key, known)
    for key in required:
        if key not in table:
            raise ValueError(f"the key {key!r} is missing")
    return table


def call(function: Callable, settings: Mapping[str, Any], provided: Mapping[str, Any] | None = None) -> Any:
    """Call `function` with a table's keys as arguments; `provided` fills in those that it does not give."""
    parameters = inspect.signature(function).parameters
    arguments = {name: value for name, value in (provided or {}).items() if name in parameters} | check_table(
        settings
    )
    required = [name for name, parameter in parameters.items() if parameter.default is parameter.empty]
    return function(**check_keys(arguments, parameters, required))


@contextlib.contextmanager
def within(place: str) -> Iterator[None]:
    """Say where in the study a bad value stands."""
    try:
        yield
    except (ValueError, TypeError, FileNotFoundError) as error:
        raise ValueError(f"{place}: {error}") from None
