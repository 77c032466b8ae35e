"""From samples to the symbols that the estimators take."""

import numpy as np

from rngwatch.support.jit import Bytes


def as_symbols(samples: Bytes) -> Bytes:
    """Return the samples numbered by rank among the values that occur.

    >>> as_symbols(np.array([9, 200, 9, 30], np.uint8)).tolist()
    [0, 2, 0, 1]
    """
    occurs = np.zeros(256, np.bool_)
    occurs[samples] = True
    ranks: Bytes = (occurs.cumsum() - 1).astype(np.uint8)
    return ranks[samples]


def as_bitstring(samples: Bytes, width: int) -> Bytes:
    """Return the bits of the samples, each from its top bit."""
    return np.unpackbits(samples).reshape(-1, 8)[:, -width:].ravel()


def alphabet_size(symbols: Bytes) -> int:
    """Return how many different symbols there are. Stuck ones count as binary."""
    return max(int(symbols.max()) + 1, 2)
