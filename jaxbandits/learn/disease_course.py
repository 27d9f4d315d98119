"""Fitting the Alzheimer's simulator's untreated course to a cohort."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from scipy import optimize, special, stats

from jaxbandits.envs.alzheimers import Mechanism, Progression, values
from jaxbandits.envs.alzheimers.progression import features

_LEAST_ROWS = 30


def progression(visits: pd.DataFrame) -> Progression:
    """The untreated course that fits `visits`, a table from `read_cohort`.

    Each measure is a censored regression on its parents in the graph. Between visits any time apart, it
    relaxes towards them at a constant rate. A parent that most visits lack is left out, and whatever the
    table lacks keeps its default.
    """
    visits = visits.sort_values(["patient", "years"], ignore_index=True)
    known = visits.groupby("patient", observed=True).ffill()
    inputs, default = pd.DataFrame(features({name: known[name] for name in known})), Progression.calibrated()
    names = [name for name in values.VARIABLES if name in visits and visits[name].notna().any()]
    if not names:
        raise ValueError(f"the table has none of the measures {', '.join(values.VARIABLES)}")
    people = visits.groupby("patient", observed=True).first()
    return dataclasses.replace(
        default,
        population=default.population | _population(people),
        prior=_prior(people, default.prior),
        mechanisms=default.mechanisms | {name: _mechanism(name, visits, inputs) for name in names},
        thresholds=_thresholds(visits, inputs, default) if "diagnosis" in visits else default.thresholds,
    )


def _mechanism(name: str, visits: pd.DataFrame, inputs: pd.DataFrame) -> Mechanism:
    measured = visits[name].notna()
    parents = [x for x in values.WEIGHTS[name] if x in inputs and inputs[x][measured].notna().mean() > 0.5]
    parents = [x for x in parents if inputs[x][measured].nunique() > 1] + ["one"]
    level, (origin, far_end, *_) = inputs[name][measured], values.VARIABLES[name]
    rows = visits[measured].assign(level=level)
    earlier = rows.groupby("patient", observed=True)[["level", "years"]].shift()
    # +1 where the true level is at least this one, and -1 where it is at most.
    side = (rows[name] == far_end) * 1.0 - (rows[name] == origin)
    side = side.where(side != 0, rows.get(f"{name}_censored", 0 * side).fillna(0) * np.sign(far_end - origin))
    design, gap = inputs.loc[measured, parents], rows.years - earlier.years
    complete = design.notna().all(axis=1)

    def fit(chosen: pd.Series, last: pd.Series, years: pd.Series, stage: str) -> tuple[dict, float, float]:
        chosen &= complete
        if chosen.sum() < _LEAST_ROWS:
            raise ValueError(f"{name} has {chosen.sum()} usable {stage}, and a fit needs {_LEAST_ROWS}")
        *weights, persistence, log_noise = _censored_regression(
            *(x[chosen].to_numpy(float) for x in (design, last, years, level, side))
        )
        return dict(zip(parents, weights, strict=True)), float(np.exp(persistence)), float(np.exp(log_noise))

    baseline, _, noise = fit(rows.years == 0, 0 * level, 0 * level + 1, "baseline values")
    yearly, persistence, yearly_noise = fit(gap > 0, earlier.level, gap, "pairs of visits")
    return Mechanism(baseline, noise, yearly, persistence, yearly_noise)


@jax.jit
@jax.value_and_grad
def _loss(parameters: Array, design: Array, last: Array, years: Array, level: Array, side: Array) -> Array:
    weights, rate, log_noise = parameters[:-2], parameters[-2], parameters[-1]

    def accumulated(rate: Array) -> Array:
        """1 + ρ + … + ρ^(years - 1) for ρ = exp(rate), and any number of years."""
        rate = jnp.where(jnp.abs(rate) < 1e-9, rate + 2e-9, rate)
        return jnp.expm1(rate * years) / jnp.expm1(rate)

    noise = jnp.exp(log_noise) * jnp.sqrt(accumulated(2 * rate))
    z = (level - jnp.exp(rate * years) * last - accumulated(rate) * (design @ weights)) / noise
    terms = jnp.where(side == 0, z**2 / 2 + jnp.log(noise), -jax.scipy.stats.norm.logcdf(-side * z))
    return (jnp.sum(terms) + weights @ weights / 50) / len(level)


def _censored_regression(*data: np.ndarray) -> np.ndarray:
    start, limits = (
        np.append(np.zeros(data[0].shape[1]), [-0.1, 0]),
        [(None, None)] * data[0].shape[1] + [(-6, 0.5), (-6, 3)],
    )
    with jax.enable_x64():
        return optimize.minimize(
            lambda x: jax.device_get(_loss(x, *data)), start, jac=True, bounds=limits, tol=1e-11
        ).x


def _population(people: pd.DataFrame) -> dict[str, float]:
    found = {name: people[name].mean() for name in ("female", "black", "other", "hispanic") if name in people}
    if "age" in people and people.age.nunique() > 2:
        found |= dict(
            zip(
                ("age_shape", "age_location", "age_scale"),
                stats.skewnorm.fit(people.age.dropna()),
                strict=True,
            )
        )
    women = people.get("female", pd.Series(np.nan, people.index))
    if "married" in people:
        found |= {
            "married_women": people.married[women != 0].mean(),
            "married_men": people.married[women != 1].mean(),
        }
    if "education" in people and people.education.notna().any():
        design = (
            people.reindex(columns=["female", "black"]).fillna(0).assign(one=1.0)[people.education.notna()]
        )
        weights = np.linalg.lstsq(design, people.education.dropna())[0]
        found |= dict(zip(("education_female", "education_black", "education"), weights, strict=True))
        found["education_sd"] = (people.education.dropna() - design @ weights).std()
    return {name: float(value) for name, value in found.items() if np.isfinite(value)}


def _prior(people: pd.DataFrame, default: np.ndarray) -> np.ndarray:
    """A patient counts for the states that agree with what is known, in the default's proportions."""
    known = people.reindex(columns=["subtype", "APOE4"]).to_numpy(float)[:, None]
    agrees = (np.isnan(known) | (known == np.column_stack(np.divmod(np.arange(6), 3)))).all(axis=2) * default
    return (agrees / agrees.sum(axis=1, keepdims=True)).mean(axis=0)


def _thresholds(visits: pd.DataFrame, inputs: pd.DataFrame, default: Progression) -> np.ndarray:
    """Match the shares of diagnoses at baseline, and between visits about a year apart. The weights stay."""
    weights = pd.Series(default.diagnosis_weights)
    score = inputs.reindex(columns=weights.index).pipe(lambda x: x.fillna(x.mean()).fillna(0)) @ weights
    rows = visits[visits.diagnosis.notna()]
    last, thresholds = pd.Series(np.nan, rows.index), np.array(default.thresholds)
    for lag in range(4, 0, -1):
        earlier = rows.groupby("patient", observed=True)[["diagnosis", "years"]].shift(lag)
        last = last.mask((rows.years - earlier.years).between(0.75, 1.25), earlier.diagnosis)
    for previous, group in rows.groupby(last.mask(rows.years == 0, 3)):
        if len(group) >= _LEAST_ROWS:
            for stage in (0, 1):
                share, scores = ((group.diagnosis > stage).sum() + 0.5) / (len(group) + 1), score[group.index]
                thresholds[int(previous), stage] = optimize.brentq(
                    lambda cut, x, p: special.expit(x - cut).mean() - p, -99, 99, (scores, share)
                )
    return thresholds
