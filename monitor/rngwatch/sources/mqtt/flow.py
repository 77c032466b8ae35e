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
_DROPPED = (
    "the broker dropped messages, as when it crashes or its queue overflows "
    "(on Mosquitto, raise max_queued_messages)"
)


class PacketIds:
    """A detector of gaps in a broker's packet ids.

    Mosquitto numbers each message before it queues or drops it, so a jump is a drop. MQTT lets a
    broker choose any free id, so one must first show that it counts them up.
    """

    def __init__(self) -> None:
        self._last = 0
        self._run = 0
        self.has_resumed = False
        """Whether the next new id must follow on, as it does unless the broker lost state."""
        self.is_doubted = False
        """Whether the broker may have said, unheard, that it had lost the session."""

    def skipped(self, packet_id: int, resent: bool = False) -> bool:
        step = (packet_id - self._last) % _PACKET_IDS
        is_ahead = 0 < step < _PACKET_IDS // 2
        if resent and self._run and not is_ahead:
            return False
        must_follow, self.has_resumed, self._last = self.has_resumed, False, packet_id
        is_doubted, self.is_doubted = self.is_doubted, False
        if step == 1:
            self._run += 1
        elif (self._run >= _TRUSTED_RUN and (is_ahead or must_follow)) or (
            is_doubted and self._run
        ):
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

    def reconnect(self, resumed: bool) -> None:
        if resumed:
            self._packet_ids.has_resumed = True
        else:
            self._packet_ids = PacketIds()

    def miss_answer(self) -> None:
        """Note an attempt to connect that may have made a new session, which the next resumes."""
        self._packet_ids.is_doubted = True

    def note(self, packet_id: int, resent: bool) -> None:
        if not self._packet_ids.skipped(packet_id, resent):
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
