"""Keeps a stream's totals of pauses and rate, with no work for each message once bits come."""

import math
import time

from rngwatch.status import Timing

SHORTEST_TICK, LONGEST_TICK = 0.25, 1.0
SLEEP_TICKS = 4
"""If so many ticks are missed, the machine slept: that time is neither silence nor uptime."""


class Timer:
    """One stream's `Timing`, on the monotonic clock.

    Once there have been bits, only bits end a pause: status lines are no sign of life.
    The time for which data waits for a worker is no part of a pause.
    """

    def __init__(self, now: float) -> None:
        self.totals = Timing()
        self.first_data: float | None = None  # Unix
        self.silent_for = 0.0
        self._has_bits = False
        self._timeout, self._tick = math.inf, SHORTEST_TICK
        self.begin(now)

    def begin(self, now: float) -> None:
        self._quiet_since = self._timed_until = self._ticked = now

    def hear(self, now: float) -> None:
        if not self._has_bits:
            self.first_data = self.first_data or time.time()
            self._end_pause(now, now)

    def count(self, bits: int, came_at: float, now: float, timed: bool = True) -> None:
        """Add a turn's bits, the last of which came at `came_at`. Unless `timed`, they piled up."""
        self._skip_sleep(now)
        if not bits:
            self.silent_for = max(self.silent_for, came_at - self._quiet_since)
            return
        seconds = max(0, came_at - self._timed_until)
        self._timed_until += seconds
        was_down = self._end_pause(came_at, now)
        if timed and self._has_bits and not was_down:
            self.totals.uptime += seconds
            self.totals.timed_bits += bits
            self.totals.end_stretch_if_due(self._timeout)
        self._has_bits = True

    def tick(self, now: float, timeout: float, has_backlog: bool) -> None:
        self._skip_sleep(now)
        self._tick = min(max(now - self._ticked, SHORTEST_TICK), LONGEST_TICK)
        self._ticked, self._timeout = now, timeout or math.inf
        if self.first_data and not has_backlog:
            self.silent_for = now - self._quiet_since

    def _end_pause(self, came_at: float, now: float) -> bool:
        """Return whether the pause was downtime. The data came within a tick of its last look."""
        totals, longest = self.totals, self.silent_for + self._tick
        if was_down := self.silent_for >= self._timeout:
            totals.downtime += max(self.silent_for, min(came_at - self._quiet_since, longest))
        else:
            totals.longest_wait = max(totals.longest_wait, longest)
        self._quiet_since, self.silent_for = now, 0.0
        return was_down

    def _skip_sleep(self, now: float) -> None:
        if (slept := now - self._ticked - SLEEP_TICKS * self._tick) > 0:
            self._ticked += slept
            self._timed_until += slept
            self._quiet_since = min(now, self._quiet_since + slept)
