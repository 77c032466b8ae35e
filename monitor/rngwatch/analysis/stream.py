"""One stream's analysis: bytes in, alarm events out. It has no I/O and no clock."""

from collections.abc import Callable
from functools import partial

from rngwatch.analysis.alarms.alarm import Alarm, AlarmEvent
from rngwatch.analysis.alarms.diagnosis import Diagnosis
from rngwatch.analysis.alarms.lifecycle import Lifecycle
from rngwatch.analysis.blocks import LONG_BLOCK
from rngwatch.analysis.coming import Coming
from rngwatch.analysis.cusum.group import PredictorGroup
from rngwatch.analysis.cusum.pyramid import Pyramid
from rngwatch.analysis.cusum.suspicion import Suspicion
from rngwatch.analysis.history import SPAN_BYTES, History
from rngwatch.analysis.models.baseline.baseline import Baseline
from rngwatch.analysis.models.baseline.drift import Drift
from rngwatch.analysis.models.baseline.entropy_loss import MeteredGroup
from rngwatch.analysis.models.baseline.learning import Learning, Refusal, TrainingBuffer
from rngwatch.analysis.models.baseline.range_check import RangeCheck
from rngwatch.analysis.models.expectation import Expectation
from rngwatch.analysis.predictors.boots import Boots, RepeatedBoot
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.support.cores import ALONE
from rngwatch.support.jit import Bytes, as_bytes


