"""The least-squares weights of a linear predictor, by the covariance method.

The usual autocorrelation method treats the samples beyond a stretch as zeros. Under a strong tone
that error alone would outweigh the noise that is sought.
"""

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.cusum.tallies import Floats
from rngwatch.analysis.models.samples.splitter import Values
from rngwatch.support.jit import fast_kernel, inline, kernel

Singles = NDArray[np.float32]

TAPS = 32
# After the taps, the weights have the value that is predicted from; the bit that makes a signed
# sample an unsigned one; and the low bits that never change, as a mask and as their values.
CENTRE, FLIP, FIXED, FIXED_TO, WEIGHTS = range(TAPS, TAPS + 5)
_RIDGE = 0.01  # counts² a sample: far under the noise of rounding, but enough for a stuck source


def unforeseen(values: Values, width: int) -> tuple[float, bool]:
    """Return the mean square of a linear prediction's errors, and whether the values are signed."""
    weights, products = np.zeros(WEIGHTS, np.float32), np.zeros((TAPS + 2, TAPS + 2))
    return fit(values, width, np.zeros(len(values)), products, weights), bool(weights[FLIP])


@kernel
def fit(values: Values, width: int, centred: Floats, products: Floats, weights: Singles) -> float:
    """Fit the weights to the values, and return the mean square of the errors that are left.

    `centred` and `products` are room to work in.
    """
    top = 1 << width - 1
    is_signed = 2 * _centre(values, top, centred)[1] < _centre(values, 0, centred)[1]
    weights[FLIP] = top * is_signed
    weights[CENTRE], _ = _centre(values, top * is_signed, centred)
    weights[FIXED] = fixed = _fixed_low_bits(values)
    weights[FIXED_TO] = values[0] & fixed
    _sum_products(centred, products)
    for tap in range(1, TAPS + 1):
        products[tap, tap] += _RIDGE * len(values)
    _solve(products)
    for tap in range(TAPS):
        weights[tap] = products[tap + 1, 0]
    return float(max(products[0, 0], 0) / (len(values) - 2 * TAPS))


@kernel
def _centre(values: Values, flip: int, centred: Floats) -> tuple[int, float]:
    """Take a whole number near their mean off the values. Return it, and the sum of squares."""
    total = 0
    for index in range(len(values)):
        total += values[index] ^ flip
    mean = (total + len(values) // 2) // len(values)
    for index in range(len(values)):
        centred[index] = (values[index] ^ flip) - mean
    return mean, _dot(centred, centred)


@inline
def _fixed_low_bits(values: Values) -> int:
    """Return the mask of the bits below the lowest that changes, as in left-justified samples."""
    changed = 0
    for index in range(len(values)):
        changed |= values[index] ^ values[0]
    return max((changed & -changed) - 1, 0)


@fast_kernel
def _dot(one: Floats, other: Floats) -> float:
    """Return the sum of products, which for whole numbers is exact in any order."""
    total = 0.0
    for index in range(len(one)):
        total += one[index] * other[index]
    return total


@inline
def _sum_products(x: Floats, products: Floats) -> None:
    """Sum x[n − i] · x[n − j] for each i and j. Each sum is a neighbour's, moved by one sample."""
    end = len(x)
    for j in range(TAPS + 1):
        products[0, j] = products[j, 0] = _dot(x[TAPS:], x[TAPS - j : end - j])
    for i in range(1, TAPS + 1):
        for j in range(i, TAPS + 1):
            moved = x[TAPS - i] * x[TAPS - j] - x[end - i] * x[end - j]
            products[i, j] = products[j, i] = products[i - 1, j - 1] + moved


@inline
def _solve(products: Floats) -> None:
    """Solve the equations in rows 1 and up, by Gauss–Jordan elimination, into column 0.

    Its row 0 then has the sum of the squared errors.
    """
    for pivot in range(1, TAPS + 1):
        # The columns from 1 to the pivot are never read again.
        scale, rest = 1 / max(products[pivot, pivot], _RIDGE), products[pivot, pivot + 1 : TAPS + 1]
        products[pivot, 0] *= scale
        for column in range(len(rest)):
            rest[column] *= scale
        for row in range(TAPS + 1):
            if row != pivot:
                factor, other = products[row, pivot], products[row, pivot + 1 :]
                products[row, 0] -= factor * products[pivot, 0]
                for column in range(len(rest)):
                    other[column] -= factor * rest[column]
