"""One cause while it is being diagnosed: its best explanation so far, and when it held."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from rngwatch.analysis.alarms.alarm import Alarm, Cause, Severity, quality_alarm
from rngwatch.analysis.alarms.narration import Narrate, Narrator, narrated
from rngwatch.analysis.alarms.ranking import SHARPER, SURELY, outranks, shows_less
from rngwatch.analysis.alarms.symptoms import accounts_for
from rngwatch.analysis.finding import Effect, Finding, Nature
from rngwatch.analysis.history import PAST_BYTES, SPAN_BITS, History
from rngwatch.support.text import place_of

Advice = Callable[[Finding, int], str]
"""Words to end the sentence with, given the explanation and the fault's onset."""

QUIET_WAITS = 6  # times the longest wait for a detection, before a cause is over
_EDGE_BITS = 2**14  # from the oldest bit in sight, within which an onset may lie before that
_GUESS_BITS = 64  # by which a copy must have stopped, to be over


class Case:
    """All the findings that have one cause."""

    def __init__(self, finding: Finding, at_bit: int) -> None:
        self.best = finding
        self.at_bit = self._seen_bit = at_bit
        self._shown_bit = at_bit  # where the explanation itself last held, not just a symptom
        self.onset_bit = min(finding.onset_bit, at_bit)
        self.is_over = False
        self.longest_wait = at_bit - self.onset_bit
        self._told: Finding | None = None  # the finding whose words and size the cause has
        self._earliest_bit = finding.earliest_bit
        self._repeat: Finding | None = None  # the latest copy or run, which may yet grow the best
        self._is_critical = False
        self._recurs = False  # a copy or a run has come again, so its length says little
        self._recovered_bit: int | None = None
        self._narrator = Narrator()
        self._cycle_bits = 0  # if far copies come again at one distance, which it must outlast

    @property
    def quiet_bit(self) -> int:
        """The position at which it is over, unless it is seen again."""
        return quiet_bit(self._seen_bit + self._cycle_bits, self.longest_wait)

    def fills_span_before(self, bit: int) -> bool:
        """Return whether it is a run or a near copy of every bit in the span that ends there."""
        best = self.best
        return _is_measured(best) and best.onset_bit <= bit - SPAN_BITS and best.at_bit >= bit

    def holds(self, finding: Finding) -> bool:
        """Return whether the finding has this cause, as its symptom or as a deeper explanation."""
        best = self.best
        if _is_same(finding, best):
            return True
        if finding.effect is best.effect is Effect.STUCK and finding.onset_bit >= self._stop_bit:
            return False
        if finding.effect is best.effect and not (self.is_over and _is_steady(best)):
            return True
        if accounts_for(best, self._start_bit, self._stop_bit, finding):
            return True
        # What began after this was detected did not bring it about.
        its_stop = finding.at_bit if _is_measured(finding) else math.inf
        is_early = finding.start_bit < self.at_bit
        return is_early and accounts_for(finding, finding.start_bit, its_stop, best)

    def was_seen_by(self, bit: int) -> bool:
        """Return whether what passed for its symptoms went on after it, until about that bit."""
        return self._seen_bit > self._last_bit and bit < self.quiet_bit

    def advance(self, at_bit: int) -> None:
        """Note that nothing more was found up to here. Symptoms alone do not keep a cause alive."""
        self.is_over |= at_bit >= quiet_bit(self._shown_bit + self._cycle_bits, self.longest_wait)

    def see(self, finding: Finding) -> None:
        """Note that a detector has found it again."""
        self.longest_wait = max(self.longest_wait, finding.at_bit - _span_end(self._seen_bit))
        if finding.is_outright and finding.onset_bit > self.best.at_bit + _GUESS_BITS:
            self._recurs, self._recovered_bit = True, None
            if finding.distance == self.best.distance > PAST_BYTES:
                self._cycle_bits = 8 * finding.distance
        self._seen_bit = max(self._seen_bit, finding.at_bit)
        if _is_same(finding, self.best) or not _is_steady(self.best):
            self._shown_bit = self._seen_bit
            if self.is_over:
                self.is_over, self._told = False, None

    def weigh(self, findings: list[Finding], history: History) -> None:
        """Take the best of these explanations, if it is better, and the worst that any proves."""
        if not (findings := [each for each in findings if not self._predates(each)]):
            return
        repeat = next(filter(_is_measured, findings), None)
        if repeat and not (self._repeat and _is_within(repeat, self._repeat)):
            self._repeat = repeat
        rival = self._repeat or findings[0]
        for finding in findings:
            rival = finding if outranks(finding, rival, 1) else rival
        escalates = not self._is_critical and rival.criticality > SURELY
        same = rival.predictor == self.best.predictor and not (rival.scouted or self.best.scouted)
        if not self._told or escalates:
            self._adopt(rival, history)
        elif same and rival.is_outright:  # the sentence keeps to the first repeat
            self.best = max(self.best, rival, key=lambda each: (each.at_bit, each.merit))
        elif rival.merit > SHARPER * self.best.merit if same else outranks(rival, self.best):
            self._adopt(rival, history)
        for finding in findings:
            if shows_less(finding, self.best):
                self._adopt(finding, history)
        self._is_critical |= any(finding.criticality > SURELY for finding in findings)

    def absorb(self, other: "Case", history: History) -> None:
        """Take over a case that has turned out to have the same cause."""
        self.at_bit = min(self.at_bit, other.at_bit)
        self.onset_bit = min(self.onset_bit, other.onset_bit)
        self._seen_bit = max(self._seen_bit, other._seen_bit)
        self._shown_bit = max(self._shown_bit, other._shown_bit)
        self.longest_wait = max(self.longest_wait, other.longest_wait)
        self.is_over &= other.is_over
        self.weigh([other.best], history)
        self._is_critical |= other._is_critical

    def follow(self, history: History, at_bit: int) -> None:
        """Lengthen a copy or a run as far as it goes on, up to a position."""
        self.best = _lengthened(self.best, history, at_bit)
        self._repeat = self._repeat and _lengthened(self._repeat, history, at_bit)

    def close_span(self, history: History) -> None:
        """Note whether stuck output has recovered, and stayed so while its detector rested."""
        best, end = self.best, self.best.at_bit // 8
        if best.effect is not Effect.STUCK or self._recurs or self._recovered_bit is not None:
            return
        if history.first <= end - 8 and best.at_bit + _GUESS_BITS < history.bits:
            run = history.between(end - 8, end).tobytes()
            self._recurs = run in history.between(end, history.size).tobytes()
            self._recovered_bit = None if self._recurs else best.at_bit

    def narrate(self, narrate: Narrate) -> None:
        """Look at the samples in which it was last seen."""
        if not self.best.is_outright:
            self._narrator.look(narrate, self.onset_bit, max(self._seen_bit, self.best.at_bit))

    def cause(self, advice: Advice, sample_bits: int = 1) -> Cause:
        """Return the cause as it stands. Its sentence counts samples if they are wide."""
        told = narrated(self._told or self.best, self._narrator.narration)
        place = partial(place_of, sample_bits=sample_bits)
        end_bit = self._recovered_bit or (self._last_bit if self.is_over else None)
        statement = told.statement if end_bit is None else told.past_statement or told.statement
        when = f"since about {place(self.onset_bit)}"
        if self._start_bit < self.onset_bit:
            when += " or earlier"
            if self._start_bit > 0:
                when += f", perhaps from {place(self._start_bit)}"
        if end_bit is not None:
            ending = "recovered at" if self._recovered_bit else "was over by"
            when += f", and {ending} about {place(end_bit)}"
        severity: Severity = "critical" if self._is_critical else "warning"
        summary = f"{statement}, {when}{advice(told, self.onset_bit)}"
        size = float(f"{min(told.size.divergence / math.log(2), 1):.3g}")
        return Cause(
            severity,
            told.predictor,
            self.at_bit,
            self.onset_bit,
            summary,
            size,
            end_bit,
            told.period_bits,
            8 * told.distance or None if told.effect is Effect.DETERMINED else None,
        )

    @property
    def _last_bit(self) -> int:
        """Detectors rest once they have found something, so it may have lasted out that span."""
        return max(_span_end(self._shown_bit), self.best.at_bit)

    @property
    def _start_bit(self) -> int:
        return self.onset_bit if self._earliest_bit is None else self._earliest_bit

    @property
    def _stop_bit(self) -> float:
        if _is_measured(self.best) and not self._recurs:
            return self.best.at_bit
        return self._last_bit if self.is_over else math.inf

    def _predates(self, finding: Finding) -> bool:
        """Return whether this cause began before what the finding tells of, so is not due to it.

        A frozen buffer's messages may each pass for a boot, but a fixed seed did not cause them.
        """
        if finding.nature is Nature.FIXED_SEED and _is_measured(self.best):
            return finding.onset_bit > self.onset_bit + _GUESS_BITS
        is_other = (
            _is_steady(self.best) and _is_steady(finding) and not _is_same(finding, self.best)
        )
        return is_other and finding.start_bit >= _span_end(self.at_bit)

    def _adopt(self, rival: Finding, history: History) -> None:
        # A better explanation places the onset better, if it could see where that was.
        could_see = self.onset_bit >= 8 * history.first and not rival.may_be_older
        if rival.onset_bit < self.onset_bit or (could_see and rival.onset_bit < self.at_bit):
            self.onset_bit = rival.onset_bit
            if rival.may_be_older or rival.onset_bit > 8 * history.first + _EDGE_BITS:
                self._earliest_bit = rival.earliest_bit
        if not self._told:
            self.longest_wait = max(self.longest_wait, self.at_bit - self.onset_bit)
        self.best = self._told = rival
        self._shown_bit = max(self._shown_bit, rival.at_bit)
        self._is_critical |= rival.criticality > 0


