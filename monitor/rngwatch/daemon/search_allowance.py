"""How much time and memory the scouts get, and whose."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SPARE_SECONDS = 0.1  # of CPU time that extra searches may take at once
OPENING_SECONDS = 5.0  # of debt for opening rounds: enough for a score of new streams at once
MEMORY_SECONDS = 60.0  # over which a stream's spending counts against it
TAPES = 32  # streams that may keep a long stretch at one time, of up to 2 MiB each
LONGEST_LOAN = 3600.0  # seconds, after which another stream may take a tape's place


class SearchAllowance:
    """A bucket of CPU time that worker threads share. A search is paid for after it has run.

    The more a stream has lately spent, the fuller the bucket must be for it to get an extra search.
    So the slowest streams, which ask least, are served first.
    """

    def __init__(
        self,
        share: float,
        clock: Callable[[], float] = time.monotonic,
        cpu_clock: Callable[[], float] = time.thread_time,
    ) -> None:
        self.share = share
        """Of one core."""
        self.clock, self.cpu_clock = clock, cpu_clock
        self._lock = threading.Lock()
        self._level, self._filled_at = SPARE_SECONDS, clock()
        self._loans: dict[StreamSearches, float] = {}  # oldest first

    @property
    def level(self) -> float:
        """The seconds in the bucket, or its debt."""
        return min(SPARE_SECONDS, self._level + (self.clock() - self._filled_at) * self.share)

    def pay(self, seconds: float) -> None:
        with self._lock:
            self._level, self._filled_at = self.level - seconds, self.clock()

    def lend(self, stream: "StreamSearches", wanted: bool) -> bool:
        """Return whether the stream has a tape."""
        with self._lock:
            loans, now = self._loans, self.clock()
            if not wanted:
                loans.pop(stream, None)
            elif stream not in loans:
                if len(loans) == TAPES and now - loans[oldest := next(iter(loans))] >= LONGEST_LOAN:
                    del loans[oldest]
                if len(loans) < TAPES:
                    loans[stream] = now
            return stream in loans


class StreamSearches:
    """One stream's place in the allowance."""

    def __init__(self, allowance: SearchAllowance) -> None:
        self.searched_at: float | None = None
        """The Unix time by which every family of scouts had last searched it."""
        self._allowance = allowance
        self._spent, self._spent_at = 0.0, allowance.clock()

    def permits(self, opening: bool) -> bool:
        allowance = self._allowance
        if opening:
            return allowance.level > -OPENING_SECONDS
        its_part = self._lately_spent() / (allowance.share * MEMORY_SECONDS)
        return allowance.level > 0.9 * SPARE_SECONDS * min(its_part, 1)

    @contextmanager
    def spending(self) -> Iterator[None]:
        allowance, began = self._allowance, self._allowance.cpu_clock()
        yield
        allowance.pay(seconds := allowance.cpu_clock() - began)
        self._spent, self._spent_at = self._lately_spent() + seconds, allowance.clock()

    def lends_tape(self, wanted: bool) -> bool:
        return self._allowance.lend(self, wanted)

    def searched(self) -> None:
        self.searched_at = time.time()

    def _lately_spent(self) -> float:
        return self._spent * math.exp((self._spent_at - self._allowance.clock()) / MEMORY_SECONDS)
