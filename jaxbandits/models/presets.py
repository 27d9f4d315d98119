"""Published models."""

from jaxbandits.models.latent import LatentModel

ALZHEIMERS_TREATMENTS = (
    "no treatment",
    "donepezil 5 mg",
    "donepezil 10 mg",
    "galantamine 24 mg",
    "galantamine 32 mg",
    "rivastigmine",
    "memantine",
    "memantine with an inhibitor",
)


def alzheimers_six_states(level: str = "known") -> LatentModel:
    """The semi-synthetic model of Kinyanjui, Carlsson and Johansson (2023). It is not medical advice.

    A state is 3 × amyloid subtype + APOE4 count. A reward is the fall in the ADAS13 score under one of
    `ALZHEIMERS_TREATMENTS`.
    """
    means = [
        [0, -5.85, -2.48, -3.03, 9.60, -6.03, -3.87, 5.38],
        [0, -1.95, 4.96, 3.03, 6.40, -2.01, -3.87, 8.07],
        [0, 9.75, -7.44, 6.06, -3.20, -2.01, 2.58, -8.07],
        [0, 7.80, 12.40, 6.06, -9.60, 6.03, 1.29, 2.69],
        [0, 7.80, -2.48, 15.15, 12.80, 10.05, 5.16, -2.69],
        [0, -5.85, 9.92, -9.09, 3.20, 6.03, 6.45, 10.76],
    ]
    return LatentModel(
        means,
        5.0,
        prior=[0.1963, 0.2926, 0.0903, 0.3428, 0.0772, 0.0008],
        level=level,
        labels=ALZHEIMERS_TREATMENTS,
    )
