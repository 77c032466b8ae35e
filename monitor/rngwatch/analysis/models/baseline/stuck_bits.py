"""A predictor that a bit of the samples will stand still for a whole block: catches a dead line."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.predictor import Predictor, Score
from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, Columns, Floats, Tally, scratch_tally
from rngwatch.analysis.finding import Nature
from rngwatch.analysis.models.samples.splitter import BLOCK_SAMPLES, SampleSplitter, Values
from rngwatch.analysis.models.samples.summary import WITHIN_NOISE
from rngwatch.support.jit import kernel

# Each time that a run grows by the longest in n samples, it gets about n times rarer. Half of
# those nats are counted on, and at most so many a block.
_MOST_NATS = 12.0


class StuckBits(Predictor):
    """A block hits where the bit never changes, though the samples spread enough to reach it.

    So a mean that has moved, or noise that has faded, is not taken for a dead line.
    """

    family = "stuck_bit"
    nature = Nature.LEARNED_RULE  # in that a review cannot cut its blocks smaller

    def __init__(self, longest: Sequence[float], samples: int, flip: int, share: float) -> None:
        """Watch bits that stood still for at `longest` so many of the captures' `samples`."""
        self._unpack, self._flip = SampleSplitter(len(longest)), flip
        self.block_bytes = self._unpack.block_bytes
        runs = np.array(longest)
        nats = np.minimum(math.log(samples) / 2 * BLOCK_SAMPLES / runs, _MOST_NATS)
        changes = runs < samples / 64  # often enough for its longest run to tell
        self.is_of_use = bool(changes.any())
        weights = changes if self.is_of_use else np.ones(len(runs))
        self.columns = Columns.of(share, weights, 1, np.exp(-nats), two_sided=False)

    def tally(self, blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, len(self.columns.share))
        _count(*blocks.shared(self._unpack), self._flip, self.columns.chance, tally)
        return tally

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        return f"bit {column}", f"bit {column} is stuck"

    def criticality(self, score: Score) -> float:
        return math.inf


def longest_runs(values: Values, width: int) -> list[int]:
    """Return the most samples in a row that agree in each bit, the lowest first."""
    changes = values[1:] ^ values[:-1]
    return [
        int(np.diff(np.flatnonzero(changes & 1 << bit), prepend=-1, append=len(changes)).max())
        for bit in range(width)
    ]


@kernel
def _count(
    values: Values, bounds: NDArray[np.int64], flip: int, chances: Floats, tally: Tally
) -> None:
    for row in range(len(tally)):
        block, changed = values[bounds[row] : bounds[row + 1]], np.uint16(0)
        total = squares = 0
        for index in range(len(block)):
            value = int(np.int64(block[index] ^ flip))
            changed = np.uint16(changed | block[index] ^ block[0])
            total, squares = total + value, squares + value * value
        is_whole = len(block) == BLOCK_SAMPLES
        spread = math.sqrt(BLOCK_SAMPLES * squares - total * total) / BLOCK_SAMPLES
        for bit in range(len(chances)):
            is_hit = not changed >> bit & 1 and spread > WITHIN_NOISE * (1 << bit)
            tally[row, EXCESS, bit] = is_whole * (is_hit - chances[bit])
            tally[row, TRIALS, bit] = is_whole
