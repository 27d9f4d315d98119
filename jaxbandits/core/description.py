"""Modules as JSON: their kind, and the arguments that build them."""

import hashlib
import inspect
import json
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from jaxbandits.core.module import Module, PyTree
from jaxbandits.core.parameters import children

_PLAIN = str | int | float | np.ndarray | np.generic | jax.Array
_GENERATED = ("__init__", "__repr__")


def _is_ours(thing: Any) -> bool:
    return thing.__module__.startswith("jaxbandits.")


def _kind(cls: type) -> str:
    """Ours go by subpackage, as in "families.Gaussian", so that moving a file changes no stored name."""
    return f"{cls.__module__.split('.')[1]}.{cls.__name__}" if _is_ours(cls) else cls.__name__


def describe(tree: PyTree, with_code: bool = False) -> Any:
    """`with_code` adds the bytecode of users' own classes and functions."""
    if isinstance(tree, np.ndarray | np.generic | jax.Array):
        return np.asarray(tree).tolist()
    if tree is None or isinstance(tree, str | int | float):
        return tree
    if type(tree) in (list, tuple):
        items = [describe(item, with_code) for item in tree]
        return items if isinstance(tree, list) else {"kind": "tuple", "items": items}
    if inspect.isfunction(tree):
        return {"kind": tree.__name__} | ({"code": _function(tree)} if with_code else {})
    parts = {name: describe(child, with_code) for name, child in children(tree).items()}
    if with_code:
        owners = [cls for cls in type(tree).__mro__ if not _is_ours(cls)]
        members = [member for cls in owners for name, member in vars(cls).items() if name not in _GENERATED]
        unwrapped = (getattr(member, "fget", getattr(member, "__wrapped__", member)) for member in members)
        methods = [_function(member) for member in unwrapped if inspect.isfunction(member)]
        parts |= {"code": methods} if methods else {}
    return {"kind": _kind(type(tree)), "of": parts}


def _function(function: Any) -> list:
    """Its bytecode, and the numbers and text in its defaults and closure."""
    held = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    held += [cell.cell_contents for cell in function.__closure__ or ()]
    plain = [x for x in jax.tree.leaves(held) if isinstance(x, _PLAIN)]
    return [*_code(function.__code__), describe(plain)]


def _code(code: Any) -> Iterator[str]:
    yield from (code.co_code.hex(), *code.co_names)
    for constant in code.co_consts:
        if inspect.iscode(constant):
            yield from _code(constant)
        elif not isinstance(constant, frozenset):  # whose order changes from one process to the next
            yield repr(constant)


def fingerprint(description: Any) -> str:
    return hashlib.sha256(json.dumps(description, default=str).encode()).hexdigest()


class UnknownKindError(ValueError):
    """A description names a class that is not built in."""


def rebuild(description: Any) -> PyTree:
    """The inverse of `describe`. It calls only built-in modules' constructors, which check the values."""
    if isinstance(description, list):
        return np.array(description)
    if not isinstance(description, dict):
        return description
    if description["kind"] == "tuple":
        return tuple(rebuild(item) for item in description["items"])
    known = {_kind(cls): cls for cls in _subclasses(Module) if _is_ours(cls)}
    if description["kind"] not in known:
        raise UnknownKindError(description["kind"])
    return known[description["kind"]](**{name: rebuild(part) for name, part in description["of"].items()})


def _subclasses(cls: Any) -> Iterator[type]:
    for subclass in cls.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)
