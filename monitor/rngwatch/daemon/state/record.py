"""What is known of one generator beyond the life of an analysis, and when it is saved."""

import asyncio
import time
from collections.abc import Callable, Iterable

from rngwatch.analysis.alarms.alarm import AlarmEvent
from rngwatch.analysis.models.baseline.baseline import Baseline
from rngwatch.analysis.models.baseline.file import from_text, to_text
from rngwatch.analysis.models.baseline.learning import Learning
from rngwatch.analysis.models.expectation import Expectation, fits
from rngwatch.analysis.predictors.boots import Boots, Start
from rngwatch.analysis.stream import Analysis
from rngwatch.daemon.inbox import BOOT, PAUSE, Item
from rngwatch.daemon.state.excerpts import Excerpt
from rngwatch.daemon.state.passed import PassedMessages
from rngwatch.daemon.state.rows import starts_text
from rngwatch.daemon.state.schema import Table
from rngwatch.daemon.state.starts import Arrivals
from rngwatch.formats.words import Packed
from rngwatch.sources.base import Source
from rngwatch.status import Incident

ACKNOWLEDGED_WITHIN = 30.0
SECONDS_A_START = 0.1
"""The wait between two saves, for each start held: some senders connect for every message."""


class Record:
    """One stream's learned baseline, as text, and its starts. `put` stores one in a table."""

    def __init__(
        self,
        key: bytes,
        baseline: str | None = None,
        starts: Iterable[Start] = (),
        put: Callable[[Table, str], None] | None = None,
        excerpt: Excerpt | None = None,
        passed: PassedMessages | None = None,
    ) -> None:
        self.passed = passed
        self.baseline = baseline
        self.boots = Boots(key, starts)
        self.arrivals = Arrivals()
        self.is_recording = False
        """Whether the source, such as a file, begins alike whenever it is read."""
        self._learning = False
        self._put, self._excerpt = put, excerpt
        self._saved_baseline, self._saved_starts, self._saved_at = baseline, self.boots.starts, 0.0
        self._timer: asyncio.TimerHandle | None = None

    # In the thread that judges the stream.

    def expectation(self, configured: Expectation) -> Expectation:
        """Return what a new analysis expects. Learning again would take a fault as normal."""
        expect = self.baseline_for(configured) or configured
        self._learning = isinstance(expect, Learning)
        return expect

    def baseline_for(self, configured: Expectation) -> Baseline | None:
        """Return the baseline that the stream is held to, given or learned. Any thread may ask."""
        if isinstance(configured, Learning) and self.baseline:
            learned = from_text(self.baseline)
            return configured.applied(learned) if fits(learned, configured.sample_bits) else None
        return configured if isinstance(configured, Baseline) else None

    def keep_baseline(self, analysis: Analysis) -> None:
        """Take the baseline of an analysis that has just learned one."""
        if self._learning and analysis.baseline:
            self.baseline, self._learning = to_text(analysis.baseline), False

    # On the event loop.

    @property
    def is_blank(self) -> bool:
        return not (self.baseline or self.boots.starts)

    def hear(self, now: float, silence_timeout: float, source: Source | None) -> Item | None:
        """Return the mark to put before data that has come, if the generator may have restarted."""
        certain = self.arrivals.hear(now, silence_timeout)
        if certain is None:
            return None
        self.is_recording = bool(source and source.is_recording)
        return BOOT if certain else PAUSE

    def keep_bytes(
        self, decoded: list[Packed], bits: int, events: list[AlarmEvent], active: Incident | None
    ) -> None:
        if self._excerpt:
            opened = any(event.change == "opened" for event in events)
            self._excerpt.follow(decoded, bits // 8, active if opened else None)

    def save(self, source: Source | None) -> None:
        """Store what has changed, now or soon."""
        if not self._put:
            return
        baseline, starts = self.baseline, self.boots.starts
        if baseline and baseline is not self._saved_baseline:
            self._saved_baseline = baseline
            self._put("baselines", baseline)
        if starts is self._saved_starts or self._timer:
            return
        later = asyncio.get_running_loop().call_later
        if source and source.outlives_daemon:
            # Bytes that a broker may give to the next run must not pass there for an earlier
            # boot, so their fingerprints wait until it has surely had our acknowledgement.
            self._timer = later(ACKNOWLEDGED_WITHIN, self._acknowledged, starts, source)
        elif (wait := self._saved_at + SECONDS_A_START * len(starts) - time.monotonic()) > 0:
            self._timer = later(wait, self.save_starts)
        else:
            self.save_starts()

    def save_starts(self, starts: tuple[Start, ...] = ()) -> None:
        """Store these starts now; by default, the latest."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        starts = starts or self.boots.starts
        if self._put and starts is not self._saved_starts:
            self._saved_starts, self._saved_at = starts, time.monotonic()
            self._put("boots", starts_text(starts))

    def _acknowledged(self, starts: tuple[Start, ...], source: Source) -> None:
        self.save_starts(starts)
        self.save(source)