class Analysis:
    """The detectors and the quality alarm of one stream. One thread at a time may use it.

    Bits are packed, the first in the top place.
    Where the exact tree sees the same bits, the events do not depend on how they were chunked.

    >>> from rngwatch.analysis.models.fair import Fair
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
        boots: Boots | None = None,
    ) -> None:
        self.budget = settings.budget  # the guarantee survives raising it, but not lowering it
        self.expect = expect  # a learned baseline takes the place of `Learning`
        self.history = History()
        self.crew = ALONE  # which shares the work on large pieces
        self._repeats = repeats or SharedRepeats()
        self.owner = self._repeats.join(name)
        self._tree = expect.exact_tree(settings.depth, settings.window)
        self.scouts = expect.scouts()
        self._boot = RepeatedBoot(boots or Boots(b""))
        self._detectors = [*expect.detectors(self.owner, self._repeats), self._tree, self._boot]
        self._lifecycle = Lifecycle(self._diagnose)
        self._training = TrainingBuffer(expect) if isinstance(expect, Learning) else None
        self._ahead_to = 0  # the position to which the groups have looked ahead
        self._finished = False

    def feed(
        self, packed: bytes | bytearray | memoryview | Bytes, *, exact: bool = True
    ) -> list[AlarmEvent]:
        """Judge the next bytes, and return what happened to the alarm.

        Without `exact`, the exact tree abstains. No bytes at all still bring news of clones.
        """
        history, events = self.history, []
        coming = Coming(as_bytes(packed), history)
        self._tree.abstaining = not exact
        while True:
            before, stride = history.size, coming.stride_from(max(history.size, self._ahead_to))
            if stride and not (self.alarm or self._training):
                events += self._look_ahead(coming, stride)
            else:
                events += self._take_piece(coming)
            if history.size > before and history.room == SPAN_BYTES:
                events += self._close_span()
            if history.size == coming.stop:
                return events

    def gap(self) -> None:
        """Note that what follows does not continue what came before. Only a baseline minds."""
        if self.history.joins[-1:] != [self.history.size]:
            self.history.joins.append(self.history.size)

    def boot(self, configured: Expectation, certain: bool) -> None:
        """Note that the generator may have started anew. A mere pause is not `certain`.

        The expectation is the one configured, not one learned, so that all starts compare alike.
        """
        self._boot.begin(self.history, configured.surprise, self.budget, certain)

    def finish(self, spare: int = 0, spare_bits: int = 0) -> list[AlarmEvent]:
        """Judge unfinished blocks too. `spare` has up to 7 last bits in its top places."""
        if spare_bits:
            self.history.append(as_bytes(bytes([spare])), spare_bits)
        events = self._watch(final=self.takes_last_look)
        self._finished = True
        self._repeats.end(self.owner)
        return events + self._lifecycle.close_span(self.bits)

    def resume(self, alarm: Alarm) -> None:
        """Carry on an alarm from an earlier run: it clears only after a quiet stretch."""
        self._lifecycle.resume(alarm, self.bits)
        self._boot.resume(alarm, self.history)
        if self._training:
            self._training.spoil(None)

    def close(self) -> None:
        self._repeats.leave(self.owner)

    @property
    def takes_last_look(self) -> bool:
        """Whether `finish` judges unfinished blocks."""
        return True

    @property
    def alarm(self) -> Alarm | None:
        """The active quality alarm."""
        return self._lifecycle.alarm

    @property
    def bits(self) -> int:
        return self.history.bits

    @property
    def judged_bits(self) -> int:
        """The number of bits in complete blocks; 0 while there is nothing to judge by."""
        if isinstance(self.expect, Learning):
            return 0
        return self.bits if self._finished else self.bits - self.bits % (8 * LONG_BLOCK)

    @property
    def exact_bits(self) -> int:
        return self._tree.tree.guessed

    @property
    def ctw_hits(self) -> int:
        return self._tree.hits

    @property
    def learning(self) -> float | None:
        """The share of a baseline that has been learned, while that goes on."""
        training = self._training
        return training.progress if training else None

    @property
    def baseline(self) -> Baseline | None:
        """The baseline in use, given or learned."""
        return self.expect if isinstance(self.expect, Baseline) else None

    @property
    def drift(self) -> Drift | None:
        """What watches the stream's harmless drift from its baseline, if it has one."""
        return next((each for each in self._detectors if isinstance(each, Drift)), None)

    def evidence(self) -> dict[str, float]:
        """Each family's evidence as a share of its threshold. Any thread may ask."""
        highest: dict[str, float] = {}
        for detector in (*self._detectors, self.scouts):
            for family, share in detector.evidence():
                highest[family] = max(share, highest.get(family, 0.0))
        return highest

    def suspicion(self) -> Suspicion | None:
        """Return what a finished stream most nearly raised an alarm for, if that is too rare.

        It is meant for a stream that has had no alarm.
        """
        detectors = (*self._detectors, self.scouts)
        findings = [each for detector in detectors for each in detector.suspicions(self.history)]
        return (
            Suspicion.of(max(findings, key=lambda each: each.merit), self.budget)
            if findings
            else None
        )

    def pyramids(self) -> dict[str, Pyramid]:
        """The groups' CUSUMs, under names by which a later run can restore them."""
        members = [member for group in self._groups for member in group.pyramids()]
        # A baseline's floor comes last, so that the sums which were saved without one keep theirs.
        members.sort(key=lambda member: not isinstance(member[0], RangeCheck))
        return {f"{each.family} {index}": pyramid for index, (each, pyramid) in enumerate(members)}

    @property
    def _groups(self) -> list[PredictorGroup | MeteredGroup]:
        return [each for each in self._detectors if isinstance(each, PredictorGroup | MeteredGroup)]

    def _take_piece(self, coming: Coming) -> list[AlarmEvent]:
        """Judge the next bytes, as far as the end of the span."""
        history, training = self.history, self._training
        room = min(history.room, training.room) if training else history.room
        piece = coming.between(history.size, history.size + room)
        history.append(piece, 8 * len(piece))
        events = self._watch(final=False)
        return events + self._learn(training, piece) if training else events

    def _look_ahead(self, coming: Coming, stride: range) -> list[AlarmEvent]:
        """Have the groups judge a stride, while the other detectors catch up with its start.

        Calls on single spans are too short for threads, which would mostly wait for each other.
        """
        events = []

        def catch_up() -> None:
            while self.history.size < stride.start and not self.alarm:
                events.extend(self._take_piece(coming))

        jobs: list[Callable[[], None]] = [catch_up]
        jobs += (partial(group.look_ahead, coming, stride, self.budget) for group in self._groups)
        self.crew.run(jobs)
        self._ahead_to = stride.stop
        return events

    def _diagnose(self, earlier: Alarm | None) -> Diagnosis:
        return Diagnosis(self.history, self.expect, earlier)

    def _learn(self, training: TrainingBuffer, piece: Bytes) -> list[AlarmEvent]:
        training.add(piece, self.history)
        if self.alarm:
            training.spoil(self.alarm)
        if training.room:
            return []
        outcome = training.outcome()
        if isinstance(outcome, Refusal):
            self._detectors = [outcome, *self._detectors]
        else:
            self.expect = outcome
            start = self.history.size
            self.scouts.replace(outcome.scouts())
            self._detectors = [
                *outcome.detectors(self.owner, self._repeats, start),
                self._tree,
                self._boot,
            ]
        self._training = None
        return self._watch(final=False)

    def _watch(self, final: bool) -> list[AlarmEvent]:
        findings = [
            finding
            for detector in self._detectors
            for finding in detector.watch(self.history, self.budget, final)
        ]
        for finding in sorted(findings, key=lambda each: each.at_bit):
            self.scouts.alert(finding.at_bit)
        findings += self.scouts.watch(self.history, self.budget, final, self.crew)
        events = []
        for finding in sorted(findings, key=lambda each: each.at_bit):
            events += self._lifecycle.found(finding)
        return events

    def _close_span(self) -> list[AlarmEvent]:
        """Only what has fired starts afresh, so that one cause does not hide a fainter one.

        Once the alarm clears everything does, or slow CUSUMs would find the same fault days later.
        """
        lifecycle = self._lifecycle
        if not lifecycle.alarm:
            return []
        events = lifecycle.close_span(self.bits)
        self._ahead_to = 0  # by the time that the alarm clears, every group has restarted
        # In nothing but repeats, the predictors that have fired would find only symptoms again.
        resting = (PredictorGroup, MeteredGroup) if lifecycle.is_all_repeated else ()
        for detector in (*self._detectors, self.scouts):
            if not isinstance(detector, resting):
                detector.restart(self.history, everything=not lifecycle.alarm)
        return events
