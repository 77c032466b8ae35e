"""What is wrong with one stream: its bits, its silence or its transport, as incidents."""

import re
import time
from collections.abc import Callable
from dataclasses import replace

from rngwatch.analysis.alarms.alarm import Alarm, AlarmEvent, Cause, causes_of
from rngwatch.analysis.models.fair import FROM_THE_START
from rngwatch.config.daemon import WatchSettings
from rngwatch.config.units import scaled
from rngwatch.daemon.incidents import Incidents
from rngwatch.daemon.pace import BitTimes, Pace, wall_time
from rngwatch.daemon.pipeline import Outcome
from rngwatch.daemon.transport import TransportFaults
from rngwatch.status import Ending, IncidentEvent, Progress, State, TransportReason

_FREQUENCY = re.compile(r"; that is [^;]*Hz at the stream's [^;]*?bit/s")
LEAST_TIMED_SECONDS = 2.0  # for a rate that is good enough to give a tone's frequency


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
        self._opened_here = False  # whether this analysis found the alarm, or only resumed it
        self._untimed: AlarmEvent | None = None  # the latest, if the rate was not known then

    def state(self, source_is_down: bool) -> State:
        if self.incidents.active("quality"):
            return "alarm"
        if self.incidents.active("silence"):
            return "silent"
        if source_is_down or self.incidents.active("transport"):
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
        if self._untimed and self._rate:
            self._report([self._untimed], now)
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

    def lose(self, reason: TransportReason, detail: str) -> None:
        """Note a loss, and open its alarm at once: the next tick may come after its hold."""
        self.faults.note(reason, now := time.monotonic(), detail=detail)
        if not self.incidents.active("transport"):
            self._check_transport(now)

    def tick(self, now: float, waiting: int) -> None:
        if due := self.pace.check(now, self.progress.bits, self._watch, waiting):
            self.incidents.present(due[0], wall_time(now - due[1]), now)
        elif self.pace.has_spoken or not self._watch.silence_timeout:
            self.incidents.absent("silence")
        self._check_transport(now)
        self.incidents.tick(now)

    def count_anew(self) -> None:
        """Count the bits from 0, as the analysis that takes over does."""
        self.progress, self._bit_times, self._untimed = Progress(), BitTimes(), None
        self._opened_here = False
        self.pace.count_anew(time.monotonic())

    def wipe(self, how: Ending) -> None:
        self.incidents.end_all(how)
        self.faults.forget()
        self.pace = Pace(time.monotonic())

    def _advised(self, event: AlarmEvent, decode_advice: str) -> AlarmEvent:
        """Return the event with any advice: text at a wrong baud rate looks like broken binary."""
        self._opened_here |= event.change == "opened"
        guessed = self._opened_here and self.progress.assumed_binary
        if not (decode_advice and guessed and event.alarm.onset_bit <= FROM_THE_START):
            return event
        last = causes_of(event.alarm)[-1]
        advice = f"; if the device prints text, {decode_advice}"
        return replace(
            event, alarm=event.alarm.reworded(lambda c: c.summary + advice * (c == last))
        )

    def _report(self, events: list[AlarmEvent], now: float) -> None:
        for event in events:
            if event.change == "cleared":
                self._untimed = None
                if active := self.incidents.active("quality"):  # to say when its causes ended
                    self.incidents.present(self._with_frequency(event.alarm), active.onset, now)
                self.incidents.absent("quality")
            else:
                onset = self._bit_times.time_of(event.alarm.onset_bit, self.progress.bits, now)
                alarm = self._with_frequency(event.alarm)
                self._untimed = None if self._rate else replace(event, change="updated")
                self.incidents.present(alarm, onset, now, event.change != "opened")

    @property
    def _rate(self) -> float | None:
        totals = self.pace.timer.totals
        return totals.rate if totals.uptime >= LEAST_TIMED_SECONDS else None

    def _with_frequency(self, alarm: Alarm) -> Alarm:
        """Return the alarm with each tone's frequency, once the stream's rate is known."""
        if not (rate := self._rate) or not any(cause.period_bits for cause in alarm.causes):
            return alarm

        def sentence(cause: Cause) -> str:
            if not cause.period_bits:
                return cause.summary
            frequency = scaled(rate / cause.period_bits, "Hz")
            summary = _FREQUENCY.sub("", cause.summary)  # as an earlier run gave it
            return f"{summary}; that is {frequency} at the stream's {scaled(rate, 'bit/s')}"

        return alarm.reworded(sentence)

    def _check_transport(self, now: float) -> None:
        if alarm := self.faults.check(now, self.progress.bits, self._watch.hold):
            self.incidents.present(alarm, time.time(), now)
        else:
            self.incidents.absent("transport")
