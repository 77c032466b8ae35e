"""The most common value estimate (section 6.3.1)."""

import numpy as np

from rngwatch.entropy.sp800_90b.bounds import bits_of, upper_bound
from rngwatch.entropy.sp800_90b.symbols import alphabet_size
from rngwatch.support.jit import Bytes


def most_common_value(symbols: Bytes) -> float:
    if alphabet_size(symbols) == 2:  # bincount would widen a long bitstring to 64 bits a bit
        ones = int(np.count_nonzero(symbols))
        most = max(ones, len(symbols) - ones)
    else:
        most = int(np.bincount(symbols).max())
    return bits_of(upper_bound(most / len(symbols), len(symbols)))
