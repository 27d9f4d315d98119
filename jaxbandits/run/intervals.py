"""95% confidence intervals for Monte Carlo estimates."""

import numpy as np
from numpy.typing import ArrayLike


def mean_interval(mean: ArrayLike, squares: ArrayLike, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Student's interval from the sum of squared deviations; NaN with fewer than two runs."""
    from scipy.special import stdtrit

    margin = (
        stdtrit(count - 1, 0.975) * np.sqrt(np.divide(squares, count * (count - 1))) if count > 1 else np.nan
    )
    return np.subtract(mean, margin), np.add(mean, margin)


def rate_interval(events: int, count: int) -> tuple[float, float]:
    """Clopper and Pearson's exact interval."""
    from scipy.special import betaincinv

    low = betaincinv(events, count - events + 1, 0.025) if events else 0.0
    return low, betaincinv(events + 1, count - events, 0.975) if events < count else 1.0
