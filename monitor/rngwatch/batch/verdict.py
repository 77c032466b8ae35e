"""The verdict on one input or unit. It passes only if there is no reason against it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from rngwatch.analysis.alarms.alarm import Alarm, Cause
from rngwatch.batch.report.wording import percent, sentence
from rngwatch.support.text import counted, place_of, printable

Verdict = Literal["pass", "fail", "inconclusive"]

WORST_FIRST: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
_MOST_SENTENCES = 4  # in a table's cell; a long file may hold hundreds of alarms


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """Return the worst of the verdicts, or a pass if there are none."""
    return min(verdicts, key=WORST_FIRST.index, default="pass")


@dataclass(frozen=True)
class Reason:
    """One thing that stands against a pass, unless the user allows it, and its alarm if any."""

    verdict: Verdict
    phrase: str
    alarm: Alarm | None = None
    is_hint: bool = False  # that the input may be misread, which is told first under any verdict

    @staticmethod
    def from_alarm(alarm: Alarm) -> "Reason":
        """Return the alarm as a reason. Only bad bits fail; bad delivery leaves them in doubt."""
        return Reason("fail" if alarm.kind == "quality" else "inconclusive", alarm.summary, alarm)


@dataclass(frozen=True, kw_only=True)
class Result:
    """What was found in one stream. `str()` gives the text that the commands print.

    >>> print(Result(stream="u7", bits=8, reasons=[Reason("inconclusive", "too few bits")]))
    u7: INCONCLUSIVE (8 bits)
      Too few bits.
    """

    stream: str
    bits: int
    reasons: Sequence[Reason]
    notes: Sequence[str] = ()
    counted_bits: int = 1  # in the unit that positions are told in
    more_bits_needed: int = 0
    smallest_bias: float | None = None  # that would have been caught, with `catch_chance`
    smallest_fault: str | None = None  # the same, as the subject of "… would have been caught"
    catch_chance: float | None = None

    @property
    def verdict(self) -> Verdict:
        return worst(reason.verdict for reason in self.reasons)

    @property
    def reason(self) -> str:
        """The reasons that decide the verdict, in one line."""
        verdict = self.verdict
        phrases = dict.fromkeys(
            each.phrase for each in self.reasons if each.verdict == verdict or each.is_hint
        )
        sentences = [sentence(phrase) for phrase in phrases]
        if rest := sentences[_MOST_SENTENCES:]:
            sentences[_MOST_SENTENCES:] = [f"And {counted(len(rest), 'more reason')}."]
        return " ".join(sentences) or "No fault found."

    @property
    def assurance(self) -> str:
        """A sentence on the least fault that would have been caught; empty if none would."""
        if not (self.smallest_fault and self.catch_chance) or (self.smallest_bias or 0) >= 0.5:
            return ""
        chance = percent(self.catch_chance)
        return f"{self.smallest_fault} would have been caught {chance} of the time."

    def __str__(self) -> str:
        verdict = self.verdict
        lines = [f"{self.stream}: {verdict.upper()} ({self.bits:,} bits)"]
        for reason in self.reasons:
            if (alarm := reason.alarm) and alarm.causes:
                lines += [line for cause in alarm.causes for line in self._lines("quality", cause)]
            elif alarm:
                lines += self._lines(alarm.kind, replace(alarm, summary=reason.phrase))
            elif reason.verdict == verdict or reason.is_hint:
                lines.append(sentence(reason.phrase))
        if verdict == "pass":
            found = "No critical fault found." if self.reasons else self.reason
            lines.append(f"{found} {self.assurance}".rstrip())
        lines += [note for note in self.notes if note not in lines]
        return "\n  ".join(map(printable, lines))

    def _lines(self, kind: str, found: Alarm | Cause) -> list[str]:
        where = f"at {place_of(found.at_bit, self.counted_bits)} ({found.predictor})"
        return [f"{found.severity} {kind} alarm {where}:", f"  {found.summary}"]
