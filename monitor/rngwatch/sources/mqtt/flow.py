"""What a broker dropped for want of room, and when to make it wait."""

import math
import time

from rngwatch.sources.base import Intake

_PACKET_IDS = 65_535
_TRUSTED_RUN = 100
"""Mosquitto's smallest default queue: it drops nothing before so many have come in order."""
PATIENCE_SECONDS = 30.0
_CALM_SECONDS = 10.0
_TELL_SECONDS = 0.5
_DROPPED = "the broker's queue overflowed (on Mosquitto, raise max_queued_messages)"


class PacketIds:
    """A detector of gaps in a broker's packet ids.

    Mosquitto numbers each message before it queues or drops it, so a jump is a drop. MQTT lets a
    broker choose any free id, so one must first show that it counts them up.
    """

    def __init__(self) -> None:
        self._last = 0
        self._run = 0

    def skipped(self, packet_id: int) -> bool:
        step, self._last = (packet_id - self._last) % _PACKET_IDS, packet_id
        if step == 1:
            self._run += 1
        elif self._run >= _TRUSTED_RUN and 1 < step < _PACKET_IDS // 2:
            return True
        else:
            self._run = 0
        return False


class FlowControl:
    """The drops and pauses of messages at QoS 1 or 2. At 0, a broker's drop leaves no trace."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._packet_ids = PacketIds()
        self._full_at = self._patient_until = self._told_at = -math.inf

    def note(self, packet_id: int) -> None:
        if not self._packet_ids.skipped(packet_id):
            return
        self._patient_until, now = -math.inf, time.monotonic()
        # Whose message it was is unknown, and telling every stream of each drop is too slow.
        if now - self._told_at >= _TELL_SECONDS:
            self._told_at = now
            self._intake.lost(None, _DROPPED)

    def should_wait(self) -> bool:
        """Return whether to leave further messages with the broker.

        A burst can wait there. A lasting flood cannot: every topic waits behind it.
        """
        if not self._intake.is_nearly_full():
            return False
        now = time.monotonic()
        if now - self._full_at > _CALM_SECONDS:
            self._patient_until = now + PATIENCE_SECONDS
        self._full_at = now
        return now < self._patient_until
