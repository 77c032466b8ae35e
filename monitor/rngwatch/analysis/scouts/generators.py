"""Recognises the output of well-known software generators, without recovering their state.

For a linear congruential generator, some small weights make a sum of successive states constant.
Any one byte of the states then sums to nearly a constant too, modulo 256, since only the carries
from lower bits are left. So one filter serves a generator, whichever of its bits are given out.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.tallies import EXCESS, NARROW, TRIALS, Tally, scratch_tally
from rngwatch.analysis.finding import Effect, Nature
from rngwatch.analysis.scouts.rule import BLOCK, OutrightRule, Stretch, rule_columns
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.scratch import scratch
from rngwatch.support.simd import Lanes, load, select, splat, store, total

Numbers = NDArray[np.int64]


class Generator(NamedTuple):
    name: str
    words: str
    weights: tuple[int, ...]  # the newest byte's first; it is odd, so fair bytes give fair sums


# The tests derive each filter from the generator's published constants.
GENERATORS = [
    Generator("glibc", "glibc's rand() or random()", (1, 0, 0, -1, *[0] * 27, -1)),
    Generator(
        "musl or newlib",
        "the rand() of musl or newlib",
        (1, 0, -1, 1, 0, 0, 1, -1, 0, 1, 3, 3, -1, -3, -1, -2, 1, 1, -1, -4, 4, 0, -2),
    ),
    Generator("MSVC", "MSVC's rand()", (1, -1, 1, -1, 0, 0, 3, 1, 2, 2, 2, 0, 0, -1, -1)),
    Generator(
        "ANSI C", "the ANSI C standard's rand()", (1, 2, 0, -2, 1, -2, 2, 0, 0, 2, -1, 0, -1, -2)
    ),
    Generator(
        "avr-libc",
        "avr-libc's rand(), which is also Arduino's random() and minstd_rand0",
        (1, 0, -1, 2, 0, -1, 1, 2, -1, -1, 0, -1, 1, -3),
    ),
    Generator("minstd", "minstd_rand", (1, -2, 1, -1, 0, 1, -1, -1, 1, 3, 1, 3, -3)),
    Generator(
        "drand48 or Java",
        "drand48 and its kin, or Java's Random",
        (1, 1, 1, 4, -2, 0, -2, -2, 2, -1, -1, 2, 0, 0, 1, -1, 0, -1, 0, -2),
    ),
    Generator(
        "Numerical Recipes",
        "the quick generator of Numerical Recipes",
        (1, 3, -1, -2, 1, 1, -1, 0, 0, 0, -2, -1, -2, 0, -1),
    ),
    Generator("Borland", "Borland C's rand()", (1, 1, 1, -1, -1, -1, 2, 0, 0, -2, 0, 0, 1, -1)),
    Generator(
        "Delphi",
        "Turbo Pascal's or Delphi's Random",
        (1, 2, -1, -1, 1, 1, 3, 1, 1, 1, -2, 1, 1, -1),
    ),
    # Any full-period generator modulo a power of two. Its lowest byte may fit the others' filters.
    Generator(
        "LCG",
        "a linear congruential generator that gives out its lowest bits",
        (1, -5, 10, -10, 5, -1),
    ),
]
CALL_BYTES = (1, 2, 3, 4, 8)
WINDOW = 16  # sums that count as a hit
_SEARCHED = 2 * BLOCK  # bytes


class KnownGenerator(OutrightRule):
    """Guesses that a filter's sum at each byte is one of `WINDOW` values from `low` on."""

    family = "generator"
    nature, effect = Nature.KNOWN_GENERATOR, Effect.DETERMINED
    guessed_bits = 8
    columns = rule_columns(WINDOW / 256, BLOCK)

    def __init__(self, generator: Generator, call_bytes: int, low: int) -> None:
        self.key = self.generator, self.call_bytes = generator, call_bytes
        self.low, self.reach = low, call_bytes * len(generator.weights)
        self._weights = np.array(generator.weights)

    def tally(self, blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, NARROW)
        _count(blocks.data, blocks.start, self._weights, self.call_bytes, self.low, tally)
        return tally

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        each = f"{self.call_bytes} byte{'s' * (self.call_bytes > 1)} a call"
        return f"generator {self.generator.name}", (
            f"the output comes from a software generator, and holds no noise:"
            f" {self.generator.words}, {each}"
        )


