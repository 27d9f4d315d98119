"""Batches of 32 with one switch: switches and stopping, and the proportions after 3,200 pulls."""

import pandas as pd

import jaxbandits as jb
from experiments.output import EIGHT_ARMS, Output, panels


def run(quick: bool) -> Output:
    family, runs = EIGHT_ARMS.family, 100 if quick else 4000
    tracking = {
        "SBC": jb.explore.sbc(family, 32, 1, "heuristic"),
        "SPB": jb.explore.spb(family, 32, 1, "heuristic"),
    }
    explorers = tracking | {"BatchRacing": jb.explore.batch_racing(family, 32, "unscaled")}
    results = jb.identify(0, EIGHT_ARMS, explorers, 0.01, runs)
    figure, (stops, shares) = panels(2)
    for name, result in results.items():
        stops.semilogy(result.batches[:300], result.switches[:300], ".", label=name, alpha=0.5)
    stops.set(xlabel="batches until the stop", ylabel="switches")
    stops.legend()
    unbatched = {"C-tracking": jb.explore.track_and_stop(family, "C", "heuristic")}
    capped = jb.identify(0, EIGHT_ARMS, tracking | unbatched, 1e-300, runs, max_pulls=3200)
    proportions = {name: result.counts.mean(axis=0) / 3200 for name, result in capped.items()}
    table = pd.DataFrame(proportions | {"w*": jb.bounds.optimal_allocation(EIGHT_ARMS)})
    table.plot.bar(ax=shares, xlabel="arm", ylabel="share of the first 3,200 pulls", rot=0)
    return Output(results.summary(), figure)
