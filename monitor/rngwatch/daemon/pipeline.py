"""What a worker thread does with one stream's bytes: screen, decode, judge. It has no I/O."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rngwatch.analysis.alarms.alarm import Alarm, AlarmEvent, Cause, causes_of
from rngwatch.analysis.models.baseline.learning import Learning
from rngwatch.analysis.models.fair import Fair
from rngwatch.analysis.models.samples.summary import LEAST_SHOWN
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.analysis.stream import Analysis
from rngwatch.daemon.allowance import ExactAllowance, Share
from rngwatch.daemon.config import StreamSettings
from rngwatch.daemon.decoding import Decoding
from rngwatch.daemon.inbox import BOOT, END, PAUSE, RECONNECTED, Item
from rngwatch.daemon.judged import JudgedBytes
from rngwatch.daemon.screen import MessageMemory, MessageScreen
from rngwatch.daemon.search_allowance import SearchAllowance, StreamSearches
from rngwatch.daemon.skipping import limit_skipping
from rngwatch.daemon.state.record import Record
from rngwatch.entropy.figures import EntropyFigures
from rngwatch.entropy.window import EntropyWindow
from rngwatch.formats.words import Packed, join
from rngwatch.status import Progress, TransportReason
from rngwatch.support.errors import describe_crash

Analyst = Callable[[str, StreamSettings, SharedRepeats, Record], Analysis]
"""Makes a stream's analysis, in a worker thread, when its first bytes come."""

_DUPLICATES = (
    "; the cause may be duplicated messages, as some equal a recent one but are too short to be"
    " skipped: give them a sequence number"
)


def plain_analysis(
    name: str, settings: StreamSettings, repeats: SharedRepeats, record: Record
) -> Analysis:
    return Analysis(name, settings.analysis, settings.expect, repeats, record.boots)


def _naming_duplicates(event: AlarmEvent) -> AlarmEvent:
    """Return the event with the other cause that there may be for its alarm."""
    last = causes_of(event.alarm)[-1]

    def sentence(cause: Cause) -> str:
        return cause.summary.replace(_DUPLICATES, "") + _DUPLICATES * (cause == last)

    return replace(event, alarm=event.alarm.reworded(sentence))


@dataclass(frozen=True)
class SharedParts:
    """What all pipelines have in common."""

    repeats: SharedRepeats
    allowance: ExactAllowance
    searches: SearchAllowance
    analyst: Analyst = plain_analysis


class Batch(NamedTuple):
    """The items of one turn with a worker, and what is known of their source."""

    items: list[Item]
    redelivers: bool = False
    last: bool = False
    behind: bool = False
    """More was waiting than one turn takes."""
    forwarded: bool = False


@dataclass(slots=True)
class Outcome:
    """What came of one batch."""

    analysed: list[Packed] = field(default_factory=list)
    passable: list[tuple[int, Packed]] = field(default_factory=list)
    """Those of the analysed bytes that are no repeat and were not resent, by their positions."""
    repeated_bytes: int = 0
    """The number of the others."""
    judged: range = range(0)
    """The positions that the detectors have looked at so far."""
    is_learning: bool = False
    """Whether there is no baseline to judge by yet, or none could be learned."""
    is_past_end: bool = False
    """Whether the analysis has turned bytes away, as a burn-in does after its planned bits."""
    events: list[AlarmEvent] = field(default_factory=list)
    faults: dict[TransportReason, int] = field(default_factory=dict)
    progress: Progress = field(default_factory=Progress)
    trouble: str | None = None
    doubt: str | None = None
    crash: str | None = None


