"""`check --report`: gathers a report while files are checked."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, fields, replace

from rngwatch.analysis.models.expectation import Expectation
from rngwatch.analysis.stream import Analysis
from rngwatch.batch.check import CATCH_CHANCE, CheckResult
from rngwatch.batch.report.figures import FigureMeter
from rngwatch.batch.report.folder import Folder
from rngwatch.batch.report.model import Report, SeenAlarm, UnitResult
from rngwatch.batch.report.wording import baseline_digests, settings_text
from rngwatch.batch.verdict import Reason, Result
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
        self._unread: list[UnitResult] = []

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
        reason = Reason("inconclusive", f"could not be read: {problem}")
        self._unread.append(UnitResult(stream=name, bits=0, reasons=[reason]))

    def write(self, results: Iterable[CheckResult], expect: Expectation) -> None:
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

    def _unit(self, result: CheckResult) -> UnitResult:
        source = self._inputs[result.stream]
        figures = source.meter.figures()
        unit = UnitResult(
            **{each.name: getattr(result, each.name) for each in fields(Result)},
            alarms=[SeenAlarm(alarm, place=alarm.at_bit) for alarm in result.alarms],
            budget=self._settings.budget,
            figures=figures,
            points=figures.ending(source.timeline.even_points()),
        )
        return unit if unit.bits else replace(unit, smallest_bias=None)
