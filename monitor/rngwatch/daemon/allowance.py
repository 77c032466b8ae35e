"""How many bits the costly exact tree sees, and whose."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

BURST_SECONDS = 1.05
"""At the default rate this is 2²² bits, as much as `check` shows the tree."""
SPARE_SECONDS = 0.05
SMALL_QUOTA = 2**16
BACKLOG_PRICE = 8
"""A stream that has fallen behind pays so much for a spare bit: catching up comes first."""


@dataclass
class Share:
    """One stream's place in the allowance, in bits."""

    quota: float = SMALL_QUOTA
    asked: int = 0
    granted: int = 0


class ExactAllowance:
    """A token bucket that worker threads share.

    Each second the slowest streams get a quota, for which they may run the bucket into debt.
    The others get only what is in it, so they pay that debt off.
    """

    def __init__(self, rate: float | None, clock: Callable[[], float] = time.monotonic) -> None:
        self.rate = rate
        """Bits a second, or None for no limit."""
        self._clock = clock
        self._lock = threading.Lock()
        self._level = (rate or 0) * BURST_SECONDS
        self._filled_at = self._planned_at = clock()

    def take(self, share: Share, size: int, behind: bool = False) -> int:
        """Return how many of a stream's next `size` bytes the tree may see."""
        rate, bits = self.rate, 8 * size
        if rate is None:
            return size
        with self._lock:
            now, burst = self._clock(), rate * BURST_SECONDS
            self._level = min(burst, self._level + (now - self._filled_at) * rate)
            self._filled_at = now
            share.asked += bits
            price = 1
            if bits <= min(share.quota, self._level + burst):
                granted = size
            elif self._level >= min(bits, rate * SPARE_SECONDS):
                # Spare bits go out in long stretches, since the tree must fill its window anew.
                price = BACKLOG_PRICE if behind and share.granted >= burst else 1
                granted = min(size, int(self._level) // (8 * price))
            else:
                granted = 0
            share.quota -= 8 * granted
            share.granted += 8 * granted
            self._level -= 8 * granted * price
        return granted

    def plan(self, shares: Iterable[Share]) -> None:
        """Deal out quotas by what each stream asked for since the last plan."""
        with self._lock:
            now = self._clock()
            left = (self.rate or 0) * (now - self._planned_at)
            self._planned_at = now
            for share in sorted(shares, key=lambda share: share.asked):
                left -= share.asked
                share.quota = 2 * share.asked + SMALL_QUOTA if left >= 0 else 0
                share.asked = 0
