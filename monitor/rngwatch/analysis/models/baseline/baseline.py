"""The model of a source that should stay like its known-good captures, and its detectors."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from rngwatch.analysis.alarms.review import review
from rngwatch.analysis.cusum.group import groups
from rngwatch.analysis.cusum.power import Sensitivity
from rngwatch.analysis.finding import Detector, Finding
from rngwatch.analysis.history import History
from rngwatch.analysis.models.baseline.entropy_loss import LossMeter, MeteredGroup
from rngwatch.analysis.models.baseline.gauges import CODE_LENGTH, counters
from rngwatch.analysis.models.baseline.range_check import DOWN, UP, RangeCheck
from rngwatch.analysis.models.baseline.ranges import HealthyRange
from rngwatch.analysis.models.baseline.tree import MOST_COST, FrozenTree
from rngwatch.analysis.models.claim.claim import PREDICTOR_SHARE, SERIOUS_LOSS
from rngwatch.analysis.models.claim.repeats import Floor
from rngwatch.analysis.predictors.ctw_exact import ExactTree
from rngwatch.analysis.predictors.shared_repeats import Owner, SharedRepeats
from rngwatch.analysis.scouts.scouts import Scouts

_SMALLEST_SERIOUS_LOSS = 0.05  # bits a bit that a pass must rule out, even at a low entropy


@dataclass(frozen=True, eq=False)
class Baseline:
    tree: FrozenTree
    limits: Mapping[str, HealthyRange]  # by gauge
    sample_bits: int | None
    bits: int  # that it was learned from
    captures: int

    @property
    def entropy(self) -> float:
        """The usual code length, which estimates the entropy, in bits a bit."""
        return MOST_COST * self.limits[CODE_LENGTH].usual

    @cached_property
    def min_entropy(self) -> float:
        return self.tree.min_entropy()

    @cached_property
    def floor(self) -> Floor:
        """The floor: half the tree's min-entropy or less, for memory that the tree does not see.

        It is rounded down to one of few values, so that like devices look for clones alike.
        """
        width = self.sample_bits or 1
        return Floor(width * 2 ** (math.floor(2 * math.log2(self.min_entropy)) / 2 - 1), width)

    @cached_property
    def predictors(self) -> list[RangeCheck]:
        """The range checks, with the code length first and the share of ones second."""
        found = counters(self.tree)
        return [RangeCheck(each, self.limits, PREDICTOR_SHARE / len(found)) for each in found]

    def detectors(
        self, owner: Owner, shared: SharedRepeats | None, start: int = 0
    ) -> list[Detector]:
        meter = LossMeter(self.tree, self.limits)
        return [
            *self.floor.detectors(owner, shared, start),
            *(MeteredGroup(group, meter) for group in groups(self.predictors, start)),
        ]

    def exact_tree(self, depth: int, window: int) -> ExactTree:
        return ExactTree(depth, window, judged=False)

    def scouts(self) -> Scouts:
        return Scouts([])

    def review(self, history: History, onset_bit: int, at_bit: int) -> list[Finding]:
        rivals = review(self.predictors, history, onset_bit, at_bit)
        meter = LossMeter(self.tree, self.limits)
        return [meter.with_entropy(rival, history) for rival in rivals]

    def advice(self, finding: Finding, onset_bit: int) -> str:
        return ""

    def surprise(self, message: bytes) -> float:
        return self.floor.surprise(len(message))

    def sensitivity(self, bits: int, budget: float, chance: float) -> Sensitivity:
        code_length, ones, *_ = self.predictors
        loss = max(SERIOUS_LOSS * self.entropy, min(_SMALLEST_SERIOUS_LOSS, self.entropy / 2))
        needed = code_length.bits_needed(DOWN, loss / MOST_COST, budget, chance)
        bias, cost = (
            min(max(each.smallest_change(side, bits, budget, chance) for side in (UP, DOWN)), 1)
            for each in (ones, code_length)
        )
        return Sensitivity(
            bias,
            f"A change of {100 * bias:.2g} percentage points in the share of ones, or of"
            f" {MOST_COST * cost:.2g} bit a bit in the code length,",
            max(0, needed - bits),
            f"a fall of {loss:.2g} bit a bit in the code length",
        )
