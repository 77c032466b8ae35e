"""The model of a source with a claimed min-entropy, and the detectors that watch it."""

import math
from dataclasses import dataclass
from functools import partial

from rngwatch.analysis.alarms.narration import Narration
from rngwatch.analysis.alarms.review import review
from rngwatch.analysis.cusum.group import groups
from rngwatch.analysis.cusum.power import BiasPower, Sensitivity
from rngwatch.analysis.cusum.predictor import CRITICAL_BIAS
from rngwatch.analysis.finding import Detector, Finding, Nature
from rngwatch.analysis.history import History
from rngwatch.analysis.models.claim.bit_guesses import bit_predictors
from rngwatch.analysis.models.claim.claimed import Claimed
from rngwatch.analysis.models.claim.commonest import Commonest
from rngwatch.analysis.models.claim.exact_tree import ClaimedTree
from rngwatch.analysis.models.claim.floor import Floor
from rngwatch.analysis.models.claim.linear import Linear
from rngwatch.analysis.models.claim.rules import FAMILIES, against_floor
from rngwatch.analysis.models.claim.sample_lag import SampleLag
from rngwatch.analysis.models.samples.changes import narrate
from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.adaptive_proportion import AdaptiveProportion, window_bytes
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
    is_claimed: bool = True  # or else it is a baseline's floor
    near_chances: tuple[float, ...] = ()  # of the linear predictor's windows, if they are known
    share: float = PREDICTOR_SHARE

    @property
    def floor(self) -> Floor:
        return Floor(self.min_entropy, self.width, self.is_claimed)

    @property
    def counted_bits(self) -> int:
        return self.width

    def predictors(self) -> list[Claimed]:
        """Return new predictors: the one set that claims, baselines and entropy figures use."""
        floor, share = self.floor, self.share
        if self.width == 1:
            return bit_predictors(floor, share)
        linear = Linear(floor, share / 3, self.near_chances)
        return [SampleLag(floor, share / 3), Commonest(floor, share / 3), linear]

    def detectors(self, owner: Owner, shared: SharedRepeats) -> list[Detector]:
        return [*self.floor.detectors(owner, shared), self.proportion(), *groups(self.predictors())]

    def proportion(self, start: int = 0) -> AdaptiveProportion:
        return AdaptiveProportion(self.width, self.min_entropy, shares.HEALTH / 2, start)

    def exact_tree(self, depth: int, window: int) -> ExactTree:
        if self.width == 1:
            return ClaimedTree(depth, window, self.floor)
        return ExactTree(depth, window, judged=False)

    def scouts(self) -> Scouts:
        families = [family for family in FAMILIES if family != "tone" or self.width == 1]
        scouts = [scout for scout in SCOUTS if scout.family in families]
        return Scouts(scouts, partial(against_floor, self.floor))

    def block_sizes(self) -> set[int]:
        return {window_bytes(self.width), *(each.block_bytes for each in self.predictors())}

    def review(self, history: History, onset_bit: int, at_bit: int) -> list[Finding]:
        return review(self.predictors(), history, onset_bit, at_bit)

    def narrate(self, history: History, start_bit: int, stop_bit: int) -> Narration | None:
        return narrate(history, start_bit, stop_bit, self.width, None) if self.width > 1 else None

    def advice(self, finding: Finding, onset_bit: int) -> str:
        if finding.nature is Nature.EXACT_REPEAT:
            return f"; the min-entropy there is 0 ({self.floor})"
        return ""

    def surprise(self, message: bytes) -> float:
        return self.floor.surprise(len(message))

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
