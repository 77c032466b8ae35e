"""The daemon's totals of a unit's time, added up over all sittings, and who is to blame for pauses.

Times are seconds of the run, which omit its gaps.
"""

import time
from dataclasses import dataclass, field, replace

from rngwatch.status import Timing

MOST_PAUSES = 50


@dataclass
class Pause:
    start: float
    time: float  # Unix, of its start
    at_bit: int
    seconds: float = 0.0
    own_seconds: float = 0.0  # those in which the source was up and other units were heard


@dataclass
class UnitTiming(Timing):
    """A unit's `Timing` over the whole run, with the part of its downtime that is its own."""

    last_wait: float = 0.0  # in which it may have spoken at any moment
    joined: float | None = None
    quiet: Pause | None = None  # since it was last heard
    pauses: list[Pause] = field(default_factory=list)  # that have ended; the first few
    own_downtime: float = 0.0

    @property
    def silent_for(self) -> float:
        return self.quiet.seconds if self.quiet else 0.0

    def wait(self, seconds: float, excused: bool) -> None:
        """Let time pass. It is `excused` if no unit could have been heard."""
        self.last_wait = seconds
        if self.quiet:
            self.quiet.seconds += seconds
            self.quiet.own_seconds += 0 if excused else seconds

    def rejoin(self, forgiven: float, timeout: float) -> None:
        """End a pause that began before the daemon's totals did, less `forgiven` seconds."""
        if quiet := self.quiet:
            quiet.seconds = max(0, quiet.seconds - forgiven)
            quiet.own_seconds = max(0, quiet.own_seconds - forgiven)
            if quiet.seconds - self.last_wait >= timeout:
                self._add_pause(quiet.seconds, timeout)

    def add(self, now: Timing, before: Timing, timeout: float) -> None:
        """Add what the daemon's totals have gained."""
        if now.downtime > before.downtime:
            self._add_pause(now.downtime - before.downtime, timeout)
        self.longest_wait = max(self.longest_wait, now.longest_wait)
        self.uptime += now.uptime - before.uptime
        self.uptime_error += now.uptime_error - before.uptime_error
        self.held_back += now.held_back - before.held_back
        self.timed_bits += now.timed_bits - before.timed_bits
        if now.lowest_rate is None:
            self.end_stretch_if_due(timeout)  # one that an earlier sitting began
        else:
            self.note_rate(now.lowest_rate)
            seconds, bits = now.uptime - now.stretch[0], now.timed_bits - now.stretch[1]
            self.stretch = self.uptime - seconds, self.timed_bits - bits

    def _add_pause(self, seconds: float, timeout: float) -> None:
        """End the present pause as downtime."""
        if pause := self.quiet:
            # An outage of the tray shows after half a timeout, and excuses the rest.
            proof = timeout / 2 if pause.own_seconds == pause.seconds else timeout
            self.downtime += seconds
            self.own_downtime += seconds * (pause.own_seconds - self.last_wait >= proof)
            self.pauses = [*self.pauses, replace(pause, seconds=seconds)][:MOST_PAUSES]

    def heard(self, ago: float, elapsed: float, bits: int, timeout: float) -> None:
        """Shorten the present pause to what the daemon has seen of it."""
        quiet = self.quiet
        own = min(ago, quiet.own_seconds) if quiet else 0
        ago = min(ago, self.silent_for)
        self.quiet = Pause(elapsed - ago, time.time() - ago, bits, ago, own)
        if quiet and ago >= quiet.seconds - self.last_wait >= timeout:
            # Its start stays, even while the data that ends it waits for a worker.
            self.quiet.start, self.quiet.time = quiet.start, quiet.time
        self.joined = elapsed if self.joined is None else self.joined
