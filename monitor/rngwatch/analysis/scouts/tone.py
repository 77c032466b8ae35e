"""Finds a tone in the chance of a one: mains hum, a switching regulator, a locked ring.

The bet is a square wave, in whichever of eight phases the blocks before have pointed to.
"""

import cmath
import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.predictor import Score
from rngwatch.analysis.cusum.tallies import EXCESS, NARROW, TRIALS, Floats, Tally, scratch_tally
from rngwatch.analysis.finding import Effect, Finding
from rngwatch.analysis.history import History
from rngwatch.analysis.scouts.rule import BLOCK, Rule, Stretch, rule_columns
from rngwatch.analysis.scouts.spectrum import Spectrum, spectrum_of
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.simd import as_mask, load, popcount, word_at

Phasors = NDArray[np.complex128]

# Each column follows the phase over this share of the searched stretch. The first suits a tone
# that wanders, and the last a faint one; that one also steers the frequency.
MEMORIES = np.array([1 / 32, 1 / 8, 1 / 2])
CYCLE = 2**32  # of the phase
_DIRECTIONS = np.exp(1j * np.pi / 4 * np.arange(4))  # of four square waves; the rest are opposite
_FEWEST_CYCLES = 3  # in a stretch, to be told from a drift
_LEAST_CONTRAST = 8  # times the power around it, or the peak is only the top of a broad hill


