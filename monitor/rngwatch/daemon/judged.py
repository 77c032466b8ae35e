"""Which of a stream's bytes every detector has looked at."""

from rngwatch.analysis.blocks import LONG_BLOCK
from rngwatch.analysis.models.baseline.learning import Learning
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
        self._blocks = self._blocks or {LONG_BLOCK, *expect.block_sizes()}
        unfinished = 0 if had_last_look else max(size % block for block in self._blocks)
        return range(self._start, size - unfinished)
