"""One fault's best explanation so far, out of all that the predictors have found."""

from collections.abc import Callable
from dataclasses import replace

from rngwatch.analysis.alarms.alarm import Alarm, Severity
from rngwatch.analysis.finding import Finding, Nature
from rngwatch.analysis.history import SPAN_BITS, History

# Rival explanations of the bits between two positions.
Review = Callable[[int, int], list[Finding]]
# Words to end the sentence with, given the explanation and the alarm's onset.
Advice = Callable[[Finding, int], str]

# Times the merit that it takes to replace an explanation, and to measure the same one anew.
_BETTER, _SHARPER = 1.25, 3
_SURELY = 4  # standard errors, to escalate: a lasting warning is measured thousands of times
_REVIEW_EVERY = 64 * SPAN_BITS  # in case the fault changes while the same predictors see it


class Diagnosis:
    """The explanation of one alarm. Reviews are costly, so they stop once nothing is new."""

    def __init__(
        self, history: History, review: Review, advice: Advice, earlier: Alarm | None = None
    ) -> None:
        self.alarm = earlier
        self._history, self._review, self._advice = history, review, advice
        self._inherited = earlier is not None  # its positions are those of an earlier run
        self._best: Finding | None = None
        self._since_bit = 0  # when the best explanation began to hold
        self._symptoms: set[tuple[str, bool]] = set()
        self._repeats: list[Finding] = []  # exact repeats that may still be going on
        self._suspect_bit: int | None = None  # where this span's reviews start
        self._reviewed_bit = 0

    @property
    def sporadic(self) -> bool:
        return self._best is not None and self._best.sporadic

    def consider(self, finding: Finding) -> None:
        symptom = finding.family, finding.criticality > _SURELY
        news = symptom not in self._symptoms
        self._symptoms.add(symptom)
        if finding.period and (news or not (self._best and self._best.period)):
            self._repeats.append(self._traced_back(finding))
        young = self._best is not None and self._in_sight(self._since_bit)
        if news or young or finding.at_bit >= self._reviewed_bit + _REVIEW_EVERY:
            starts = finding.onset_bit, self._suspect_bit, self._since_bit if young else None
            self._suspect_bit = min(start for start in starts if start is not None)
        if news:
            self._choose([finding, *self._rivals(finding.at_bit)], finding.at_bit)
        elif self._best and finding.merit > self._best.merit:
            self._choose([finding], finding.at_bit)

    def close_span(self) -> None:
        """Review the rest of the span, in which the predictors that fired have rested."""
        self._choose(self._rivals(self._history.bits), self._history.bits)
        self._suspect_bit = None
        self._repeats = [self._best] if self._best and self._best.period else []

    def _in_sight(self, bit: int) -> bool:
        return bit >= 8 * self._history.first

    def _escalates(self, finding: Finding) -> bool:
        warning = self.alarm is not None and self.alarm.severity == "warning"
        return warning and finding.criticality > _SURELY

    def _rivals(self, at_bit: int) -> list[Finding]:
        self._repeats = [self._lengthened(repeat, at_bit) for repeat in self._repeats]
        if self._suspect_bit is None:
            return self._repeats
        self._reviewed_bit = at_bit
        return self._repeats + self._review(self._suspect_bit, at_bit)

    def _traced_back(self, repeat: Finding) -> Finding:
        """Return the repeat from its true start, which may lie where its detector rested."""
        start = -(-repeat.onset_bit // 8) + repeat.period
        if repeat.family == "match" or 8 * start > repeat.at_bit:
            return repeat
        start -= repeat.period + self._history.repeats_before(start, repeat.period)
        return _stretched(repeat, min(8 * start, repeat.onset_bit), repeat.at_bit)

    def _lengthened(self, repeat: Finding, at_bit: int) -> Finding:
        end = repeat.at_bit // 8
        end += self._history.repeats_after(end, at_bit // 8, repeat.period)
        return _stretched(repeat, repeat.onset_bit, max(8 * end, repeat.at_bit))

    def _choose(self, findings: list[Finding], at_bit: int) -> None:
        if not findings:
            return
        # A repeat is critical however short, so a warning's better evidence must not hide it.
        urgent = [
            each
            for each in findings
            if each.nature is Nature.EXACT_REPEAT and self._escalates(each)
        ]
        rival, best = max(urgent or findings, key=lambda each: each.merit), self._best
        same = best is not None and best.predictor == rival.predictor
        if best and same and (rival.period or rival.family == "match"):
            # The sentence keeps to the first repeat.
            self._best = max(best, rival, key=lambda each: each.merit)
        elif (
            not best
            or self._escalates(rival)
            or rival.merit > best.merit * (_SHARPER if same else _BETTER)
        ):
            self._adopt(rival, same, at_bit)

    def _adopt(self, rival: Finding, same: bool, at_bit: int) -> None:
        alarm = self.alarm
        first = 8 * self._history.first
        if not alarm or (
            not self._inherited
            and self._in_sight(alarm.onset_bit)
            and rival.onset_bit < alarm.at_bit
        ):
            onset = self._since_bit = rival.onset_bit  # a better explanation places it better
        else:
            onset = alarm.onset_bit
            # An explanation that fills most of what is in sight has probably held all along.
            fills_sight = first > 0 and rival.onset_bit < first + (at_bit - first) // 4
            if not self._best or rival.period or not (same or fills_sight):
                self._since_bit = rival.onset_bit
        self._best = rival
        new = alarm_for(replace(rival, onset_bit=self._since_bit), self._advice(rival, onset))
        severity = "critical" if alarm and alarm.severity == "critical" else new.severity
        at_bit = alarm.at_bit if alarm else at_bit
        self.alarm = replace(new, severity=severity, at_bit=at_bit, onset_bit=onset)


def alarm_for(finding: Finding, advice: str = "") -> Alarm:
    """Return the quality alarm that one finding makes. No other code builds one."""
    severity: Severity = "critical" if finding.criticality > 0 else "warning"
    summary = f"{finding.statement}, since about bit {finding.onset_bit:,}{advice}"
    return Alarm("quality", severity, finding.predictor, finding.at_bit, finding.onset_bit, summary)


def _stretched(repeat: Finding, onset_bit: int, at_bit: int) -> Finding:
    growth = (at_bit - onset_bit) / (repeat.at_bit - repeat.onset_bit)
    return replace(repeat, onset_bit=onset_bit, at_bit=at_bit, nats=repeat.nats * growth)
