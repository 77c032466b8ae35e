"""What an alarm is, for everything that raises, stores or shows one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

Kind = Literal["quality", "silence", "transport"]
Severity = Literal["warning", "critical"]
Change = Literal["opened", "escalated", "updated", "cleared", "reopened"]


@dataclass(frozen=True)
class Cause:
    """One of the distinct things that are wrong with a stream's bits."""

    severity: Severity
    predictor: str
    at_bit: int  # its detection
    onset_bit: int
    summary: str
    size: float | None = None  # the entropy that it takes, in bits a bit
    end_bit: int | None = None  # once it is over
    period_bits: float | None = None  # of a tone
    distance_bits: int | None = None  # from a copy back to what it repeats


@dataclass(frozen=True)
class Alarm:
    """What is wrong with a stream in one respect. Positions count its decoded bits from 0.

    `at_bit` is the first detection and never changes, so with `kind` it identifies the alarm
    within its stream. The rest may sharpen as more evidence arrives. A quality alarm has its
    `causes`, the gravest first; `predictor` is that one's, and `summary` has all their sentences.
    """

    kind: Kind
    severity: Severity
    predictor: str
    at_bit: int
    onset_bit: int
    summary: str
    causes: tuple[Cause, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return it as JSON has it."""
        return {**vars(self), "causes": [dict(vars(cause)) for cause in self.causes]}

    def reworded(self, sentence: Callable[[Cause], str]) -> "Alarm":
        """Return this quality alarm with a new sentence for each cause."""
        causes = [replace(cause, summary=sentence(cause)) for cause in causes_of(self)]
        return replace(quality_alarm(causes), at_bit=self.at_bit, onset_bit=self.onset_bit)

    def moved(self, bits: int) -> "Alarm":
        """Return it with all its positions so many bits later."""
        causes = tuple(
            replace(
                cause,
                at_bit=cause.at_bit + bits,
                onset_bit=cause.onset_bit + bits,
                end_bit=cause.end_bit and cause.end_bit + bits,
            )
            for cause in self.causes
        )
        return replace(
            self, at_bit=self.at_bit + bits, onset_bit=self.onset_bit + bits, causes=causes
        )


def quality_alarm(causes: Iterable[Cause]) -> Alarm:
    """Return the alarm that holds these causes. Among equals, the earlier in the list is graver."""
    gravest, *_ = ranked = sorted(causes, key=lambda each: each.severity != "critical")
    return Alarm(
        "quality",
        gravest.severity,
        gravest.predictor,
        min(cause.at_bit for cause in ranked),
        min(cause.onset_bit for cause in ranked),
        "; also, ".join(cause.summary for cause in ranked),
        tuple(ranked),
    )


def causes_of(alarm: Alarm) -> tuple[Cause, ...]:
    """Return a quality alarm's causes. One that was stored without any is its own one cause."""
    onset_bit = min(alarm.onset_bit, alarm.at_bit)
    return alarm.causes or (
        Cause(alarm.severity, alarm.predictor, alarm.at_bit, onset_bit, alarm.summary),
    )


@dataclass(frozen=True)
class AlarmEvent:
    """A change to an alarm. `updated` is a better explanation at the same severity."""

    change: Change
    alarm: Alarm
