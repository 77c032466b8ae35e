"""One fault's best explanation so far, out of all that the predictors have found."""

from collections.abc import Callable
from dataclasses import replace

from monitor.alarms import Alarm
from monitor.detection.finding import EXACT_REPEAT, Finding
from monitor.detection.history import SPAN_BITS, History

# Rival explanations of the bits between two positions.
Review = Callable[[int, int], list[Finding]]
# Words to end the sentence with, given the explanation and the onset.
Advice = Callable[[Finding, int], str]

_BETTER = 1.25  # times the merit, to replace an explanation; so a steady fault's soon stays put
_SURELY = 4  # standard errors; a lasting warning is measured thousands of times
_REVIEW_EVERY = 64 * SPAN_BITS  # in case the fault changes while the same predictors see it


class Diagnosis:
    """Reviews cost more than watching, so they stop once they have nothing new to look at."""

    def __init__(
        self, history: History, review: Review, advice: Advice, earlier: Alarm | None = None
    ) -> None:
        self.alarm = earlier
        self._history, self._review, self._advice = history, review, advice
        self._best: Finding | None = None
        self._inherited = earlier is not None  # its positions are those of an earlier run
        self._families: set[str] = set()
        self._repeats: list[Finding] = []  # exact repeats that may still be going on
        self._suspect_bit: int | None = None  # where the next review starts
        self._reviewed_bit = 0

    @property
    def sporadic(self) -> bool:
        return self._best is not None and self._best.sporadic

    def consider(self, finding: Finding) -> None:
        fresh = finding.family not in self._families
        self._families.add(finding.family)
        if finding.period:
            self._repeats.append(finding)
        young = self._best is None or self._best.onset_bit >= 8 * self._history.first
        grave = self.alarm and self.alarm.severity == "warning" and finding.criticality > _SURELY
        if fresh or young or grave or finding.at_bit >= self._reviewed_bit + _REVIEW_EVERY:
            starts = [finding.onset_bit, self._suspect_bit]
            starts += [self._best.onset_bit] if self._best and young else []
            self._suspect_bit = min(start for start in starts if start is not None)
        due = fresh or grave or finding.at_bit >= 2 * self._reviewed_bit - finding.onset_bit
        self._choose([finding, *(self._rivals(finding.at_bit) if due else [])], finding.at_bit)

    def close_span(self) -> None:
        """Predictors that fired have rested since, so the rest of the span has news."""
        self._choose(self._rivals(self._history.bits), self._history.bits)
        self._suspect_bit = None
        self._repeats = [self._best] if self._best and self._best.period else []

    def _rivals(self, at_bit: int) -> list[Finding]:
        self._repeats = [self._lengthened(repeat, at_bit) for repeat in self._repeats]
        if self._suspect_bit is None:
            return self._repeats
        self._reviewed_bit = at_bit
        return self._repeats + self._review(self._suspect_bit, at_bit)

    def _lengthened(self, repeat: Finding, at_bit: int) -> Finding:
        end = repeat.at_bit // 8
        more = 8 * self._history.repeats_after(end, at_bit // 8, repeat.period)
        if not more:
            return repeat
        growth = (8 * end + more - repeat.onset_bit) / (repeat.at_bit - repeat.onset_bit)
        return replace(repeat, at_bit=8 * end + more, nats=repeat.nats * growth)

    def _choose(self, findings: list[Finding], at_bit: int) -> None:
        if not findings:
            return
        rival, best, alarm = max(findings, key=lambda each: each.merit), self._best, self.alarm
        critical = alarm is not None and alarm.severity == "critical"
        escalates = not critical and rival.criticality > _SURELY
        if best and not escalates and rival.merit < _BETTER * best.merit:
            return
        self._best = rival
        if best and best.simplicity == EXACT_REPEAT and rival.family == best.family:
            if rival.onset_bit > best.at_bit or rival.family == "match":
                return  # the sentence keeps to the first repeat
        onset = self._onset(rival)
        since = (
            rival.onset_bit
            if self._inherited or rival.onset_bit > 8 * self._history.first
            else onset
        )
        summary = f"{rival.statement}, since about bit {since:,}{self._advice(rival, onset)}"
        severity = "critical" if critical or rival.criticality > 0 else "warning"
        at_bit = alarm.at_bit if alarm else at_bit
        self.alarm = Alarm("quality", severity, rival.predictor, at_bit, onset, summary)

    def _onset(self, rival: Finding) -> int:
        """A better explanation places the onset better, if it can see back that far."""
        if not self.alarm:
            return rival.onset_bit
        sees = self.alarm.onset_bit >= 8 * self._history.first and not self._inherited
        return (
            rival.onset_bit
            if sees and rival.onset_bit < self.alarm.at_bit
            else self.alarm.onset_bit
        )
