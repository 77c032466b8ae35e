"""A stream's handle on its record, which a reset replaces."""

from rngwatch.daemon.state.record import Record
from rngwatch.daemon.state.store import Store
from rngwatch.status import Ending


class Recorder:
    def __init__(self, name: str, store: Store) -> None:
        self._name, self._store = name, store
        self._use(store.open_record(name))

    def wipe(self, how: Ending) -> None:
        self._use(self._store.end_record(self._name, how))

    def _use(self, record: Record) -> None:
        self.record, self.arrivals = record, record.arrivals
        self.hear, self.save, self.keep_bytes = record.hear, record.save, record.keep_bytes
