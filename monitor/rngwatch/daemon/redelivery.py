"""Which repeated messages, without a sequence number, are put down to the transport.

Skipping one is dropping data for its value. docs/method.md shows how that is charged to the budget.
"""

import math
from dataclasses import dataclass

from rngwatch.analysis.predictors.shares import REDELIVERY
from rngwatch.analysis.stream import Analysis
from rngwatch.formats.words import Packed

REMEMBERED = 64
SKIPS_A_MESSAGE = 3
BURSTS = 8
SECONDS_TO_EARN_A_BURST = 60.0


def too_long_for_chance(entropy: float, bits: int, budget: float) -> bool:
    """Whether a healthy source repeats a message of `bits` decoded bits rarely enough to skip it.

    It equals one of the remembered messages with a chance of at most REMEMBERED · 2^−entropy.
    """
    return bits > 0 and entropy >= math.log2(REMEMBERED * budget / (REDELIVERY * bits))


def is_long(analysis: Analysis, message: Packed) -> bool:
    """Whether a message of these bits is too long to repeat by chance in this stream."""
    entropy = analysis.expect.surprise(bytes(message)) / math.log(2)
    return too_long_for_chance(entropy, 8 * len(message), analysis.budget)


class Attribution:
    """Assigns decoded bytes to their messages. A decoder holds some back to learn the format."""

    def __init__(self) -> None:
        self._held: list[tuple[int, int]] = []

    def split(self, fingerprint: int, size: int, packed: Packed) -> list[tuple[int, bytes]]:
        """Return each message's part of `packed`, which this one released; none if sizes differ."""
        if not self._held and packed:
            return [(fingerprint, bytes(packed))]
        if len(self._held) <= REMEMBERED:
            self._held.append((fingerprint, size))
        if not packed:
            return []
        held, self._held = self._held, []
        each, rest = divmod(len(packed), len(held))
        if rest or len(held) > REMEMBERED or any(other != size for _, other in held):
            return []
        return [(m, bytes(packed[n * each : (n + 1) * each])) for n, (m, _) in enumerate(held)]


@dataclass(slots=True)
class _Remembered:
    skips: int = 0
    burst: int = -1


class Redeliveries:
    """Remembers recent messages, and excuses a few bursts of repeats.

    A burst is a run of different earlier messages, as a broker resends after a reconnect.
    """

    def __init__(self, now: float) -> None:
        self._recent: dict[int, _Remembered] = {}
        self._burst = 0
        self._in_burst = False
        self._credit = float(BURSTS)
        self._credited_at = now

    def remember(self, fingerprint: int) -> None:
        """Note a message that was judged, and is too long to repeat by chance."""
        if fingerprint not in self._recent:
            self._in_burst = False
            self._recent[fingerprint] = _Remembered()
            if len(self._recent) > REMEMBERED:
                del self._recent[next(iter(self._recent))]

    def excuse(self, fingerprint: int, now: float) -> bool:
        """Whether to skip this message as a repeat. Those that persist are not excused."""
        message = self._recent.get(fingerprint)
        if message is None or message.skips >= SKIPS_A_MESSAGE:
            return False
        if (not self._in_burst or message.burst == self._burst) and not self._begin_burst(now):
            return False
        message.skips += 1
        message.burst = self._burst
        return True

    def forgive(self) -> None:
        """Allow one more burst, since a reconnection explains it."""
        self._credit = min(BURSTS, self._credit + 1)

    def _begin_burst(self, now: float) -> bool:
        earned = (now - self._credited_at) / SECONDS_TO_EARN_A_BURST
        self._credit, self._credited_at = min(BURSTS, self._credit + earned), now
        self._in_burst = self._credit >= 1
        if self._in_burst:
            self._credit -= 1
            self._burst += 1
        return self._in_burst
