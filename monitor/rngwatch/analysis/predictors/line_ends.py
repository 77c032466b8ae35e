"""Guesses that a line end is a CR and not an LF: catches a tty that turns one into the other.

`ByteValue` sees one of them vanish, or the other double. This sees both at once, and so sooner.
It is one bet on each byte, which wins on a CR, loses on an LF, and is void on any other.
"""

from dataclasses import replace

import numpy as np

from rngwatch.analysis.blocks import LONG_BLOCK, Blocks
from rngwatch.analysis.cusum.predictor import Predictor, Score, explain, how_often
from rngwatch.analysis.cusum.tallies import EXCESS, NARROW, TRIALS, Columns, Tally, scratch_tally
from rngwatch.analysis.finding import Effect, Finding
from rngwatch.analysis.history import History
from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.value import ByteValue
from rngwatch.support.jit import Bytes, kernel
from rngwatch.support.simd import as_mask, load, low_bits, popcount

CR, LF = 0x0D, 0x0A


class LineEnds(Predictor):
    family = "value"
    effect = Effect.PATTERN
    columns = Columns.of(shares.LINE_ENDS, [1], 2 * LONG_BLOCK / 256)

    def tally(self, blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, NARROW)
        _count(blocks.data, blocks.start, blocks.size, tally)
        return tally

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        return "line ends", f"a byte that is 0x0D or 0x0A is the first {how_often(rate)}"

    def finding(self, score: Score, history: History) -> Finding:
        """Return it as the finding that the rarer of the two values is too rare."""
        size, rarer = (score.at_bit - score.onset_bit) / 8, score.trials / 2 - abs(score.excess)
        value = CR if score.excess < 0 else LF
        as_value = replace(score, column=value, excess=rarer - size / 256, trials=size)
        return explain(ByteValue(), as_value)


@kernel
def _count(data: Bytes, start: int, size: int, tally: Tally) -> None:
    for row in range(len(tally)):
        returns = feeds = 0
        for done in range(0, size, 64):
            these, inside = load(data, start + row * size + done, 64), low_bits(size - done)
            returns += int(np.int64(popcount(as_mask(these == CR) & inside)))
            feeds += int(np.int64(popcount(as_mask(these == LF) & inside)))
        tally[row, EXCESS, 0], tally[row, TRIALS, 0] = (returns - feeds) / 2, returns + feeds
