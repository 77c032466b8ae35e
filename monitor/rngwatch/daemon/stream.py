"""One live stream, as the event loop sees it: its bytes wait, and take turns with a worker."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from rngwatch.config.daemon import STANDARD_OUTPUT
from rngwatch.daemon.config import StreamSettings
from rngwatch.daemon.counters import ByteCounters
from rngwatch.daemon.gate import Gate, GateTotals
from rngwatch.daemon.health import Health
from rngwatch.daemon.inbox import BREAK, END, SENDER_HIGH_WATER, Inbox, Item, Memory
from rngwatch.daemon.noise import noise_status
from rngwatch.daemon.pace import wall_time
from rngwatch.daemon.pipeline import Batch, Outcome, Pipeline, SharedParts
from rngwatch.daemon.state.store import Store
from rngwatch.entropy.figures import EntropyFigures
from rngwatch.sources.base import Source
from rngwatch.status import Ending, Incident, IncidentEvent, StreamStatus, TransportReason
from rngwatch.support.text import quoted

log = logging.getLogger(__name__)

MOVED = "its source has changed, and what went to the old one since is not read"


class Turn(NamedTuple):
    """A stream's share of a worker's job."""

    pipeline: Pipeline
    batch: Batch
    weight: int


class Stream:
    def __init__(
        self,
        name: str,
        settings: StreamSettings,
        shared: SharedParts,
        memory: Memory,
        store: Store,
        publish: Callable[[IncidentEvent], None],
    ) -> None:
        self.name = name
        self.settings = settings
        self.source: Source | None = None
        self.gate: Gate | None = None
        self.gate_totals = GateTotals()
        self.expected = self.retired = self.ending = False
        self.redelivers = False
        """Whether its messages come by a way that may bring one twice, as no connection does."""
        self.is_recalled = False
        """Whether it is here because an earlier run had it."""
        self.on_waking: Callable[[Stream], None] | None = None
        """Set while it is dormant, and called when its first data comes."""
        self.counters = ByteCounters()
        self.inbox = Inbox(memory)
        self.health = Health(name, settings.watch, publish)
        self.record = store.open_record(name)
        self.pipeline = Pipeline(name, settings, shared, self.record)
        self.entropy: EntropyFigures | None = None
        self._shared = shared
        self._store = store
        self._turn: Turn | None = None
        self._finished = False
        self._waits_since: float | None = None  # for the gate's reader, or since the last tick

    @property
    def is_dormant(self) -> bool:
        """Whether it only holds a sender's place: until data comes, it is not shown or missed."""
        return self.on_waking is not None

    @property
    def has_past(self) -> bool:
        """Whether anything is known of its generator's bits, from this run or an earlier one."""
        return not self.record.is_blank or bool(self.health.incidents.active("quality"))

    @property
    def has_sent(self) -> bool:
        """Whether data has come, in this run or an earlier one."""
        return bool(self.counters.received or self.is_recalled)

    def wake(self) -> None:
        if on_waking := self.on_waking:
            self.on_waking = None
            self.health.pace.begin(time.monotonic())
            on_waking(self)

    # What sources bring.

    def accept(self, item: Item) -> None:
        self.wake()
        if self._finished:
            self.restart_analysis()
        self.health.pace.hear(now := time.monotonic())
        if mark := self.record.hear(now, self.settings.watch.silence_timeout, self.source):
            self.inbox.put(mark)
        self.counters.accept(item)
        self.inbox.put(self.health.pace.timer.arrive(item, now))

    async def wait_for_reader(self) -> None:
        """Hold back the sender of a byte stream while the gate's reader is behind."""
        gate, source = self.gate, self.source
        if not (gate and gate.has_outlet and gate.outlet.is_backed_up and source):
            return
        if source.decode_advice:  # A bare wire, which loses what is not read in time.
            return
        self._waits_since = time.monotonic()
        try:
            is_filter = gate.outlet.path == STANDARD_OUTPUT
            await gate.outlet.wait_for_room(without_limit=is_filter or source.is_recording)
        finally:
            self._excuse_wait(time.monotonic())
            self._waits_since = None

    def _excuse_wait(self, now: float) -> None:
        """Count the time for which we held the sender back as neither silence nor a low rate."""
        if self._waits_since is not None:
            self.health.pace.excuse(now - self._waits_since, now)
            self._waits_since = now

    def drop(self, size: int, reason: TransportReason) -> None:
        self.health.pace.hear(time.monotonic())
        self.counters.refuse(size)
        self.lose(reason)

    def lose(self, reason: TransportReason, detail: str = "") -> None:
        self.wake()
        self.health.lose(reason, detail)
        self.interrupt()

    def interrupt(self, *, cut: bool = True) -> None:
        """Mark that the next bytes do not continue the last, which may be `cut` in a token."""
        is_marked = self.inbox.items and self.inbox.items[-1] is BREAK
        if self.counters.received and not self._finished and not is_marked:
            self.inbox.put(BREAK if cut else END)

    def finish(self) -> None:
        """Have the last partial blocks judged too, as no more is coming."""
        self.ending = bool(self.counters.buffered or self.pipeline.analysis) and not self._finished

    # Turns with a worker.

    @property
    def has_work(self) -> bool:
        analysis = self.pipeline.analysis
        return bool(self.inbox.items or self.ending or (analysis and analysis.owner.copied))

    def begin_turn(self, limit: int) -> Turn:
        items, weight = self.inbox.take(limit)
        last = self.ending and not self.inbox.items
        batch = Batch(items, self.redelivers, last, weight >= limit, bool(self.gate))
        if last:
            self.ending, self._finished = False, True
        self.health.begin_turn()
        self._turn = Turn(self.pipeline, batch, weight)
        return self._turn

    def end_turn(self, turn: Turn, outcome: Outcome) -> None:
        self.counters.settle(turn.batch.items, were_judged=not outcome.crash)
        self.inbox.release(turn.weight)
        self._turn = None
        if turn.pipeline is not self.pipeline or self.retired:
            turn.pipeline.close()
        elif outcome.crash:
            self._recover(outcome, outcome.crash)
        else:
            self.health.pace.count(
                [each for each in turn.batch.items if each.size], time.monotonic()
            )
            self._apply(outcome)

    def _apply(self, outcome: Outcome) -> None:
        before, progress = self.health.progress, outcome.progress
        if progress.assumed_format and not before.assumed_format:
            log.info("stream %s: %s", quoted(self.name), progress.assumed_format)
        self.health.end_turn(outcome, self.source.decode_advice if self.source else "")
        self.record.save(self.source)
        quality = self.health.incidents.active("quality")
        self.record.keep_bytes(outcome.analysed, progress.bits, outcome.events, quality)
        if self.gate:
            self.gate.decide(outcome, quality)

    def _recover(self, outcome: Outcome, crash: str) -> None:
        if self.health.crashed(outcome.events):
            log.error("stream %s: the analysis crashed\n%s", quoted(self.name), crash)
        if self.gate:
            self.gate.take_back("unjudged", self.health.progress.bits // 8)
        self.restart_analysis()

    # Time, and what an operator does.

    def tick(self, now: float) -> None:
        if self.is_dormant:
            return
        if self.inbox.held > SENDER_HIGH_WATER:
            self.health.pace.hear(now)  # A sender that we hold back is not silent.
        self._excuse_wait(now)
        waits, timeout = self._waits_since is not None, self.settings.watch.silence_timeout
        is_held_back = waits or self.inbox.held > SENDER_HIGH_WATER or self.inbox.is_nearly_full
        self.health.pace.timer.tick(now, timeout, bool(self.counters.buffered), is_held_back)
        self.health.tick(now, self.counters.buffered)

    def configure(self, settings: StreamSettings) -> None:
        """Apply new settings. Evidence is kept unless the bits are now judged in another way."""
        unchanged = settings.judges_like(self.settings)
        self.settings = settings
        self.health.configure(settings.watch)
        if not unchanged:
            progress, messages = self.health.progress, self.pipeline.messages
            if self._turn or (progress.bits > progress.judged_bits and progress.learning is None):
                self.lose("lost", "new settings began a new analysis before a block was complete")
            self.restart_analysis()
            self.pipeline.messages = messages  # Or a resend would pass for the generator's.

    def change_source(self, source: Source | None) -> None:
        """Go on under another source, or wait for one, with all that is known of the generator."""
        if self.has_sent:
            self.lose("lost", MOVED)
        self.source = source
        if not (source and source.redelivers):  # The next data begins a connection.
            self.redelivers, self.record.arrivals.disconnected = False, True

    def restore(self, incident: Incident) -> None:
        self.health.incidents.restore(incident, time.monotonic())
        if incident.alarm.kind == "quality":
            self.restart_analysis()

    def restart_analysis(self) -> None:
        """Begin a new analysis. An active quality alarm carries on until a quiet stretch."""
        if not self._turn or self._turn.pipeline is not self.pipeline:
            self.pipeline.close()
        incident = self.health.incidents.active("quality")
        resume = incident.alarm if incident else None
        self.pipeline = Pipeline(self.name, self.settings, self._shared, self.record, resume)
        self.entropy, self._finished = None, False
        self.health.count_anew()
        if self.gate:
            self.gate.restart()

    def wipe(self, how: Ending) -> None:
        """End its incidents, and drop its evidence and whatever waits."""
        self.health.wipe(how)
        self.record = self._store.end_record(self.name, how)
        self.start_over()

    def start_over(self) -> None:
        """Drop whatever waits, and take the next data for a start. Incidents and record stay."""
        items, weight = self.inbox.take(self.inbox.held)
        self.counters.settle(items, were_judged=False)
        self.inbox.release(weight)
        self.record.arrivals.disconnected = True
        self.ending = False
        self.restart_analysis()

    # What others see.

    def log_withheld(self) -> None:
        """Say what its gates have kept back, at its end, since no scrape will see the last."""
        withheld = +self.gate_totals.withheld
        if counts := ", ".join(f"{why} {size:,}" for why, size in withheld.items()):
            log.warning("stream %s: bytes not forwarded: %s", quoted(self.name), counts)

    def status(self, source_is_down: bool) -> StreamStatus:
        analysis, health, counters = self.pipeline.analysis, self.health, self.counters
        timer, quality = health.pace.timer, health.incidents.active("quality")
        return StreamStatus(
            name=self.name,
            source=self.source.name if self.source else None,
            state=health.state(source_is_down),
            received_bytes=counters.received,
            analysed_bytes=counters.analysed,
            dropped_bytes=counters.dropped,
            buffered_bytes=counters.buffered,
            forwarded_bytes=self.gate.forwarded if self.gate else None,
            progress=health.progress,
            rate=health.pace.rate.value,
            last_data=wall_time(health.pace.heard_at) if health.pace.has_spoken else None,
            evidence=analysis.evidence() if analysis else {},
            entropy=self.entropy,
            incidents=health.incidents.latest(),
            alarm_counts=dict(health.incidents.counts),
            transport_events=dict(health.faults.totals),
            received_messages=counters.messages,
            first_data=timer.first_data,
            timing=replace(timer.totals),
            silent_for=timer.silent_for,
            last_bits=None if timer.bits_came_at is None else wall_time(timer.bits_came_at),
            reopening_counts=dict(health.incidents.reopenings),
            source_is_down=source_is_down,
            gate=self.gate.status(quality, source_is_down) if self.gate else None,
            min_rate=self.settings.watch.min_rate,
            held=health.incidents.held(),
            noise=noise_status(self.settings, analysis, bool(self.record.baseline)),
        )
