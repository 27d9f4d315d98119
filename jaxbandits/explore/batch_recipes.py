"""Named explorers that limit switches between arms.

A batch has `batch_size` pulls and at most `max_switches` switches within it. Both are leaves, so new
values compile nothing. `family`, `threshold` and `epsilon` are as in `BestArm`.
"""

from jaxbandits.core import Explorer, Param
from jaxbandits.explore import batch_rules, sampling
from jaxbandits.explore.batched import MAX_BATCH, Batched, whole_leaf
from jaxbandits.explore.best_arm import BestArm
from jaxbandits.explore.racing import EvenSpread, Race
from jaxbandits.families import Family


def sbc(
    family: Family, batch_size: Param, max_switches: Param, threshold: str = "mixture", epsilon: Param = 0.0
) -> Batched:
    """Sparse Batch Configurations (Mwai et al. 2025): the batch that best pays off C-tracking's deficits."""
    rule = batch_rules.SparseGreedy(batch_size, max_switches)
    return Batched(BestArm(family, sampling.CTracking(), threshold, epsilon), rule)


def spb(
    family: Family, batch_size: Param, max_switches: Param, threshold: str = "mixture", epsilon: Param = 0.0
) -> Batched:
    """Sparse-Projected Batches (Mwai et al. 2025): a batch in proportion to the largest deficits."""
    rule = batch_rules.SparseProportional(batch_size, max_switches)
    return Batched(BestArm(family, sampling.CTracking(), threshold, epsilon), rule)


def batched_top_two(
    family: Family,
    batch_size: Param,
    max_switches: Param = 0,
    threshold: str = "mixture",
    epsilon: Param = 0.0,
    growth: Param = 0.0,
) -> Batched:
    """`top_two` in stretches, with the penalty ½·log n. Try this one first.

    With `growth`, such as 0.25, a stretch lasts max(batch_size, growth·n_a) pulls, so switches grow
    only as the logarithm of the pulls.
    """
    rule = batch_rules.Stretches(batch_size, max_switches, growth)
    return Batched(BestArm(family, sampling.TopTwo(0.5), threshold, epsilon), rule)


def batch_racing(family: Family, batch_size: Param, radius: str = "proven", epsilon: Param = 0.0) -> Batched:
    """BatchRacing (Jun et al. 2016), a baseline with no limit on switches. Each δ takes its own runs.

    `radius="unscaled"` uses the radius for rewards in [0, 1] whatever the noise, and has no guarantee.
    """
    return Batched(Race(family, radius, epsilon), EvenSpread(batch_size))


def min_visits(explorer: Explorer, visits: Param) -> Batched:
    """`explorer`, staying on each arm that it selects for `visits` pulls. Latent explorers work too."""
    return Batched(explorer, batch_rules.OneStretch(whole_leaf("visits", visits, 1, MAX_BATCH)))
