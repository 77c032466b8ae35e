"""What is known of one generator beyond the life of an analysis. It has no I/O."""

from collections.abc import Iterable

from rngwatch.analysis.models.baseline.file import from_text, to_text
from rngwatch.analysis.models.baseline.learning import Learning
from rngwatch.analysis.models.expectation import Expectation, fits
from rngwatch.analysis.predictors.boots import Boots, Start
from rngwatch.analysis.stream import Analysis


class Record:
    """The thread that judges the stream uses it. Any may read `baseline` and `boots.starts`."""

    def __init__(
        self, key: bytes, baseline: str | None = None, starts: Iterable[Start] = ()
    ) -> None:
        self.baseline = baseline
        """The one that was learned from the stream, as text."""
        self.boots = Boots(key, starts)
        self.is_recording = False
        """Such as a file, which begins alike whenever it is read."""
        self._learning = False

    def expectation(self, configured: Expectation) -> Expectation:
        """For a new analysis. Learning again would take whatever has gone wrong since as normal."""
        self._learning = isinstance(configured, Learning)
        if isinstance(configured, Learning) and self.baseline:
            learned = from_text(self.baseline)
            if fits(learned, configured.sample_bits):
                self._learning = False
                return learned
        return configured

    def keep_baseline(self, analysis: Analysis) -> None:
        """Take the baseline of an analysis that has just learned one."""
        if self._learning and analysis.baseline:
            self.baseline, self._learning = to_text(analysis.baseline), False
