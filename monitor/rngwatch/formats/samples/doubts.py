"""Watches a stream's words for signs that they are read at a wrong width."""

import math
from dataclasses import replace
from itertools import chain
from typing import Protocol

import numpy as np

from rngwatch.config.formats import Range
from rngwatch.formats.samples.packing import stays_narrow
from rngwatch.formats.samples.shape import Values, WordShape
from rngwatch.support.jit import Bytes

_WORDS_TO_DOUBT = 32
_WORDS_FOR_A_RANGE = 1024  # in fewer, noise may seem uniform
_WORDS_FOR_ADVICE = 2**22  # more would only slow down the check of a stuck generator
_RARE = 2.0**-40  # the chance that fair words of full width lie as close together as is doubted
_MOST_DECIMALS = 9


class Watch(Protocol):
    def add(self, units: Bytes) -> None: ...

    @property
    def doubt(self) -> str | None:
        """A sentence on why the words may be misread, and which option settles it."""

    @property
    def distortion(self) -> str | None:
        """The same, if this reading would make unfair bits of a fair generator's numbers."""


def watch_for(shape: WordShape) -> Watch | None:
    if shape.bounds:
        return Coarseness(shape, shape.bounds) if shape.scales else None
    if not shape.width_assumed:
        return None
    return Padding(shape) if shape.is_padded else TopBit(shape)


class TopBit:
    """Finds that words never set their top bit. Their zeros are the device's, so faults stand."""

    distortion = None

    def __init__(self, shape: WordShape) -> None:
        self._shape, self._words, self._narrow = shape, 0, True
        self._seen = np.array([0, 2**64 - 1], np.uint64)  # the OR and the AND of the words
        self._span = Span(shape.word_bits)

    def add(self, units: Bytes) -> None:
        wanted = units[: max(0, _WORDS_FOR_ADVICE - self._words) * self._shape.units]
        if self._narrow:
            self._words += units.size // self._shape.units
            self._narrow = stays_narrow(units, self._shape.unit_bits, self._shape.units, self._seen)
        if self._narrow and wanted.size:
            self._span.add(self._shape.values(wanted))

    @property
    def doubt(self) -> str | None:
        ever, always = map(int, self._seen)
        if not self._narrow or self._words < _WORDS_TO_DOUBT or ever == always:
            return None
        used = ever.bit_length()
        return self._span.range_doubt or (
            f"If these are {used}-bit samples, give --bits {used}: only the low {used} of each "
            f"{self._shape.word_bits} bits are ever set. If not, the generator is broken."
        )


class Padding:
    """Finds that printed numbers do not fill the width that was guessed for them."""

    def __init__(self, shape: WordShape) -> None:
        self._shape, self._repeats = replace(shape, swap_bytes=False), Repeats()
        self._span = Span(shape.word_bits)

    def add(self, units: Bytes) -> None:
        if not self._span.is_full:
            values = self._shape.values(units)
            self._span.add(values)
            self._repeats.add(values)

    @property
    def doubt(self) -> str | None:
        return self._span.doubt

    @property
    def distortion(self) -> str | None:
        return None if self._repeats.found else self.doubt


