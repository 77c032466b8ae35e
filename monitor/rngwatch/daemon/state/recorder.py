"""One stream's dealings with the state, on the event loop."""

from rngwatch.analysis.alarms.alarm import AlarmEvent
from rngwatch.daemon.inbox import BOOT, PAUSE, Item
from rngwatch.daemon.state.records import Records
from rngwatch.daemon.state.starts import Arrivals
from rngwatch.formats.words import Packed
from rngwatch.sources.base import Source
from rngwatch.status import Ending, Incident


class Recorder:
    def __init__(self, name: str, records: Records) -> None:
        self.record = records.take(name)
        self.arrivals = Arrivals()
        self._name = name
        self._records = records
        self._excerpt = records.new_excerpt()

    def hear(self, now: float, silence_timeout: float, source: Source | None) -> Item | None:
        """Data has come. Gives the mark to put before it, if the generator may have restarted."""
        certain = self.arrivals.hear(now, silence_timeout)
        if certain is None:
            return None
        self.record.is_recording = bool(source and source.is_recording)
        return BOOT if certain else PAUSE

    def save(self, source: Source | None) -> None:
        self._records.save(self._name, may_come_again=bool(source and source.outlives_daemon))

    def keep_bytes(
        self, decoded: list[Packed], bits: int, events: list[AlarmEvent], active: Incident | None
    ) -> None:
        if self._excerpt:
            opened = any(event.change == "opened" for event in events)
            self._excerpt.follow(decoded, bits // 8, active if opened else None)

    def wipe(self, how: Ending) -> None:
        """A stream that merely left may return, and is then held to its past."""
        if how != "forgotten":
            self.record = self._records.forget(self._name)
            self.arrivals = Arrivals()
        if how != "reset":
            self._records.leave(self._name)
