"""Find the simulator's calibrated values, by least squares on a cohort's distance from published figures."""

import numpy as np
import pandas as pd
from scipy import optimize

from experiments.output import Output, panels
from jaxbandits.envs import alzheimers
from jaxbandits.envs.alzheimers import values


def moments(progression: alzheimers.Progression, patients: int) -> pd.DataFrame:
    """Each published figure, the simulated one, and a scale for their difference."""
    table = alzheimers.cohort(0, patients, years=1, progression=progression, observe_state=True)
    table = table.assign(ADAS13=table.outcome_0)
    first, second = (table[table.visit == visit].reset_index() for visit in (0, 1))
    rows = {}

    def residual(visit: pd.DataFrame, name: str, *extra: pd.Series) -> float:
        renamed = {"amyloid": "state", "apoe4": "APOE4"}
        design = np.column_stack(
            [visit[[renamed.get(x, x) for x in values.WEIGHTS[name]]], *extra, np.ones(patients)]
        ).astype(float)
        return np.sqrt(np.linalg.lstsq(design, visit[name].astype(float))[1][0] / patients)

    for name, variable in values.VARIABLES.items():
        rows[f"{name} mean"] = variable.mean, first[name].astype(float).mean(), variable.sd
        rows[f"{name} SD"] = variable.sd, first[name].astype(float).std(), variable.sd
        if variable.residual_sds:
            at_baseline, yearly = variable.residual_sds
            rows[f"{name} baseline residual"] = at_baseline, residual(first, name), variable.sd
            rows[f"{name} yearly residual"] = yearly, residual(second, name, first[name]), variable.sd
    for diagnosis, share, change in zip(
        values.DIAGNOSES, values.DIAGNOSIS_SHARES, values.YEARLY_ADAS_CHANGE, strict=True
    ):
        group = first.diagnosis == diagnosis
        rows[f"{diagnosis} share"] = share, group.mean(), 0.3
        rows[f"{diagnosis} yearly ADAS change"] = (
            change,
            (second.ADAS13 - first.ADAS13)[group].astype(float).mean(),
            30,
        )
    converted = (second.diagnosis[first.diagnosis == "MCI"] == "dementia").mean()
    rows["MCI to dementia"] = values.MCI_TO_DEMENTIA, converted, 0.3
    return pd.DataFrame(rows, ["published", "simulated", "scale"]).T


def run(quick: bool) -> Output:
    sizes = np.cumsum([len(x) for x in values.CALIBRATED.values()])[:-1]

    def unpack(vector: np.ndarray) -> dict[str, list[float]]:
        return {name: x.tolist() for name, x in zip(values.CALIBRATED, np.split(vector, sizes), strict=True)}

    def errors(vector: np.ndarray) -> pd.Series:
        table = moments(alzheimers.Progression.calibrated(unpack(vector)), 20_480)
        return (table.simulated - table.published) / table.scale

    found = np.concatenate(list(values.CALIBRATED.values()))
    if not quick:
        steps = 0.04 * np.eye(len(found))  # wide, since shares of a finite cohort move in jumps
        found = optimize.least_squares(
            errors,
            found,
            lambda x: (np.array([errors(x + h) for h in steps]) - np.array(errors(x))).T / 0.04,
            max_nfev=7,
        ).x
        print(unpack(found.round(3)))
    table = moments(alzheimers.Progression.calibrated(unpack(found)), 4096 if quick else 200_000)
    figure, ax = panels(1)
    figure.set_size_inches(7, 7)
    (table.simulated / table.published.where(table.published != 0)).dropna().plot.barh(
        ax=ax, xlabel="simulated over published"
    )
    return Output(table.drop(columns="scale").rename_axis("figure").reset_index(), figure)
