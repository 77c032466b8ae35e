"""Lets a stream's decoded bytes through once they have been judged, and counts the rest."""

from collections import Counter, deque
from dataclasses import dataclass, field

from rngwatch.daemon.outlet import Outlet
from rngwatch.daemon.pipeline import Outcome
from rngwatch.status import GateStatus, Incident, ShutReason, WithheldReason


@dataclass
class GateTotals:
    """A stream's bytes over all the gates that it has had."""

    withheld: Counter[WithheldReason] = field(default_factory=Counter)
    forwarded: int = 0
    """Without those that its present outlet has counted."""


class Gate:
    """One stream's way to an outlet. Positions count the decoded bytes of one analysis.

    An outlet takes one stream, so that generators are never mixed.
    """

    def __init__(self, stream: str, outlet: Outlet, totals: GateTotals) -> None:
        self.outlet = outlet
        self.shuts_on_warning = False
        self.withheld = totals.withheld
        self._totals = totals
        self._stream = stream
        self._held: deque[tuple[int, bytes]] = deque()
        self._released_until = 0
        self._unfit: ShutReason | None = "unjudged"
        self._claim()

    @property
    def has_outlet(self) -> bool:
        return self.outlet.owner == self._stream

    @property
    def forwarded(self) -> int:
        return self._totals.forwarded + (self.outlet.written if self.has_outlet else 0)

    def decide(self, outcome: Outcome, quality: Incident | None) -> None:
        """Pass on, hold or drop the bytes that a turn has decoded."""
        self._claim()
        self.withheld["repeat"] += outcome.repeated_bytes
        self._held += ((position, bytes(data)) for position, data in outcome.passable)
        self._unfit = _unfit(outcome)
        if quality and (reason := self._alarmed(quality)):
            self._drop(reason)
            self.take_back(reason, quality.alarm.onset_bit // 8)
        elif not self.has_outlet:
            self._drop("taken")
        elif self._unfit in ("doubt", "learning"):
            self._drop(self._unfit)
        else:
            self._release(outcome.judged)
            if outcome.is_past_end:
                self._drop("unjudged")

    def restart(self) -> None:
        """Drop what is held, as the analysis that was to judge it has ended."""
        self._drop("unjudged")
        self._unfit = "unjudged"

    def take_back(self, reason: ShutReason, onset: int) -> None:
        """Discard what waits for the reader; in the pipe too, if some lies after `onset`."""
        if self.has_outlet:
            self.withheld[reason] += self.outlet.discard()
            if self._released_until > onset:
                self.withheld["recalled"] += self.outlet.recall()
        self._released_until = 0

    def withhold_waiting(self) -> None:
        """Drop what waits for its block to end, or for the reader."""
        self.restart()
        if self.has_outlet:
            self.withheld[self._overflow_reason] += self.outlet.discard()

    def close(self) -> None:
        """Leave the outlet to another stream, whose reader must not get this one's backlog."""
        self.withhold_waiting()
        if self.has_outlet:
            self._totals.forwarded = self.forwarded
            self.outlet.owner, self.outlet.written = None, 0

    def status(self, quality: Incident | None, source_is_down: bool) -> GateStatus:
        reason = self._alarmed(quality) if quality else None
        reason = reason or ("source_down" if source_is_down else None)
        reason = reason or (self._unfit if self.has_outlet else "taken")
        reason = reason or (None if self.outlet.has_reader else "no_reader")
        waiting = self._held_bytes + (self.outlet.queued if self.has_outlet else 0)
        return GateStatus(reason, dict(+self.withheld), waiting)

    @property
    def _held_bytes(self) -> int:
        return sum(len(data) for _, data in self._held)

    @property
    def _overflow_reason(self) -> WithheldReason:
        return "unread" if self.outlet.has_reader else "no_reader"

    def _claim(self) -> None:
        if self.outlet.owner is None:
            self.outlet.owner = self._stream

    def _alarmed(self, quality: Incident) -> ShutReason | None:
        if quality.alarm.severity == "critical":
            return "alarm"
        return "warning" if self.shuts_on_warning else None

    def _release(self, judged: range) -> None:
        ready = []
        while self._held and self._held[0][0] < judged.stop:
            position, data = self._held.popleft()
            first, stop = max(judged.start - position, 0), judged.stop - position
            self.withheld["learning"] += len(data[:first])
            ready.append(data[first:stop])
            if rest := data[max(first, stop) :]:
                self._held.appendleft((position + max(first, stop), rest))
        if data := b"".join(ready):
            self.withheld[self._overflow_reason] += len(data) - self.outlet.write(data)
            self._released_until = judged.stop

    def _drop(self, reason: WithheldReason) -> None:
        self.withheld[reason] += self._held_bytes
        self._held.clear()


def _unfit(outcome: Outcome) -> ShutReason | None:
    """Return what, short of an alarm, keeps a stream's next bytes from passing."""
    if outcome.doubt:
        return "doubt"
    if outcome.is_learning:
        return "learning"
    return "unjudged" if outcome.is_past_end or not outcome.judged else None
