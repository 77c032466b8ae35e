"""What healthy means for a stream, and so what watches it."""

from typing import Protocol

from monitor.detection.finding import Detector, Finding
from monitor.detection.history import History
from monitor.errors import UserError
from monitor.predictors.fair import Fair
from monitor.predictors.shared_repeats import Owner, SharedRepeats
from monitor.settings import AnalysisSettings


class Expectation(Protocol):
    def detectors(self, owner: Owner, shared: SharedRepeats) -> list[Detector]:
        """New ones, for one stream, whose shares of the budget sum to at most 1."""

    def review(self, history: History, onset_bit: int, at_bit: int) -> list[Finding]:
        """Explanations of a stretch in which something fired."""

    def advice(self, finding: Finding, onset_bit: int) -> str:
        """What to add to an alarm's sentence."""


def expectation(settings: AnalysisSettings, sample_bits: int | None) -> Expectation:
    if settings.min_entropy or settings.baseline or settings.learn:
        raise UserError("only fair sources can be watched so far")
    return Fair(sample_bits)
