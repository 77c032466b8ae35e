"""Verdicts: on one input, on several as a fleet, and on a stream as it comes."""

from contextlib import ExitStack
from pathlib import Path
from typing import Self, Unpack

from rngwatch.analysis.alarms.alarm import AlarmEvent
from rngwatch.api.options import (
    CheckOptions,
    CommandSettings,
    WatchOptions,
    make_checker,
    read_settings,
    refuse_unknown,
)
from rngwatch.batch.check import CheckResult, InputCheck
from rngwatch.config.labels import Labels
from rngwatch.formats.input import Chunk, ChunkedInput, Data, Input, OnProgress
from rngwatch.support.errors import UserError
from rngwatch.support.spelling import errors_in_keywords


def check(
    data: Data,
    *,
    name: str | None = None,
    progress: OnProgress | None = None,
    **options: Unpack[CheckOptions],
) -> CheckResult:
    """Return the verdict on an array, bytes, a path or an open file.

    The keywords are the options of `rngwatch check`, such as `bits`, `min_entropy`, `baseline`,
    `budget` and `report`. Bad input or a bad value raises UserError.

    >>> check(bytes(100)).verdict
    'fail'
    """
    with Fleet(**options) as fleet:
        return fleet.check(data, name=name, progress=progress)


class Fleet:
    """Several inputs that are checked alike, and fail as clones if they share bytes.

    It takes the keywords of `check`. A `report` is written when its `with` block ends well.
    """

    @errors_in_keywords()
    def __init__(self, **options: Unpack[CheckOptions]) -> None:
        refuse_unknown(options, CheckOptions)
        self._checker, self._form = make_checker(options)
        self._report = read_settings(CommandSettings, options).report
        self._stack, self._reporter = ExitStack(), None
        labels = read_settings(Labels, options)
        if self._report:
            from rngwatch.batch.report.files import FileReporter  # slow to import

            self._reporter = FileReporter(self._checker, self._form, labels)
        self._folder: Path | None = None

    @errors_in_keywords()
    def __enter__(self) -> Self:
        if self._report:
            from rngwatch.batch.report.folder import report_folder

            self._folder = self._stack.enter_context(report_folder(self._report, resumable=False))
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        folder, self._folder = self._folder, None
        with self._stack:
            if self._reporter and folder and not failure:
                self._reporter.write(folder)

    @errors_in_keywords()
    def check(
        self, data: Data, *, name: str | None = None, progress: OnProgress | None = None
    ) -> CheckResult:
        """Return the verdict on one more input. After a UserError, the others can go on."""
        if not self._reporter:
            return self._checker.check(Input(data, self._form, name, progress))
        if not self._folder:
            raise UserError("report: is written at the end of `with Fleet(…)`; check within one")
        return self._reporter.check(data, name, progress)

    @property
    def results(self) -> list[CheckResult]:
        """The results so far, in which an input also fails if a later one has copied it."""
        return self._checker.results


class Watch:
    """A check of one stream that is fed as it comes, in chunks of any size.

    It takes the keywords of `check` but those of the report, and comes to the same result.

    >>> watch = Watch(format="binary")
    >>> [event.change for event in watch.feed(bytes(16))]
    ['opened']
    >>> watch.finish().verdict
    'fail'
    """

    @errors_in_keywords()
    def __init__(self, *, name: str = "stream", **options: Unpack[WatchOptions]) -> None:
        refuse_unknown(options, WatchOptions)
        checker, form = make_checker(options)
        self._source = ChunkedInput(name, form)
        self._check = InputCheck(checker, self._source)
        self._result: CheckResult | None = None
        self._cut_short = False

    def __repr__(self) -> str:
        analysis = self._check.analysis
        state = "alarm" if analysis.alarm else "no alarm"
        return f"<Watch {self._source.name!r}: {analysis.bits:,} bits, {state}>"

    @errors_in_keywords()
    def feed(self, chunk: Chunk) -> list[AlarmEvent]:
        """Judge the next bytes or values, and return what happened to the stream's alarm."""
        if self._result is not None or self._cut_short:
            why = "a chunk was not judged to its end" if self._cut_short else "it has finished"
            raise UserError(f"{self._source.name}: takes no more, since {why}")
        self._cut_short = True  # stays so after any error, since the stream then has a hole
        events = [each for bits in self._source.decode(chunk) for each in self._check.feed(bits)]
        self._cut_short = False
        return events

    @errors_in_keywords()
    def finish(self) -> CheckResult:
        """End the stream, and return its verdict. After an error in `feed` that is no pass."""
        if self._result is None and not self._cut_short:
            self._cut_short = True
            for packed in self._source.finish():
                self._check.feed(packed)
            self._result, self._cut_short = self._check.finish(), False
        return self._check.result(interrupted=True) if self._result is None else self._result
