"""An Alzheimer's simulator after ADCB (Kinyanjui and Johansson 2022).

Its defaults are calibrated to published summaries, not fitted to ADNI. It is not medical advice.
"""

from jaxbandits.envs.alzheimers.bandit import Bandit
from jaxbandits.envs.alzheimers.effects import ContinuousEffects, SixStates, TwoStates
from jaxbandits.envs.alzheimers.progression import Mechanism, Progression
from jaxbandits.envs.alzheimers.simulator import Simulator, simulator
from jaxbandits.envs.alzheimers.tables import cohort, cohort_parts, log

__all__ = [
    "Bandit",
    "ContinuousEffects",
    "Mechanism",
    "Progression",
    "Simulator",
    "SixStates",
    "TwoStates",
    "cohort",
    "cohort_parts",
    "log",
    "simulator",
]
