"""Fourier transforms of a stretch's bits as ±1, scaled so that fair bits have a power of 1.

numpy does many short transforms several times faster than one long one, so both come in batches.
"""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.scouts.rule import Stretch
from rngwatch.support.jit import kernel

Spectrum = NDArray[np.complex64]

_SIGNS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32) * 2 - 1


def mean_power(stretch: Stretch, bits: int) -> NDArray[np.float32]:
    """Return the mean power spectrum of the stretch's segments of so many bits."""
    segments, power = stretch.bytes.reshape(-1, bits // 8), np.zeros(bits // 2 + 1, np.float32)
    for first in range(0, len(segments), 4):
        signs = _SIGNS.take(segments[first : first + 4], axis=0).reshape(-1, bits)
        spectra = np.fft.rfft(signs, norm="ortho")
        power += (spectra.real**2 + spectra.imag**2).sum(axis=0)
    return power / np.float32(len(segments))


def spectrum_of(stretch: Stretch) -> Spectrum:
    """Return the whole stretch's transform, by Cooley and Tukey's split into rows and columns.

    Its size must be a power of two.
    """
    rows = 1 << (8 * stretch.size).bit_length() // 2
    signs = _SIGNS.take(stretch.bytes, axis=0).reshape(rows, -1)
    grid = np.fft.rfft(signs, axis=0, norm="ortho").astype(np.complex64, copy=False)
    del signs  # the longest is 32 MiB
    _twiddle(grid, -2 * math.pi / (8 * stretch.size))
    np.fft.fft(grid, norm="ortho", out=grid)  # type: ignore[arg-type]
    # Bin k lies in row k mod `rows`. The rows that the real transform left out mirror the others.
    half = grid.shape[1] // 2
    spectrum = np.empty((half, rows), np.complex64)
    spectrum[:, : len(grid)] = grid[:, :half].T
    np.conjugate(grid[-2:0:-1, : half - 1 : -1].T, out=spectrum[:, len(grid) :])
    return spectrum.ravel()


@kernel
def _twiddle(grid: Spectrum, angle: float) -> None:
    for row in range(len(grid)):
        factor, turn = 1 + 0j, cmath.exp(1j * angle * row)
        for column in range(grid.shape[1]):
            grid[row, column] *= factor
            factor *= turn
