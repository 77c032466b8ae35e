"""The model of a source with a claimed min-entropy, and the detectors that watch it."""

import math
from dataclasses import dataclass
from functools import partial

from rngwatch.analysis.alarms.review import review
from rngwatch.analysis.cusum.group import groups
from rngwatch.analysis.cusum.power import BiasPower, Sensitivity
from rngwatch.analysis.cusum.predictor import CRITICAL_BIAS, Predictor
from rngwatch.analysis.finding import Detector, Finding, Nature
from rngwatch.analysis.history import History
from rngwatch.analysis.models.claim.bit_guesses import bit_predictors
from rngwatch.analysis.models.claim.commonest import Commonest
from rngwatch.analysis.models.claim.exact_tree import ClaimedTree
from rngwatch.analysis.models.claim.repeats import Floor
from rngwatch.analysis.models.claim.rules import FAMILIES, against_claim
from rngwatch.analysis.models.claim.sample_lag import SampleLag
from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.adaptive_proportion import AdaptiveProportion
from rngwatch.analysis.predictors.ctw_exact import ExactTree
from rngwatch.analysis.predictors.shared_repeats import Owner, SharedRepeats
from rngwatch.analysis.scouts.schedule import SCOUTS
from rngwatch.analysis.scouts.scouts import Scouts

# What the health tests, match, the exact tree, the scouts and the daemon leave of the budget.
PREDICTOR_SHARE = (
    1
    - shares.HEALTH
    - shares.MATCH
    - shares.EXACT_TREE
    - shares.SCOUTS
    - shares.REDELIVERY
    - shares.BOOTS
)
SERIOUS_LOSS = 0.1  # of the entropy: a file too short to show such a loss is inconclusive


@dataclass(frozen=True)
class Claim:
    """A claim that no sample, given its past, can be guessed with a chance above 2⁻ᴴ.

    H is `min_entropy`.
    """

    min_entropy: float
    width: int = 1

    def predictors(self) -> list[Predictor]:
        if self.width == 1:
            return bit_predictors(self.min_entropy, PREDICTOR_SHARE)
        kinds = (SampleLag, Commonest)
        return [kind(self.width, self.min_entropy, PREDICTOR_SHARE / 2) for kind in kinds]

    def detectors(self, owner: Owner, shared: SharedRepeats) -> list[Detector]:
        return [
            *Floor(self.min_entropy, self.width).detectors(owner, shared),
            AdaptiveProportion(self.width, self.min_entropy, shares.HEALTH / 2),
            *groups(self.predictors()),
        ]

    def exact_tree(self, depth: int, window: int) -> ExactTree:
        if self.width == 1:
            return ClaimedTree(depth, window, self.min_entropy)
        return ExactTree(depth, window, judged=False)

    def scouts(self) -> Scouts:
        families = [family for family in FAMILIES if family != "tone" or self.width == 1]
        scouts = [scout for scout in SCOUTS if scout.family in families]
        return Scouts(scouts, partial(against_claim, self.min_entropy, self.width))

    def review(self, history: History, onset_bit: int, at_bit: int) -> list[Finding]:
        return review(self.predictors(), history, onset_bit, at_bit)

    def advice(self, finding: Finding, onset_bit: int) -> str:
        if finding.nature is Nature.EXACT_REPEAT:
            return f"; the min-entropy there is 0 (claimed {self.min_entropy:g})"
        return ""

    def surprise(self, message: bytes) -> float:
        return Floor(self.min_entropy, self.width).surprise(len(message))

    def sensitivity(self, bits: int, budget: float, chance: float) -> Sensitivity:
        """Return what the simplest guesses would catch in `bits`. Those that learn take longer."""
        simplest, samples = self.predictors()[0], bits // self.width
        allowed = 2**-self.min_entropy
        serious = allowed ** (1 - SERIOUS_LOSS)
        if allowed > 0.5:  # a tenth of next to nothing would take too long to show
            serious = max(serious, min(allowed + CRITICAL_BIAS, (1 + allowed) / 2))
        spread = max(math.sqrt(rate * (1 - rate)) for rate in (allowed, serious))
        power = BiasPower(simplest.columns, 8 * simplest.block_bytes, budget, chance, spread=spread)
        excess = power.smallest_bias(samples)
        return Sensitivity(
            excess,
            f"A min-entropy of {abs(math.log2(min(allowed + excess, 1))):.4g} bits a sample, from"
            " bias or from repeated samples,",
            max(0, power.bits_needed(serious - allowed) * self.width - bits),
            f"a min-entropy of {-math.log2(serious):.3g}",
        )
