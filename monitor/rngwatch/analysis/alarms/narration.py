"""Words on what a cause has done to the samples, which are kept up to date while it lasts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from rngwatch.analysis.finding import Finding
from rngwatch.analysis.history import SPAN_BITS

_STALE = 1.15  # times by which a figure must change to be told anew; each change is an event
_ENOUGH = 8192  # samples, for figures that more would not sharpen


class Phrase(NamedTuple):
    words: str
    name: str  # for the cause, if this says better than a predictor's name what it is
    figure: float = 1.0
    period_bits: float | None = None


@dataclass(frozen=True)
class Narration:
    phrases: list[Phrase]
    samples: int  # that it was made from

    def __str__(self) -> str:
        return ", and ".join(phrase.words for phrase in self.phrases)

    @property
    def naming(self) -> Phrase | None:
        """The phrase that names the cause, if any does."""
        return next((phrase for phrase in self.phrases if phrase.name), None)

    def outdates(self, old: "Narration") -> bool:
        if self.samples < min(old.samples, _ENOUGH):
            return False
        if old.samples < min(self.samples / 2, _ENOUGH) or len(self.phrases) > len(old.phrases):
            return True
        return any(
            new.name != was.name or not was.figure / _STALE <= new.figure <= was.figure * _STALE
            for new, was in zip(self.phrases, old.phrases, strict=False)
        )


Narrate = Callable[[int, int], Narration | None]
"""What stands out in the samples between two positions."""


class Narrator:
    """One cause's narration. It looks again when the cause has lasted twice as long, or a span."""

    def __init__(self) -> None:
        self.narration: Narration | None = None
        self._due_bit = 0

    def look(self, narrate: Narrate, onset_bit: int, at_bit: int) -> None:
        if at_bit < self._due_bit:
            return
        length = at_bit - onset_bit
        self._due_bit = at_bit + min(length, SPAN_BITS // 2)
        # An onset is only about right, and what came before it would water the figures down.
        new = narrate(onset_bit + min(length // 4, SPAN_BITS // 64), at_bit)
        if new and (not self.narration or new.outdates(self.narration)):
            self.narration = new


def narrated(finding: Finding, narration: Narration | None) -> Finding:
    """Return the finding with the narration before its own words, and under its name."""
    if not narration or finding.is_outright:
        return finding
    statement = f"{narration}; {finding.statement}"
    if not (naming := narration.naming):
        return replace(finding, statement=statement)
    statement = statement if finding.min_entropy else str(narration)  # or it adds a mere symptom
    return replace(
        finding, statement=statement, predictor=naming.name, period_bits=naming.period_bits
    )
