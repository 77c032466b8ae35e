"""The scouts' rules, held against a claim wherever its argument covers them.

A claim bounds the chance of guessing a whole sample from those before it, on average. So a rule
must guess every sample, in the order in which they came.
"""

from dataclasses import replace

import numpy as np

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.predictor import Score
from rngwatch.analysis.cusum.tallies import EXCESS, NARROW, TRIALS, Tally, scratch_tally
from rngwatch.analysis.finding import Effect, Finding, Measurement, Nature
from rngwatch.analysis.history import History
from rngwatch.analysis.models.claim.claimed import AgainstFloor
from rngwatch.analysis.models.claim.floor import Floor
from rngwatch.analysis.scouts.generators import WINDOW, KnownGenerator
from rngwatch.analysis.scouts.order import AS_WRITTEN
from rngwatch.analysis.scouts.rule import BLOCK, OutrightRule, Rule, rule_columns
from rngwatch.analysis.scouts.tone import Tone
from rngwatch.analysis.scouts.xor import EVERY_LANE, Words, XorRule
from rngwatch.support.jit import kernel
from rngwatch.support.simd import low_bits, shift_in

FAMILIES = ("generator", "linear", "far_parity", "echo", "tone")


class ClaimedRule(AgainstFloor, OutrightRule):
    """A rule whose trials hit with at most another `chance`."""

    def __init__(self, rule: Rule, floor: Floor, chance: float, trials: float) -> None:
        self.rule, self.floor, self._chance = rule, floor, chance
        self.family, self.nature, self.reach = rule.family, rule.nature, rule.reach
        self.learns = rule.learns
        self.effect = rule.effect if rule.effect is Effect.DETERMINED else Effect.OTHER
        self.columns = rule_columns(chance, trials, int(np.count_nonzero(rule.columns.share)))

    def tally(self, blocks: Blocks) -> Tally:
        tally = self.rule.tally(blocks)
        tally[:, EXCESS] += (self.rule.columns.chance[0] - self._chance) * tally[:, TRIALS]
        return tally

    def resembles(self, other: Rule) -> bool:
        return isinstance(other, ClaimedRule) and self.rule.resembles(other.rule)

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        name, statement = self.rule.describe(column, rate)
        statement = statement.removesuffix(" (expected 50%)")  # of fair bits, not of a claim
        return name, f"{statement}; that leaves too little min-entropy ({self.floor})"

    def min_entropy(self, column: int, rate: float, trials: float) -> Measurement:
        if self.nature is Nature.KNOWN_GENERATOR:
            return Measurement(0, 0)
        return super().min_entropy(column, rate, trials)

    def finding(self, score: Score, history: History) -> Finding:
        if not isinstance(self.rule, Tone):
            return super().finding(score, history)
        period_bits = self.rule.finding(score, history).period_bits
        return replace(super().finding(score, history), period_bits=period_bits)


class ClaimedSamples(ClaimedRule):
    """An XOR rule that hits where it gets every bit of a sample right, as one value would."""

    def __init__(self, rule: XorRule, floor: Floor) -> None:
        super().__init__(rule, floor, floor.chance, 8 * BLOCK / floor.width)
        self._relation, self._width = rule.relation, floor.width

    def tally(self, blocks: Blocks) -> Tally:
        misses = self._relation.misses(blocks)
        tally = scratch_tally(blocks.count, NARROW)
        _count(misses, 8 * blocks.position, self._width, self._chance, tally)
        return tally

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        """Only whole samples were counted, so the rule's own words, about bits, seldom hold."""
        name, statement = super().describe(column, rate)
        if rate > 0.999:
            return name, statement
        lags = self._relation.lags
        guess = f"the bit {lags[0]:,} before" if len(lags) == 1 else f"{len(lags)} earlier ones"
        return name, self.broken(column, rate, f"a whole sample, each bit from {guess},")


def against_floor(floor: Floor, rule: Rule) -> Rule | None:
    """Return the rule as a floor can judge it, if it can."""
    width = floor.width
    match rule:
        case XorRule() if (rule.relation.order, rule.relation.lanes) != (AS_WRITTEN, EVERY_LANE):
            return None
        case XorRule() if width > 1:
            return ClaimedSamples(rule, floor)
        case XorRule() | Tone() if width == 1:
            return ClaimedRule(rule, floor, floor.chance, 8 * BLOCK)
        case KnownGenerator() if 8 % width == 0:
            chance = WINDOW * floor.chance ** (8 / width)  # it guesses so many values of a byte
            return ClaimedRule(rule, floor, chance, BLOCK) if chance < 0.9 else None
    return None


@kernel
def _count(misses: Words, first_bit: int, width: int, chance: float, tally: Tally) -> None:
    """Tally the samples that lie wholly within each block."""
    for row in range(len(tally)):
        start = 8 * BLOCK * row
        start += -(first_bit + start) % width
        hits, trials = 0, (8 * BLOCK * (row + 1) - start) // width
        for bit in range(start, start + trials * width, width):
            last = bit + width - 1
            word = shift_in(misses[bit >> 6], misses[last >> 6], np.uint64(~last & 63))
            hits += word & low_bits(width) == 0
        tally[row, EXCESS, 0], tally[row, TRIALS, 0] = hits - trials * chance, trials
