"""What is known before a patient arrives."""

from jaxbandits.models.continuous import ContinuousModel
from jaxbandits.models.fitted import FittedModel
from jaxbandits.models.latent import LatentModel
from jaxbandits.models.log import Log
from jaxbandits.models.presets import ALZHEIMERS_TREATMENTS, alzheimers_six_states

__all__ = [
    "ALZHEIMERS_TREATMENTS",
    "ContinuousModel",
    "FittedModel",
    "LatentModel",
    "Log",
    "alzheimers_six_states",
]