class Span:
    """The part of a width that whole numbers cover, and the option that would fit it."""

    def __init__(self, width: int) -> None:
        self.is_full = False
        self._width = width
        self._count, self._low, self._high = 0, 2**64, -(2**64)
        self._first = self._sum = self._squares = 0.0
        self._odd = 0

    def add(self, values: Values) -> None:
        if self.is_full or not values.size:
            return
        self._low = min(self._low, int(values.min()))
        self._high = max(self._high, int(values.max()))
        self.is_full = self._share > 1 - 2**-12
        if not self.is_full:
            self._first = self._first if self._count else float(values[0])
            offsets = values - self._first
            self._count += values.size
            self._sum += offsets.sum()
            self._squares += np.square(offsets).sum()
            self._odd += int(np.count_nonzero(values & 1))

    @property
    def doubt(self) -> str | None:
        """A sentence on which option to give, if the numbers do not fill the width."""
        count, width = self._count, self._width
        if self.is_full or self._low >= self._high:
            return None
        used = Range(self._low, self._high).bits
        if used < width:
            if count < _WORDS_TO_DOUBT and not self._is_close:
                return None
        elif not (self._is_close and self._seems_uniform):
            return None
        seen = self._rounded
        advice = f"--range {seen} if they should be uniform"
        if self._are_signs:
            advice = "--shift 1 --bits 1 if each sign is a bit"
        elif self._fills_fewer_bits:
            advice = f"--bits {used} if these are {used}-bit samples"
        elif used < width:
            advice += f", or --bits {used} if they are raw readings"
        return (
            f"Give {advice}: the numbers lie from {seen.low:,} to {seen.high:,}, and do not fill "
            f"the {width} bits that were assumed. If they should, the generator is broken."
        )

    @property
    def range_doubt(self) -> str | None:
        """The same, only if the numbers look fair, and yet would fail at any width."""
        if self._count < _WORDS_FOR_A_RANGE or not self.doubt or self._fills_fewer_bits:
            return None
        return self.doubt if self._are_signs or self._seems_uniform else None

    @property
    def _is_close(self) -> bool:
        return self._count * self._share ** (self._count - 1) < _RARE

    @property
    def _are_signs(self) -> bool:
        return (self._low, self._high, self._odd) == (-1, 1, self._count)

    @property
    def _fills_fewer_bits(self) -> bool:
        low, high = self._rounded
        return bool(high - low + 1 == 2 ** Range(self._low, self._high).bits)

    @property
    def _share(self) -> float:
        return float((self._high - self._low + 1) / 2**self._width)

    @property
    def _seems_uniform(self) -> bool:
        """Whether the mean, the spread and the low bit suit the range. Bias and noise do not."""
        count, levels = self._count, self._high - self._low + 1
        mean = self._sum / count
        off_centre = (self._first + mean - (self._low + self._high) / 2) / levels
        spread = (self._squares / count - mean**2) / (levels**2 - 1)
        odd = abs(self._odd / count - 0.5) - 0.5 / levels
        # Each is in units of its standard deviation for one uniform number.
        worst = max(abs(off_centre) / 0.29, abs(spread - 1 / 12) / 0.075, odd / 0.5)
        return worst * math.sqrt(count) < 6

    @property
    def _rounded(self) -> Range:
        """The roundest range that so many numbers could have come from, which quotes none."""
        slack = 8 * (self._high - self._low) // self._count
        steps = sorted(chain((2**n for n in range(65)), (10**n for n in range(20))), reverse=True)
        low = next(self._low // s * s for s in steps if self._low % s <= slack)
        high = next(self._high // s * s + s - 1 for s in steps if ~self._high % s <= slack)
        return Range(low, high)


class Coarseness:
    """Finds that numbers have too few digits for each scaled sample to get an equal share."""

    doubt = None  # Raw noise need not be even.

    def __init__(self, shape: WordShape, bounds: Range) -> None:
        self._shape, self._bounds, self._repeats = shape, bounds, Repeats()
        self._count = self._decimals = 0

    def add(self, units: Bytes) -> None:
        if self._decimals > _MOST_DECIMALS:
            return
        values = self._shape.values(units)
        values = values[np.isfinite(values)].astype(np.float64)
        self._count += values.size
        self._repeats.add(values)
        while self._decimals <= _MOST_DECIMALS and not np.allclose(
            values, values.round(self._decimals), rtol=1e-14, atol=0
        ):
            self._decimals += 1

    @property
    def distortion(self) -> str | None:
        low, high = self._bounds
        steps, levels = (high - low) * 10**self._decimals, 2**self._shape.sample_bits
        if self._repeats.found or self._decimals > _MOST_DECIMALS or not self._count:
            return None
        # Shares differ by up to levels / steps, which shows once the count is its inverse squared.
        most_levels = 4 * steps / self._count**0.5
        if levels <= most_levels or (not self._decimals and (steps + 1) % levels == 0):
            return None
        advice = "Print more digits, since no --bits is few enough"
        if not self._decimals and self._bounds.is_whole:
            advice = "Drop --bits"
        elif most_levels >= 2:
            advice = f"Give --bits {int(math.log2(most_levels))}, or print more digits"
        return f"{advice}: the numbers are too coarse to spread evenly over {levels:,} levels."


class Repeats:
    """Finds numbers that are stuck, cycle or start over, which no padding explains.

    A stretch is looked for in its own block, and the first and a later one in every block.
    """

    _STRETCH = 128 * 8  # bytes; with half a bit a number, it comes again once in 2⁶⁴ places
    _BLOCK = 4 * _STRETCH

    def __init__(self) -> None:
        self.found = False
        self._held = b""
        self._blocks = 0
        self._anchors: list[bytes] = []

    def add(self, values: Values) -> None:
        if self.found:
            return
        held, at = self._held + values.tobytes(), 0
        while at + self._BLOCK <= len(held):
            block = held[at : at + self._BLOCK]
            last = block[-self._STRETCH :]
            self.found |= last in block[:-1] or any(each in block[:-1] for each in self._anchors)
            self._blocks += 1
            if self._blocks.bit_count() == 1:
                self._anchors[1:] = [block[: self._STRETCH]]
            at += self._BLOCK - self._STRETCH - 8
        self._held = held[at:]
