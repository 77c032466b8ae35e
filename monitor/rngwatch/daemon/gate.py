"""Lets a stream's decoded bytes through once they have been judged."""

from rngwatch.daemon.outlet import Outlet
from rngwatch.daemon.pipeline import Outcome
from rngwatch.formats.words import Packed
from rngwatch.status import Incident


class Gate:
    """The bytes that await judgment. Positions count the decoded bytes of one analysis."""

    def __init__(self, outlet: Outlet) -> None:
        self.outlet = outlet
        self._unjudged = bytearray()
        self._released_until = 0

    def decide(self, outcome: Outcome, quality: Incident | None, was_learning: bool) -> None:
        """Pass on, hold or drop the bytes that a turn has decoded."""
        progress = outcome.progress
        if quality and quality.alarm.severity == "critical":
            self.shut(quality.alarm.onset_bit // 8)
        elif outcome.doubt or was_learning or progress.learning is not None:
            self.shut()
        else:
            self._admit(outcome.decoded, progress.bits // 8, progress.judged_bits // 8)

    def _admit(self, chunks: list[Packed], end: int, judged: int) -> None:
        """Take the bytes that lead up to `end`, and release those before `judged`."""
        for chunk in chunks:
            self._unjudged += chunk
        ready = len(self._unjudged) - (end - judged)
        if ready > 0:
            self.outlet.write(bytes(self._unjudged[:ready]))
            del self._unjudged[:ready]
            self._released_until = judged

    def shut(self, onset: int | None = None) -> None:
        """Drop what is held. If a fault began at `onset`, take back what still waits as well."""
        self._unjudged.clear()
        if onset is not None:
            self.outlet.discard(from_pipe_too=self._released_until > onset)
            self._released_until = 0
