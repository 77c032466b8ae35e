"""The tones in a stretch of samples."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rngwatch.analysis.cusum.tallies import Floats

_BAND = 32  # bins that share a noise level
_PROMINENCE = 40  # times that level, which noise reaches in one bin of 10¹²
_LEAST_CYCLES = 3
_LOBE = 3  # bins on each side of a peak that hold its power
_MOST_TONES = 4


class Tone(NamedTuple):
    period: float  # in samples
    amplitude: float  # in counts


def tones(samples: Floats) -> Iterator[Tone]:
    """Yield the peaks that stand far above the spectrum around them, the strongest first."""
    window, energy = _window(len(samples))
    power = abs(np.fft.rfft((samples - samples.mean()) * window)) ** 2
    bands = np.pad(power, (0, -len(power) % _BAND), "reflect").reshape(-1, _BAND)
    level = np.median(bands, axis=1).repeat(_BAND)[: len(power)]
    for _ in range(_MOST_TONES):
        peaks = np.where(power > _PROMINENCE * level, power, 0)
        if not peaks[peak := int(peaks.argmax())]:
            return
        lobe = np.arange(max(peak - _LOBE, 0), min(peak + _LOBE + 1, len(power)))
        cycles = np.average(lobe, weights=power[lobe])
        if cycles >= _LEAST_CYCLES:
            amplitude = 2 * np.sqrt(power[lobe].sum() / (len(samples) * energy))
            yield Tone(float(len(samples) / cycles), float(amplitude))
        power[max(peak - 2 * _LOBE, 0) : peak + 2 * _LOBE] = 0


@lru_cache(maxsize=4)  # a lasting fault is looked at again and again, in stretches of one length
def _window(length: int) -> tuple[Floats, float]:
    """Return Blackman's window, and the sum of its squares."""
    window = np.blackman(length)
    return window, float((window**2).sum())
