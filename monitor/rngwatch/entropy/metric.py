"""Timofeev's family of metrics (equations 1 to 4).

The closeness α of two strings is the length of their common prefix, plus λ of the next `TAIL_BITS`
bits of their XOR after the first mismatch. Those bits, read as a number, are the pair's *cell*.
The parameters β are in heap order: β[i, j] of the paper is at 2ⁱ − 1 + j.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

TAIL_BITS = 4  # the paper's l
CELLS = 1 << TAIL_BITS


def bonuses(beta: Floats) -> Floats:
    """Return λ for each cell (equation 3).

    An agreeing bit keeps the part above β, and a mismatch the part below.
    """
    floor, span = np.zeros(1), np.ones(1)
    for level in range(TAIL_BITS):
        cut = span * beta[2**level - 1 : 2 ** (level + 1) - 1]
        floor = np.stack([floor + cut, floor], axis=1).ravel()
        span = np.stack([span - cut, cut], axis=1).ravel()
    return floor


def beta_for(bonus: Floats) -> Floats:
    """Return the β that give this λ, which must fall from at most 1 to 0 (proposition 7)."""
    edges = np.append(1.0, bonus)
    levels = []
    for level in range(TAIL_BITS):
        width = CELLS >> level
        top, middle, bottom = edges[:-1:width], edges[width // 2 :: width], edges[width::width]
        levels.append((middle - bottom) / np.where(top > bottom, top - bottom, 1))
    return np.concatenate(levels)


# λ = 0: closeness is the common prefix alone, the paper's ρ₀.
PLAIN_BETA = np.zeros(CELLS - 1)
# λ(u) = 1 − log₂(1 + u) makes α the exact −log₂ of a ball's measure under fair bits.
FAIR_BETA = beta_for(1 - np.log2(1 + np.arange(1, CELLS + 1) / CELLS))
