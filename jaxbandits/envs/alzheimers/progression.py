"""The untreated course of the disease, for one patient.

A measure is modelled as its level: the square root of its distance from the origin of its range, in
standard units. That makes scores skewed, with noise that grows with them, as real ones are.
"""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandits.core import Module, Param, Stream
from jaxbandits.core.arms import draw
from jaxbandits.envs.alzheimers import values
from jaxbandits.models import alzheimers_six_states

Record = dict[str, Any]


def _unit(name: str) -> tuple[float, float]:
    variable = values.VARIABLES[name]
    centre = math.sqrt(abs(variable.mean - variable.origin))
    return centre, variable.sd / (2 * centre)


def to_level(name: str, value: Param) -> Param:
    centre, spread = _unit(name)
    return ((abs(value - values.VARIABLES[name].origin) + 1e-12) ** 0.5 - centre) / spread


def from_level(name: str, level: Array) -> Array:
    (centre, spread), (origin, far_end, *_) = _unit(name), values.VARIABLES[name]
    distance = jnp.minimum(jnp.maximum(centre + spread * level, 0) ** 2, abs(far_end - origin))
    return origin + math.copysign(1, far_end - origin) * distance


def features(record: Record) -> Record:
    """What mechanisms depend on, from whichever of a visit's values `record` holds."""
    found = {name: to_level(name, record[name]) for name in values.VARIABLES if name in record}
    found |= {name: record[name] * 1.0 for name in ("female", "black", "other", "married") if name in record}
    scales = {
        "age": ("age", 72, 10),
        "education": ("education", 16, 3),
        "amyloid": ("subtype", 1, -1),
        "apoe4": ("APOE4", 0, 1),
    }
    found |= {
        name: (record[key] - centre) / unit for name, (key, centre, unit) in scales.items() if key in record
    }
    return found | {"one": 1.0}


def linear(weights: dict[str, Param], inputs: Record) -> Array:
    return jnp.asarray(sum(weight * inputs[name] for name, weight in weights.items()))


class Mechanism(Module):
    """A level is baseline·features, and later persistence·(last level) + yearly·features; plus noise."""

    baseline: dict[str, Param]
    baseline_noise: Param
    yearly: dict[str, Param]
    persistence: Param
    yearly_noise: Param


class Progression(Module):
    """The causal graph without treatment.

    Attributes:
        population: The shares and distributions of sex, race, age, education and marriage.
        prior: The chances of the six states, 3 × amyloid subtype + APOE4 count.
        mechanisms: One for each measure.
        diagnosis_weights: A score on the features, to which logistic noise is added.
        thresholds: (4, 2): the scores above which the diagnosis is MCI and dementia, after CN, MCI and
            dementia, and at baseline.
    """

    population: dict[str, Param]
    prior: Param
    mechanisms: dict[str, Mechanism]
    diagnosis_weights: dict[str, Param]
    thresholds: Param

    @staticmethod
    def calibrated(free: dict[str, Any] = values.CALIBRATED) -> "Progression":
        mechanisms = {}
        for name, weights in values.WEIGHTS.items():
            intercept, factor, noise, yearly_noise = list(free[name]) + list(
                values.SCORE_NOISES.get(name, ())
            )
            baseline, kept = (
                {key: factor * w for key, w in weights.items()} | {"one": intercept},
                values.PERSISTENCE[name],
            )
            # A level settles towards its baseline regression, except that ADAS13 goes on declining.
            drift, pull = free["decline"] if name == "ADAS13" else (values.DRIFT[name], 1 - kept)
            yearly = {key: pull * w for key, w in baseline.items()}
            mechanisms[name] = Mechanism(
                baseline, noise, yearly | {"one": yearly["one"] + drift}, kept, yearly_noise
            )
        later, (*first, to_dementia) = values.LATER_THRESHOLDS, free["diagnosis"]
        thresholds = np.array([later["CN"], (*later["MCI"], to_dementia), later["dementia"], first])
        prior = alzheimers_six_states().prior
        return Progression(
            dict(values.POPULATION), prior, mechanisms, dict(values.DIAGNOSIS_WEIGHTS), thresholds
        )

    def person(self, stream: Stream) -> Record:
        """What never changes, and the age at baseline."""
        shares, uniform, normal = self.population, stream.uniform(5), stream.normal(4)
        female, black = uniform[0] < shares["female"], uniform[1] < shares["black"]
        state, lean = (
            draw(jnp.asarray(self.prior), uniform[2]),
            shares["age_shape"] / jnp.hypot(1, shares["age_shape"]),
        )
        education = (
            shares["education"] + shares["education_female"] * female + shares["education_black"] * black
        )
        ratio = jnp.array(values.RATIO_MEANS) + jnp.array(values.RATIO_SDS) * normal[3]
        skewed = lean * jnp.abs(normal[0]) + jnp.sqrt(1 - lean**2) * normal[1]
        return {
            "female": female,
            "black": black,
            "other": ~black & (uniform[1] < shares["black"] + shares["other"]),
            "hispanic": uniform[3] < shares["hispanic"],
            "married": uniform[4] < jnp.where(female, shares["married_women"], shares["married_men"]),
            "age": shares["age_location"] + shares["age_scale"] * skewed,
            "education": jnp.round(education + shares["education_sd"] * normal[2]),
            "subtype": state // 3,
            "APOE4": state % 3,
            "amyloid_ratio": jnp.where(state < 3, ratio[0], ratio[1]),
        }

    def baseline(self, stream: Stream) -> Record:
        record, noises = self.person(stream.fork(0)), stream.normal(len(values.VARIABLES))
        for name, noise in zip(values.VARIABLES, noises, strict=True):
            mechanism = self.mechanisms[name]
            record[name] = from_level(
                name, linear(mechanism.baseline, features(record)) + mechanism.baseline_noise * noise
            )
        return record

    def next_year(self, last: Record, stream: Stream) -> Record:
        """Measures are drawn in the graph's order, so each sees this year's parents."""
        record = last | {"age": last["age"] + 1}
        for name, noise in zip(values.VARIABLES, stream.normal(len(values.VARIABLES)), strict=True):
            mechanism, inputs = self.mechanisms[name], features(record)
            level = mechanism.persistence * inputs[name] + linear(mechanism.yearly, inputs)
            record[name] = from_level(name, level + mechanism.yearly_noise * noise)
        return record

    def diagnose(self, record: Record, last: Param, stream: Stream) -> Array:
        """0, 1 or 2, given the last diagnosis, which is 3 at baseline. `record` has the treated ADAS13."""
        uniform = stream.uniform() + 2.0**-25
        score = linear(self.diagnosis_weights, features(record)) + jnp.log(uniform / (1 - uniform))
        return jnp.sum(score > jnp.asarray(self.thresholds)[last], dtype=jnp.int32)
