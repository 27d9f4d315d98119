"""Named explorers for arms that are unrelated.

All take `family`, `threshold` and `epsilon` as in `BestArm`. Under the default threshold each
recommends an arm within ε of the best with probability at least 1 - δ.
"""

from jaxbandits.core import Param, checks
from jaxbandits.explore import sampling
from jaxbandits.explore.best_arm import BestArm
from jaxbandits.families import Family

_TRACKING = {"C": sampling.CTracking, "D": sampling.DTracking}


def track_and_stop(
    family: Family, tracking: str = "D", threshold: str = "mixture", epsilon: Param = 0.0
) -> BestArm:
    """Track-and-Stop (Garivier and Kaufmann 2016): follow w* at the empirical means.

    `tracking` is "D", which follows the present w*, or "C", which follows its running sum.
    """
    return BestArm(family, _TRACKING[checks.one_of("tracking", tracking, _TRACKING)](), threshold, epsilon)


def top_two(family: Family, threshold: str = "mixture", epsilon: Param = 0.0) -> BestArm:
    """The empirical leader or its closest challenger, chosen by the optimality condition of w*."""
    return BestArm(family, sampling.TopTwo(), threshold, epsilon)


def top_two_thompson(
    family: Family, threshold: str = "mixture", epsilon: Param = 0.0, leader_share: Param = 0.5
) -> BestArm:
    """Top-two Thompson sampling (Russo 2016), with the challenger of least evidence (T3C)."""
    return BestArm(family, sampling.TopTwoThompson(leader_share), threshold, epsilon)


def lucb(family: Family, threshold: str = "mixture", epsilon: Param = 0.0) -> BestArm:
    """LUCB's sampling (Kalyanakrishnan et al. 2012). It depends on δ, so each δ takes its own runs."""
    return BestArm(family, sampling.LUCB(), threshold, epsilon)


def uniform(family: Family, threshold: str = "mixture", epsilon: Param = 0.0) -> BestArm:
    """Equal allocation."""
    return BestArm(family, sampling.RoundRobin(), threshold, epsilon)
