"""Simulated cohorts as tables."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxbandits.core import Param, Stream, checks
from jaxbandits.envs.alzheimers import values
from jaxbandits.envs.alzheimers.effects import ARMS, ContinuousEffects, SixStates
from jaxbandits.envs.alzheimers.progression import Record
from jaxbandits.envs.alzheimers.simulator import Simulator, simulator
from jaxbandits.models import ALZHEIMERS_TREATMENTS, Log

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_YEARS = 30
MAX_CELLS = 2 * 10**9
_PATIENTS_AT_ONCE = 4096
_PERSON = ("age", "female", "black", "other", "hispanic", "married", "education")
_PER_ARM = ("effect", "outcome", "propensity")


@jax.jit(static_argnums=3)
def _part(model: Simulator, stream: Stream, first: int, years: int) -> Record:
    """A row for each visit, on the last axis."""
    runs = first + jnp.arange(_PATIENTS_AT_ONCE)
    visits = jax.vmap(lambda run: model.patient(stream.at(0, run), years))(runs)
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]).T, visits)


def _column_parts(
    key: Param,
    patients: int,
    years: int,
    history: int = 0,
    observe_state: bool = False,
    model: Simulator | None = None,
    **options: Any,
) -> Iterator[Record]:
    if model is not None and options:
        raise TypeError(f"{next(iter(options))} cannot be given with a model, which has its own")
    model = model or simulator(**options)
    patients, years = checks.whole("patients", patients), checks.whole("years", years, 0, MAX_YEARS)
    history, stream = checks.whole("history", history, 0, years), Stream.of(key)
    measures = [
        *values.VARIABLES,
        "diagnosis",
        *["measured_ratio"] * isinstance(model.effects, ContinuousEffects),
    ]
    genes = ["APOE4"] * (observe_state or not isinstance(model.effects, SixStates)) + [
        "state"
    ] * observe_state
    model = jax.device_put(model)
    for first in range(0, patients, _PATIENTS_AT_ONCE):
        rows = min(_PATIENTS_AT_ONCE, patients - first) * (years + 1)
        part = {name: np.asarray(x)[..., :rows] for name, x in _part(model, stream, first, years).items()}
        patient, visit = np.divmod(np.arange(rows, dtype=np.int32), years + 1)
        columns = {"patient": first + patient, "visit": visit} | {
            name: part[name] for name in ("arm", *_PERSON, *genes, *measures)
        }
        for lag in range(1, history + 1):
            for name in ("arm", *measures):
                columns[f"{name}_lag{lag}"] = np.where(
                    visit >= lag, np.roll(part[name], lag).astype("f"), np.nan
                )
        yield columns | {f"{name}_{arm}": part[name][arm] for name in _PER_ARM for arm in range(ARMS)}


def _frame(columns: Record) -> "DataFrame":
    import pandas as pd

    diagnosis = pd.Categorical.from_codes(columns["diagnosis"], values.DIAGNOSES, ordered=True)
    return pd.DataFrame(columns | {"diagnosis": diagnosis}, copy=False)


def cohort(
    key: Param,
    patients: int = 1000,
    years: int = 10,
    *,
    history: int = 0,
    observe_state: bool = False,
    model: Simulator | None = None,
    **options: Any,
) -> "DataFrame":
    """A row for each yearly visit, with every potential outcome. docs/alzheimers.md lists the columns.

    Args:
        key: A JAX key or an integer seed. Patient i depends on the key and on i alone.
        patients: The sample size.
        years: The visits after baseline.
        history: Add columns such as `ADAS13_lag1` for this many earlier visits.
        observe_state: Add the hidden `state`.
        model: A `Simulator`.
        options: Or the arguments of `simulator`, such as `gamma`.
    """
    whole: Record = {}
    for part in _column_parts(key, patients, years, history, observe_state, model, **options):
        if not whole:
            rows = int(patients) * (int(years) + 1)
            if rows * len(part) > MAX_CELLS:
                raise ValueError(f"{rows:,} rows are too many for one table in memory: use cohort_parts")
            whole = {name: np.empty(rows, x.dtype) for name, x in part.items()}
        start = int(part["patient"][0]) * (int(years) + 1)
        for name, column in part.items():
            whole[name][start : start + len(column)] = column
    return _frame(whole)


def cohort_parts(key: Param, patients: int = 1000, years: int = 10, **options: Any) -> Iterator["DataFrame"]:
    """`cohort` a few thousand patients at a time, in bounded memory."""
    return map(_frame, _column_parts(key, patients, years, **options))


def log(key: Param, patients: int = 1000, years: int = 10, **options: Any) -> Log:
    """The treated visits of a `cohort`, for `learn`. Contexts are the last visit's measures."""
    table = cohort(key, patients, checks.whole("years", years), history=1, observe_state=True, **options)
    table = table[table.visit > 0]
    context = table[[name for name in table if name.endswith("_lag1") and name != "arm_lag1"]].to_numpy(float)
    labels = [str(number) for number in range(int(patients))], list(ALZHEIMERS_TREATMENTS)
    rows = table.patient.to_numpy(), table.arm.to_numpy(), table.ADAS13.to_numpy(float)
    states = table.state[table.visit == 1].to_numpy()
    return Log(*rows, *labels, table.visit.to_numpy(float), context, minimize=True, states=states)