_WEIGHTS = np.array([(*each.weights, *[0] * (32 - len(each.weights))) for each in GENERATORS])
# Stuck, counting or lopsided bytes suit any filter, such as these, which have a gap in them.
_CONTROLS = np.insert(_WEIGHTS, 1, 0, axis=1)


def search(stretch: Stretch) -> KnownGenerator | None:
    start = stretch.start + stretch.size - _SEARCHED
    work = scratch((256,), np.int64, "sums"), scratch((_SEARCHED,), np.uint8, "sums")
    index, call_bytes, low = _find(stretch.data, start, _WEIGHTS, _CONTROLS, *work)
    return KnownGenerator(GENERATORS[index], call_bytes, low) if call_bytes else None


@kernel
def _find(
    data: Bytes, start: int, weights: Numbers, controls: Numbers, counts: Numbers, sums: Bytes
) -> tuple[int, int, int]:
    """Return the first generator that one byte of each call fits, the call's size, and `low`."""
    for call_bytes in CALL_BYTES:
        _filter_all(data, start, weights[-1], call_bytes, sums)
        lowest = 0  # a mask of the bytes that any such generator's filter might fit
        for byte in range(call_bytes):
            lowest |= int(_fullest_window(sums, byte, call_bytes, counts)[0] > 3 / 4) << byte
        for index in range(len(weights)):
            _filter_all(data, start, weights[index], call_bytes, sums)
            for byte in range(call_bytes):
                share, low = _fullest_window(sums, byte, call_bytes, counts)
                if share > 3 / 4 and (index == len(weights) - 1 or not lowest >> byte & 1):
                    _filter_all(data, start, controls[index], call_bytes, sums)
                    if _fullest_window(sums, byte, call_bytes, counts)[0] < 1 / 3:
                        return index, call_bytes, low
                    _filter_all(data, start, weights[index], call_bytes, sums)
    return 0, 0, 0


@kernel
def _filter_all(data: Bytes, start: int, weights: Numbers, call_bytes: int, sums: Bytes) -> None:
    for done in range(0, len(sums), BLOCK):
        store(sums, done, _filter(data, start + done, weights, call_bytes))


@kernel
def _fullest_window(sums: Bytes, first: int, step: int, counts: Numbers) -> tuple[float, int]:
    """Return the greatest share of some sums that lie in one window, and where that starts."""
    for value in range(256):
        counts[value] = 0
    for index in range(first, len(sums), step):
        counts[sums[index]] += 1
    most = hits = low = 0
    for last in range(256 + WINDOW):
        hits += counts[last & 255] - (counts[last - WINDOW] if last >= WINDOW else 0)
        if hits > most:
            most, low = hits, (last + 1 - WINDOW) & 255
    return most * step / len(sums), low


@kernel
def _count(
    data: Bytes, start: int, weights: Numbers, call_bytes: int, low: int, tally: Tally
) -> None:
    for row in range(len(tally)):
        sums = _filter(data, start + row * BLOCK, weights, call_bytes) - np.uint8(low)
        missed = select(sums >= WINDOW, splat(np.uint16(1), BLOCK), splat(np.uint16(0), BLOCK))
        misses = np.int64(total(missed))
        tally[row, EXCESS, 0], tally[row, TRIALS, 0] = BLOCK - WINDOW * BLOCK / 256 - misses, BLOCK


@inline
def _filter(data: Bytes, start: int, weights: Numbers, call_bytes: int) -> Lanes:
    sums = splat(np.uint8(0), BLOCK)
    for calls in range(len(weights)):
        if weights[calls]:
            sums += load(data, start - calls * call_bytes, BLOCK) * np.uint8(weights[calls] & 255)
    return sums
