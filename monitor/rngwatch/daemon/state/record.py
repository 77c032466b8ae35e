"""What is known of one generator beyond the life of an analysis. It has no I/O."""

from collections.abc import Iterable
from dataclasses import replace

from rngwatch.analysis.alarms.alarm import Alarm, AlarmEvent, Change
from rngwatch.analysis.models.baseline.baseline import Baseline
from rngwatch.analysis.models.baseline.file import from_text, to_text
from rngwatch.analysis.models.baseline.learning import Learning
from rngwatch.analysis.models.expectation import Expectation, fits
from rngwatch.analysis.predictors.boots import PREDICTOR, Boots, Start
from rngwatch.analysis.stream import Analysis
from rngwatch.formats.words import Packed

_STUCK = "repetition count"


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
        self._replaying: Alarm | None = None
        self._has_replayed = False

    def expectation(self, configured: Expectation, resumed: Alarm | None) -> Expectation:
        """For a new analysis. Learning again would take whatever has gone wrong since as normal."""
        self._replaying = resumed if resumed and resumed.predictor == PREDICTOR else None
        self._learning = isinstance(configured, Learning)
        if isinstance(configured, Learning) and self.baseline:
            learned = from_text(self.baseline)
            if fits(learned, configured.sample_bits):
                self._learning = False
                return learned
        return configured

    def boot(self, analysis: Analysis, configured: Expectation, certain: bool) -> None:
        """`configured` rather than learned, so that every boot has windows of the same length."""
        if certain and analysis.bits:
            self._replaying = None
        if not self.is_recording:
            self.boots.begin(analysis.bits, configured, analysis.budget, certain)

    def review(
        self, analysis: Analysis, packed: Packed, events: list[AlarmEvent]
    ) -> list[AlarmEvent]:
        """The analysis has just made these events of these bytes. Gives them with a boot's."""
        if self._learning and isinstance(analysis.expect, Baseline):
            self.baseline, self._learning = to_text(analysis.expect), False
        if self._replaying:
            # What follows a repeated start is a replay too, however fair it looks.
            events = [event for event in events if event.change != "cleared"]
            if not analysis.alarm:
                analysis.resume(self._replaying)
        if alarm := self.boots.feed(memoryview(packed)):
            events = events + self._raise(alarm, analysis)
        return events

    def _raise(self, alarm: Alarm, analysis: Analysis) -> list[AlarmEvent]:
        active = analysis.alarm
        change: Change = "reopened" if self._has_replayed else "opened"
        self._has_replayed = True
        if active and active.severity == "critical":
            # It stands. Output that is stuck begins alike whatever its seed, and may recover.
            self._replaying = None if active.predictor == _STUCK else active
            return []
        if active:
            change, alarm = "escalated", replace(alarm, at_bit=active.at_bit)
        self._replaying = alarm
        analysis.resume(alarm)
        return [AlarmEvent(change, alarm)]
