"""Fourier transforms of a stretch's bits as ±1, scaled so that fair bits have a power of 1.

numpy does many short transforms several times faster than one long one, so both come in batches.
"""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.scouts.rule import Stretch
from rngwatch.support.jit import Bytes, kernel

Spectrum = NDArray[np.complex64]

_BATCH = 32  # rows or columns, which stay in the cache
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
    grid = _transform_columns(stretch.bytes.reshape(rows, -1))
    # Bin k lies in row k mod `rows`. The rows that the real transform left out mirror the others.
    spectrum = np.empty((grid.shape[1] // 2, rows), np.complex64)
    for first in range(0, len(grid), _BATCH):
        batch = grid[first : first + _BATCH]
        _twiddle(batch, first, -2 * math.pi / (8 * stretch.size))
        np.fft.fft(batch, norm="ortho", out=batch)  # type: ignore[arg-type]
        _place_rows(batch, first, spectrum)
    return spectrum.ravel()


def _transform_columns(packed: Bytes) -> Spectrum:
    rows, width = packed.shape
    # Rows that lie a power of two apart would compete for the same lines of the cache.
    grid = np.empty((rows // 2 + 1, 8 * width + 8), np.complex64)[:, : 8 * width]
    for first in range(0, width, _BATCH // 8):
        signs = _SIGNS.take(packed[:, first : first + _BATCH // 8], axis=0).reshape(rows, -1)
        grid[:, 8 * first : 8 * first + _BATCH] = np.fft.rfft(signs, axis=0, norm="ortho")
    return grid


@kernel
def _twiddle(batch: Spectrum, first: int, angle: float) -> None:
    """The factors come in runs, so that few products have to wait for the one before."""
    for row in range(len(batch)):
        turn = cmath.exp(1j * angle * (first + row))
        factor, run_turn = 1 + 0j, turn**4
        turns = np.complex64(turn), np.complex64(turn * turn), np.complex64(turn * turn * turn)
        for column in range(0, batch.shape[1], 4):
            single = np.complex64(factor)
            batch[row, column] *= single
            for step in range(3):
                batch[row, column + 1 + step] *= single * turns[step]
            factor *= run_turn


@kernel
def _place_rows(batch: Spectrum, first: int, spectrum: Spectrum) -> None:
    half, rows = spectrum.shape
    for column in range(half):
        for row in range(first, first + len(batch)):
            spectrum[column, row] = batch[row - first, column]
            if 0 < row < rows // 2:
                spectrum[column, rows - row] = batch[row - first, 2 * half - 1 - column].conjugate()
