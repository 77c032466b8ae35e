"""What is wrong with one stream: its bits, its silence or its transport, as incidents."""

import time
from collections.abc import Callable
from dataclasses import replace

from rngwatch.analysis.alarms.alarm import AlarmEvent
from rngwatch.analysis.models.fair import FROM_THE_START
from rngwatch.config.daemon import WatchSettings
from rngwatch.daemon.incidents import Incidents
from rngwatch.daemon.pace import BitTimes, Pace, wall_time
from rngwatch.daemon.pipeline import Outcome
from rngwatch.daemon.transport import TransportFaults
from rngwatch.status import Ending, IncidentEvent, Progress, State


class Health:
    def __init__(
        self, name: str, watch: WatchSettings, publish: Callable[[IncidentEvent], None]
    ) -> None:
        self.incidents = Incidents(name, watch.hold, publish)
        self.faults = TransportFaults()
        self.pace = Pace(time.monotonic())
        self.progress = Progress()
        self._watch = watch
        self._bit_times = BitTimes()

    @property
    def state(self) -> State:
        if self.incidents.active("quality"):
            return "alarm"
        if self.incidents.active("silence"):
            return "silent"
        if self.incidents.active("transport"):
            return "unchecked"
        if self.progress.learning is not None:
            return "learning"
        return "healthy" if self.progress.judged_bits else "unchecked"

    def configure(self, watch: WatchSettings) -> None:
        self._watch, self.incidents.hold = watch, watch.hold

    def begin_turn(self) -> None:
        self._bit_times.mark(self.progress.bits, self.pace.heard_at)

    def end_turn(self, outcome: Outcome, decode_advice: str) -> None:
        now, self.progress = time.monotonic(), outcome.progress
        self._report([self._advised(event, decode_advice) for event in outcome.events], now)
        for reason, count in outcome.faults.items():
            self.faults.note(reason, now, count)
        trouble = outcome.trouble
        if trouble and decode_advice:
            trouble += f" ({decode_advice})"
        self.faults.set_lasting("undecodable", now, trouble)
        self.faults.set_lasting("doubt", now, outcome.doubt)
        self._check_transport(now)

    def crashed(self, events: list[AlarmEvent]) -> bool:
        """Note a crash and the events before it, and return whether it begins a new incident."""
        now, earlier = time.monotonic(), self.incidents.active("transport")
        is_news = not earlier or earlier.alarm.predictor != "crash"
        self._report(events, now)
        self.faults.note("crash", now)
        self._check_transport(now)
        return is_news

    def tick(self, now: float) -> None:
        if due := self.pace.check(now, self.progress.bits, self._watch):
            self.incidents.present(due[0], wall_time(now - due[1]), now)
        elif self.pace.has_spoken or not self._watch.silence_timeout:
            self.incidents.absent("silence")
        self._check_transport(now)
        self.incidents.tick(now)

    def count_anew(self) -> None:
        """Count the bits from 0, as the analysis that takes over does."""
        self.progress, self._bit_times = Progress(), BitTimes()
        self.pace.count_anew(time.monotonic())

    def wipe(self, how: Ending) -> None:
        self.incidents.end_all(how)
        self.faults.forget()
        self.pace = Pace(time.monotonic())

    def _advised(self, event: AlarmEvent, decode_advice: str) -> AlarmEvent:
        """Return the event with any advice: text at a wrong baud rate looks like broken binary."""
        guessed = self.progress.assumed_binary
        if not (decode_advice and guessed and event.alarm.onset_bit <= FROM_THE_START):
            return event
        summary = f"{event.alarm.summary}; if the device prints text, {decode_advice}"
        return replace(event, alarm=replace(event.alarm, summary=summary))

    def _report(self, events: list[AlarmEvent], now: float) -> None:
        for event in events:
            if event.change == "cleared":
                self.incidents.absent("quality")
            else:
                onset = self._bit_times.time_of(event.alarm.onset_bit, self.progress.bits, now)
                self.incidents.present(event.alarm, onset, now, event.change != "opened")

    def _check_transport(self, now: float) -> None:
        if alarm := self.faults.check(now, self.progress.bits, self._watch.hold):
            self.incidents.present(alarm, time.time(), now)
        else:
            self.incidents.absent("transport")
