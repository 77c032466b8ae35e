"""When a stream's quality alarm opens, changes, clears and reopens. One fault is one alarm."""

from collections.abc import Callable

from rngwatch.analysis.alarms.alarm import Alarm, AlarmEvent, Change
from rngwatch.analysis.alarms.diagnosis import Diagnosis
from rngwatch.analysis.finding import Finding

LEAST_QUIET_BITS = 1 << 20
QUIET_WAITS = 6  # times the longest wait for a detection, before an alarm clears
# A fault that returns within so many quiet stretches is the same one. Single events lie far apart.
SOON, SOON_IF_SPORADIC = 8, 1024


class Lifecycle:
    def __init__(self, diagnose: Callable[[Alarm | None], Diagnosis]) -> None:
        self._diagnose = diagnose
        self._diagnosis: Diagnosis | None = None
        self._active = False
        self._longest_wait = 0
        self._watching_since: int | None = None  # None while predictors that fired are resting

    @property
    def alarm(self) -> Alarm | None:
        return self._diagnosis.alarm if self._diagnosis and self._active else None

    @property
    def fired(self) -> bool:
        """Whether anything was found in this span."""
        return self._active and self._watching_since is None

    def resume(self, alarm: Alarm, at_bit: int) -> None:
        self._diagnosis, self._active = self._diagnose(alarm), True
        self._longest_wait, self._watching_since = alarm.at_bit - alarm.onset_bit, at_bit

    def found(self, finding: Finding) -> list[AlarmEvent]:
        events = self.advance(finding.at_bit - 1)
        wait = finding.at_bit - (
            finding.at_bit if self._watching_since is None else self._watching_since
        )
        self._watching_since = None
        change: Change | None = None
        if self._diagnosis and not self._active:
            soon = SOON_IF_SPORADIC if finding.sporadic and self._diagnosis.sporadic else SOON
            change = "reopened"
            if wait > soon * self._quiet_bits:
                self._diagnosis = None
        if not self._diagnosis:
            self._diagnosis, self._longest_wait, change = self._diagnose(None), 0, "opened"
        before = self._diagnosis.alarm
        self._diagnosis.consider(finding)
        self._active = True
        if change == "opened" and self.alarm:
            wait = self.alarm.at_bit - self.alarm.onset_bit
        self._longest_wait = max(self._longest_wait, wait)
        return events + self._news(before, change)

    def close_span(self, at_bit: int) -> list[AlarmEvent]:
        """Note that the predictors start afresh here, and return any news of the alarm."""
        before, self._watching_since = self.alarm, at_bit
        if self._diagnosis:
            self._diagnosis.close_span()
        return self._news(before, None)

    def advance(self, at_bit: int) -> list[AlarmEvent]:
        """Note that nothing more was found up to here, and clear the alarm if that is enough."""
        alarm = self.alarm
        if (
            not alarm
            or self._watching_since is None
            or at_bit < self._watching_since + self._quiet_bits
        ):
            return []
        self._active = False
        return [AlarmEvent("cleared", alarm)]

    @property
    def _quiet_bits(self) -> int:
        return max(LEAST_QUIET_BITS, QUIET_WAITS * self._longest_wait)

    def _news(self, before: Alarm | None, change: Change | None) -> list[AlarmEvent]:
        alarm = self.alarm
        if not alarm or (not change and alarm == before):
            return []
        escalated = before is not None and before.severity != alarm.severity
        return [AlarmEvent(change or ("escalated" if escalated else "updated"), alarm)]
