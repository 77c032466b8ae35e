"""Every stream's record, saved when it changes."""

import asyncio
import time
from dataclasses import dataclass

from rngwatch.analysis.predictors.boots import Start
from rngwatch.daemon.state.excerpts import Excerpt, ExcerptFiles
from rngwatch.daemon.state.record import Record
from rngwatch.daemon.state.rows import Saved
from rngwatch.daemon.state.store import Store

ACKNOWLEDGED_WITHIN = 30.0
SECONDS_A_START = 0.1
"""Between two saves of a stream's starts, for each: some senders connect for every message."""


@dataclass
class _Entry:
    record: Record
    baseline: str | None
    starts: tuple[Start, ...]
    """These two are as last saved."""
    saved_at: float = 0.0
    waiting: asyncio.TimerHandle | None = None


class Records:
    """Those of absent streams are kept too, the latest `limit` of them, in case they return."""

    def __init__(self, store: Store, saved: Saved, limit: int) -> None:
        self.limit = limit
        self.excerpts: tuple[ExcerptFiles, int] | None = None
        self._store = store
        self._key = saved.key
        self._present: dict[str, _Entry] = {}
        self._absent = {
            name: self._entry(saved.baselines.get(name), saved.starts.get(name, ()))
            for name in {**saved.starts, **saved.baselines}
        }

    def take(self, name: str) -> Record:
        known = name in self._absent
        self._present[name] = self._absent.pop(name) if known else self._entry(None, ())
        return self._present[name].record

    def new_excerpt(self) -> Excerpt | None:
        return Excerpt(*self.excerpts) if self.excerpts else None

    def leave(self, name: str) -> None:
        entry = self._present.pop(name)
        self._save_starts(name, entry)
        if entry.baseline or entry.starts:
            self._absent[name] = entry
        while len(self._absent) > self.limit:
            oldest = next(iter(self._absent))
            del self._absent[oldest]
            self._store.forget(oldest)

    def forget(self, name: str) -> Record:
        """Gives a blank one in its place."""
        if waiting := self._present[name].waiting:
            waiting.cancel()
        self._store.forget(name)
        return self.take(name)

    def save(self, name: str, may_come_again: bool) -> None:
        """Bytes that a broker may give to the next run must not pass there for an earlier boot,
        so their fingerprints wait until it has surely had our acknowledgement."""
        entry = self._present[name]
        record, starts = entry.record, entry.record.boots.starts
        if record.baseline and record.baseline is not entry.baseline:
            entry.baseline = record.baseline
            self._store.save_baseline(name, record.baseline)
        if starts is entry.starts or entry.waiting:
            return
        later = asyncio.get_running_loop().call_later
        if may_come_again:
            entry.waiting = later(ACKNOWLEDGED_WITHIN, self._acknowledged, name, entry, starts)
        elif (wait := entry.saved_at + SECONDS_A_START * len(starts) - time.monotonic()) > 0:
            entry.waiting = later(wait, self._save_starts, name, entry)
        else:
            self._save_starts(name, entry)

    def close(self) -> None:
        """The sources have stopped, and have acknowledged all that was judged."""
        for name, entry in self._present.items():
            self._save_starts(name, entry)

    def _acknowledged(self, name: str, entry: _Entry, starts: tuple[Start, ...]) -> None:
        self._save_starts(name, entry, starts)
        self.save(name, may_come_again=True)

    def _save_starts(self, name: str, entry: _Entry, starts: tuple[Start, ...] = ()) -> None:
        """By default, the latest."""
        if entry.waiting:
            entry.waiting.cancel()
            entry.waiting = None
        starts = starts or entry.record.boots.starts
        if starts is not entry.starts:
            entry.starts, entry.saved_at = starts, time.monotonic()
            self._store.save_starts(name, starts)

    def _entry(self, baseline: str | None, starts: tuple[Start, ...]) -> _Entry:
        record = Record(self._key, baseline, starts)
        return _Entry(record, baseline, record.boots.starts)
