"""What many samples look like: their histogram, their spectrum and each bit's share of ones.

These are sums, from which no sample can be read back.
"""

import math
from dataclasses import dataclass

import numpy as np

from rngwatch.analysis.models.samples.linear_fit import unforeseen
from rngwatch.analysis.models.samples.splitter import Values

FRAME = 256  # samples in each transform of the spectrum, and the fewest that are summed up
LEAST_SHOWN = 2048  # samples, in a summary that anyone sees
# Noise that merely stays within the values that share a bit spreads less than this, for their
# number: uniform noise by 0.29.
WITHIN_NOISE = 1 / 3
_MOST_BINS = 64
_TAIL = 1e-4  # of the samples at each end, which are put in the outermost bins
_FITTED = 4096  # samples of each piece
_WINDOW = np.hanning(FRAME + 1)[:-1].astype(np.float32)


@dataclass(frozen=True)
class SampleSummary:
    """Samples summed up, in counts of their converter."""

    count: int
    is_signed: bool  # in two's complement
    mean: float
    spread: float  # the standard deviation
    noise: float  # the part of it that a linear prediction does not foresee
    correlation: float  # of each sample with the next, about its own piece's mean
    lowest: int  # value of the first bin
    bin_width: int
    histogram: list[float]  # each bin's share of the samples
    spectrum: list[float]  # the variance at each k ÷ FRAME cycles a sample, from k = 0 to FRAME ÷ 2
    ones: list[float]  # each bit's share, the lowest bit first

    @property
    def flip(self) -> int:
        """The bit to turn over, so that the samples are in the order of their values."""
        return self.is_signed << len(self.ones) - 1

    @property
    def stuck_bits(self) -> list[int]:
        """The bits that never change, though the noise is large enough to reach them."""
        return [
            bit
            for bit, share in enumerate(self.ones)
            if share in (0, 1) and self.spread > WITHIN_NOISE * 2**bit
        ]

    def says_stuck(self, bits: list[int]) -> str:
        return " and ".join(f"bit {bit} is stuck at {self.ones[bit]:.0f}" for bit in bits)


class SampleSums:
    """The sums of one input's samples. The first piece tells whether they are signed."""

    def __init__(self, width: int, is_signed: bool | None = None) -> None:
        self.counts = np.zeros(1 << width, np.int64)  # by value, from the lowest
        self._width, self._is_signed = width, is_signed
        self._centre: float | None = None
        self._power = np.zeros(FRAME // 2 + 1)
        self._frames = 0
        self._square_steps = self._square_noise = self._scatter = 0.0

    def add(self, values: Values) -> None:
        """Add samples that follow one another. Fewer than a frame are left out."""
        if len(values) < FRAME:
            return
        noise, is_signed = unforeseen(values[:_FITTED], self._width)
        self._is_signed = is_signed if self._is_signed is None else self._is_signed
        ordered = values ^ np.uint16(self._is_signed << self._width - 1)
        self.counts += np.bincount(ordered, minlength=len(self.counts))
        self._centre = float(ordered.mean()) if self._centre is None else self._centre
        centred = ordered.astype(np.float32) - np.float32(self._centre)
        frames = centred[: len(centred) // FRAME * FRAME].reshape(-1, FRAME)
        self._power += (abs(np.fft.rfft(frames * _WINDOW)) ** 2).sum(axis=0, dtype=float)
        self._frames += len(frames)
        self._square_steps += (np.diff(centred) ** 2).sum(dtype=float)
        self._scatter += float(centred.var(dtype=float)) * (len(values) - 1)
        self._square_noise += noise * len(values)

    def summary(self, least: int = LEAST_SHOWN) -> SampleSummary | None:
        """Return the summary, or None of fewer samples than the `least`."""
        if (count := int(self.counts.sum())) < least:
            return None
        flip, ordered = bool(self._is_signed) << self._width - 1, np.flatnonzero(self.counts > 0)
        counts = self.counts[ordered]
        shares = counts / count
        mean = float(shares @ ordered)
        variance = float(shares @ (ordered - mean) ** 2)
        first, last = ordered[np.searchsorted(shares.cumsum(), [_TAIL, 1 - _TAIL])].tolist()
        bin_width = 1 << ((last - first) // (_MOST_BINS - 1)).bit_length()
        bins = ordered.clip(first, last) // bin_width - first // bin_width
        spectrum = 2 * self._power / (self._frames * FRAME * float(_WINDOW @ _WINDOW))
        spectrum[[0, -1]] /= 2
        ones = ((ordered ^ flip) >> np.arange(self._width)[:, None] & 1) @ counts / count
        return SampleSummary(
            count,
            bool(flip),
            round(mean - flip, 3),
            _rounded(math.sqrt(variance)),
            _rounded(math.sqrt(self._square_noise / count)),
            round(1 - self._square_steps / 2 / self._scatter, 4) if self._scatter else 0.0,
            first // bin_width * bin_width - flip,
            bin_width,
            [*map(_rounded, np.bincount(bins, shares))],
            [*map(_rounded, spectrum)],
            ones.tolist(),
        )


def _rounded(figure: float) -> float:
    return float(f"{figure:.4g}")
