"""Named explorers for a latent model. All take `model`, `guarantee` and `epsilon` as in `LatentSearch`."""

from jaxbandits.core import Param
from jaxbandits.explore import latent_sampling as sampling
from jaxbandits.explore.latent import LatentSearch
from jaxbandits.models import LatentModel


def llpt(model: LatentModel, guarantee: str = "patient", epsilon: Param = 0.0) -> LatentSearch:
    """Latent LP-based Track and Stop (Kinyanjui et al. 2023), which attains the lower bound as δ falls."""
    explorer = LatentSearch(model, sampling.ProgramTracking(), guarantee, epsilon)
    if model.level == "unknown":
        raise ValueError(
            "llpt needs level='known': with an unknown level the evidence is not linear in the pulls, "
            "so there is no linear programme to track. Use separation or divergence"
        )
    return explorer


def divergence(model: LatentModel, guarantee: str = "patient", epsilon: Param = 0.0) -> LatentSearch:
    """The Divergence Explorer (Kinyanjui et al. 2023): the arm that best tells a drawn state apart."""
    return LatentSearch(model, sampling.Divergence(), guarantee, epsilon)


def separation(model: LatentModel, guarantee: str = "patient", epsilon: Param = 0.0) -> LatentSearch:
    """The arm that best separates the likely states that disagree on the best arm. Try this one first."""
    return LatentSearch(model, sampling.Separation(), guarantee, epsilon)


def latent_top_two(model: LatentModel, guarantee: str = "patient", epsilon: Param = 0.0) -> LatentSearch:
    """Top-two Thompson sampling over states, as a baseline."""
    return LatentSearch(model, sampling.StateTopTwo(), guarantee, epsilon)


def latent_thompson(model: LatentModel, guarantee: str = "patient", epsilon: Param = 0.0) -> LatentSearch:
    """mTS with a stopping rule, as a baseline. It may never stop, because it settles on one arm."""
    return LatentSearch(model, sampling.StateThompson(), guarantee, epsilon)


def latent_uniform(model: LatentModel, guarantee: str = "patient", epsilon: Param = 0.0) -> LatentSearch:
    """Arms drawn at random, as a baseline."""
    return LatentSearch(model, sampling.RandomArm(), guarantee, epsilon)
