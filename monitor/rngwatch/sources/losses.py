"""A loss that may concern any of a source's topics, also those that this run has yet to hear."""

import math
import time

from rngwatch.sources.base import Intake

LATE_SECONDS = 3600.0
"""A topic that is first heard later than this after a loss is taken for a new device."""
_MOST_TOPICS = 2**17


class LateLoss:
    """A loss that is told to each topic as it speaks: after a restart, none has a stream yet."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._reason = ""
        self._until = -math.inf
        self._told: set[int] = set()

    def begin(self, reason: str) -> None:
        self._reason, self._until = reason, time.monotonic() + LATE_SECONDS
        self._told.clear()

    def tell(self, stream: str) -> None:
        """Report the loss once, after a message of `stream`, which may have named its device."""
        if not self._reason or hash(stream) in self._told:
            return
        if time.monotonic() > self._until:
            self.begin("")
            return
        if len(self._told) < _MOST_TOPICS:
            self._told.add(hash(stream))
        self._intake.lost(stream, self._reason)
