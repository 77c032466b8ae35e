"""One stream's analysis: bytes in, alarm events out. It has no I/O and no clock."""

from functools import partial

from monitor.alarms import Alarm, AlarmEvent
from monitor.detection.diagnosis import Diagnosis
from monitor.detection.history import SPAN_BYTES, History
from monitor.detection.lifecycle import Lifecycle
from monitor.detection.tallies import LONG_BLOCK
from monitor.expectation import Expectation
from monitor.jit import Bytes, as_bytes
from monitor.predictors.ctw_exact import ExactTree
from monitor.predictors.shared_repeats import SharedRepeats
from monitor.settings import AnalysisSettings


class Analysis:
    """Bits are packed, the first in the top place. One thread at a time may use it.

    Where the exact tree sees the same bits, the events do not depend on how they were chunked.

    >>> analysis = Analysis("device", AnalysisSettings(), Fair())
    >>> [event.alarm.predictor for event in analysis.feed(bytes(16))]
    ['repetition count']
    """

    def __init__(
        self,
        name: str,
        settings: AnalysisSettings,
        expect: Expectation,
        repeats: SharedRepeats | None = None,
    ) -> None:
        self.budget = settings.budget  # the guarantee survives raising it, but not lowering it
        self.history = History()
        self._repeats = repeats or SharedRepeats()
        self.owner = self._repeats.join(name)
        self._tree = ExactTree(settings.depth, settings.window)
        self._detectors = [*expect.detectors(self.owner, self._repeats), self._tree]
        review = partial(expect.review, self.history)
        self._lifecycle = Lifecycle(partial(Diagnosis, self.history, review, expect.advice))
        self._finished = False

    def feed(
        self, packed: bytes | bytearray | memoryview | Bytes, *, exact: bool = True
    ) -> list[AlarmEvent]:
        """Without `exact`, the exact tree abstains. No bytes at all still bring news of clones."""
        data, history = as_bytes(packed), self.history
        self._tree.abstaining = not exact
        events = []
        while True:
            piece, data = data[: history.room], data[history.room :]
            history.append(piece, 8 * len(piece))
            events += self._watch(final=False)
            if len(piece) and history.room == SPAN_BYTES and self._lifecycle.fired:
                events += self._lifecycle.close_span(history.bits)
                for detector in self._detectors:
                    detector.restart(history)
            if not len(data):
                return events

    def gap(self) -> None:
        """What follows does not continue what came before. Fair bits stay fair when joined."""

    def finish(self, spare: int = 0, spare_bits: int = 0) -> list[AlarmEvent]:
        """Judge unfinished blocks too. `spare` has up to 7 last bits in its top places."""
        if spare_bits:
            self.history.append(as_bytes(bytes([spare])), spare_bits)
        events = self._watch(final=True)
        self._finished = True
        return events + (self._lifecycle.close_span(self.bits) if self._lifecycle.fired else [])

    def resume(self, alarm: Alarm) -> None:
        """Carry on an alarm from an earlier run: it clears only after a quiet stretch."""
        self._lifecycle.resume(alarm, self.bits)

    def close(self) -> None:
        self._repeats.leave(self.owner)

    @property
    def alarm(self) -> Alarm | None:
        """The active quality alarm."""
        return self._lifecycle.alarm

    @property
    def bits(self) -> int:
        return self.history.bits

    @property
    def judged_bits(self) -> int:
        """Those whose blocks are complete."""
        return self.bits if self._finished else self.bits - self.bits % (8 * LONG_BLOCK)

    @property
    def exact_bits(self) -> int:
        return self._tree.tree.guessed

    @property
    def ctw_hits(self) -> int:
        return self._tree.hits

    @property
    def learning(self) -> float | None:
        return None

    def evidence(self) -> dict[str, float]:
        """Each family's evidence as a share of its threshold. Any thread may ask."""
        highest: dict[str, float] = {}
        for detector in self._detectors:
            for family, share in detector.evidence():
                highest[family] = max(share, highest.get(family, 0.0))
        return highest

    def _watch(self, final: bool) -> list[AlarmEvent]:
        findings = []
        for detector in self._detectors:
            findings += detector.watch(self.history, self.budget, final)
        events = []
        for finding in sorted(findings, key=lambda each: each.at_bit):
            events += self._lifecycle.found(finding)
        return events + self._lifecycle.reach(self.bits)
