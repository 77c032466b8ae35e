"""When a stream's generator may have started anew, going by what the daemon sees of it."""

LEAST_PAUSE = 2.0
USUAL_PAUSES = 4


class Arrivals:
    """The pauses between a stream's data. Times are monotonic."""

    def __init__(self) -> None:
        self.disconnected = True
        self._heard_at = 0.0
        self._usual_pause = 0.0

    def hear(self, now: float, silence_timeout: float) -> bool | None:
        """Return whether this data is certain to be a start, or None if it continues the last."""
        pause, self._heard_at = now - self._heard_at, now
        if self.disconnected or 0 < silence_timeout <= pause:
            self.disconnected = False
            return True
        unusual = pause >= LEAST_PAUSE and pause >= USUAL_PAUSES * self._usual_pause
        self._usual_pause += (pause - self._usual_pause) / 8
        return False if unusual else None
