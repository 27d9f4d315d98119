"""Pulls over a grid of batch sizes and switch limits."""

import pandas as pd

import jaxbandits as jb
from experiments.output import EIGHT_ARMS, Output, panels


def run(quick: bool) -> Output:
    family, explorers = EIGHT_ARMS.family, {}
    for size in (8, 1024) if quick else (8, 16, 32, 64, 128, 256, 512, 1024):
        explorers["BatchRacing", size, 7] = jb.explore.batch_racing(family, size, "unscaled")
        for limit in (0, 1, 2, 3, 5, 7):
            explorers["SBC", size, limit] = jb.explore.sbc(family, size, limit, "heuristic")
            explorers["SPB", size, limit] = jb.explore.spb(family, size, limit, "heuristic")
    explorers["C-tracking", 1, 0] = jb.explore.track_and_stop(family, "C", "heuristic")
    rows = []
    for (method, size, limit), explorer in explorers.items():
        pulls = jb.identify(0, EIGHT_ARMS, explorer, 0.01, runs=50 if quick else 1000).pulls
        rows.append({"method": method, "batch_size": size, "max_switches": limit, "mean_pulls": pulls.mean()})
    table = pd.DataFrame(rows)
    figure, (by_limit, by_size) = panels(2, sharey=True)
    for (method, size), line in table.query("method in ('SBC', 'SPB') and batch_size in (8, 1024)").groupby(
        ["method", "batch_size"]
    ):
        by_limit.plot(
            line.max_switches,
            line.mean_pulls,
            "o-" if method == "SBC" else "x:",
            label=f"{method}, B = {size}",
        )
    for (method, limit), line in table.query("batch_size > 1 and max_switches in (0, 7)").groupby(
        ["method", "max_switches"]
    ):
        label = method if method == "BatchRacing" else f"{method}, s = {limit}"
        by_size.semilogx(
            line.batch_size, line.mean_pulls, "x:" if method == "SPB" else "o-", label=label, base=2
        )
    for ax, name in ((by_limit, "switches allowed in a batch"), (by_size, "batch size")):
        ax.axhline(table.mean_pulls.iloc[-1], color="black", linestyle="--", label="unbatched C-tracking")
        ax.set(xlabel=name, ylabel="mean pulls at δ = 0.01", ylim=0)
        ax.legend()
    return Output(table, figure)
