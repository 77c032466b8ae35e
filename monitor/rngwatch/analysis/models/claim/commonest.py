"""A predictor that guesses the sample which has most often followed the same context.

These are the ideas of SP 800-90B's MultiMCW and MultiMMC predictors (sections 6.3.7 and 6.3.9),
in tables of a fixed size.
"""

import numpy as np

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.tallies import Tally, scratch_tally
from rngwatch.analysis.finding import Nature
from rngwatch.analysis.models.claim.claimed import Guess
from rngwatch.analysis.models.claim.floor import Floor
from rngwatch.analysis.models.claim.leaders import TABLE_BITS, Rule, new_table
from rngwatch.analysis.models.claim.sample_guesses import SampleGuesses
from rngwatch.analysis.models.samples.splitter import BLOCK_SAMPLES
from rngwatch.support.scratch import scratch


def rules(width: int) -> dict[tuple[str, str], Rule]:
    shallow = max(1, 4 // width)
    deep = max(2, 12 // width)
    markov = {
        (f"markov {order}", f"what usually follows the last {_samples(order)}"): Rule(
            order, False, 1 << 20, min((order + 1) * width, TABLE_BITS)
        )
        for order in (shallow, deep)
    }
    # Pairs of wide samples are too many to count, but not those of a sample and a few bits.
    low = Rule(1, False, 1 << 20, TABLE_BITS, context_bits=TABLE_BITS - width)
    is_wide = TABLE_BITS / 2 < width < TABLE_BITS
    return {
        ("common value", "the most common value"): Rule(0, False, 1 << 20, width),
        ("recent value", "the most common recent value"): Rule(
            0, False, 1 << 11, min(width, 10), 64
        ),
        ("step", "the usual step from the last sample"): Rule(0, True, 1 << 18, width, 64),
        **markov,
        **(
            {("low bits", "what usually follows the last sample's low bits"): low}
            if is_wide
            else {}
        ),
    }


def _samples(count: int) -> str:
    return f"{count} samples" if count > 1 else "sample"


class Commonest(SampleGuesses):
    family = "value"
    nature = Nature.LEARNED_RULE

    def __init__(self, floor: Floor, share: float) -> None:
        named = rules(floor.width)
        super().__init__(floor, [Guess(*words) for words in named], share)
        self._width, self._rules = floor.width, list(named.values())
        self.forget()

    def forget(self) -> None:
        self._seen = 0
        self._tables = [new_table(rule, self._width) for rule in self._rules]

    def tally(self, blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, len(self.columns.share))
        samples = blocks.shared(self._unpack)
        room = scratch((2, BLOCK_SAMPLES), np.uint16, "leaders")
        for column, table in enumerate(self._tables):
            table(*samples, self._seen, room, self.floor.chance, tally, column)
        self._seen += blocks.count
        return tally
