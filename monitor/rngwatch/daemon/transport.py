"""Faults of the way from the generator to the analysis, gathered into one alarm a stream."""

from collections import Counter, deque

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.daemon.damping import Holds
from rngwatch.status import TransportReason
from rngwatch.support.text import counted

_SENTENCES: dict[TransportReason, str] = {
    "crash": "the analysis crashed and began again, which is a bug in rngwatch; see its log",
    "undecodable": "the input does not decode",
    "doubt": "the input's format is in doubt",
    "overflow": "the buffer was full, so rngwatch dropped {messages}",
    "oversize": "dropped {messages} above the size limit",
    "lost": "data was lost on the way",
    "repeat": (
        "skipped {messages} equal to an earlier one: either the transport delivered it twice, or "
        "over two sources, or the generator repeated itself"
    ),
    "gap": "a gap in the sequence numbers: {messages} lost",
    "duplicate": (
        "skipped {messages} as duplicate: number and payload had come before, either because "
        "they were sent twice or because the device began again with the same output"
    ),
    "reordered": "{messages} reordered: the sequence number came late",
    "restart": "the sequence numbers began again, as after a device's restart",
}
"""Gravest first. A counter that wraps is no fault, so it is only counted."""

LATECOMER_SECONDS = 1.0
"""How long a missing message may take before it counts as lost."""
MOST_LATECOMERS = 64
SHORTEST_FAULT = 1.0


class TransportFaults:
    """One stream's faults. Each lasts until none has been noted for a second, or the hold time."""

    def __init__(self) -> None:
        self.totals: Counter[TransportReason] = Counter()
        self._recent: Counter[TransportReason] = Counter()
        self._details: dict[TransportReason, str] = {}
        self._holds: Holds[TransportReason] = Holds()
        self._missing: deque[float] = deque()
        self._onset_bit = 0

    def note(self, reason: TransportReason, now: float, count: int = 1, detail: str = "") -> None:
        if reason == "gap" and len(self._missing) + count <= MOST_LATECOMERS:
            self._missing.extend([now] * count)
            return
        for _ in range(min(count, len(self._missing)) if reason == "reordered" else 0):
            self._missing.pop()
        self._record(reason, now, count, detail)

    def set_lasting(self, reason: TransportReason, now: float, detail: str | None) -> None:
        """Note a condition that holds, even while no data comes, until it is set to None."""
        if detail is None:
            self._holds.lasting.discard(reason)
        else:
            self._record(reason, now, reason not in self._holds.lasting, detail)
            self._holds.lasting.add(reason)

    def forget(self) -> None:
        """Keep only the totals."""
        self._recent, self._holds, self._missing = Counter(), Holds(), deque()

    def check(self, now: float, bits: int, hold: float) -> Alarm | None:
        while self._missing and now - self._missing[0] >= LATECOMER_SECONDS:
            self._missing.popleft()
            self._record("gap", now, 1, "")
        for reason in self._holds.expire(now, lambda _: max(hold, SHORTEST_FAULT)):
            del self._recent[reason]
        if not self._recent:
            self._onset_bit = self._onset_bit if self._missing else bits
            return None
        reasons = [reason for reason in _SENTENCES if reason in self._recent]
        return Alarm(
            "transport",
            "critical" if reasons[0] == "crash" else "warning",
            reasons[0],
            bits,
            self._onset_bit,
            "; ".join(map(self._sentence, reasons)),
        )

    def _record(self, reason: TransportReason, now: float, count: int, detail: str) -> None:
        self.totals[reason] += count
        if reason in _SENTENCES:
            self._recent[reason] += count
            self._holds.start(reason, now)
            self._details[reason] = detail

    def _sentence(self, reason: TransportReason) -> str:
        count, detail = self._recent[reason], self._details[reason]
        sentence = _SENTENCES[reason].format(messages=counted(count, "message"))
        return f"{sentence}: {detail}" if detail else sentence