def alarm_for(finding: Finding, advice: str = "") -> Alarm:
    """Return the quality alarm that one finding makes by itself."""
    case = Case(finding, finding.at_bit)
    case.weigh([finding], History())
    return quality_alarm([case.cause(lambda *_: advice)])


def quiet_bit(seen_bit: int, longest_wait: int) -> int:
    """Return the end of the span in which a fault that was last seen at a bit is over."""
    return _span_end(seen_bit) + max(SPAN_BITS, _span_end(QUIET_WAITS * longest_wait))


def stretched(repeat: Finding, onset_bit: int, at_bit: int) -> Finding:
    """Return the same finding over another stretch."""
    growth = (at_bit - onset_bit) / (repeat.at_bit - repeat.onset_bit)
    return replace(repeat, onset_bit=onset_bit, at_bit=at_bit, nats=repeat.nats * growth)


def _span_end(bit: int) -> int:
    return bit + -bit % SPAN_BITS


def _is_measured(finding: Finding) -> bool:
    """Return whether it is a copy of bytes so near that its end can be seen."""
    return 0 < finding.distance <= PAST_BYTES


def _is_same(finding: Finding, other: Finding) -> bool:
    return (finding.predictor, finding.value) == (other.predictor, other.value)


def _is_steady(finding: Finding) -> bool:
    """Return whether its fault, for as long as it lasts, is found again under the same name."""
    return finding.scouted or finding.effect is Effect.BIAS


def _is_within(repeat: Finding, other: Finding) -> bool:
    """Return whether it is the other run or copy again, as another detector has put it."""
    same = repeat.distance == other.distance and repeat.effect is other.effect
    return same and repeat.onset_bit < other.at_bit


def _lengthened(finding: Finding, history: History, at_bit: int) -> Finding:
    if not _is_measured(finding):
        return finding
    end = finding.at_bit // 8
    end += history.repeats_after(end, max(end, at_bit // 8), finding.distance)
    return stretched(finding, finding.onset_bit, 8 * end) if 8 * end > finding.at_bit else finding
