"""The price of fewer switches: each method over a range of batch sizes, under the proven threshold."""

from functools import partial

import pandas as pd

import jaxbandits as jb
from experiments.output import EIGHT_ARMS, Output
from jaxbandits import plot


def run(quick: bool) -> Output:
    family, runs = EIGHT_ARMS.family, 50 if quick else 4000
    batched = {
        "SBC, s = 0": partial(jb.explore.sbc, family, max_switches=0),
        "SPB, s = 1": partial(jb.explore.spb, family, max_switches=1),
        "batched_top_two": partial(jb.explore.batched_top_two, family),
        "batched_top_two, growing": partial(jb.explore.batched_top_two, family, growth=0.25),
        "BatchRacing": partial(jb.explore.batch_racing, family),
    }
    unbatched = {"C-tracking": jb.explore.track_and_stop(family, "C"), "top_two": jb.explore.top_two(family)}
    groups = {size: {name: make(size) for name, make in batched.items()} for size in (16, 64, 256, 1024)}
    table = pd.concat(
        jb.identify(0, EIGHT_ARMS, explorers, 0.01, runs).summary().assign(batch_size=size)
        for size, explorers in ({1: unbatched} | groups).items()
    )
    ax = plot.switches(table)
    ax.set(yscale="log", ylim=(4e3, 1e5))
    return Output(table, ax.figure)
