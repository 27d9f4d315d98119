"""The solvers in float32 batches beside SciPy, on one core: `python -m benchmarks.solvers`."""

import os
from collections.abc import Callable

import numpy as np

from benchmarks.timing import best_seconds, seconds

COLUMNS = "{:22}{:>10}{:>11}{:>9}{:>15}{:>11}"


def report(name: str, ours: Callable, reference: Callable, *problems: np.ndarray) -> None:
    import jax

    batch = [jax.numpy.asarray(x) for x in problems]
    solve = jax.jit(jax.vmap(ours))
    gradient = jax.jit(jax.vmap(jax.grad(lambda *p: (ours(*p) ** 2).sum(), tuple(range(len(batch))))))
    few = list(zip(*(x[:100] for x in problems), strict=True))
    rivals = [
        lambda: jax.block_until_ready(solve(*batch)),
        lambda: jax.block_until_ready(gradient(*batch)),
        lambda: [reference(*problem) for problem in few],
    ]
    cold = seconds(rivals[0])
    np.testing.assert_allclose(solve(*batch)[:100], rivals[2](), atol=2e-3, rtol=1e-3)
    forward, backward, scipy = best_seconds(rivals, 5)
    each, scipy_each = 1e6 * forward / len(batch[0]), 1e6 * scipy / len(few)
    figures = f"{each:.2f}", f"{scipy_each:.1f}", f"{scipy_each / each:.1f}", f"{backward / forward:.1f}"
    print(COLUMNS.format(name, *figures, f"{cold - forward:.1f}"), flush=True)


def main() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # before JAX starts its threads
    from scipy import optimize

    from jaxbandits.solvers import isotonic, linprog

    print(COLUMNS.format("problem", "µs each", "SciPy µs", "× SciPy", "gradient cost", "compile s"))
    rng = np.random.default_rng(0)
    for rows, columns, count in ((5, 8, 32768), (20, 20, 4096), (100, 50, 128)):
        problem = (
            np.ones((count, columns)),
            -(rng.normal(size=(count, rows, columns)) ** 2),
            -np.ones((count, rows)),
        )
        name = f"covering LP, {rows} × {columns}"
        report(name, lambda *p: linprog(*p).x, lambda *p: optimize.linprog(*p).x, *problem)
    for size, count in ((8, 65536), (50, 16384), (10_000, 100)):
        y, weights = rng.normal(size=(count, size)), rng.uniform(0.5, 2, (count, size))
        report(
            f"isotonic, {size}",
            isotonic,
            lambda y, w: optimize.isotonic_regression(y, weights=w).x,
            y,
            weights,
        )


if __name__ == "__main__":
    main()
