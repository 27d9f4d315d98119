"""Behaviour policies: each arm's chance, from the last visit."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandits.envs.alzheimers import values
from jaxbandits.envs.alzheimers.effects import ARMS
from jaxbandits.envs.alzheimers.progression import Record


def by_diagnosis(last: Record) -> Array:
    table = np.array([np.isin(np.arange(ARMS), arms) / len(arms) for arms in values.ARMS_BY_DIAGNOSIS])
    return jnp.asarray(table)[last["diagnosis"]]


def by_covariates(last: Record) -> Array:
    """Two coin flips, for an inhibitor (arms 1 to 5) and for memantine (6); both give 7."""
    high = last["education"] >= values.HIGH_EDUCATION
    inputs = last | {
        "base": 1.0,
        "male": ~last["female"],
        "hispanic_or_other": ~last["black"] & (last["hispanic"] | last["other"]),
        "mid_education": (last["education"] >= values.MID_EDUCATION) & ~high,
        "high_education": high,
        "CDR": sum(rise * (last["CDRSB"] >= cut) for cut, rise in values.CDR_STEPS),
        "earlier_inhibitor": (last["arm"] != 0) & (last["arm"] != 6),
    }
    inhibitor, memantine = jax.nn.sigmoid(
        sum(np.log(odds) * inputs[name] for name, odds in values.ODDS.items())
    )
    alone = [inhibitor * (1 - memantine) / 5] * 5
    return jnp.stack(
        [(1 - inhibitor) * (1 - memantine), *alone, (1 - inhibitor) * memantine, inhibitor * memantine]
    )


POLICIES = {"diagnosis": by_diagnosis, "covariates": by_covariates}
