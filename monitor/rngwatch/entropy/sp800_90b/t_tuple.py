"""The t-tuple estimate (section 6.3.5)."""

import numpy as np

from rngwatch.entropy.sp800_90b.bounds import bits_of, upper_bound
from rngwatch.entropy.sp800_90b.tuple_counts import TupleCounts


def t_tuple(counts: TupleCounts) -> float | None:
    lengths = np.arange(1, counts.longest_common + 1)
    if not len(lengths):
        return None
    shares = counts.commonest[: len(lengths)] / (counts.symbols - lengths + 1)
    return bits_of(upper_bound(float((shares ** (1 / lengths)).max()), counts.symbols))
