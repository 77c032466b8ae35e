"""One unit's bits, judged to the plan across any number of restarts."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from rngwatch.analysis.alarms.alarm import Alarm, AlarmEvent
from rngwatch.analysis.predictors.boots import Boots, Start
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.analysis.stream import Analysis
from rngwatch.batch.burnin.entropy import RunEntropy
from rngwatch.batch.burnin.plan import Plan
from rngwatch.batch.report.entropy import Entropy
from rngwatch.batch.report.figures import FigureMeter
from rngwatch.daemon.config import StreamSettings
from rngwatch.support.jit import Bytes, as_bytes
from rngwatch.support.text import place_of

MOST_ALARMS = 50
"""How many alarms are kept for each unit. The first is enough to decide."""


@dataclass
class SavedAnalysis:
    """All that is kept of a unit's bits. It holds sums and keyed fingerprints, and no bits."""

    bits: int = 0
    weighed_bits: int = 0  # those that the evidence has taken in, on which the power rests
    alarms: list[tuple[Alarm, float]] = field(default_factory=list)  # of quality, with times
    pyramids: dict[str, Any] = field(default_factory=dict)
    totals: dict[str, Any] | None = None
    starts: list[tuple[bool, str]] = field(default_factory=list)
    entropy: Entropy | None = None

    def boots(self, key: bytes) -> Boots:
        return Boots(key, (Start(certain, bytes.fromhex(marks)) for certain, marks in self.starts))


class UnitAnalysis(Analysis):
    """The daemon's analysis, under the plan's budget, carrying on from a saved one.

    A worker feeds it, and any thread may ask for its `findings`.
    """

    def __init__(
        self,
        name: str,
        settings: StreamSettings,
        repeats: SharedRepeats | None,
        plan: Plan,
        boots: Boots,
        earlier: SavedAnalysis,
        may_resume: Callable[[], bool] = lambda: False,
    ) -> None:
        super().__init__(name, settings.analysis, settings.expect, repeats, boots)
        self.scouts.insists = True  # a unit must not pass for want of time to search it
        self.settings = settings
        self.meter = FigureMeter(settings.form.sample_bits, earlier.totals)
        self.entropy = RunEntropy(settings.form.sample_bits, earlier.entropy)
        self._plan, self._earlier, self._may_resume = plan, earlier, may_resume
        self._planned = plan.planned_bits(self.expect)
        self._alarms = {alarm.at_bit: (alarm, when) for alarm, when in earlier.alarms}
        self._inherited: int | None = None
        self._last_pyramids: dict[str, Any] | None = None
        self._lock = threading.RLock()
        self._boots = boots
        self.budget = plan.budget(earlier.bits + 1, self.expect)
        pyramids = self.pyramids()
        restored = [
            key in pyramids and pyramids[key].restore(saved)
            for key, saved in earlier.pyramids.items()
        ]
        # A unit that has failed needs no evidence, and none was saved.
        self._weighed_before = (
            earlier.weighed_bits if (restored and all(restored)) or earlier.alarms else 0
        )

    @property
    def total_bits(self) -> int:
        return self._earlier.bits + self.bits

    @property
    def weighed_bits(self) -> int:
        return self._weighed_before + self.bits

    @property
    def complete(self) -> bool:
        """Whether it has given all its planned bits. Any more are not judged."""
        return self._planned is not None and self.weighed_bits >= self._planned

    @property
    def takes_last_look(self) -> bool:
        """Whether this is the unit's last sitting. A look at each would spend the budget anew."""
        return self.complete or not self._may_resume()

    @property
    def ended(self) -> bool:
        """Whether no more bits can come."""
        return self._finished

    @property
    def alarms(self) -> list[tuple[Alarm, float]]:
        return list(self._alarms.values())

    def feed(
        self, packed: bytes | bytearray | memoryview | Bytes, *, exact: bool = True
    ) -> list[AlarmEvent]:
        data = as_bytes(packed).data
        with self._lock:
            if not data or self.complete:
                return self._kept(super().feed(b""))
            events = []
            while data and not self.complete:
                room = self._room()
                events += self._judge(data[:room], exact)
                data = data[room:]
            return events + (self.finish() if self.complete else [])

    def finish(self, spare: int = 0, spare_bits: int = 0) -> list[AlarmEvent]:
        with self._lock:
            if self._last_pyramids is not None:
                return []
            # The last look adds up unfinished blocks, which a resumed run would count again.
            self._last_pyramids = self._saved_pyramids()
            self.end_sitting()
            return self._kept(super().finish(spare, spare_bits))

    def refresh_entropy(self) -> float:
        """Renew the entropy that `findings` hold, and return the CPU seconds that this took."""
        with self._lock:
            began = time.thread_time()
            self.entropy.refresh()
            return time.thread_time() - began

    def end_sitting(self) -> Entropy | None:
        """Return the entropy of all bits so far. Any that follow are measured apart."""
        with self._lock:
            return self.entropy.finish()

    def resume(self, alarm: Alarm) -> None:
        super().resume(alarm)
        self._inherited = alarm.at_bit

    def findings(self) -> SavedAnalysis:
        with self._lock:
            # Bits of unfinished blocks have not reached the evidence.
            unweighed = 0 if self.complete else self.bits % self._block_bits
            return SavedAnalysis(
                self.total_bits,
                self.weighed_bits - unweighed,
                self.alarms,
                {} if self._alarms else self._last_pyramids or self._saved_pyramids(),
                self.meter.totals(),
                [(start.certain, start.fingerprints.hex()) for start in self._boots.starts],
                self.entropy.so_far(),
            )

    @property
    def _block_bits(self) -> int:
        """The longest block of the predictors that the stated power rests on."""
        return 256 * (self.settings.form.sample_bits or 1)

    def _room(self) -> int:
        """Return the bytes until the budget changes, or the unit is done."""
        if self._planned:
            return -((self.weighed_bits - self._planned) // 8)
        return -((self.total_bits - self._plan.stage_end(self.total_bits + 1, self.expect)) // 8)

    def _judge(self, piece: memoryview, exact: bool) -> list[AlarmEvent]:
        self.budget = self._plan.budget(self.total_bits + 1, self.expect)
        events = self._kept(super().feed(piece, exact=exact))
        self.meter.feed(piece)
        self.entropy.feed(piece)
        return events

    def _kept(self, events: list[AlarmEvent]) -> list[AlarmEvent]:
        for event in events:
            if event.alarm.at_bit == self._inherited:
                continue
            alarm = self._placed(event.alarm)
            if alarm.at_bit in self._alarms or len(self._alarms) < MOST_ALARMS:
                _, when = self._alarms.get(alarm.at_bit, (alarm, time.time()))
                self._alarms = self._alarms | {alarm.at_bit: (alarm, when)}
        return events

    def _placed(self, alarm: Alarm) -> Alarm:
        """Return the alarm with its bits counted from the run's start, not this analysis's."""
        if not (before := self._earlier.bits):
            return alarm
        place = place_of(before, self.expect.counted_bits)
        note = f"(counting from {place}, where the watch began anew)"
        return alarm.reworded(lambda cause: f"{cause.summary} {note}").moved(before)

    def _saved_pyramids(self) -> dict[str, Any]:
        return {key: pyramid.save() for key, pyramid in self.pyramids().items()}
