"""The pytree base class of environments, agents and models."""

import dataclasses
from typing import Any, ClassVar, Self, TypeAlias, dataclass_transform

import jax

Param: TypeAlias = Any
"""A number, list, NumPy array or JAX array."""

PyTree: TypeAlias = Any


def static(**options: Any) -> Any:
    """Declare a field that is not a leaf, such as a size or a name. A new value compiles anew."""
    return dataclasses.field(metadata={"static": True}, **options)


@dataclass_transform(eq_default=False, field_specifiers=(dataclasses.field, static))
class Module:
    """A dataclass whose fields are pytree leaves, so they can be swept and differentiated.

    JAX rebuilds it without calling `__init__`: the checks in `__post_init__` see only what a user
    passed, never a gradient. Treat instances as immutable.

    `class Mine(Module, broadcasts=True)` promises that every method also works when each parameter
    and state has one more axis at the end, for the runs. The promise is not inherited.
    """

    _broadcasts: ClassVar[bool] = False
    _static: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls, broadcasts: bool = False) -> None:
        cls._broadcasts = broadcasts
        fields = dataclasses.fields(dataclasses.dataclass(eq=False)(cls))  # type: ignore[arg-type]
        # Read at each call: cloudpickle makes a class first, and fills it in afterwards.
        cls._static = frozenset(field.name for field in fields if field.metadata.get("static"))

        def flatten(module: Module) -> tuple[list, tuple]:
            items = sorted(vars(module).items())
            leaves = [(jax.tree_util.GetAttrKey(k), v) for k, v in items if k not in cls._static]
            fixed = tuple(item for item in items if item[0] in cls._static)
            return leaves, (cls, tuple(key.name for key, _ in leaves), fixed)

        jax.tree_util.register_pytree_with_keys(cls, flatten, _unflatten)

    def _with(self, **fields: Any) -> Self:
        """A copy with some fields changed, unchecked. `dataclasses.replace` checks them."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **fields)
        return copy


def _unflatten(structure: tuple, leaves: Any) -> Module:
    cls, names, fixed = structure
    module = object.__new__(cls)
    vars(module).update(zip(names, leaves, strict=True))
    vars(module).update(fixed)
    return module


def broadcasts(tree: PyTree) -> bool:
    """Whether every module in `tree` has promised to broadcast over a last axis of runs."""
    parts = jax.tree.leaves(tree, is_leaf=lambda node: isinstance(node, Module))
    return all(part._broadcasts and broadcasts(vars(part)) for part in parts if isinstance(part, Module))
