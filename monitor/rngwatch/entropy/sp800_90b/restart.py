"""The restart test (section 3.1.4): is a source as good after each start as when it runs on?"""

import bisect
import math
from dataclasses import dataclass

import numpy as np

from rngwatch.entropy.sp800_90b.estimators import OnShare, lowest, run_estimators
from rngwatch.entropy.sp800_90b.symbols import as_symbols
from rngwatch.support.binomial import upper_tail
from rngwatch.support.jit import Bytes

RESTARTS = SAMPLES_A_RESTART = 1000
_ALPHA = 1 - 0.99 ** (1 / (RESTARTS + SAMPLES_A_RESTART))  # 1% for all rows and columns together


@dataclass(frozen=True)
class RestartTest:
    """The outcome of the restart test. Estimates are in bits a sample."""

    initial: float  # the estimate that is put to the test
    largest_count: int  # of one value, in any row or column
    cutoff: int  # the largest count that passes
    rows: float
    columns: float

    @property
    def is_sane(self) -> bool:
        return self.largest_count <= self.cutoff

    @property
    def passed(self) -> bool:
        return self.is_sane and min(self.rows, self.columns) >= self.initial / 2


def restart_test(samples: Bytes, initial: float, on_share: OnShare = lambda _: None) -> RestartTest:
    """Return the outcome for the samples of all restarts, one restart after the other."""
    rows = as_symbols(samples).reshape(RESTARTS, SAMPLES_A_RESTART)
    largest = max(int(np.bincount(line).max()) for line in [*rows, *rows.T])
    by_row, by_column = run_estimators([rows.ravel(), rows.T.ravel()], on_share)
    return RestartTest(initial, largest, sanity_cutoff(initial), lowest(by_row), lowest(by_column))


def sanity_cutoff(min_entropy: float) -> int:
    """Return the count of one value that a row exceeds with a chance of at most α.

    NIST's tool simulates the worst source, in which as many values as fit have the highest chance.
    This adds up their binomial tails. Counts of different values are negatively associated, so
    that overstates the chance by α²/2 at most, far less than the simulation's own error.

    >>> sanity_cutoff(4.1), sanity_cutoff(0)
    (99, 1000)
    """
    chance: float = 2**-min_entropy
    if chance >= 1:
        return SAMPLES_A_RESTART
    values = math.floor(1 / chance)
    rest = 1 - values * chance

    def is_rarely_exceeded(count: int) -> bool:
        tail = values * upper_tail(count + 1, SAMPLES_A_RESTART, chance)
        tail += upper_tail(count + 1, SAMPLES_A_RESTART, rest) if rest > 0 else 0
        return bool(tail <= _ALPHA)

    return bisect.bisect_left(range(SAMPLES_A_RESTART), True, key=is_rarely_exceeded)
