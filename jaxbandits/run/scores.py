"""Derivatives of a policy's log probabilities in its own leaves."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandits.core import (
    Agent,
    Environment,
    Policy,
    PyTree,
    Spec,
    Stream,
    once,
    one_hot,
    parameters,
    static,
)
from jaxbandits.core.arms import dot, relative_weights, total
from jaxbandits.core.module import broadcasts
from jaxbandits.run.lane import over_runs, start


def has_score(agent: Agent) -> bool:
    """Whether the agent draws from its logits, and holds no value that it derived from a parameter."""
    if not isinstance(agent, Policy) or type(agent).select is not Policy.select:
        return False
    return set(leaf_paths(agent)) <= set(parameters.named(agent))


def leaf_paths(agent: Agent) -> list[str]:
    name = functools.partial(jax.tree_util.keystr, simple=True, separator=".")
    return [name(path) for path, _ in jax.tree.leaves_with_path(agent)]


def remembered(env: Environment, policy: Policy, stream: Stream) -> set[int]:
    """The leaves that the state depends on: those that `init` or `update` reads."""

    def first_update(policy: Policy, env: Environment, stream: Stream) -> PyTree:
        lane = start(env, policy, stream, 1)
        return policy.update(lane.agent, lane.context, jnp.int32(0), jnp.zeros(()))

    jaxpr = jax.make_jaxpr(first_update)(policy, env, stream).jaxpr
    read = {id(atom) for equation in jaxpr.eqns for atom in equation.invars} | set(map(id, jaxpr.outvars))
    return {place for place, variable in enumerate(jaxpr.invars) if id(variable) in read}


def surprise(logits: Array, arm: Array) -> Array:
    """The derivative of log p(arm) in the logits."""
    weights = relative_weights(logits)
    return once(one_hot(arm, len(logits)) - weights * once(1 / total(weights)))


def weighted_scores(
    policy: Policy, places: Sequence[int], seen: tuple[PyTree, PyTree], arm: Array, weight: Array, groups: int
) -> list[Array]:
    """weight·∇log p(arm) on a tile, for leaves that only the logits use, by one backward pass.

    Each result is (scalars, lanes), or for a policy that does not broadcast (scalars, groups): lanes i,
    i + groups, … are summed, since a network's backward pass is slow for one run at a time.
    """

    def backward(model: Callable, values: list[Array], seen: tuple, arm: Array, weight: Array) -> list[Array]:
        logits, pull_back = jax.vjp(lambda values: model(values).logits(*seen), values)
        return pull_back(surprise(logits, arm) * weight)[0]

    if broadcasts(policy):
        tiled = over_runs(policy, len(arm))
        copies = [value + jnp.zeros(arm.shape) for value in _leaves_at(tiled, places)]
        scores = backward(functools.partial(_with_leaves, tiled, places), copies, seen, arm, weight)
    else:

        def mapped(values: list[Array]) -> Policy:
            return over_runs(_with_leaves(policy, places, values), len(arm) // groups)

        split = jax.tree.map(lambda x: x.reshape(*x.shape[:-1], -1, groups), (seen, arm, weight))
        scores = jax.vmap(functools.partial(backward, mapped, _leaves_at(policy, places)), -1, -1)(*split)
    return [score.reshape(-1, score.shape[-1]) for score in scores]


class Tangents(NamedTuple):
    """A policy's state, its derivative in each scalar, and the last pull's ∇log p(arm)."""

    state: PyTree
    tangents: list[Array]
    score: Array


class Recurrent(Agent, broadcasts=True):
    """A policy that carries derivatives forward, for the leaves at `places`, on which its state depends."""

    policy: Policy
    places: tuple[int, ...] = static()

    def _along_each_scalar(self, function: Callable, tangents: list[Array]) -> PyTree:
        """`function(direction, tangent)`, stacked, for a unit direction in each scalar."""
        values = _leaves_at(self.policy, self.places)
        ends = np.cumsum([value.size for value in values])
        basis = zip(np.split(np.eye(ends[-1]), ends[:-1], axis=1), values, strict=True)
        directions = [jnp.asarray(rows, x.dtype).reshape(-1, *x.shape) for rows, x in basis]
        if ends[-1] > 1:
            return jax.vmap(function)(directions, tangents)
        only = jax.tree.map(lambda x: x[0], (directions, tangents))  # `vmap` would spoil the layout
        return jax.tree.map(lambda x: x[None], function(*only))

    def init(self, spec: Spec) -> Tangents:
        def reals(values: list[Array]) -> list[Array]:
            return _reals(_with_leaves(self.policy, self.places, values).init(spec))

        def forward(direction: list[Array], _: list[Array]) -> tuple[list[Array], Array]:
            return jax.jvp(reals, (_leaves_at(self.policy, self.places),), (direction,))[1], jnp.zeros(())

        derivatives: tuple = self._along_each_scalar(forward, []) if self.places else ([], jnp.zeros(0))
        return Tangents(self.policy.init(spec), *derivatives)

    def select(self, state: Tangents, context: PyTree, stream: Stream) -> Array:
        return self.policy.select(state.state, context, stream)

    def observed(self, state: Tangents) -> PyTree:
        return ()  # nothing reads the arms' statistics, so the runner need not keep them

    def update(self, state: Tangents, context: PyTree, arm: Array, reward: Array) -> Tangents:
        before, after = state.state, self.policy.update(state.state, context, arm, reward)
        if not self.places:
            return state._replace(state=after)
        real = [place for place, leaf in enumerate(jax.tree.leaves(before)) if parameters.is_real(leaf)]

        def step(values: list[Array], reals: list[Array]) -> tuple[list[Array], Array]:
            policy, now = _with_leaves(self.policy, self.places, values), _with_leaves(before, real, reals)
            return _reals(policy.update(now, context, arm, reward)), policy.logits(now, context)

        def forward(direction: list[Array], tangent: list[Array]) -> tuple[list[Array], Array]:
            primals = _leaves_at(self.policy, self.places), _reals(before)
            (_, logits), (following, change) = jax.jvp(step, primals, (direction, tangent))
            return following, dot(surprise(logits, arm), change)

        return Tangents(after, *self._along_each_scalar(forward, state.tangents))


def _leaves_at(tree: PyTree, places: Sequence[int]) -> list[Array]:
    leaves = jax.tree.leaves(tree)
    return [jnp.asarray(leaves[place]) for place in places]


def _with_leaves(tree: PyTree, places: Sequence[int], values: Sequence[Array]) -> Any:
    leaves, structure = jax.tree.flatten(tree)
    changed = dict(enumerate(leaves)) | dict(zip(places, values, strict=True))
    return jax.tree.unflatten(structure, changed.values())


def _reals(tree: PyTree) -> list[Array]:
    return [leaf for leaf in jax.tree.leaves(tree) if parameters.is_real(leaf)]
