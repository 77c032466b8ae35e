"""The predictors that watch a source that should be fair."""

import math
from dataclasses import dataclass

from rngwatch.analysis.alarms.review import review, short_cycle
from rngwatch.analysis.cusum.group import PredictorGroup, groups
from rngwatch.analysis.cusum.power import Sensitivity
from rngwatch.analysis.cusum.predictor import CRITICAL_BIAS, Predictor
from rngwatch.analysis.finding import Detector, Finding
from rngwatch.analysis.history import History
from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.adaptive_proportion import AdaptiveProportion, window_bytes
from rngwatch.analysis.predictors.context import Context
from rngwatch.analysis.predictors.ctw_blocks import BlockTrees
from rngwatch.analysis.predictors.ctw_exact import ExactTree
from rngwatch.analysis.predictors.follower import Follower
from rngwatch.analysis.predictors.lag import Lag
from rngwatch.analysis.predictors.lane import USUAL_WIDTHS, Lane
from rngwatch.analysis.predictors.line_ends import LineEnds
from rngwatch.analysis.predictors.match import Match
from rngwatch.analysis.predictors.parity import Parity
from rngwatch.analysis.predictors.repetition_count import RepetitionCount
from rngwatch.analysis.predictors.shared_repeats import Owner, SharedRepeats
from rngwatch.analysis.predictors.short_repeat import ShortRepeat
from rngwatch.analysis.predictors.sign_runs import SignRuns, bias_power
from rngwatch.analysis.predictors.spread import Spread
from rngwatch.analysis.predictors.value import ByteValue, SampleValue
from rngwatch.analysis.predictors.words import LongWords, ShortWords
from rngwatch.analysis.scouts.schedule import SCOUTS
from rngwatch.analysis.scouts.scouts import Scouts

FROM_THE_START = 4096  # bits


def fair_predictors(sample_bits: int | None) -> list[Predictor]:
    return [each for team in _teams(sample_bits) for each in team]


def _teams(sample_bits: int | None) -> list[list[Predictor]]:
    """Those that share their counts stay together. The rest are apart, for a core to take each."""
    last: list[Predictor] = [Context(), Parity(), ByteValue(), BlockTrees()]
    if sample_bits and sample_bits not in (1, *USUAL_WIDTHS):
        last.append(Lane((sample_bits,), shares.SAMPLE_LANE))
    if sample_bits and sample_bits not in (1, 8):
        last.append(SampleValue(sample_bits))
    return [[SignRuns(), Follower(), LongWords()], [Lag()], [Lane(), ShortWords()], last]


@dataclass(frozen=True)
class Fair:
    """The model of whitened output: every bit is a fair coin."""

    sample_bits: int | None = None
    counted_bits = 1

    def detectors(self, owner: Owner, shared: SharedRepeats) -> list[Detector]:
        share = shares.HEALTH / 4
        width = self.sample_bits if self.sample_bits and self.sample_bits > 1 else None
        return [
            *(RepetitionCount(bits, bits, share) for bits in (1, width or 8)),
            *(AdaptiveProportion(bits, bits, share) for bits in (1, width) if bits),
            Match(owner, shared),
            # Saved sums are known by their places, so a new predictor comes last.
            *(group for team in _teams(self.sample_bits) for group in groups(team)),
            PredictorGroup([Spread(), ShortRepeat(shared), LineEnds()]),
        ]

    def exact_tree(self, depth: int, window: int) -> ExactTree:
        return ExactTree(depth, window)

    def scouts(self) -> Scouts:
        return Scouts(SCOUTS)

    def review(self, history: History, onset_bit: int, at_bit: int) -> list[Finding]:
        predictors = [*fair_predictors(self.sample_bits), Spread()]
        return review(predictors, history, onset_bit, at_bit) + short_cycle(history, at_bit)

    def narrate(self, history: History, start_bit: int, stop_bit: int) -> None:
        return None

    def block_sizes(self) -> set[int]:
        predictors = fair_predictors(self.sample_bits)
        return {window_bytes(self.sample_bits or 1), *(each.block_bytes for each in predictors)}

    def surprise(self, message: bytes) -> float:
        return 8 * len(message) * math.log(2)

    def sensitivity(self, bits: int, budget: float, chance: float) -> Sensitivity:
        power = bias_power(budget, chance)
        bias = power.smallest_bias(bits)
        more = max(0, power.bits_needed(CRITICAL_BIAS) - bits)
        return Sensitivity(
            bias, f"A bias of {100 * bias:.2g} percentage points", more, "a critical bias"
        )

    def advice(self, finding: Finding, onset_bit: int) -> str:
        """Point to raw noise, which is far from fair from its first bit but does not repeat."""
        if (
            finding.is_outright
            or finding.scouted
            or finding.criticality < 0
            or onset_bit > FROM_THE_START
        ):
            return ""
        return "; if this is raw noise, say what is healthy with --min-entropy or --baseline"
