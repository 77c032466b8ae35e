"""Finds an echo at any lag, from the autocorrelation."""

import math

import numpy as np

from rngwatch.analysis.predictors.lag import LAGS, describe_lag
from rngwatch.analysis.scouts.rule import Stretch
from rngwatch.analysis.scouts.spectrum import mean_power
from rngwatch.analysis.scouts.xor import Relation, XorRule

LONGEST_LAG = 1 << 16


class Echo(XorRule):
    family = "echo"

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        return describe_lag(self.relation.lags[0], 1 - rate if self.relation.opposite else rate)


def search(stretch: Stretch) -> Echo | None:
    """Each segment's transform wraps round, which costs the longest lag half of its pairs."""
    bits = min(8 * stretch.size, 2 * LONGEST_LAG)
    power = mean_power(stretch, bits)
    power[0] = 1  # a bias is no echo
    count = bits // 2
    deviations = np.fft.irfft(power)[:count] * math.sqrt(8 * stretch.size)
    # Short lags are likelier, and so an echo is named before its multiples.
    nats = deviations**2 / 2 - np.log1p(np.arange(count, dtype=np.float32))
    nats[[0, *(lag for lag in LAGS if lag < count)]] = 0  # those have a predictor
    lag = int(nats.argmax())
    return Echo(Relation((lag,), opposite=bool(deviations[lag] < 0))) if nats[lag] > 1.5 else None
