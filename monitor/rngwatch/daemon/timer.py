"""Keeps a stream's totals of pauses and rate, timing its data as it arrives."""

import math
import time
from collections.abc import Sequence

from rngwatch.daemon.inbox import Item
from rngwatch.status import Timing

SHORTEST_TICK, LONGEST_TICK = 0.25, 1.0
SLEEP_TICKS = 4
"""If so many ticks are missed, the machine slept: that time is neither silence nor uptime."""
SETTLING_SECONDS = 1.0
"""After a start, a sleep or downtime, bits that piled up on their way come in a rush, untimed."""
LEAST_DELAY = 0.02  # with which data is taken to be noticed, even on an idle machine


class Timer:
    """One stream's `Timing`, on the monotonic clock.

    Once there have been bits, only bits end a pause: status lines are no sign of life.
    The time for which data waits for a worker is no part of a pause.
    """

    def __init__(self, now: float, usual_tick: float = SHORTEST_TICK) -> None:
        self.totals = Timing()
        self.first_data: float | None = None  # Unix
        self.silent_for = 0.0
        self._has_bits = False
        self._timeout, self._tick = math.inf, SHORTEST_TICK
        self._usual_tick, self._tick_delay = usual_tick, LEAST_DELAY
        self._came_at, self._settled_at = -math.inf, math.inf
        self._delay = 0.0  # with which the latest data may have been noticed
        self._is_timing = False
        self._seconds = 0.0  # of the turns since the last that had bits
        self.begin(now)

    def begin(self, now: float) -> None:
        self._quiet_since = self._ticked = now

    def hear(self, now: float) -> None:
        if not self._has_bits:
            self.first_data = self.first_data or time.time()
            self._end_pause(now, now)

    def arrive(self, now: float) -> float | None:
        """Return the seconds since the data before this, or None if it may have piled up."""
        self._skip_sleep(now)
        seconds, is_timing = now - self._came_at, self._came_at >= self._settled_at
        delay = max(self._tick_delay, now - self._ticked - self._usual_tick)
        if is_timing:  # Only the two ends of an unbroken span can be in error.
            self.totals.uptime_error += delay + (-self._delay if self._is_timing else self._delay)
        if seconds >= self._timeout:
            self._settled_at = now + SETTLING_SECONDS
        self._came_at, self._delay, self._is_timing = now, delay, is_timing
        return seconds if is_timing else None

    def count(self, bits: int, came_at: float, now: float, items: Sequence[Item]) -> None:
        """Add the bits of a turn's `items`, the last of which came at `came_at`."""
        self._skip_sleep(now)
        self._seconds += sum(item.seconds or 0 for item in items)
        if not bits:
            self.silent_for = max(self.silent_for, came_at - self._quiet_since)
            return
        was_down = self._end_pause(came_at, now)
        timed_size = sum(item.size for item in items if item.seconds is not None)
        if timed_size and self._has_bits and not was_down:
            self.totals.uptime += self._seconds
            self.totals.timed_bits += bits * timed_size // sum(item.size for item in items)
            self.totals.end_stretch_if_due(self._timeout)
        self._has_bits, self._seconds = True, 0.0

    def tick(
        self, now: float, timeout: float, has_backlog: bool, is_held_back: bool = False
    ) -> None:
        self._skip_sleep(now)
        seconds = now - self._ticked
        self.totals.held_back += seconds * (is_held_back and self._is_timing)
        self._tick = min(max(seconds, SHORTEST_TICK), LONGEST_TICK)
        self._tick_delay = max(LEAST_DELAY, seconds - self._usual_tick)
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
            self._settled_at = now + SETTLING_SECONDS
            self._quiet_since = min(now, self._quiet_since + slept)
