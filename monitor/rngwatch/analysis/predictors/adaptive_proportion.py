"""SP 800-90B's adaptive proportion test (section 4.4.2): catches one value taking over."""

import math
from functools import lru_cache

import numpy as np

from rngwatch.analysis.finding import Finding, Nature
from rngwatch.analysis.history import History, sample_before
from rngwatch.support.binomial import quantile
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.simd import load, popcount, total, view

BIT_WINDOW, SAMPLE_WINDOW = 1024, 512
_BIT_WINDOW_BYTES = BIT_WINDOW // 8


@lru_cache(maxsize=64)
def proportion_cutoff(window: int, min_entropy: float, alpha: float) -> int:
    """Return the count that fails a window. Unlike the standard's, it knows the first counts."""
    return 2 + quantile(window - 1, 2**-min_entropy, alpha)


def window_samples(width: int) -> int:
    return BIT_WINDOW if width == 1 else SAMPLE_WINDOW


def window_bytes(width: int) -> int:
    return window_samples(width) * width // 8


class AdaptiveProportion:
    def __init__(self, width: int, min_entropy: float, share: float, start: int = 0) -> None:
        self._width, self._min_entropy, self._share = width, min_entropy, share
        self._window = window_samples(width)
        self._size = window_bytes(width)
        self._position = start - start % self._size
        self._evidence = 0.0

    def watch(self, history: History, budget: float, final: bool) -> list[Finding]:
        position, windows = self._position, (history.size - self._position) // self._size
        self._position += windows * self._size
        if not windows or self._evidence >= 1:
            return []
        alpha = self._share * 8 * self._size / budget
        cutoff = proportion_cutoff(self._window, self._min_entropy, alpha)
        index, count = _find_excess(
            history.data, position - history.origin, windows, self._width, cutoff
        )
        usual = min(self._window * 2**-self._min_entropy, cutoff - 1)
        self._evidence = min(max((count - usual) / (cutoff - usual), 0), 1)
        if count < cutoff:
            return []
        start = position + index * self._size
        statement = (
            f"one value fills {count} of {self._window} {'bits' if self._width == 1 else 'samples'}"
            f" (a healthy source stays under {cutoff}), a min-entropy of"
            f" {math.log2(self._window / count):.2g} there"
        )
        bits = 8 * start, 8 * (start + self._size)
        nats = -math.log(alpha)
        return [
            Finding("health", "adaptive proportion", statement, *bits, nats, Nature.LEARNED_RULE)
        ]

    def restart(self, history: History, everything: bool) -> None:
        self._evidence = 0.0

    def suspicions(self, history: History) -> list[Finding]:
        return []

    def evidence(self) -> list[tuple[str, float]]:
        return [("health", self._evidence)]


@kernel
def _find_excess(data: Bytes, start: int, windows: int, width: int, cutoff: int) -> tuple[int, int]:
    """The first window whose first sample comes `cutoff` times, else the last; and that count."""
    count = 0
    for index in range(windows):
        if width == 1:
            count = _like_first_bit(data, start + index * _BIT_WINDOW_BYTES)
        else:
            count = _like_first_sample(data, 8 * start + index * SAMPLE_WINDOW * width, width)
        if count >= cutoff:
            return index, count
    return windows - 1, count


@inline
def _like_first_bit(data: Bytes, start: int) -> int:
    ones = int(np.int64(total(popcount(view(load(data, start, _BIT_WINDOW_BYTES), np.uint64)))))
    return ones if data[start] >> 7 else BIT_WINDOW - ones


@inline
def _like_first_sample(data: Bytes, start_bit: int, width: int) -> int:
    first, count = sample_before(data, start_bit + width, width), 0
    for index in range(1, SAMPLE_WINDOW + 1):
        count += int(sample_before(data, start_bit + index * width, width) == first)
    return count
