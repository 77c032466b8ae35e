"""Finds a dying source behind a CRC that takes a word of noise and gives its whole state.

Such a step can be undone, which gives the noise back. Undoing is one-to-one, so on fair bits
each word that comes back is fair, whatever came before it.
"""

import math
from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.predictor import Score
from rngwatch.analysis.cusum.tallies import EXCESS, NARROW, TRIALS, Tally, scratch_tally
from rngwatch.analysis.finding import Effect, Finding, Nature
from rngwatch.analysis.history import History
from rngwatch.analysis.scouts.linear import ends_with_a_copy, noise_left, strongest_near_echo
from rngwatch.analysis.scouts.rule import BLOCK, OutrightRule, Stretch, rule_columns
from rngwatch.support.jit import Bytes, kernel
from rngwatch.support.scratch import scratch

Words = NDArray[np.uint32]

POLYNOMIALS = {
    "CRC-32": 0x1_04C1_1DB7,
    "CRC-32C": 0x1_1EDC_6F41,
    "CRC-16-CCITT": 0x1_1021,
    "CRC-16-IBM": 0x1_8005,
}
_LEAST_DEVIATIONS = 6
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")


class Crc(NamedTuple):
    name: str
    reflected: bool
    little_endian: bool
    chained: bool  # or else it starts afresh for each word

    @property
    def size(self) -> int:
        """The bytes in a word."""
        return POLYNOMIALS[self.name].bit_length() // 8


class Conditioner(OutrightRule):
    """Guesses that the noise in each word is its `usual` value, bit by bit."""

    family = "linear"
    nature, effect = Nature.MECHANISM, Effect.DETERMINED
    columns = rule_columns()

    def __init__(self, crc: Crc, phase: int, usual: int) -> None:
        self.key = self.crc, self.phase, self.usual = crc, phase, usual
        self.reach = crc.size

    def tally(self, blocks: Blocks) -> Tally:
        size = self.crc.size
        # A word that began before its block may have been seen by the search.
        words = _undone(self.crc, self.phase, blocks)[:, : (BLOCK - self.phase) // size]
        tally, trials = scratch_tally(blocks.count, NARROW), 8 * size * words.shape[1]
        tally.fill(0)
        tally[:, EXCESS, 0] = trials / 2 - np.bitwise_count(words ^ self.usual).sum(axis=1)
        tally[:, TRIALS, 0] = trials
        return tally

    def finding(self, score: Score, history: History) -> Finding:
        return replace(super().finding(score, history), state_bits=8 * self.crc.size)

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        bits = 8 * self.crc.size
        return f"linear {bits}", (
            f"the output is linear, as from a {self.crc.name} that takes {bits} bits of noise at a"
            f" time: once that is undone, each bit can be guessed {100 * rate:.3g}% of the time, so"
            f" {noise_left(rate)}"
        )


def search(stretch: Stretch) -> Conditioner | None:
    """Undo each usual CRC, and look for one whose words come back alike."""
    blocks = stretch.blocks(BLOCK)
    crcs = (Crc(name, *ways) for name in POLYNOMIALS for ways in product((False, True), repeat=3))
    likeness, crc, phase = max(
        (_likeness(crc, phase, blocks), crc, phase) for crc in crcs for phase in range(crc.size)
    )
    if likeness * math.sqrt(8 * BLOCK * blocks.count) < _LEAST_DEVIATIONS:
        return None
    # Words that were alike to begin with stay so.
    if stretch.shared(ends_with_a_copy) or stretch.shared(strongest_near_echo) >= likeness / 2:
        return None
    words = _undone(crc, phase, blocks).ravel()
    ones = [np.mean(words >> place & 1) for place in range(8 * crc.size)]
    return Conditioner(crc, phase, sum(1 << at for at, share in enumerate(ones) if share > 0.5))


def _likeness(crc: Crc, phase: int, blocks: Blocks) -> float:
    """Return the agreements of successive words' bits less their differences, as a share."""
    words = _undone(crc, phase, blocks).ravel()
    return 1 - int(np.bitwise_count(words[1:] ^ words[:-1]).sum()) / (4 * crc.size * len(words[1:]))


def _undone(crc: Crc, phase: int, blocks: Blocks) -> Words:
    """Return [block, word] of the noise behind the words that begin in each block."""
    words = scratch((blocks.count, BLOCK // crc.size), np.uint32, "undone")
    _look_up(blocks.data, blocks.start + phase - crc.size, _tables(crc), words.ravel())
    return words


@cache
def _tables(crc: Crc) -> Words:
    """Return [byte of the last word and of this one, its value]: what that adds to the noise."""
    polynomial, bits = POLYNOMIALS[crc.name], 8 * crc.size
    before = [1 << bits - 1]  # each bit of the state from the top, and then each a word earlier
    for _ in range(2 * bits - 1):
        before.append((before[-1] ^ polynomial * (before[-1] & 1)) >> 1)
    terms = np.array([before[:bits], before[bits:]], np.uint32)
    terms[0] *= crc.chained
    terms = (terms if crc.reflected else terms[:, ::-1]).reshape(2, crc.size, 1, 8)
    terms = terms if crc.little_endian else terms[:, ::-1]
    tables: Words = np.bitwise_xor.reduce(terms * _BITS, axis=-1).reshape(-1, 256)
    return tables


@kernel
def _look_up(data: Bytes, start: int, tables: Words, words: Words) -> None:
    size = len(tables) // 2
    for index in range(len(words)):
        word = 0
        for byte in range(2 * size):
            word ^= tables[byte, data[start + index * size + byte]]
        words[index] = word
