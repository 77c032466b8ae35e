"""When a stream's bits came: its rate, its silence, and the time of a given bit."""

import time
from collections import deque

import numpy as np

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.config.daemon import WatchSettings
from rngwatch.daemon.inbox import Item
from rngwatch.daemon.timer import Timer

RATE_SECONDS = 5.0
SAMPLES_A_WINDOW = 8
MOST_MARKS = 64


class Rate:
    """The bits that came a second over the last `window` seconds, in bounded memory."""

    def __init__(self, window: float, now: float, bits: int, waiting: int = 0) -> None:
        self.value = 0.0
        self.at_most = 0.0
        """The value if the bytes that have piled up are all bits."""
        self.window = window
        self.covers_window = False
        self._samples = deque([(now, bits, waiting)])

    def sample(self, now: float, bits: int, waiting: int, bits_a_byte: float) -> None:
        """Note the `bits` decoded so far, and the bytes that are `waiting` to be."""
        samples = self._samples
        if now - samples[-1][0] >= self.window / SAMPLES_A_WINDOW:
            samples.append((now, bits, waiting))
        while len(samples) > 1 and now - samples[1][0] >= self.window:
            samples.popleft()
        then, bits_then, waiting_then = samples[0]
        self.covers_window = now - then >= self.window
        if now > then:
            piled_up = (waiting - waiting_then) / (now - then)
            self.value = max(0, (bits - bits_then) / (now - then) + bits_a_byte * piled_up)
            self.at_most = self.value + max(0, 8 - bits_a_byte) * max(0, piled_up)


class Pace:
    """One stream's present rate and its silence alarms. `now` is monotonic.

    Silence is measured in watched time, which stands still while the daemon does.
    """

    def __init__(self, now: float) -> None:
        self.heard_at = now
        self.timer = Timer(now)
        self.rate = Rate(RATE_SECONDS, now, 0)
        self._slow_rate: Rate | None = None
        self._is_slow = False
        self._unwatched = 0.0
        self._bits = self._decoded_bits = self._decoded_bytes = 0
        self._data_came_at = self._bits_came_at = now  # in watched time

    @property
    def has_spoken(self) -> bool:
        return self.timer.first_data is not None

    def begin(self, now: float) -> None:
        """Begin the watch: the time until now is not held against the stream."""
        self.heard_at, self._data_came_at = now, now - self._unwatched
        self.timer.begin(now)

    def excuse(self, seconds: float, now: float) -> None:
        """Note that the daemon has just stood still for so long, and could hear nothing."""
        self._unwatched += seconds
        self._data_came_at = min(self._data_came_at, now - self._unwatched)

    def quiet_for(self, now: float) -> float:
        """Return the watched seconds since its last data."""
        return now - self._unwatched - self._data_came_at

    def count_anew(self, now: float) -> None:
        """Count the stream's bits from 0 again."""
        self.rate = Rate(RATE_SECONDS, now, 0)
        self._slow_rate = None
        self._decoded_bits = self._decoded_bytes = 0

    def hear(self, now: float) -> None:
        self.heard_at, self._data_came_at = now, now - self._unwatched
        self.timer.hear(now)

    def count(self, decoded: list[Item], now: float) -> None:
        """Add a turn's data."""
        for item in decoded:
            self._decoded_bits += item.bits
            self._decoded_bytes += item.size
        self.timer.count(decoded, now)

    def check(
        self, now: float, bits: int, watch: WatchSettings, waiting: int = 0
    ) -> tuple[Alarm, float] | None:
        """Return the silence alarm that is due, if any, and the seconds since its fault began.

        `waiting` bytes have come but are not yet decoded, and are taken to be like those that are.
        """
        bits = max(bits, self._decoded_bits)  # A burn-in judges none beyond its plan.
        bits_a_byte = self._decoded_bits / (self._decoded_bytes or 1)
        self.rate.sample(now, bits, waiting, bits_a_byte)
        timeout, watched = watch.silence_timeout, now - self._unwatched
        if bits != self._bits:
            self._bits, self._bits_came_at = bits, watched
        if timeout and self.quiet_for(now) >= timeout:
            self._slow_rate, self._bits_came_at = None, watched
            since = "" if self.has_spoken else ", and none since the watch began"
            summary = f"no data for more than {timeout:g} s{since}"
            return Alarm("silence", "critical", "timeout", bits, bits, summary), now - self.heard_at
        # Before the first bits, a slow stream may take long to show its format.
        bitless_for = self._data_came_at - self._bits_came_at
        if waiting:
            bitless_for = min(bitless_for, self.timer.bitless_for)
        if timeout and bits and bitless_for >= timeout:
            summary = f"data comes, but it has held no bits for more than {timeout:g} s"
            alarm = Alarm("silence", "critical", "no bits", bits, bits, summary)
            return alarm, watched - self._bits_came_at
        if not watch.min_rate or not self.has_spoken:
            return None
        if self._slow_rate is None or self._slow_rate.window != timeout:
            self._slow_rate = Rate(timeout, watched, bits, waiting)
        rate = self._slow_rate
        rate.sample(watched, bits, waiting, bits_a_byte)
        # A guess at what waits may keep the alarm, but not raise it.
        slowest = rate.value if self._is_slow else rate.at_most
        self._is_slow = rate.covers_window and slowest < watch.min_rate
        if self._is_slow:
            summary = (
                f"{float(f'{rate.value:.2g}'):,.10g} bit/s over the last {timeout:g} s, "
                f"below the minimum of {watch.min_rate:,.10g} bit/s"
            )
            return Alarm("silence", "warning", "rate", bits, bits, summary), timeout
        return None


class BitTimes:
    """About when each bit came, more coarsely the longer ago."""

    def __init__(self) -> None:
        self._marks: list[tuple[int, float]] = []

    def mark(self, bit: int, now: float) -> None:
        marks = self._marks
        if not marks or now - marks[-1][1] >= 1:
            marks.append((bit, now))
            if len(marks) > MOST_MARKS:
                del marks[1 : MOST_MARKS // 2 : 2]

    def time_of(self, bit: int, bits: int, now: float) -> float:
        """Return the Unix time of one of the stream's `bits` bits."""
        positions, times = zip(*self._marks, (bits, now), strict=True)
        return wall_time(float(np.interp(bit, positions, times)))


def wall_time(monotonic: float) -> float:
    return time.time() - (time.monotonic() - monotonic)
