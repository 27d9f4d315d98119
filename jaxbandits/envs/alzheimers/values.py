"""Every number of the simulator, with its source.

"ADCB" is Kinyanjui and Johansson (2022) and its released code. "Calibrated" values were chosen so that a
large cohort matches the published ones here: `python -m experiments alzheimers_calibration` finds them.
"""

from typing import NamedTuple

DIAGNOSES = ("CN", "MCI", "dementia")


class Variable(NamedTuple):
    """A measure's range from the end at which it starts, and its published figures.

    The residual standard deviations are at baseline and from year to year; None if not published.
    """

    origin: float
    far_end: float
    mean: float
    sd: float
    residual_sds: tuple[float, float] | None


# Means and SDs: ADCB, at baseline. The scores' ranges are the tests' own; the biomarkers' are assumed.
VARIABLES = {
    "TAU": Variable(0, 3000, 279.6, 130.0, (105, 48)),
    "PTAU": Variable(0, 300, 26.7, 14.2, (11.0, 3.7)),
    "FDG": Variable(0, 3, 1.2, 0.2, (0.14, 0.06)),
    "AV45": Variable(0, 4, 1.2, 0.2, (0.15, 0.12)),
    "ADAS13": Variable(0, 85, 15.4, 9.5, (6.4, 4.1)),
    "MMSE": Variable(30, 0, 27.6, 2.5, None),
    "CDRSB": Variable(0, 18, 1.5, 1.7, None),
}
DIAGNOSIS_SHARES = (0.326, 0.519, 0.155)  # ADCB, whose table swaps the last two labels
MCI_TO_DEMENTIA = 0.165  # a year; Petersen et al. (2010)
YEARLY_ADAS_CHANGE = (0.0, 1.1, 4.3)  # by diagnosis; Petersen et al. (2010), for ADAS-Cog

POPULATION = {
    # ADCB.
    "female": 0.468,
    "black": 0.037,
    "other": 0.035,
    "hispanic": 0.036,
    "age_shape": -0.678,
    "age_location": 76.18,
    "age_scale": 7.897,
    # Assumed, so that 75.1% are married, as in ADCB.
    "married_men": 0.85,
    "married_women": 0.64,
    # Assumed, in years.
    "education": 16.5,
    "education_female": -0.8,
    "education_black": -0.7,
    "education_sd": 2.6,
}
RATIO_MEANS, RATIO_SDS, RATIO_NOISE = (0.098, 0.199), (0.023, 0.027), 0.02  # ADCB, by amyloid subtype
MID_EDUCATION, HIGH_EDUCATION = 13, 17  # assumed, in years
CDR_STEPS = (
    (0.5, 0.5),
    (4.5, 0.5),
    (9.5, 1.0),
    (16.0, 1.0),
)  # assumed: CDRSB at which global CDR rises, and by how much

# The parents are those of ADCB's graph. Their relative weights are assumed.
_RACE, _GENES = {"black": 0.0, "other": 0.0}, {"amyloid": 0.6, "apoe4": 0.3}
_TAUS = _RACE | _GENES | {"female": 0.1, "age": 0.25}
_SCORES = _RACE | {
    "female": -0.05,
    "age": 0.1,
    "education": -0.1,
    "married": 0.0,
    "amyloid": 0.3,
    "apoe4": 0.1,
}
_SCORES |= {"TAU": 0.1, "PTAU": 0.1, "FDG": -0.45, "AV45": 0.15}
_AFTER_ADAS = {name: weight / 5 for name, weight in _SCORES.items()} | {"ADAS13": 0.7}
WEIGHTS = {
    "TAU": _TAUS,
    "PTAU": _TAUS,
    "FDG": _RACE | {"amyloid": -0.5, "apoe4": -0.15, "TAU": -0.15, "PTAU": -0.15},
    "AV45": _RACE | {"amyloid": 0.9, "apoe4": 0.15, "TAU": 0.05, "PTAU": 0.15},
    "ADAS13": _SCORES,
    "MMSE": _AFTER_ADAS,
    "CDRSB": _AFTER_ADAS,
}
# Assumed: how much of last year's level remains, and the yearly drift and noise, in standard units.
PERSISTENCE = {"TAU": 0.93, "PTAU": 0.96, "FDG": 0.93, "AV45": 0.7, "ADAS13": 0.95, "MMSE": 0.5, "CDRSB": 0.6}
DRIFT = {"TAU": 0.03, "PTAU": 0.03, "FDG": -0.05, "AV45": 0.03, "MMSE": 0.0, "CDRSB": 0.0}
SCORE_NOISES = {"MMSE": (0.6, 0.5), "CDRSB": (0.6, 0.4)}
DIAGNOSIS_WEIGHTS = _RACE | {"female": 0.0, "amyloid": 0.2, "apoe4": 0.1, "TAU": 0.1, "PTAU": 0.1}
DIAGNOSIS_WEIGHTS |= {"FDG": -0.3, "AV45": 0.1, "ADAS13": 2.0}
# Assumed: the score above which the next diagnosis is at least MCI, and dementia, by the last one.
LATER_THRESHOLDS = {"CN": (2.0, 8.0), "MCI": (-5.0,), "dementia": (-10.0, -2.0)}

CALIBRATED = {
    # For each variable: baseline intercept, the weights' factor, baseline noise, yearly noise.
    "TAU": [-0.86, 1.289, 0.817, 0.365],
    "PTAU": [-0.965, 1.415, 0.784, 0.259],
    "FDG": [0.427, 1.396, 0.699, 0.303],
    "AV45": [-0.645, 1.052, 0.755, 0.594],
    "ADAS13": [-0.36, 0.952, 0.673, 0.405],
    "MMSE": [-0.257, 1.083],
    "CDRSB": [-0.295, 1.106],
    # ADAS13's yearly drift, and the yearly factor on its weights.
    "decline": [0.094, 0.373],
    # The baseline thresholds, and that from MCI to dementia.
    "diagnosis": [-1.634, 3.05, 3.074],
}

# ADCB, from Grossberg et al. (2019), in ADAS13 points. Its code has -2.69 for the last.
AVERAGE_EFFECTS = (0.0, -1.95, -2.48, -3.03, -3.20, -2.01, -1.29, -2.64)
LAST_EFFECT_IN_CODE = -2.69
HIGH_IN_SUBTYPE_0 = (3, 4, 6)  # ADCB
RATIO_SLOPES = (0, -10.284, -10.497, -17.944, -8.511, 10.568, -2.057, 1.489)  # ADCB
RATIO_INTERCEPTS = (0, -0.5, -1, -0.5, -2, -3.5, -1, -2.9)  # ADCB
DISCRETE_NOISE, CONTINUOUS_NOISE = 5.0, 0.25  # the rewards' noise in the latent bandit papers

ARMS_BY_DIAGNOSIS = ((0,), (1, 2, 5, 6), (3, 4, 7))  # ADCB
# ADCB: odds ratios for an inhibitor and for memantine. That age, MMSE and CDR enter raw is assumed.
ODDS = {
    "base": (6.0, 0.22),
    "male": (1.30, 1.0),
    "black": (0.59, 0.43),
    "hispanic_or_other": (0.80, 0.69),
    "age": (0.98, 0.99),
    "mid_education": (0.97, 1.19),
    "high_education": (1.0, 1.38),
    "married": (1.21, 1.41),
    "MMSE": (0.99, 0.97),
    "CDR": (1.21, 1.45),
    "earlier_inhibitor": (1.0, 4.58),
}
AMYLOID_CUTOFF = 950.0  # assumed: CSF amyloid under this many pg/mL is subtype 0
