"""Which of a stream's bytes every detector has looked at."""

from rngwatch.analysis.blocks import LONG_BLOCK
from rngwatch.analysis.models.baseline.baseline import Baseline
from rngwatch.analysis.models.baseline.learning import Learning
from rngwatch.analysis.models.claim.claim import Claim
from rngwatch.analysis.models.expectation import Expectation
from rngwatch.analysis.models.fair import Fair, fair_predictors
from rngwatch.analysis.predictors.adaptive_proportion import SAMPLE_WINDOW
from rngwatch.analysis.stream import Analysis


class JudgedBytes:
    """The judged positions of one analysis. Make it before the analysis has had any bytes."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        # A baseline's detectors begin where its training ends.
        self._start = analysis.expect.size if isinstance(analysis.expect, Learning) else 0
        self._blocks: set[int] = set()

    def positions(self, had_last_look: bool) -> range:
        """Return the judged bytes: those in complete blocks, or all after the last look."""
        expect, size = self._analysis.expect, self._analysis.bits // 8
        if isinstance(expect, Learning):
            return range(0)
        self._blocks = self._blocks or _block_sizes(expect)
        unfinished = 0 if had_last_look else max(size % block for block in self._blocks)
        return range(self._start, size - unfinished)


def _block_sizes(expect: Expectation) -> set[int]:
    """Return the numbers of bytes that a model's detectors take at a time."""
    match expect:
        case Fair(sample_bits=width):
            predictors = fair_predictors(width)
        case Claim(width=width):
            predictors = expect.predictors()
        case Baseline():
            predictors, width = [*expect.predictors], None
        case _:
            raise TypeError(f"the blocks of {type(expect).__name__} are not known")
    window = SAMPLE_WINDOW * (width or 1) // 8
    return {LONG_BLOCK, window, *(each.block_bytes for each in predictors)}
