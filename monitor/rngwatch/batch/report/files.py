"""`check --report`: gathers a report while files are checked."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict

from rngwatch.analysis.models.expectation import Expectation
from rngwatch.analysis.stream import Analysis
from rngwatch.batch.check import CATCH_CHANCE, Result
from rngwatch.batch.report.figures import FigureMeter
from rngwatch.batch.report.folder import Folder
from rngwatch.batch.report.model import Report, SeenAlarm, UnitReport
from rngwatch.batch.report.wording import baseline_digests, sentence, settings_text
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.config.formats import FormatSettings
from rngwatch.config.labels import Labels
from rngwatch.daemon.timeline import Point, Timeline
from rngwatch.formats.input import Input
from rngwatch.formats.words import Packed

_PIECES = 128
_LEAST_PIECE = 2048
_ESTIMATES = 8  # of the entropy, along a file: each costs as much as judging megabytes
_LEAST_ESTIMATED_BITS = 1 << 18


class ChartedInput(Input):
    """In pieces small enough to draw a curve through."""

    def __init__(self, path: str, form: FormatSettings) -> None:
        super().__init__(path, form)
        self.meter = FigureMeter(form.sample_bits)
        self.timeline = Timeline()
        self._expected_bits = self._estimated_at = 0

    def __iter__(self) -> Iterator[Packed]:
        decoded = 0
        for packed in super().__iter__():
            decoded += len(packed)
            expected = decoded * max(self.size or 0, self.read_bytes) // self.read_bytes
            self._expected_bits, piece = 8 * expected, max(_LEAST_PIECE, expected // _PIECES)
            for start in range(0, len(packed), piece):
                yield memoryview(packed)[start : start + piece]

    def observe(self, packed: Packed, analysis: Analysis) -> None:
        self.meter.feed(packed)
        evidence = max(analysis.evidence().values(), default=math.nan)
        if analysis.alarm and not evidence:  # it reached the threshold, and has just restarted
            evidence = 1
        point = Point(analysis.bits, 0, evidence=evidence)
        step = max(_LEAST_ESTIMATED_BITS, self._expected_bits // _ESTIMATES)
        if analysis.bits - self._estimated_at >= step:
            self._estimated_at = analysis.bits
            if entropy := self.meter.entropy():
                point = entropy.on(point)
        self.timeline.record(point)


class FileReporter:
    def __init__(
        self,
        folder: Folder,
        labels: Labels,
        settings: AnalysisSettings,
        form: FormatSettings,
        exact: bool,
    ) -> None:
        self._labels, self._settings, self._form, self._exact = labels, settings, form, exact
        self._folder = folder
        self._started = time.time()
        self._inputs: dict[str, ChartedInput] = {}
        self._unread: list[UnitReport] = []

    def open(self, name: str) -> ChartedInput:
        self._inputs[name] = ChartedInput(name, self._form)
        return self._inputs[name]

    def observer(
        self, name: str, advance: Callable[[], None]
    ) -> Callable[[Packed, Analysis], None]:
        def observe(packed: Packed, analysis: Analysis) -> None:
            self._inputs[name].observe(packed, analysis)
            advance()

        return observe

    def note_unread(self, name: str, problem: str) -> None:
        self._unread.append(UnitReport(name, "inconclusive", f"Could not be read: {problem}", 0))

    def write(self, results: Iterable[Result], expect: Expectation) -> None:
        given = {**asdict(self._settings), **asdict(self._form), "exact": self._exact}
        report = Report(
            "check",
            self._labels,
            self._started,
            time.time(),
            settings_text(given),
            baseline_digests([(self._settings, expect)]),
            CATCH_CHANCE,
            [*map(self._unit, results), *self._unread],
        )
        self._folder.write_report(report)

    def _unit(self, result: Result) -> UnitReport:
        source = self._inputs[result.stream]
        figures = source.meter.figures()
        return UnitReport(
            result.stream,
            result.verdict,
            _reason(result),
            result.bits,
            alarms=[SeenAlarm(alarm, place=alarm.at_bit) for alarm in result.alarms],
            smallest_bias=result.sensitivity.smallest_bias if result.bits else None,
            smallest_fault=result.sensitivity.smallest_fault if result.bits else None,
            more_bits_needed=result.sensitivity.more_bits_needed,
            budget=self._settings.budget,
            figures=figures,
            points=figures.ending(source.timeline.even_points()),
            notes=result.notes,
        )


def _reason(result: Result) -> str:
    if result.alarms:
        worst = min(result.alarms, key=lambda alarm: alarm.kind != "quality")
        return sentence(worst.summary)
    if result.sensitivity.more_bits_needed:
        return result.shortfall
    return "The input may have been misread." if result.doubtful else "No alarm."
