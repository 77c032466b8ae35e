"""One live stream, as the event loop sees it: what waits, what is counted, what is wrong."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from monitor.alarms import AlarmEvent
from monitor.config.model import StreamSettings
from monitor.daemon.gate import Gate
from monitor.daemon.inbox import BREAK, SENDER_HIGH_WATER, Inbox, Item, Memory
from monitor.daemon.incidents import Ending, Incident, IncidentEvent, Incidents
from monitor.daemon.pace import Pace, Timeline, wall_time
from monitor.daemon.pipeline import Batch, Outcome, Pipeline, Shared
from monitor.daemon.status import Progress, State, StreamStatus
from monitor.daemon.transport import Reason, TransportFaults
from monitor.entropy.figures import EntropyFigures
from monitor.sources.base import Source
from monitor.state.recorder import Recorder

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Turn:
    """A stream's share of a worker's job."""

    pipeline: Pipeline
    batch: Batch
    weight: int


class Stream:
    def __init__(
        self,
        name: str,
        settings: StreamSettings,
        shared: Shared,
        memory: Memory,
        recorder: Recorder,
        publish: Callable[[IncidentEvent], None],
    ) -> None:
        self.name = name
        self.settings = settings
        self.source: Source | None = None
        self.gate: Gate | None = None
        self.expected = self.retired = self.reconnected = self.ending = False
        self.received = self.analysed = self.dropped = self.buffered = 0
        self.messages = 0
        self.inbox = Inbox(memory)
        self.incidents = Incidents(name, settings.watch.hold, publish)
        self.faults = TransportFaults()
        self.pace = Pace(time.monotonic())
        self.recorder = recorder
        self.pipeline = Pipeline(name, settings, shared, recorder.record)
        self.progress = Progress()
        self.entropy: EntropyFigures | None = None
        self._shared = shared
        self._timeline = Timeline()
        self._turn: Turn | None = None
        self._finished = False

    # What sources bring.

    def accept(self, item: Item) -> None:
        if self._finished:
            self.restart_analysis()
        self.pace.hear(now := time.monotonic())
        if mark := self.recorder.hear(now, self.settings.watch.silence_timeout, self.source):
            self.inbox.put(mark)
        self.received += item.size
        self.buffered += item.size
        self.messages += item.fingerprint is not None
        self.inbox.put(item)

    def drop(self, size: int, reason: Reason) -> None:
        self.pace.hear(time.monotonic())
        self.received += size
        self.dropped += size
        self.lose(reason)

    def lose(self, reason: Reason, detail: str = "") -> None:
        self.faults.note(reason, time.monotonic(), detail=detail)
        self.interrupt()

    def interrupt(self) -> None:
        """What comes next does not continue what came before."""
        if (
            self.received
            and not self._finished
            and (not self.inbox.items or self.inbox.items[-1] is not BREAK)
        ):
            self.inbox.put(BREAK)

    def finish(self) -> None:
        """No more is coming, so the last partial blocks are to be judged too."""
        self.ending = bool(self.buffered or self.pipeline.analysis) and not self._finished

    # Turns with a worker.

    @property
    def has_work(self) -> bool:
        analysis = self.pipeline.analysis
        return bool(self.inbox.items or self.ending or (analysis and analysis.owner.copied))

    def begin_turn(self, limit: int) -> Turn:
        items, weight = self.inbox.take(limit)
        last = self.ending and not self.inbox.items
        redelivers = bool(self.source and self.source.redelivers)
        batch = Batch(items, time.monotonic(), redelivers, self.reconnected, last, weight >= limit)
        self.reconnected, self.ending, self._finished = (
            False,
            self.ending and not last,
            self._finished or last,
        )
        self._timeline.mark(self.progress.bits, self.pace.heard_at)
        self._turn = Turn(self.pipeline, batch, weight)
        return self._turn

    def end_turn(self, turn: Turn, outcome: Outcome) -> None:
        size = sum(item.size for item in turn.batch.items)
        dropped = size if outcome.crash else outcome.skipped_bytes
        self.buffered -= size
        self.dropped += dropped
        self.analysed += size - dropped
        self.inbox.release(turn.weight)
        self._turn = None
        if turn.pipeline is not self.pipeline or self.retired:
            turn.pipeline.close()
        elif outcome.crash:
            self._recover(outcome, outcome.crash)
        else:
            self._apply(outcome)

    def _apply(self, outcome: Outcome) -> None:
        now, before, self.progress = time.monotonic(), self.progress, outcome.progress
        if self.progress.assumed_format and not before.assumed_format:
            log.info("stream %r: %s", self.name, self.progress.assumed_format)
        self._report(outcome.events, now)
        self.recorder.save(self.source)
        quality = self.incidents.active("quality")
        self.recorder.keep_bytes(outcome.decoded, self.progress.bits, outcome.events, quality)
        for reason, count in outcome.faults.items():
            self.faults.note(reason, now, count)
        advice = self.source.decode_advice if outcome.trouble and self.source else ""
        trouble = f"{outcome.trouble} ({advice})" if advice else outcome.trouble
        self.faults.set_lasting("undecodable", now, trouble)
        self.faults.set_lasting("doubt", now, outcome.doubt)
        self._check_transport(now)
        if self.gate:
            self._forward(self.gate, outcome, was_learning=before.learning is not None)

    def _report(self, events: list[AlarmEvent], now: float) -> None:
        for event in events:
            if event.change == "cleared":
                self.incidents.absent("quality")
            else:
                onset = self._time_of(event.alarm.onset_bit, now)
                self.incidents.present(event.alarm, onset, now, event.change != "opened")

    def _forward(self, gate: Gate, outcome: Outcome, was_learning: bool) -> None:
        incident = self.incidents.active("quality")
        if incident and incident.alarm.severity == "critical":
            gate.shut(incident.alarm.onset_bit // 8)
        elif outcome.doubt or was_learning or self.progress.learning is not None:
            gate.shut()
        else:
            gate.admit(outcome.decoded, self.progress.bits // 8, self.progress.judged_bits // 8)

    def _recover(self, outcome: Outcome, crash: str) -> None:
        now = time.monotonic()
        incident = self.incidents.active("transport")
        if not incident or incident.alarm.predictor != "crash":
            log.error("stream %r: the analysis crashed\n%s", self.name, crash)
        self._report(outcome.events, now)
        self.faults.note("crash", now)
        self._check_transport(now)
        if self.gate:
            self.gate.shut(self.progress.bits // 8)
        self.restart_analysis()

    # Time, and what an operator does.

    def tick(self, now: float) -> None:
        if self.inbox.held > SENDER_HIGH_WATER:
            self.pace.hear(now)  # A sender that we hold back is not silent.
        if due := self.pace.check(now, self.progress.bits, self.settings.watch):
            self.incidents.present(due[0], wall_time(now - due[1]), now)
        elif self.pace.has_spoken or not self.settings.watch.silence_timeout:
            self.incidents.absent("silence")
        self._check_transport(now)
        self.incidents.tick(now)

    def _check_transport(self, now: float) -> None:
        if alarm := self.faults.check(now, self.progress.bits, self.settings.watch.hold):
            self.incidents.present(alarm, time.time(), now)
        else:
            self.incidents.absent("transport")

    def configure(self, settings: StreamSettings) -> None:
        """Evidence is kept unless the bits are now to be judged in another way."""
        unchanged = settings.judges_like(self.settings)
        self.settings = settings
        self.incidents.hold = settings.watch.hold
        if not unchanged:
            self.restart_analysis()

    def restore(self, incident: Incident) -> None:
        self.incidents.restore(incident, time.monotonic())
        if incident.alarm.kind == "quality":
            self.restart_analysis()

    def restart_analysis(self) -> None:
        """An active quality alarm carries on, until the new analysis has seen a quiet stretch."""
        if not self._turn or self._turn.pipeline is not self.pipeline:
            self.pipeline.close()
        incident = self.incidents.active("quality")
        resume = incident.alarm if incident else None
        self.pipeline = Pipeline(
            self.name, self.settings, self._shared, self.recorder.record, resume
        )
        self.progress, self.entropy, self._timeline = Progress(), None, Timeline()
        self._finished = False
        self.pace.count_anew(time.monotonic())
        if self.gate:
            self.gate.shut()

    def wipe(self, how: Ending) -> None:
        """End its incidents, and drop its evidence and whatever waits."""
        items, weight = self.inbox.take(self.inbox.held)
        size = sum(item.size for item in items)
        self.buffered -= size
        self.dropped += size
        self.inbox.release(weight)
        self.incidents.end_all(how)
        self.recorder.wipe(how)
        self.ending = False
        self.faults.forget()
        self.pace = Pace(time.monotonic())
        self.restart_analysis()

    # What others see.

    def status(self) -> StreamStatus:
        analysis = self.pipeline.analysis
        return StreamStatus(
            name=self.name,
            source=self.source.name if self.source else None,
            state=self._state(),
            received_bytes=self.received,
            analysed_bytes=self.analysed,
            dropped_bytes=self.dropped,
            buffered_bytes=self.buffered,
            forwarded_bytes=self.gate.outlet.written if self.gate else None,
            progress=self.progress,
            rate=self.pace.rate.value,
            last_data=wall_time(self.pace.heard_at) if self.pace.has_spoken else None,
            evidence=analysis.evidence() if analysis else {},
            entropy=self.entropy,
            incidents=self.incidents.latest(),
            alarm_counts=dict(self.incidents.counts),
            transport_events=dict(self.faults.totals),
            received_messages=self.messages,
        )

    def _state(self) -> State:
        if self.incidents.active("quality"):
            return "alarm"
        if self.incidents.active("silence"):
            return "silent"
        if self.incidents.active("transport"):
            return "unchecked"
        if self.progress.learning is not None:
            return "learning"
        return "healthy" if self.progress.judged_bits else "unchecked"

    def _time_of(self, bit: int, now: float) -> float:
        return self._timeline.time_of(bit, self.progress.bits, now)
