"""What became of a unit's messages on their way, over the whole run."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.batch.burnin.analysis import MOST_ALARMS
from rngwatch.status import DOUBTS, LOSSES, StreamStatus

_FEWEST_REPLAYED = 3
_POWER_CYCLE_SECONDS = 1.0


@dataclass
class TransportTotals:
    """The daemon's counts of a unit's messages and faults, added up over all sittings."""

    counts: dict[str, int] = field(default_factory=dict)  # of "messages", and of each fault
    alarms: dict[str, tuple[Alarm, float]] = field(default_factory=dict)  # by incident, with times
    doubt: str | None = None  # the first reason not to trust that the bits judged were the unit's
    before_repeats: int = 0  # messages before a pause that repeats ended

    @property
    def loss(self) -> float:
        """The share of its messages that were lost."""
        lost = sum(self.counts.get(reason, 0) for reason in LOSSES)
        return lost / (lost + self.counts.get("messages", 0)) if lost else 0.0

    @property
    def replayed_from_start(self) -> bool:
        """Whether it repeated all its messages, as after a reboot. A broker resends the latest."""
        return _FEWEST_REPLAYED <= self.before_repeats <= _repeats(self.counts)

    def add(self, status: StreamStatus, before: StreamStatus | None, silent_for: float) -> None:
        news = _counts(status) - _counts(before)
        earlier, self.counts = self.counts, dict(Counter(self.counts) + news)
        if _repeats(news) and not _repeats(earlier) and silent_for >= _POWER_CYCLE_SECONDS:
            self.before_repeats = earlier.get("messages", 0)
        went_on = before and status.progress.bits > before.progress.bits
        if went_on and not self.replayed_from_start:
            self.before_repeats = 0
        for incident in status.incidents:
            alarm = incident.alarm
            if alarm.kind != "transport":
                continue
            if incident.id in self.alarms or len(self.alarms) < MOST_ALARMS:
                self.alarms[incident.id] = alarm, incident.opened
            if not self.doubt and any(reason in self.counts for reason in DOUBTS):
                self.doubt = alarm.summary


def _repeats(counts: Mapping[str, int]) -> int:
    return counts.get("repeat", 0) + counts.get("duplicate", 0)


def _counts(status: StreamStatus | None) -> Counter[str]:
    counts: Counter[str] = Counter()
    if status:
        counts.update(status.transport_events, messages=status.received_messages)
    return counts
