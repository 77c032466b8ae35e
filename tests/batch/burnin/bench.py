"""A tray with the daemon's timers and no real clock: the test says what arrives in each second."""

import time
from collections import Counter
from dataclasses import replace

from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.batch.burnin.checkpoint import Checkpoint, open_checkpoint, to_text
from rngwatch.batch.burnin.results import make_report
from rngwatch.batch.burnin.setup import Setup
from rngwatch.batch.burnin.tray import Tray
from rngwatch.cli.config_file import load_config
from rngwatch.config.burnin import PlanSettings
from rngwatch.config.labels import Labels
from rngwatch.daemon.inbox import Item
from rngwatch.daemon.state.record import Record
from rngwatch.daemon.timer import Timer
from rngwatch.status import Progress, Snapshot, SourceStatus, StreamStatus

URL = "tcp://127.0.0.1:9"  # never opened


def setup_for(listing=None, options=None, labels=None, **plan):
    config = load_config(None, [URL], options)
    return Setup(config, PlanSettings(**plan), Labels(**labels or {}), listing or {})


class Bench:
    def __init__(self, setup, stored=None):
        self.setup, self.source_up = setup, True
        self.tray = Tray(setup.config, setup.plan, setup.listing, stored or Checkpoint(setup.terms))
        self.tray.stored.begin_sitting(setup.labels)
        self.analyses, self.events = {}, {}
        self.holds_back = False
        self.waiting = 0  # bytes of each unit
        self.timers, self._now = {}, 0
        self._repeats = SharedRepeats()
        self.received, self._messages = Counter(), Counter()

    def second(self, **arrivals):
        settings = self.setup.config.resolve([])
        self._now = now = self._now + 1
        for name, data in arrivals.items():
            if name not in self.analyses:
                record = Record(b"")
                record.is_recording = name.endswith("_file")
                self.analyses[name] = self.tray.examine(name, settings, self._repeats, record)
                if not record.is_recording:
                    self.analyses[name].boot(settings.expect, certain=True)
            timer, bits = (
                self.timers.setdefault(name, Timer(now, usual_tick=1)),
                self.analyses[name].bits,
            )
            timer.hear(now)
            self.analyses[name].feed(data, exact=False)
            item = timer.arrive(Item(data, len(data)), now)
            item.bits = self.analyses[name].bits - bits
            timer.count([item], now)
            self.received[name] += len(data)
            self._messages[name] += 1
        for timer in self.timers.values():
            timer.tick(now, settings.watch.silence_timeout, False, self.holds_back)
        unix = time.time()
        streams = tuple(self._status(name, unix) for name in self.timers)
        source = SourceStatus(URL, self.source_up, "", {})
        self.tray.observe(Snapshot(unix, streams, (source,), True, 0, 0), 1)

    def checkpoint(self):
        tray = self.tray
        units = {unit.name: replace(unit.frozen(), findings=unit.findings()) for unit in tray.units}
        return to_text(replace(tray.stored, saved=time.time(), elapsed=tray.elapsed, units=units))

    def resumed(self, path, setup=None):
        path.write_text(self.checkpoint())
        return Bench(setup or self.setup, open_checkpoint(path, self.setup.terms))

    def report(self):
        for analysis in self.analyses.values():
            analysis.finish()
        return make_report(self.setup, self.tray, self.tray.finished)

    def results(self):
        return {unit.stream: unit for unit in self.report().units}

    def _status(self, name, unix):
        size, timer = self.received[name], self.timers[name]
        return StreamStatus(
            name=name,
            source=URL,
            state="healthy",
            received_bytes=size,
            analysed_bytes=size,
            dropped_bytes=0,
            buffered_bytes=self.waiting,
            forwarded_bytes=None,
            progress=Progress(self.analyses[name].bits),
            rate=0,
            last_data=None,
            evidence=self.analyses[name].evidence(),
            entropy=None,
            incidents=(),
            alarm_counts={},
            transport_events=dict(self.events.get(name, {})),
            received_messages=self._messages[name],
            first_data=timer.first_data,
            timing=replace(timer.totals),
            silent_for=timer.silent_for,
            last_bits=timer.bits_came_at and unix - (self._now - timer.bits_came_at),
        )
