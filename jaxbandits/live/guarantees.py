"""What a stop promises, in words."""

from typing import Any

import numpy as np

from jaxbandits import families
from jaxbandits.core import Explorer
from jaxbandits.explore import Batched, BestArm, LatentSearch
from jaxbandits.explore.racing import Race


def assumption(family: Any) -> str:
    if isinstance(family, families.Bernoulli):
        return "independent"
    if isinstance(family, families.Bounded):
        return f"independent and from {family.low:g} to {family.high:g}"
    if not isinstance(family, families.Gaussian):
        return f"independent and as {type(family).__name__} says"
    if family.noise is None:
        return "independent and Gaussian, with any noise"
    return f"independent and Gaussian, with noise {', '.join(f'{x:.3g}' for x in np.ravel(family.noise)):.60}"


def guarantee(agent: Any, family: families.Family, delta: float) -> str:
    if isinstance(agent, Batched):
        return guarantee(agent.explorer, family, delta)
    if not isinstance(agent, Explorer):
        return f"None: {type(agent).__name__} has no stopping rule."
    wrong = f"more than {agent.tolerance:g} from the best" if agent.tolerance else "not the best"
    promise = f"the chance of stopping on a treatment that is {wrong} is at most {100 * delta:.3g}%"
    if type(agent) is LatentSearch:
        if agent.guarantee == "population":
            caveat = "In a rare state it can be far higher."
            return f"Proven only on average over patients, if the model is right: {promise}. {caveat}"
        basis = "Certified by simulation" if np.any(agent.slack) else "Proven"
        return f"{basis} for every state, if the model is right: {promise}."
    if type(agent) not in (BestArm, Race):
        return f"That of {type(agent).__name__}'s own rule at δ = {delta:g}, which jaxbandits has not proven."
    if vars(agent).get("threshold") == "heuristic" or vars(agent).get("radius") == "unscaled":
        return f"None: the stopping rule is a heuristic, aimed at δ = {delta:g}."
    return f"Proven, if results are {assumption(family)}: {promise}."
