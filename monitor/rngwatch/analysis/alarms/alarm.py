"""What an alarm is, for everything that raises, stores or shows one."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["quality", "silence", "transport"]
Severity = Literal["warning", "critical"]
Change = Literal["opened", "escalated", "updated", "cleared", "reopened"]


@dataclass(frozen=True)
class Alarm:
    """One fault. Positions count the stream's decoded bits from 0.

    `at_bit` is the first detection and never changes, so with `kind` it identifies the alarm
    within its stream. The rest may sharpen as more evidence arrives.
    """

    kind: Kind
    severity: Severity
    predictor: str
    at_bit: int
    onset_bit: int
    summary: str


@dataclass(frozen=True)
class AlarmEvent:
    """A change to an alarm. `updated` is a better explanation at the same severity."""

    change: Change
    alarm: Alarm
