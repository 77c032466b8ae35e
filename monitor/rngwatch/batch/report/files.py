"""`check --report`: gathers a report while files are checked."""

import math
import time
from collections.abc import Iterator
from dataclasses import asdict, fields, replace
from itertools import starmap
from pathlib import Path

from rngwatch.analysis.stream import Analysis
from rngwatch.batch.check import CATCH_CHANCE, Checker, CheckResult
from rngwatch.batch.report.entropy import Entropy
from rngwatch.batch.report.figures import FigureMeter, Figures
from rngwatch.batch.report.folder import write_report
from rngwatch.batch.report.model import Report, SeenAlarm, UnitResult
from rngwatch.batch.report.wording import baseline_digests, settings_text
from rngwatch.batch.verdict import Reason, Result
from rngwatch.config.analysis import VerdictSettings
from rngwatch.config.formats import FormatSettings
from rngwatch.config.labels import Labels
from rngwatch.daemon.timeline import Point, Timeline
from rngwatch.entropy.meter import EntropyMeter
from rngwatch.entropy.threads import Jobs, threaded_jobs
from rngwatch.formats.input import Data, Input, OnProgress, name_of
from rngwatch.formats.words import Packed
from rngwatch.support.errors import UserError

_PIECES = 128
_LEAST_PIECE = 2048
_ESTIMATES = 8  # of the entropy, along a file: each costs as much as judging megabytes
_LEAST_ESTIMATED_BITS = 1 << 18


class ChartedInput(Input):
    """An input in pieces small enough to draw a curve through, with its curves and figures."""

    def __init__(
        self,
        data: Data,
        form: FormatSettings,
        name: str | None,
        progress: OnProgress | None,
        jobs: Jobs,
    ) -> None:
        super().__init__(data, form, name, progress)
        self.meter = FigureMeter(self.form.sample_bits)
        self.entropy = EntropyMeter(self.form.sample_bits, jobs=jobs)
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
        self.entropy.feed(packed)
        evidence = max(analysis.evidence().values(), default=math.nan)
        if analysis.alarm and not evidence:  # it reached the threshold, and has just restarted
            evidence = 1
        point = Point(analysis.bits, 0, evidence=evidence)
        step = max(_LEAST_ESTIMATED_BITS, self._expected_bits // _ESTIMATES)
        if analysis.bits - self._estimated_at >= step:
            self._estimated_at = analysis.bits
            point = self.meter.with_entropy(point)
        self.timeline.record(point)


class FileReporter:
    """Checks inputs with a checker, and keeps of each what a report shows besides its result."""

    def __init__(self, checker: Checker, form: FormatSettings, labels: Labels) -> None:
        self._checker, self._form, self._labels = checker, form, labels
        self._started = time.time()
        self._charts: dict[int, tuple[Figures, list[Point]]] = {}  # by the result's place
        self._unread: list[UnitResult] = []

    def check(self, data: Data, name: str | None, progress: OnProgress | None) -> CheckResult:
        place = len(self._checker.results)
        try:
            with threaded_jobs() as jobs:
                source = ChartedInput(data, self._form, name, progress, jobs)
                result = self._checker.check(source, source.observe)
                entropy = Entropy.of(source.entropy.finish(source.spare, source.spare_bits))
        except UserError as error:
            reason = Reason("inconclusive", f"could not be read: {error}")
            stream = name_of(data) if name is None else str(name)
            self._unread.append(UnitResult(stream=stream, bits=0, reasons=[reason]))
            raise
        checker, meter = self._checker, source.meter
        figures = meter.figures(entropy).shown_for(checker.settings, checker.expect)
        self._charts[place] = figures, meter.ending(source.timeline.even_points())
        return result

    def write(self, folder: Path) -> None:
        """Write the report, unless no input could be read."""
        checker = self._checker
        if not (results := checker.results):
            return
        given = {**asdict(checker.settings), **asdict(self._form), "exact": checker.exact}
        if checker.fail_on != VerdictSettings().fail_on:
            given["fail_on"] = checker.fail_on
        report = Report(
            "check",
            self._labels,
            self._started,
            time.time(),
            settings_text(given),
            baseline_digests([(checker.settings, checker.expect)]),
            CATCH_CHANCE,
            [*starmap(self._unit, enumerate(results)), *self._unread],
        )
        write_report(report, folder)

    def _unit(self, place: int, result: CheckResult) -> UnitResult:
        figures, points = self._charts.get(place, (Figures(), []))  # none, if it was interrupted
        unit = UnitResult(
            **{each.name: getattr(result, each.name) for each in fields(Result)},
            alarms=[*map(SeenAlarm, result.alarms)],
            budget=self._checker.settings.budget,
            figures=figures,
            points=points,
        )
        return unit if unit.bits else replace(unit, smallest_bias=None)
