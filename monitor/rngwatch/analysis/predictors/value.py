"""Guesses one byte or sample value: catches a cooked tty, and an ADC's missing codes."""

from functools import cache

import numpy as np

from rngwatch.analysis.blocks import LONG_BLOCK, Blocks
from rngwatch.analysis.cusum.predictor import Predictor, how_often
from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, Columns, Tally, scratch_tally
from rngwatch.analysis.finding import Effect
from rngwatch.analysis.history import sample_before
from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.grams import count_grams
from rngwatch.support.jit import Bytes, kernel

# What a terminal that is not in raw mode translates or swallows.
_TERMINAL_CODES = frozenset(b"\x03\x04\n\r\x11\x13\x15\x1a\x1c\x7f")


class ByteValue(Predictor):
    family = "value"
    effect = Effect.PATTERN
    guessed_bits = 8
    # Software treats control codes and the extremes specially, so they are likelier to go wrong.
    columns = Columns.of(
        shares.BYTE_VALUE,
        [8 if value in {0, 255, *_TERMINAL_CODES} else 1 for value in range(256)],
        LONG_BLOCK,
        chance=1 / 256,
    )

    def tally(self, blocks: Blocks) -> Tally:
        return blocks.shared(count_grams).values

    def ones_a_hit(self, column: int) -> float:
        return max(abs(column.bit_count() - 4), 1)

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        cause = ", as from a serial line that is not in raw mode" * (column in _TERMINAL_CODES)
        return (
            f"value 0x{column:02X}",
            f"a byte is 0x{column:02X} {how_often(rate, 1 / 256)}{cause}",
        )


class SampleValue(Predictor):
    """Guesses each value of a declared sample width other than 1 or 8."""

    family = "value"
    effect = Effect.PATTERN

    def __init__(self, width: int) -> None:
        self._width = self.guessed_bits = width
        self.block_bytes = max(LONG_BLOCK, 2 << width)  # so that a block holds each value once
        self.columns = _sample_columns(width, self.block_bytes)

    def tally(self, blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, len(self.columns.share))
        _count_samples(blocks.data, blocks.start, blocks.size, blocks.position, self._width, tally)
        return tally

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        often = how_often(rate, 2.0**-self._width)
        return f"value {column}", f"a {self._width}-bit sample is {column} {often}"


@cache
def _sample_columns(width: int, block_bytes: int) -> Columns:
    return Columns.of(
        shares.SAMPLE_VALUE, np.ones(1 << width), 8 * block_bytes / width, 2.0**-width
    )


@kernel
def _count_samples(
    data: Bytes, start: int, size: int, position: int, width: int, tally: Tally
) -> None:
    """Tally each sample in the block in which it ends."""
    end = 8 * start + width - 8 * position % width
    for row in range(len(tally)):
        for value in range(1 << width):
            tally[row, EXCESS, value] = 0
        samples = 0
        while end <= 8 * (start + (row + 1) * size):
            tally[row, EXCESS, sample_before(data, end, width)] += 1
            samples += 1
            end += width
        for value in range(1 << width):
            tally[row, EXCESS, value] -= samples / (1 << width)
            tally[row, TRIALS, value] = samples
