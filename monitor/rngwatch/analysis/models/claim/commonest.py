"""A predictor that guesses the sample which has most often followed the same context.

These are the ideas of SP 800-90B's MultiMCW and MultiMMC predictors (sections 6.3.7 and 6.3.9),
in tables of a fixed size.
"""

from typing import NamedTuple

import numpy as np

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.tallies import Tally, scratch_tally
from rngwatch.analysis.finding import Nature
from rngwatch.analysis.models.claim.claimed import Guess
from rngwatch.analysis.models.claim.floor import Floor
from rngwatch.analysis.models.claim.leaders import TABLE_BITS, guess_and_learn
from rngwatch.analysis.models.claim.sample_guesses import SampleGuesses
from rngwatch.analysis.models.samples.splitter import BLOCK_SAMPLES


class Rule(NamedTuple):
    order: int  # samples of context
    relative: bool  # whether it guesses the step from the last sample
    memory: int  # samples between halvings of the counts
    count_bits: int  # the table has 2 to this power counts, which values share if they must
    training: int = BLOCK_SAMPLES  # of each block that it learns from, if it has no context
    context_bits: int = TABLE_BITS  # the most that it keeps of its context, from the lowest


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
        self._recent_rates = np.zeros((len(self._rules), 1))
        self._tables = [
            (
                np.zeros(1 << rule.count_bits, np.uint32),
                np.zeros(1 << min(rule.order * self._width, rule.context_bits), np.uint16),
            )
            for rule in self._rules
        ]

    def tally(self, blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, len(self.columns.share))
        samples = blocks.shared(self._unpack)
        for column, (rule, tables) in enumerate(zip(self._rules, self._tables, strict=True)):
            guess_and_learn(
                *samples,
                self._width,
                rule.order,
                rule.relative,
                rule.memory,
                rule.training,
                self._seen,
                *tables,
                self._recent_rates[column],
                self.floor.chance,
                tally,
                column,
            )
        self._seen += blocks.count
        return tally
