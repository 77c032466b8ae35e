"""When a stream's bits came: its rate, its silence, and the time of a given bit."""

import time
from collections import deque

import numpy as np

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.config.daemon import WatchSettings
from rngwatch.daemon.timer import Timer

RATE_SECONDS = 5.0
SAMPLES_A_WINDOW = 8
MOST_MARKS = 64


class Rate:
    """A count's growth a second over the last `window` seconds, in bounded memory."""

    def __init__(self, window: float, now: float, count: int) -> None:
        self.value = 0.0
        self.window = window
        self.covers_window = False
        self._samples = deque([(now, count)])

    def sample(self, now: float, count: int) -> None:
        samples = self._samples
        if now - samples[-1][0] >= self.window / SAMPLES_A_WINDOW:
            samples.append((now, count))
        while len(samples) > 1 and now - samples[1][0] >= self.window:
            samples.popleft()
        then, earlier = samples[0]
        self.covers_window = now - then >= self.window
        if now > then:
            self.value = (count - earlier) / (now - then)


class Pace:
    """One stream's present rate and its silence alarms. `now` is monotonic.

    Silence is measured in watched time, which stands still while the daemon does.
    """

    def __init__(self, now: float) -> None:
        self.heard_at = now
        self.timer = Timer(now)
        self.rate = Rate(RATE_SECONDS, now, 0)
        self._slow_rate: Rate | None = None
        self._unwatched = 0.0
        self._bits = 0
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

    def hear(self, now: float) -> None:
        self.heard_at, self._data_came_at = now, now - self._unwatched
        self.timer.hear(now)

    def check(
        self, now: float, bits: int, watch: WatchSettings, waiting: int = 0
    ) -> tuple[Alarm, float] | None:
        """Return the silence alarm that is due, if any, and the seconds since its fault began.

        `waiting` bytes have come but are not yet decoded, and count toward the minimum rate.
        """
        self.rate.sample(now, bits)
        timeout, watched = watch.silence_timeout, now - self._unwatched
        if bits != self._bits:
            self._bits, self._bits_came_at = bits, watched
        if timeout and self.quiet_for(now) >= timeout:
            self._slow_rate, self._bits_came_at = None, watched
            since = "" if self.has_spoken else ", and none since the watch began"
            summary = f"no data for more than {timeout:g} s{since}"
            return Alarm("silence", "critical", "timeout", bits, bits, summary), now - self.heard_at
        # Before the first bits, a slow stream may take long to show its format.
        if timeout and bits and self._data_came_at - self._bits_came_at >= timeout:
            summary = f"data comes, but it has held no bits for more than {timeout:g} s"
            alarm = Alarm("silence", "critical", "no bits", bits, bits, summary)
            return alarm, watched - self._bits_came_at
        if not watch.min_rate or not self.has_spoken:
            return None
        if self._slow_rate is None or self._slow_rate.window != timeout:
            self._slow_rate = Rate(timeout, watched, bits)
        self._slow_rate.sample(watched, bits)
        least = watch.min_rate - 8 * waiting / timeout if timeout else watch.min_rate
        if self._slow_rate.covers_window and self._slow_rate.value < least:
            summary = (
                f"{float(f'{self._slow_rate.value:.2g}'):,.10g} bit/s over the last {timeout:g} s, "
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
