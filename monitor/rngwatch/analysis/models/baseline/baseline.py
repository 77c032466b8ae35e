"""The model of a source that should stay like its known-good captures, and its detectors."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rngwatch.analysis.alarms.diagnosis import LEAST_NATS
from rngwatch.analysis.alarms.narration import Narration
from rngwatch.analysis.alarms.review import review
from rngwatch.analysis.cusum.group import groups
from rngwatch.analysis.cusum.power import Sensitivity
from rngwatch.analysis.cusum.predictor import Predictor
from rngwatch.analysis.finding import Detector, Finding
from rngwatch.analysis.history import History
from rngwatch.analysis.models.baseline.drift import Drift
from rngwatch.analysis.models.baseline.entropy_loss import LossMeter, MeteredGroup
from rngwatch.analysis.models.baseline.gauges import CODE_LENGTH, Counter, bit_counters
from rngwatch.analysis.models.baseline.leeway import with_leeway
from rngwatch.analysis.models.baseline.range_check import DOWN, UP, RangeCheck
from rngwatch.analysis.models.baseline.ranges import HealthyRange
from rngwatch.analysis.models.baseline.sample_gauges import ECHOES, SampleProfile, sample_counters
from rngwatch.analysis.models.baseline.stuck_bits import StuckBits
from rngwatch.analysis.models.baseline.tree import MOST_COST, FrozenTree
from rngwatch.analysis.models.claim.claim import PREDICTOR_SHARE, SERIOUS_LOSS, Claim
from rngwatch.analysis.models.claim.floor import Floor
from rngwatch.analysis.models.samples.changes import narrate
from rngwatch.analysis.models.samples.windows import reaches
from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.ctw_exact import ExactTree
from rngwatch.analysis.predictors.shared_repeats import Owner, SharedRepeats
from rngwatch.analysis.scouts.scouts import Scouts
from rngwatch.config.analysis import DEFAULT_DRIFT

_SMALLEST_SERIOUS_LOSS = 0.05  # bits a bit that a pass must rule out, even at a low entropy
_MOST_MARGIN = 0.5  # bits a sample, between a baseline's min-entropy and its floor
# Bits by which the best guess may lead the linear one, and that still speak for it.
_MOST_LEAD = 1.0
_GAUGE_SHARE, _BIT_SHARE, _FLOOR_SHARE = (PREDICTOR_SHARE * part for part in (0.75, 0.01, 0.24))
_SPARE_SHARE = shares.EXACT_TREE - _BIT_SHARE


def floor_under(min_entropy: float, margins: float = 1) -> float:
    """Return the floor of a source with this min-entropy. A margin is a tenth, or half a bit."""
    return min_entropy - margins * min(SERIOUS_LOSS * min_entropy, _MOST_MARGIN)


@dataclass(frozen=True, eq=False)
class Baseline:
    """What was learned, and last the two settings that say how it is applied.

    One of format version 1 has no `min_entropy` and no `samples`, and its limits are final.
    """

    tree: FrozenTree
    limits: Mapping[str, HealthyRange]  # by gauge, without their leeway
    sample_bits: int | None
    bits: int  # that it was learned from
    captures: int
    min_entropy: float | None = None  # in bits a sample: the lowest capture's figure
    samples: SampleProfile | None = None  # if they are wider than a bit
    claim: Claim | None = None
    drift: float | None = None  # in percent

    @property
    def counted_bits(self) -> int:
        return self.sample_bits or 1

    @cached_property
    def repeat_floor(self) -> Floor:
        """The floor for runs and copies: half the least min-entropy of any string, or less.

        It is rounded down to one of few values, so that like devices look for clones alike.
        """
        width = self.counted_bits
        least = min(self.tree.min_entropy(), (self.min_entropy or math.inf) / width)
        floor = Floor(width * 2 ** (math.floor(2 * math.log2(least)) / 2 - 1), width, False)
        return self.claim.floor if self.claim else floor

    @cached_property
    def floor(self) -> Claim:
        """The claim that the samples are held to: the user's, or else the baseline's own."""
        if self.claim:
            return replace(self.claim, share=_FLOOR_SHARE)
        if not self.min_entropy:  # on the exact tree's share, so that its ranges keep all theirs
            return Claim(self.repeat_floor.min_entropy, self.counted_bits, False, (), _SPARE_SHARE)
        floor = floor_under(self.min_entropy)
        return Claim(floor, self.counted_bits, False, self._near_chances(floor), _FLOOR_SHARE)

    @cached_property
    def checks(self) -> list[RangeCheck]:
        """The range checks. For bits, the code length is first and the share of ones second."""
        found = counters(self.tree, self.samples)
        share = _GAUGE_SHARE if self.min_entropy or self.claim else PREDICTOR_SHARE
        return [RangeCheck(each, self._limits(each), share / len(found)) for each in found]

    def detectors(
        self, owner: Owner, shared: SharedRepeats | None, start: int = 0
    ) -> list[Detector]:
        found = groups([*self.checks, *self.floor.predictors(), *self._dead_bits], start)
        meter = self._meter()
        judges: Sequence[Detector] = (
            [MeteredGroup(each, meter) for each in found] if meter else found
        )
        return [
            *self.repeat_floor.detectors(owner, shared, start),
            self.floor.proportion(start),
            *judges,
            Drift(self.checks, self.narrate, self.bits, start),
        ]

    def exact_tree(self, depth: int, window: int) -> ExactTree:
        """Its depth and window are settings, so only a claim can say what it may hit."""
        if self.claim:
            return self.claim.exact_tree(depth, window)
        return ExactTree(depth, window, judged=False)

    def scouts(self) -> Scouts:
        return self.floor.scouts()

    def block_sizes(self) -> set[int]:
        return self.floor.block_sizes() | {check.block_bytes for check in self.checks}

    def review(self, history: History, onset_bit: int, at_bit: int) -> list[Finding]:
        changes = review(self.checks, history, onset_bit, at_bit)
        if meter := self._meter():
            changes = [meter.with_entropy(change, history) for change in changes]
        proved = self.floor.review(history, onset_bit, at_bit)
        return changes + [finding for finding in proved if finding.nats > LEAST_NATS]

    def narrate(self, history: History, start_bit: int, stop_bit: int) -> Narration | None:
        if not self.samples:
            return self.floor.narrate(history, start_bit, stop_bit)
        return narrate(history, start_bit, stop_bit, self.counted_bits, self.samples.summary)

    def advice(self, finding: Finding, onset_bit: int) -> str:
        return self.floor.advice(finding, onset_bit)

    def surprise(self, message: bytes) -> float:
        return self.repeat_floor.surprise(len(message))

    def sensitivity(self, bits: int, budget: float, chance: float) -> Sensitivity:
        if self.samples:
            return self.floor.sensitivity(bits, budget, chance)
        code_length, ones, *_ = self.checks
        entropy = MOST_COST * self.limits[CODE_LENGTH].usual
        loss = max(SERIOUS_LOSS * entropy, min(_SMALLEST_SERIOUS_LOSS, entropy / 2))
        needed = code_length.bits_needed(DOWN, loss / MOST_COST, budget, chance)
        bias, cost = (
            min(max(each.smallest_change(side, bits, budget, chance) for side in (UP, DOWN)), 1)
            for each in (ones, code_length)
        )
        return Sensitivity(
            bias,
            f"A change of {100 * bias:.2g} percentage points in the share of ones, or of"
            f" {MOST_COST * cost:.2g} bit a bit in the code length,",
            max(0, needed - bits, self._claim_needs(bits, budget, chance)),
            f"a fall of {loss:.2g} bit a bit in the code length",
        )

    def _claim_needs(self, bits: int, budget: float, chance: float) -> int:
        return self.floor.sensitivity(bits, budget, chance).more_bits_needed if self.claim else 0

    def _limits(self, counter: Counter) -> Mapping[str, HealthyRange]:
        if self.min_entropy is None and self.drift is None:
            return self.limits
        percent = DEFAULT_DRIFT if self.drift is None else self.drift
        return with_leeway(counter.gauges, self.limits, percent / 100)

    def _near_chances(self, floor: float) -> tuple[float, ...]:
        """Return what the floor allows each window of the linear predictor: its own margin.

        Wide codes let one value hit more often than its window does for each of its values. So a
        window would otherwise break the floor long after the noise had.
        """
        if not (self.samples and self.min_entropy):
            return ()
        allowed = np.array(self.samples.near_rates) * 2 ** (self.min_entropy - floor)
        most = (2 * np.array(reaches(self.counted_bits)) + 1) * 2**-floor
        return tuple(allowed.clip(most * 2**-_MOST_LEAD, most).tolist())

    def _meter(self) -> LossMeter | None:
        return None if self.samples else LossMeter(self.tree, self.limits, decides=not self.claim)

    @cached_property
    def _dead_bits(self) -> list[Predictor]:
        """The critical checks of single bits of wide samples."""
        if (width := self.counted_bits) == 1:
            return []
        runs = self.samples.longest_runs if self.samples else self._likely_runs()
        flip = self.samples.summary.flip if self.samples else 0
        stuck = StuckBits(runs, self.bits // width, flip, _BIT_SHARE / 2)
        found: list[Predictor] = [stuck] if stuck.is_of_use else []
        for counter in (each.counter for each in self.checks if each.family == ECHOES):
            if self.min_entropy and not self.claim:
                allowed = 2 ** (self.min_entropy - self.floor.min_entropy)
                limits = {
                    name: replace(each, low=1 - (1 - each.low) * allowed, high=each.high * allowed)
                    for name, each in self.limits.items()
                }
                found.append(RangeCheck(counter, limits, _BIT_SHARE / 2, is_critical=True))
        return found

    def _likely_runs(self) -> list[float]:
        """Return each bit's longest run in the captures, from its share of ones and its memory."""
        width = self.counted_bits
        lanes = [self.limits[f"lane {width - 1 - bit} of {width}"] for bit in range(width)]
        nats = math.log(self.bits / width)
        return [
            2 * nats * each.burst / max(min(each.usual, 1 - each.usual), 1e-9) for each in lanes
        ]


def counters(tree: FrozenTree, samples: SampleProfile | None) -> list[Counter]:
    return sample_counters(samples) if samples else bit_counters(tree)