class Pipeline:
    """Screens, decodes and judges one stream's items. One thread at a time may use it.

    It takes its memory when the first bytes come.
    """

    def __init__(
        self,
        name: str,
        settings: StreamSettings,
        shared: SharedParts,
        record: Record,
        resume: Alarm | None = None,
    ) -> None:
        self.analysis: Analysis | None = None
        self.share = Share()
        self.messages = MessageMemory()
        self._searches = StreamSearches(shared.searches)
        self._name = name
        self._settings = settings
        self._shared = shared
        self._record = record
        self._resume = resume
        self._decoding = Decoding(settings.form)
        self._screen: MessageScreen | None = None
        self._to_withhold = 0
        """Bytes still to come from the decoder that may be those of a withheld message."""
        self._behind = self._had_last_look = False
        self._decoded_bytes = 0
        self._judged: JudgedBytes | None = None
        self._pending: list[Packed] = []
        self._pending_bytes = 0
        self._outcome = Outcome()
        self._at_work = threading.Lock()

    def process(self, batch: Batch) -> Outcome:
        """Return what came of a batch. Never raises; after a crash the pipeline is of no use."""
        try:
            with self._at_work:
                self._process(batch, self.analysis or self._begin())
        except Exception as error:
            self._outcome.crash = describe_crash(error)
        outcome, self._outcome = self._outcome, Outcome()
        return outcome

    def estimate_entropy(self) -> EntropyFigures | None:
        """Return the figures of the latest bytes, which the analysis keeps. Any thread may ask."""
        if not self.analysis:
            return None
        history, width = self.analysis.history, self._settings.form.sample_bits
        window = EntropyWindow(width)
        # Sums that grew by a few samples between two looks would give those samples away.
        step = LEAST_SHOWN * width // 8 if width and width > 1 else 1
        with self._at_work:
            start = history.first + -history.first % (width or 1)  # where a sample starts
            window.feed(history.between(start, history.size // step * step or history.size))
        return window.estimate()

    def close(self) -> None:
        self._searches.lends_tape(wanted=False)
        if self.analysis:
            self.analysis.close()

    def _begin(self) -> Analysis:
        expect = self._record.expectation(self._settings.expect)
        settings = replace(self._settings, expect=expect)
        analysis = self._shared.analyst(self._name, settings, self._shared.repeats, self._record)
        analysis.scouts.allowance = self._searches
        if self._resume:
            analysis.resume(self._resume)
        limit_skipping(self._decoding.decoder, analysis)
        self._record.boots.searches = True
        self._boot(analysis, certain=False)  # Even after a reload, it must seek the earlier starts.
        self.analysis, self._judged = analysis, JudgedBytes(analysis)
        return analysis

    def _process(self, batch: Batch, analysis: Analysis) -> None:
        decoding, outcome = self._decoding, self._outcome
        self._behind = batch.behind
        screen = self._screen = self._screen or MessageScreen(decoding, analysis, self.messages)
        screen.passed = self._record.passed if batch.forwarded else None
        for item in batch.items:
            before = self._decoded_bytes
            if item is BOOT or item is PAUSE:
                self._boot(analysis, certain=item is BOOT)
                screen.sender_started(certain=item is BOOT)
            elif item is RECONNECTED:
                screen.broker_reconnected()
            elif not item.size:
                self._gap(analysis, cut=item is not END)
            elif item.fingerprint is None:
                self._add(decoding.feed(item.data), analysis)
            else:
                for packed, may_pass in screen.take(item, batch.redelivers):
                    self._add(packed, analysis, may_pass)
            item.bits = 8 * (self._decoded_bytes - before)
        self._judge(analysis)
        if not batch.items:
            outcome.events += analysis.feed(b"")  # Another stream has shown this one's bytes.
        if batch.last:
            packed, spare, spare_bits = decoding.finish()
            self._add(packed, analysis)
            self._judge(analysis)
            self._had_last_look = analysis.takes_last_look
            outcome.events += analysis.finish(spare, spare_bits)
        self._report(batch, analysis, screen)

    def _report(self, batch: Batch, analysis: Analysis, screen: MessageScreen) -> None:
        decoding, outcome = self._decoding, self._outcome
        if batch.redelivers and screen.has_short_repeats:
            outcome.events = [*map(_naming_duplicates, outcome.events)]
        outcome.is_learning = isinstance(analysis.expect, Learning)
        outcome.is_past_end = self._decoded_bytes > analysis.bits // 8
        if batch.forwarded and self._judged:
            outcome.judged = self._judged.positions(self._had_last_look or outcome.is_past_end)
        outcome.faults = decoding.take_faults()
        outcome.trouble = decoding.trouble()
        outcome.doubt = decoding.doubt(is_fair=isinstance(self._settings.expect, Fair))
        outcome.progress = Progress(
            analysis.bits,
            analysis.judged_bits,
            analysis.exact_bits,
            analysis.ctw_hits,
            decoding.skipped,
            analysis.learning,
            assumed := decoding.decoder.assumed,
            bool(assumed) and decoding.decoder.is_binary,
            (self._searches.searched_at or 0) if analysis.scouts.families else None,
            drift.latest if (drift := analysis.drift) else None,
        )

    def _gap(self, analysis: Analysis, cut: bool) -> None:
        self._add(self._decoding.gap(cut), analysis)
        self._judge(analysis)
        analysis.gap()

    def _boot(self, analysis: Analysis, certain: bool) -> None:
        self._judge(analysis)
        if not self._record.is_recording:
            analysis.boot(self._settings.expect, certain)

    def _add(self, packed: Packed, analysis: Analysis, may_pass: bool = True) -> None:
        """Take the decoder's latest output. It has breaks where the numbers broke off."""
        if not may_pass:
            self._to_withhold = self._decoding.decoder.held_bytes + (not packed)
            self._outcome.repeated_bytes += len(packed)
        elif self._to_withhold > 0:
            self._to_withhold -= len(packed)
            self._outcome.repeated_bytes += len(packed)
        elif packed:
            self._outcome.passable.append((self._decoded_bytes, packed))
        self._decoded_bytes += len(packed)
        for piece, kind in self._decoding.decoder.split_at_breaks(packed):
            self._gather(piece, analysis)
            if kind:
                self._judge(analysis)
                analysis.gap()
            if kind == "restart":
                self._boot(analysis, certain=True)

    def _gather(self, packed: Packed, analysis: Analysis) -> None:
        """Gather whole spans: each piece of one would cost a call of every kernel."""
        while len(packed) >= (room := analysis.history.room - self._pending_bytes):
            self._pending.append(memoryview(packed)[:room])
            self._judge(analysis)
            packed = memoryview(packed)[room:]
        if packed:
            self._pending.append(packed)
            self._pending_bytes += len(packed)

    def _judge(self, analysis: Analysis) -> None:
        if not self._pending:
            return
        packed, self._pending, self._pending_bytes = join(self._pending), [], 0
        covered = self._shared.allowance.take(self.share, len(packed), self._behind)
        events = analysis.feed(memoryview(packed)[:covered]) if covered else []
        if covered < len(packed):
            events += analysis.feed(memoryview(packed)[covered:], exact=False)
        self._record.keep_baseline(analysis)
        self._outcome.events += events
        self._outcome.analysed.append(packed)
