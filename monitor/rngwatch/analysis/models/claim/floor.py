"""A floor under the min-entropy of raw noise, and the detectors of repeats that it allows."""

import math
from dataclasses import dataclass

from rngwatch.analysis.finding import Detector
from rngwatch.analysis.history import PAST_BYTES
from rngwatch.analysis.models.claim.anchors import LONGEST_GUESS, NoiseAnchors
from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.match import HIT_BITS, Match
from rngwatch.analysis.predictors.repetition_count import RepetitionCount
from rngwatch.analysis.predictors.shared_repeats import Owner, SharedRepeats

_STRICTEST_CUTOFF = 210  # bits of surprise, at the largest budget that can be set


@dataclass(frozen=True)
class Floor:
    """A lower bound on the min-entropy of each `width`-bit sample, given its past."""

    min_entropy: float
    width: int
    is_claimed: bool = True  # or else it comes from a baseline

    def __str__(self) -> str:
        return (
            f"claimed {self.min_entropy:g}" if self.is_claimed else f"floor {self.min_entropy:.3g}"
        )

    @property
    def chance(self) -> float:
        """The highest chance that a guess of one value may have."""
        return 2**-self.min_entropy

    def surprise(self, size: int) -> float:
        """Return the least surprise of `size` bytes, in nats. Partial samples count nothing."""
        samples = (8 * size - self._most_cut_bits) // self.width
        return max(samples, 0) * self.min_entropy * math.log(2)

    @property
    def guess_bytes(self) -> int:
        """The number of bytes that hold as much surprise as the 8 guessed of a fair source."""
        samples = math.ceil(HIT_BITS / self.min_entropy)
        return math.ceil((samples * self.width + self._most_cut_bits) / 8)

    def detectors(
        self, owner: Owner, shared: SharedRepeats | None, start: int = 0
    ) -> list[Detector]:
        """Return the repeat detectors that fit in the history, watching from byte `start` on.

        They take half the health share.
        """
        found: list[Detector] = []
        per_bit = self.min_entropy / self.width
        if _STRICTEST_CUTOFF / per_bit < 8 * PAST_BYTES:
            widths = (1, 8) if self.width == 1 else (self.width,)
            share = shares.HEALTH / 2 / len(widths)
            found += [RepetitionCount(each, each * per_bit, share, 8 * start) for each in widths]
        if self.guess_bytes <= LONGEST_GUESS:
            found.append(Match(owner, shared, NoiseAnchors(self.guess_bytes, start)))
        return found

    @property
    def _most_cut_bits(self) -> int:
        return self.width - math.gcd(self.width, 8)
