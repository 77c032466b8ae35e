"""Exact binomial tails. scipy has them, but importing it would add a quarter to the start-up."""

import bisect
import math

import numpy as np


def upper_tail(count: int, trials: int, chance: float = 0.5) -> float:
    """The chance of `count` hits or more."""
    if not 0 < count <= trials:
        return float(count <= 0)
    if count < trials * chance:
        return 1 - upper_tail(trials - count + 1, trials, 1 - chance)
    ways = math.lgamma(trials + 1) - math.lgamma(count + 1) - math.lgamma(trials - count + 1)
    first = math.exp(ways + count * math.log(chance) + (trials - count) * math.log1p(-chance))
    # Terms more than ten standard deviations further out are too small to count.
    counts = np.arange(count, min(trials, count + 5 * math.isqrt(trials) + 50))
    ratios = (trials - counts) / (counts + 1) * chance / (1 - chance)
    return min(1.0, first * (1 + float(ratios.cumprod().sum())))


def quantile(trials: int, chance: float, alpha: float) -> int:
    """The least count that is exceeded with a chance of at most `alpha`."""
    return bisect.bisect_left(
        range(trials), True, key=lambda count: upper_tail(count + 1, trials, chance) <= alpha
    )
