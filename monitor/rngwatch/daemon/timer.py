"""Keeps a stream's totals of pauses and rate, timing its data as it arrives."""

import math
import time
from collections.abc import Iterable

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
    A pause runs from one arrival to another, however long either then waits for a worker.
    """

    def __init__(self, now: float, usual_tick: float = SHORTEST_TICK) -> None:
        self.totals = Timing()
        self.first_data: float | None = None  # Unix
        self.bits_came_at: float | None = None  # of the latest that are decoded
        self.silent_for = 0.0
        self.bitless_for = 0.0
        """The seconds from the arrival of the last bits to that of the last decoded data."""
        self._waiting_pause = 0.0  # downtime that data has ended which is not yet decoded
        self._timeout, self._tick = math.inf, SHORTEST_TICK
        self._usual_tick, self._tick_delay = usual_tick, LEAST_DELAY
        self._came_at, self._settled_at = -math.inf, math.inf
        self._delay = 0.0  # with which the latest data may have been noticed
        self._is_timing = False
        self._seconds = 0.0  # of the items since the last that had bits
        self.begin(now)

    def begin(self, now: float) -> None:
        self._quiet_since = self._ticked = now

    def hear(self, now: float) -> None:
        if self.bits_came_at is None:
            has_spoken, self.first_data = bool(self.first_data), self.first_data or time.time()
            self._skip_sleep(now)
            self._end_pause(self._quiet_for(now, self._delay_at(now)) if has_spoken else 0)
            self._quiet_since, self.silent_for = now, 0.0

    def arrive(self, item: Item, now: float) -> Item:
        """Return the item, with its time and those since the data before it filled in."""
        self._skip_sleep(now)
        seconds, is_timing = now - self._came_at, self._came_at >= self._settled_at
        delay = self._delay_at(now)
        pause = self._quiet_for(now, delay)
        if is_timing:  # Only the two ends of an unbroken span can be in error.
            self.totals.uptime_error += delay + (-self._delay if self._is_timing else self._delay)
        if seconds >= self._timeout:
            self._settled_at = now + SETTLING_SECONDS
        self._came_at, self._delay, self._is_timing = now, delay, is_timing
        self._quiet_since = now
        if pause >= self._timeout:
            self._waiting_pause = pause
        item.seconds, item.pause, item.came_at = seconds if is_timing else None, pause, now
        return item

    def count(self, decoded: Iterable[Item], now: float) -> None:
        """Add a turn's data."""
        self._skip_sleep(now)
        for item in decoded:
            self._seconds += item.seconds or 0
            self.bitless_for += item.pause
            if not item.bits:
                continue
            was_down = self._end_pause(self.bitless_for)
            if item.seconds is not None and self.bits_came_at is not None and not was_down:
                self.totals.uptime += self._seconds
                self.totals.timed_bits += item.bits
                self.totals.end_stretch_if_due(self._timeout)
            self.bits_came_at, self._seconds, self.bitless_for = item.came_at, 0.0, 0.0
        self._note_silence(now, has_backlog=True)

    def tick(
        self, now: float, timeout: float, has_backlog: bool, is_held_back: bool = False
    ) -> None:
        self._skip_sleep(now)
        seconds = now - self._ticked
        self.totals.held_back += seconds * (is_held_back and self._is_timing)
        self._tick = min(max(seconds, SHORTEST_TICK), LONGEST_TICK)
        self._tick_delay = max(LEAST_DELAY, seconds - self._usual_tick)
        self._ticked, self._timeout = now, timeout or math.inf
        if is_held_back:
            self._quiet_since = min(now, self._quiet_since + seconds)
        if self.first_data:
            self._note_silence(now, has_backlog)

    def _note_silence(self, now: float, has_backlog: bool) -> None:
        quiet = self._quiet_for(now, self._delay_at(now))
        if has_backlog:  # What waits may hold bits, and so part two pauses.
            self.silent_for = max(self.bitless_for, self._waiting_pause, quiet)
        else:
            self.silent_for, self._waiting_pause = self.bitless_for + quiet, 0.0

    def _delay_at(self, now: float) -> float:
        """Return how late we may be in noticing data."""
        overdue = now - self._ticked - self._usual_tick
        return overdue if overdue > self._tick_delay else self._tick_delay

    def _quiet_for(self, now: float, delay: float) -> float:
        """Return the seconds since the last data, less a standstill in which more may have come."""
        quiet = now - self._quiet_since - (delay if delay > self._usual_tick else 0.0)
        return quiet if quiet > 0 else 0.0

    def _end_pause(self, seconds: float) -> bool:
        """Return whether the pause was downtime."""
        if was_down := seconds >= self._timeout:
            self.totals.downtime += seconds
            self._waiting_pause = 0.0
        else:
            self.totals.longest_wait = max(self.totals.longest_wait, seconds, self._tick)
        return was_down

    def _skip_sleep(self, now: float) -> None:
        if (slept := now - self._ticked - SLEEP_TICKS * self._tick) > 0:
            self._ticked += slept
            self._settled_at = now + SETTLING_SECONDS
            self._quiet_since = min(now, self._quiet_since + slept)
