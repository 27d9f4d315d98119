"""`jb.sweep`: a grid over the parameters of environments and agents."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxbandits.core import Agent, Environment, Param, Stream, checks, description, parameters
from jaxbandits.run import programs
from jaxbandits.run.comparison import check_methods
from jaxbandits.run.identify import DEFAULT_MAX_PULLS
from jaxbandits.sweeps import layout
from jaxbandits.sweeps.execution import Plan
from jaxbandits.sweeps.folder import Folder
from jaxbandits.sweeps.tables import Sweep
from jaxbandits.sweeps.tasks import Task

INSTANCE = "instance"
_TAKEN = {"method", "baseline", "delta", "step", "visits", "state", "arm", "label", "run", "runs", "failed"}


def sweep(
    key: Param,
    env: Environment | Mapping[str, Environment],
    agent: Agent | Mapping[str, Agent],
    grid: Mapping[str, Any] | None = None,
    *,
    horizon: int | None = None,
    delta: Param = None,
    visits: Param = None,
    runs: int = 1000,
    max_pulls: int = DEFAULT_MAX_PULLS,
    epsilon: float = 0.0,
    keep_runs: bool = False,
    folder: str | Path | None = None,
    overwrite: bool = False,
    client: Any = None,
    chunk_runs: int | None = None,
) -> Sweep:
    """Play every method in every cell of a grid. Run i meets the same random numbers in all of them.

    Args:
        key: A JAX key or an integer seed.
        env: The problem, or a dict of named problems, which become the axis "instance".
        agent: An agent or explorer, or a dict of named ones.
        grid: For each parameter's name, a list of values or a dict of labelled values. "env.noise" sets the
            environment's noise, "agent.noise" that of each method that has one, "UCB1.scale" the scale of
            the method of that name, and "noise" every noise.
        horizon: Measure regret, as `simulate` does.
        delta: Or measure stopping, as `identify` does, with `max_pulls`.
        visits: Or measure success, as `fixed_budget` does, with `epsilon`.
        runs: The runs of each method in each cell.
        keep_runs: Also keep a row for each run.
        folder: Store each finished chunk here. The same call again resumes.
        overwrite: Discard the chunks in `folder`, whichever sweep they belong to.
        client: A `distributed.Client`, whose workers play the chunks.
        chunk_runs: The runs in a chunk. It changes no run's result.
    """
    task, runs = Task.of(horizon, delta, visits, max_pulls, epsilon), checks.whole("runs", runs)
    envs = dict(env) if isinstance(env, Mapping) else {"": env}
    methods = task.methods(agent if isinstance(agent, Mapping) else {task.kind.__name__.lower(): agent})
    if not envs:
        raise ValueError("the dict of environments is empty")
    for each_env in envs.values():
        check_methods(each_env, methods, task.kind)
    axes = {name: axis(name, values) for name, values in (grid or {}).items()}
    targets = [_targets(list(axes), each_env, methods) for each_env in envs.values()]

    def build(place: dict[str, int]) -> tuple[Environment, dict[str, Any]]:
        number = place.get(INSTANCE, 0)
        changes: list[dict[str, Any]] = [{} for _ in range(1 + len(methods))]
        for name, found in targets[number].items():
            for owner, path in found:
                changes[owner][path] = axes[name][1][place[name]]
        changed = list(map(parameters.replaced, [list(envs.values())[number], *methods.values()], changes))
        return changed[0], dict(zip(methods, changed[1:], strict=True))

    labels = {INSTANCE: list(map(str, envs))} if isinstance(env, Mapping) else {}
    labels |= {name: names for name, (names, _) in axes.items()}
    size = layout.chunk_runs(chunk_runs, runs, task, methods, max(x.arms for x in envs.values()))
    cut = layout.Layout(task, list(map(str, methods)), labels, runs, size, bool(keep_runs), "")
    plan = Plan.checked(key, cut, build)
    if folder is None:
        return plan.run(None, client)
    inputs = [Stream.of(key)[:2], list(envs.values()), list(methods.values()), [x for _, x in axes.values()]]
    decisive = vars(cut) | {"chunk_runs": None, "float64": programs.float64()}
    cut.fingerprint = description.fingerprint([decisive, description.describe(inputs, with_code=True)])
    return plan.claim(Folder(folder), overwrite).run(Folder(folder), client)


def axis(name: str, values: Any) -> tuple[list, list]:
    """An axis's labels, which are numbers or text, and its values."""
    if name in _TAKEN | {INSTANCE}:
        raise ValueError(f"the tables already have a column {name!r}: write its root too, as in 'env.{name}'")
    if not isinstance(values, Mapping | list | tuple | range | np.ndarray | jax.Array) or not np.iterable(
        values
    ):
        raise ValueError(f"{name} needs a list of values, got {values!r:.60}")
    checks.whole(f"the number of values of {name}", len(values), 1, layout.MAX_CELLS)
    if isinstance(values, Mapping):
        return list(map(_label, values)), list(values.values())
    values = list(np.asarray(values) if isinstance(values, jax.Array) else values)
    labels = list(map(_label, values))
    if len(set(labels)) < len(labels):
        raise ValueError(f"{name} repeats a value")
    return labels, values


def set_once(setters: dict[str, str], path: str, name: str) -> None:
    if setters.setdefault(path, name) != name:
        raise ValueError(f"{setters[path]} and {name} both set {path}")


def _label(value: Any) -> Any:
    plain = description.describe(list(value) if isinstance(value, tuple) else value)
    return plain if isinstance(plain, str | int | float) else str(value if isinstance(plain, dict) else plain)


def _targets(
    names: list[str], env: Environment, methods: Mapping[str, Any]
) -> dict[str, list[tuple[int, str]]]:
    """What each name sets: a path in the environment, which is number 0, or in a method."""
    owners = [("env", "env", env), *(("agent", str(label), agent) for label, agent in methods.items())]
    paths = [[f"{root}.{path}" for path in parameters.named(module)] for root, _, module in owners]
    targets, setters = {}, [dict[str, str]() for _ in owners]
    for name in names:
        targets[name] = [
            (owner, path.partition(".")[2])
            for owner, (root, label, _) in enumerate(owners)
            for path in paths[owner]
            if parameters.matches(root + name[len(label) :] if name.startswith(f"{label}.") else name, path)
        ]
        if not targets[name]:
            raise parameters.unknown(name, [path for row in paths for path in row])
        for owner, path in targets[name]:
            set_once(setters[owner], path, name)
    return targets
