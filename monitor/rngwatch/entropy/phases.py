"""Detection of words, in which a string's chance depends on the place where it starts.

The estimator assumes that it does not. Strings from different places would be each other's
neighbours by luck alone, and Gaussian bytes of 0.80 bit a bit would score 0.89.
"""

import math

import numpy as np

from rngwatch.entropy.neighbours import STRIDE
from rngwatch.entropy.sorting import Words

_USUAL_WIDTHS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
_LOOKED_AT = 8192
# In standard deviations of χ².
_CERTAIN = 8


def word_width(strings: Words, sample_bits: int) -> int:
    """Return the width at which 4-bit patterns depend most on their place, or 1 if none does."""
    first = strings[0, :_LOOKED_AT, None]
    offsets = np.arange(0, STRIDE - 3, 4)
    patterns = (first >> (60 - offsets).astype(np.uint64) & np.uint64(15)).astype(np.int64)
    cycle = math.lcm(sample_bits, *_USUAL_WIDTHS)
    places = (STRIDE * np.arange(len(first))[:, None] + offsets) % cycle
    counts = np.bincount((16 * places + patterns).ravel(), minlength=16 * cycle).reshape(-1, 16)
    totals = counts.sum(axis=0)
    scores = {1: float(_CERTAIN)}
    for width in sorted({sample_bits, *_USUAL_WIDTHS} - {1}):
        common = totals >= 5 * width  # χ² needs every cell to expect a few
        if common.sum() > 1:
            seen = counts.reshape(-1, width, 16).sum(axis=0)[:, common]
            expected = np.maximum(np.outer(seen.sum(axis=1), totals[common]) / seen.sum(), 1)
            freedom = (width - 1) * (common.sum() - 1)
            excess = np.sum((seen - expected) ** 2 / expected) - freedom
            scores[width] = excess / math.sqrt(2 * freedom)
    return max(scores, key=scores.__getitem__)
