"""The longest repeated substring estimate (section 6.3.6)."""

import numpy as np

from rngwatch.entropy.sp800_90b.bounds import bits_of, upper_bound
from rngwatch.entropy.sp800_90b.tuple_counts import TupleCounts


def lrs(counts: TupleCounts) -> float | None:
    lengths = np.arange(counts.longest_common + 1, len(counts.pairs) + 1)
    if not len(lengths):
        return None
    places = counts.symbols - lengths + 1
    shares = counts.pairs[counts.longest_common :] / (places * (places - 1) // 2)
    return bits_of(upper_bound(float((shares ** (1 / lengths)).max()), counts.symbols))
