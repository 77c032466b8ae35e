"""When a stream's generator may have started anew, going by what the daemon sees of it."""

import os
import stat
from contextlib import suppress

from rngwatch.sources.base import Source
from rngwatch.sources.mqtt.source import MqttSource
from rngwatch.sources.nats.source import NatsSource
from rngwatch.sources.path import PathSource
from rngwatch.sources.simulated import Simulated
from rngwatch.sources.stdin import StandardInput

LEAST_PAUSE = 2.0
USUAL_PAUSES = 4


class Arrivals:
    """Times are monotonic."""

    def __init__(self) -> None:
        self.disconnected = True
        self._heard_at = 0.0
        self._usual_pause = 0.0

    def hear(self, now: float, silence_timeout: float) -> bool | None:
        """None if this data continues the last. Else whether it is certain to be a start."""
        pause, self._heard_at = now - self._heard_at, now
        if self.disconnected or 0 < silence_timeout <= pause:
            self.disconnected = False
            return True
        unusual = pause >= LEAST_PAUSE and pause >= USUAL_PAUSES * self._usual_pause
        self._usual_pause += (pause - self._usual_pause) / 8
        return False if unusual else None


def is_recording(source: Source | None) -> bool:
    """Whether it gives the same bytes whenever it is opened, through no fault of a generator."""
    if isinstance(source, PathSource | StandardInput):
        with suppress(OSError):
            file = source.url.path if isinstance(source, PathSource) else 0
            return stat.S_ISREG(os.stat(file).st_mode)  # noqa: PTH116
    return isinstance(source, Simulated) and source.seed is not None


def outlives_daemon(source: Source | None) -> bool:
    """Whether its broker gives the next run whatever this one has not acknowledged."""
    return isinstance(source, NatsSource) or (
        isinstance(source, MqttSource) and bool(source.client_id)
    )
