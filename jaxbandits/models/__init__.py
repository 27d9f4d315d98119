"""What is known before a patient arrives."""

from jaxbandits.models.latent import LatentModel
from jaxbandits.models.presets import ALZHEIMERS_TREATMENTS, alzheimers_six_states

__all__ = ["ALZHEIMERS_TREATMENTS", "LatentModel", "alzheimers_six_states"]
