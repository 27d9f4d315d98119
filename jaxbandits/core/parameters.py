"""Parameters by dotted name, such as "env.means" or "agent.rule.penalty".

A name is the end of a path, so "noise" finds every field of that name. It may start with its root,
and "agent.noise" then finds "agent.family.noise".
"""

import dataclasses
import difflib
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxbandits.core.module import Module, PyTree


def _flattened(node: PyTree) -> tuple[dict[str, Any], Any]:
    parts, structure = jax.tree.flatten_with_path(node, is_leaf=lambda other: other is not node)
    return {jax.tree_util.keystr(path, simple=True): child for path, child in parts if path}, structure


def children(node: PyTree) -> dict[str, Any]:
    """A module's arguments, without what it derives from them; or the parts of any other pytree."""
    if isinstance(node, Module):
        return {field.name: getattr(node, field.name) for field in dataclasses.fields(node) if field.init}  # type: ignore[arg-type]
    return _flattened(node)[0]


def named(tree: PyTree) -> dict[str, Any]:
    """Everything inside `tree`, by path."""
    found: dict[str, Any] = {}
    for name, child in children(tree).items():
        found |= {name: child} | {f"{name}.{path}": node for path, node in named(child).items()}
    return found


def matches(name: str, path: str) -> bool:
    root, _, rest = name.partition(".")
    rooted = path.startswith(f"{root}.") and path.endswith(f".{rest}")
    return rooted or f".{path}".endswith(f".{name}")


def find(name: str, paths: Iterable[str]) -> list[str]:
    """The paths that `name` stands for. There must be one at least."""
    paths = list(paths)
    if found := [path for path in paths if matches(str(name), path)]:
        return found
    raise unknown(name, paths)


def unknown(name: str, paths: Collection[str]) -> ValueError:
    endings = {path.rpartition(".")[2]: path for path in paths if "." in path}
    close = difflib.get_close_matches(str(name).rpartition(".")[2], endings, n=1)
    known = ", ".join(dict.fromkeys(path for path in paths if "." in path))
    hint = f"did you mean {endings[close[0]]!r}?" if close else f"there are {known or 'none':.400}"
    return ValueError(f"unknown parameter {name!r}; {hint}")


def replaced(tree: PyTree, values: Mapping[str, Any]) -> PyTree:
    """A copy with new values at these paths. Modules check them, and derive anew what depends on them."""
    if "" in values:
        tree = values[""]
    inside: dict[str, dict[str, Any]] = {}
    for path, value in values.items():
        if path:
            name, _, rest = path.partition(".")
            inside.setdefault(name, {})[rest] = value
    if not inside:
        return tree
    parts = children(tree)
    changed = {name: replaced(parts[name], inner) for name, inner in inside.items()}
    if isinstance(tree, Module):
        return dataclasses.replace(tree, **changed)  # type: ignore[type-var]
    return jax.tree.unflatten(_flattened(tree)[1], (parts | changed).values())


def is_real(value: Any) -> bool:
    numeric = isinstance(value, float | np.generic | np.ndarray | jax.Array)
    return numeric and jax.numpy.issubdtype(jax.numpy.result_type(value), np.floating)


def real_leaves(tree: PyTree, names: str | Iterable[str]) -> dict[str, np.ndarray]:
    """The real numbers that `names` stand for, by path. A name may stand for a part, such as a network."""
    nodes, chosen = named(tree), dict[str, np.ndarray]()
    for name in [names] if isinstance(names, str) else names:
        tops = tuple(f"{path}." for path in find(name, nodes))
        found = {path: x for path, x in nodes.items() if f"{path}.".startswith(tops) and is_real(x)}
        if not found:
            raise ValueError(
                f"{name} holds no real number, so it has no gradient: write 1.0 for 1, or sweep its values"
            )
        chosen |= {path: np.asarray(x, float) for path, x in found.items()}
    return chosen


class Range(NamedTuple):
    """The values that a parameter may take, and a map between them and the whole line."""

    low: float = -np.inf
    high: float = np.inf

    @staticmethod
    def accepted(tree: PyTree, path: str, value: np.ndarray) -> "Range":
        """What the constructors let through at `path`: any number, none below 0, or 0 to 1."""

        def refuses(shift: float) -> bool:
            try:
                replaced(tree, {path: value + shift})
            except ValueError:
                return True
            return False

        if value.min() < 0 or not refuses(-1.5 * value.max() or -0.5):
            return Range()
        return Range(0.0, 1.0 if value.max() <= 1 and refuses(1.5) else np.inf)

    def free(self, value: np.ndarray) -> np.ndarray:
        """A value at an end of the range is first moved a hundredth inside."""
        if np.isinf(self.low):
            return value if np.isinf(self.high) else -Range(-self.high).free(-value)
        if np.isinf(self.high):
            return np.log(np.where(value > self.low, value - self.low, 0.01 * (np.ptp(value) or 1)))
        share = (value - self.low) / (self.high - self.low)
        share = np.where((share > 0) & (share < 1), share, np.clip(share, 0.01, 0.99))
        return np.log(share / (1 - share))

    def bound(self, free: np.ndarray) -> np.ndarray:
        if np.isinf(self.low):
            return free if np.isinf(self.high) else self.high - np.exp(-free)
        return self.low + (
            np.exp(free) if np.isinf(self.high) else (self.high - self.low) / (1 + np.exp(-free))
        )

    def slope(self, free: np.ndarray) -> np.ndarray:
        """The derivative of `bound`."""
        value = self.bound(free)
        above, below = (np.where(np.isinf(x), 1, x) for x in (value - self.low, self.high - value))
        return above * below / (self.high - self.low if np.isfinite(self.high - self.low) else 1)

    def unit(self, value: np.ndarray) -> np.ndarray:
        """The size of a large change in each entry."""
        spread = value.std()
        if np.isinf(self.low) and np.isinf(self.high):
            return np.full_like(value, spread or np.abs(value).max() or 1)
        return np.minimum(self.slope(self.free(value)), spread or np.inf)
