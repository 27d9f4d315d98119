"""Removing repeated work from a traced step.

`select` and `verdict` each work out the same leader or posterior. XLA would merge the copies, but
does not look through `once`.
"""

from collections.abc import Callable, Hashable
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal, jaxpr_as_fun

from jaxbandits.core import PyTree


def shared(function: Callable[..., PyTree], *arguments: PyTree) -> PyTree:
    """`function(*arguments)`, with identical operations on identical inputs done once."""
    closed, result = jax.make_jaxpr(function, return_shape=True)(*arguments)
    jaxpr, equations = closed.jaxpr, []
    earlier: dict[Hashable, Any] = {}
    same: dict[Any, Any] = {}

    def current(atom: Any) -> Any:
        return atom if isinstance(atom, Literal) else same.get(atom, atom)

    for variable, value in zip(jaxpr.constvars, closed.consts, strict=True):
        identity = id(value) if isinstance(value, jax.Array) else np.asarray(value).tobytes()
        same[variable] = earlier.setdefault((variable.aval, identity), variable)
    for original in jaxpr.eqns:
        equation = original.replace(invars=[current(atom) for atom in original.invars])
        inputs = tuple(
            (a.aval, np.asarray(a.val).tobytes()) if isinstance(a, Literal) else a for a in equation.invars
        )
        key = (
            equation.primitive,
            inputs,
            tuple(equation.params.items()),
            tuple(v.aval for v in equation.outvars),
        )
        first = equation if equation.effects else earlier.setdefault(key, equation)
        if first is equation:
            equations.append(equation)
        else:
            same.update(zip(equation.outvars, first.outvars, strict=True))
    lean = closed.replace(
        jaxpr=jaxpr.replace(eqns=equations, outvars=[current(atom) for atom in jaxpr.outvars])
    )
    return jax.tree.unflatten(jax.tree.structure(result), jaxpr_as_fun(lean)(*jax.tree.leaves(arguments)))
