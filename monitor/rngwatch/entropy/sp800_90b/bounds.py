"""The confidence bound and the search that the estimators share."""

import math
from collections.abc import Callable

Z = 2.5758293035489008  # the normal 99.5% quantile; the text's 2.576 would move the fifth digit
_HALVINGS = 44


def upper_bound(share: float, count: int) -> float:
    """Return the top of the 99% confidence interval of a share of `count` trials."""
    return min(1.0, share + Z * math.sqrt(share * (1 - share) / (count - 1)))


def bits_of(chance: float) -> float:
    """Return the min-entropy of an outcome with this chance."""
    return math.log2(1 / chance)


def solve_chance(is_too_low: Callable[[float], bool], least: float) -> float:
    """Return the chance, from `least` to 1, at which `is_too_low` stops holding.

    >>> round(solve_chance(lambda chance: chance**2 < 0.49, 0.5), 9)
    0.7
    """
    if least >= 1 or not is_too_low(least):
        return least
    low, high = least, 1.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if middle < 1 and is_too_low(middle) else (low, middle)
    return high