class Tone(Rule):
    family = "tone"
    effect = Effect.TONE
    learns = True
    columns = rule_columns(count=len(MEMORIES))

    def __init__(self, frequency: float, stretch: Stretch) -> None:
        """Lock on to a tone of so many cycles a bit in the stretch."""
        self._frequency = frequency
        self._resolution = 1 / (8 * stretch.size)
        self._period = self._period_at(0)  # as last found
        self.step = round(frequency * CYCLE)
        self.gains = 1 / np.maximum(MEMORIES * stretch.size / BLOCK, 2)
        self.phasors = np.zeros(len(MEMORIES), complex)
        self.turn = 0.0  # radians a block, by which the tone is faster than `step`
        self._turns = np.zeros(0)  # that after each of the latest blocks
        self._first = 0  # the position of those blocks
        self._follow(stretch.blocks(), steering=0)

    def tally(self, blocks: Blocks) -> Tally:
        return self._follow(blocks, steering=self.gains[-1] / 4)  # critically damped

    def resembles(self, other: Rule) -> bool:
        if not isinstance(other, Tone):
            return False
        return abs(other._frequency - self._frequency) < 2 * max(
            other._resolution, self._resolution
        )

    def finding(self, score: Score, history: History) -> Finding:
        """The period is that which it had followed the tone to."""
        row = (score.at_bit // 8 - self._first) // BLOCK - 1
        self._period = self._period_at(self._turns[row] if 0 <= row < len(self._turns) else 0)
        return replace(super().finding(score, history), period_bits=self._period)

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        swing = (rate - 0.5) * math.pi / 2  # a square wave collects 2/π of a sine
        return "tone", (
            f"a tone with a period of about {self._period:,.10g} bits swings the chance of a one by"
            f" about ±{100 * swing:.2g} percentage points, as from hum or other interference"
        )

    def _period_at(self, turn: float) -> float:
        """Return the period in bits, with the digits that are sure."""
        frequency = abs(self._frequency + turn / (2 * math.pi * 8 * BLOCK))
        digits = max(2, math.ceil(math.log10(10 * self._frequency / self._resolution)))
        return float(f"{1 / frequency:.{digits}g}")

    def _follow(self, blocks: Blocks, steering: float) -> Tally:
        tally = scratch_tally(blocks.count, NARROW)
        phase = 8 * blocks.position * self.step % CYCLE
        ramp = (np.arange(63, -1, -1) * self.step >> 16).astype(np.uint16)
        self._turns, self._first = np.full(blocks.count, self.turn), blocks.position
        state = self.gains, steering, self.phasors, self._turns
        _follow(blocks.data, blocks.start, phase, self.step, ramp, *state, tally)
        self.turn = self._turns[-1] if blocks.count else self.turn
        return tally


def search(stretch: Stretch) -> Tone | None:
    spectrum = spectrum_of(stretch)
    peak, power = _highest(spectrum)
    if power < math.log(3 * len(spectrum)) or peak < _FEWEST_CYCLES:
        return None
    width = min(max(peak // 2, 8), 256)
    around = np.r_[max(1, peak - width) : peak - 1, peak + 2 : min(peak + width, len(spectrum))]
    if power < _LEAST_CONTRAST * np.mean(abs(spectrum[around]) ** 2):
        return None
    # Jacobsen's estimate of where between the bins it lies.
    below, top, above = spectrum[peak - 1 : peak + 2].tolist()
    between = min(max(((below - above) / (2 * top - below - above)).real, -1), 1)
    return Tone((peak + between) / (8 * stretch.size), stretch)


@kernel
def _highest(spectrum: Spectrum) -> tuple[int, float]:
    """Return the strongest bin and its power. A tone between two shows in their difference."""
    peak, most = 0, 0.0
    for index in range(1, len(spectrum) - 2):
        own, following = spectrum[index], spectrum[index + 1]
        power = max(_power(own), _power(own - following) / 2)
        if power > most:
            peak, most = index + (_power(following) > _power(own)), power
    return peak, most


@inline
def _power(value: complex) -> float:
    return value.real**2 + value.imag**2


@kernel
def _follow(
    data: Bytes,
    start: int,
    phase: int,
    step: int,
    ramp: NDArray[np.uint16],
    gains: Floats,
    steering: float,
    phasors: Phasors,
    turns: Floats,
    tally: Tally,
) -> None:
    """Bet on each block as the phasors say, and only then let it move them."""
    for row in range(len(tally)):
        turn = turns[max(row - 1, 0)]
        excesses = _correlate(data, start + row * BLOCK, phase, step, ramp)
        phase = (phase + 8 * BLOCK * step) % CYCLE
        seen, rotation = 0j, cmath.exp(1j * turn)
        for wave in range(4):
            seen += excesses[wave] * _DIRECTIONS[wave]
        for column in range(len(gains)):
            expected = phasors[column] * rotation
            wave, sign = _nearest_wave(expected)
            tally[row, EXCESS, column], tally[row, TRIALS, column] = (
                sign * excesses[wave],
                8 * BLOCK,
            )
            phasors[column] = expected + gains[column] * (seen - expected)
        turns[row] = turn + steering * cmath.phase(phasors[-1] * expected.conjugate())


@inline
def _correlate(
    data: Bytes, start: int, phase: int, step: int, ramp: NDArray[np.uint16]
) -> tuple[int, int, int, int]:
    """Return a block's excess of hits against four square waves, an eighth of a cycle apart."""
    first = second = third = fourth = np.int64(4 * BLOCK)
    for index in range(BLOCK // 8):
        phases = load(ramp, 0, 64) + np.uint16((phase + 64 * index * step) >> 16 & 0xFFFF)
        wrong = word_at(data, start + 8 * index) ^ as_mask(phases > 0x7FFF)
        quarter, eighth = as_mask(phases << 1 > 0x7FFF), as_mask(phases << 2 > 0x7FFF)
        first -= np.int64(popcount(wrong))
        second -= np.int64(popcount(wrong ^ quarter & eighth))
        third -= np.int64(popcount(wrong ^ quarter))
        fourth -= np.int64(popcount(wrong ^ (quarter | eighth)))
    return int(first), int(second), int(third), int(fourth)


@inline
def _nearest_wave(phasor: complex) -> tuple[int, int]:
    nearest, longest = 0, 0.0
    for wave in range(4):
        along = (phasor * _DIRECTIONS[wave].conjugate()).real
        if abs(along) > abs(longest):
            nearest, longest = wave, along
    return nearest, 1 if longest >= 0 else -1
