"""When a unit spoke and when it did not. Times are seconds of the run, which omit its gaps."""

from dataclasses import dataclass, field

MOST_PAUSES = 50
RATE_TIMEOUTS = 10
"""The lowest rate is taken over stretches of this many silence timeouts."""


@dataclass
class Pause:
    start: float
    time: float  # Unix, of its start
    at_bit: int
    seconds: float = 0.0
    own_seconds: float = 0.0  # those in which the source was up and other units were heard


@dataclass
class Attendance:
    """A pause shorter than the silence timeout is no downtime."""

    last_wait: float = 0.0  # in which it may have spoken at any moment
    joined: float | None = None
    quiet: Pause | None = None  # since it was last heard
    pauses: list[Pause] = field(default_factory=list)  # that have ended; the first few
    downtime: float = 0.0  # in all that have ended
    own_downtime: float = 0.0
    longest_wait: float = 0.0  # for its data, downtime apart
    uptime: float = 0.0
    timed_bits: int = 0  # those that came during the uptime
    lowest_rate: float | None = None
    stretch: tuple[float, int] = (0.0, 0)  # the uptime and bits at which the present one began

    @property
    def silent_for(self) -> float:
        return self.quiet.seconds if self.quiet else 0.0

    @property
    def rate(self) -> float | None:
        return self.timed_bits / self.uptime if self.uptime else None

    def wait(self, seconds: float, excused: bool) -> None:
        """Time passes. It is `excused` if no unit could have been heard."""
        self.last_wait = seconds
        if self.quiet:
            self.quiet.seconds += seconds
            self.quiet.own_seconds += 0 if excused else seconds

    def forgive(self, seconds: float) -> None:
        """Take the last so many seconds of silence back."""
        if self.quiet:
            self.quiet.seconds = max(0, self.quiet.seconds - seconds)
            self.quiet.own_seconds = max(0, self.quiet.own_seconds - seconds)

    def hear(self, now: Pause, new_bits: int | None, timeout: float) -> None:
        """`now` is the pause that begins if nothing more comes. None leaves the rate alone."""
        pause, self.quiet = self.quiet, now
        if pause is None:
            self.joined = now.start
        elif pause.seconds - self.last_wait >= timeout:
            self.downtime += pause.seconds
            self.own_downtime += pause.seconds * (pause.own_seconds - self.last_wait >= timeout)
            self.pauses = [*self.pauses, pause][:MOST_PAUSES]
        elif pause.seconds and new_bits is not None:
            self._count(pause.seconds, new_bits, timeout)

    def _count(self, seconds: float, bits: int, timeout: float) -> None:
        self.longest_wait = max(self.longest_wait, seconds)
        self.uptime += seconds
        self.timed_bits += bits
        length = self.uptime - self.stretch[0]
        if length >= RATE_TIMEOUTS * timeout:
            rate = (self.timed_bits - self.stretch[1]) / length
            self.lowest_rate = rate if self.lowest_rate is None else min(rate, self.lowest_rate)
            self.stretch = self.uptime, self.timed_bits
