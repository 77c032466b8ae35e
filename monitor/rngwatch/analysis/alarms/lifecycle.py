"""When a stream's quality alarm opens, changes, clears and reopens. One fault is one alarm."""

from collections.abc import Callable

from rngwatch.analysis.alarms.alarm import Alarm, AlarmEvent, Change
from rngwatch.analysis.alarms.diagnosis import Diagnosis
from rngwatch.analysis.finding import Finding

# A fault that returns within so many quiet stretches is the same one. Single events lie far apart.
SOON, SOON_IF_SPORADIC = 8, 1024


class Lifecycle:
    """A stream's quality alarm. It clears only at the end of a span."""

    def __init__(self, diagnose: Callable[[Alarm | None], Diagnosis]) -> None:
        self.alarm: Alarm | None = None  # while it is active
        self._fired = False  # whether anything was found in this span
        self._diagnose = diagnose
        self._diagnosis: Diagnosis | None = None
        self._watching_since = 0

    @property
    def is_all_repeated(self) -> bool:
        return bool(self.alarm and self._diagnosis and self._diagnosis.is_all_repeated)

    def resume(self, alarm: Alarm, at_bit: int) -> None:
        self._diagnosis, self.alarm, self._watching_since = self._diagnose(alarm), alarm, at_bit

    def found(self, finding: Finding) -> list[AlarmEvent]:
        diagnosis, self._fired = self._diagnosis, True
        change: Change | None = None
        if not diagnosis or not (self.alarm or self._is_soon(finding, diagnosis)):
            diagnosis = self._diagnosis = self._diagnose(None)
            change = "opened"
        elif not self.alarm:
            change = "reopened"
        diagnosis.consider(finding)
        return self._news(diagnosis, change)

    def close_span(self, at_bit: int) -> list[AlarmEvent]:
        """Return what the end of a span, or of the stream, changes of the alarm."""
        diagnosis = self._diagnosis
        if not (diagnosis and self.alarm):
            return []
        if self._fired:
            self._fired, self._watching_since = False, at_bit
            diagnosis.close_span()
        diagnosis.advance(at_bit)
        if at_bit < diagnosis.quiet_bit:
            return self._news(diagnosis)
        self.alarm = None
        return [AlarmEvent("cleared", diagnosis.alarm)]

    def _is_soon(self, finding: Finding, diagnosis: Diagnosis) -> bool:
        soon = SOON_IF_SPORADIC if finding.sporadic and diagnosis.sporadic else SOON
        quiet_bits = diagnosis.quiet_bit - self._watching_since
        return finding.at_bit - self._watching_since <= soon * quiet_bits

    def _news(self, diagnosis: Diagnosis, change: Change | None = None) -> list[AlarmEvent]:
        before, self.alarm = self.alarm, diagnosis.alarm
        if not change and self.alarm == before:
            return []
        escalated = before is not None and before.severity != self.alarm.severity
        return [AlarmEvent(change or ("escalated" if escalated else "updated"), self.alarm)]
