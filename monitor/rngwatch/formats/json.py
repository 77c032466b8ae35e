"""JSON messages, JSON lines and indented documents: each record's data field, as a message."""

import re

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.binary import is_plain_text
from rngwatch.formats.counts import DecodeCounts, SkipReason
from rngwatch.formats.envelope import MAX_NESTING, STRAY, Envelope, Field, Unreadable, parse
from rngwatch.formats.lines import MAX_LINE, OVERLONG, Lines
from rngwatch.formats.numbering import Numbering
from rngwatch.support.errors import UserError

_START = re.compile(rb'^[ \t]*(\[\s*)?\{(\s*)"[^"\n]{0,256}"\s*:', re.MULTILINE)
_HEADLESS = re.compile(rb'[^{]*"[^{"]*\}')  # a record that has lost its start
_RECORDS_WITHOUT_DATA = 100


class JsonRecords:
    """Cuts JSON into its records' data. A line without any gives b"", so positions carry over."""

    def __init__(
        self, settings: FormatSettings, counts: DecodeCounts, numbering: Numbering, ending: bytes
    ) -> None:
        self.found = 0
        self._envelope = Envelope(settings)
        self._numbering = numbering
        self._counts = counts
        self._ending = ending
        self._lines = Lines(ending)
        self._position = 0
        self._last_problem: SkipReason | None = None
        self._ends_in_cr = False
        self._is_opened_elsewhere = False

    @property
    def gives_no_data(self) -> bool:
        """Whether no record has had data, and it is plain that none will."""
        ends_no_line = self._ends_in_cr and not self._position
        return not self.found and (ends_no_line or self._counts.skipped >= _RECORDS_WITHOUT_DATA)

    def feed(self, chunk: bytes) -> list[bytes]:
        self._ends_in_cr |= not self.found and b"}\r{" in chunk
        records = self._lines.feed(chunk).split(self._ending)[:-1]
        return [text for record in records for text in self.read(record + self._ending[1:])]

    def finish(self) -> list[bytes]:
        rest = self._lines.finish()
        with self._counts.at_cut():
            return self.read(rest) if rest.strip() else []

    def read(self, record: bytes) -> list[bytes]:
        self._position += 1
        if isinstance(record, Field):
            self._is_opened_elsewhere = True
            self._note_found()
            return [record]
        record = record.strip().removeprefix(b"\xef\xbb\xbf")
        if not record:
            return [b""]
        try:
            if len(self._ending) > 1 and (start := _START.search(record)):
                record = record[start.start() :]  # after any title above the document
            if record == STRAY.data:
                raise Unreadable(SkipReason.STRAY_ID)
            if record[:1] not in b"{[":
                raise Unreadable(_why_not_json(record))
            parsed = parse(record.removesuffix(b","))
        except Unreadable as problem:
            self._ends_in_cr |= b"}\r{" in record
            return [self._skip(problem)]
        if isinstance(parsed, list):
            return list(map(self._data, parsed))
        # Of a caller's records only damaged ones come whole, and their numbers are far apart.
        return [self._data(parsed, follows_number=not self._is_opened_elsewhere)]

    def why_no_data(self) -> UserError:
        if self._ends_in_cr:
            return UserError("the JSON's lines end in CR alone; end them in LF or CR LF")
        if self._last_problem != SkipReason.NO_FIELD:
            return UserError(
                f"the input is not valid JSON, with records of up to {MAX_LINE >> 20} MiB "
                f"nested up to {MAX_NESTING} deep"
            )
        problem = (
            "no such field" if self._envelope.field else "no one field that is plainly the data"
        )
        return UserError(f"the JSON has {problem}; name it with --field")

    def _skip(self, problem: Unreadable) -> bytes:
        self._counts.skip(self._position, problem.reason)
        if self._last_problem != SkipReason.NO_FIELD:
            self._last_problem = problem.reason
        return b""

    def _data(self, record: object, follows_number: bool = True) -> bytes:
        try:
            message = self._envelope.read(record)
        except Unreadable as problem:
            return self._skip(problem)
        self._note_found()
        return self._numbering.mark(message, self._position) if follows_number else message.data

    def _note_found(self) -> None:
        self.found += 1
        self._counts.has_begun = True


def find_ending(text: bytes, final: bool) -> bytes | None:
    """Return what ends a record, if this is JSON: a line's end, or a bracket that starts a line."""
    starts = list(_START.finditer(text))
    if not starts:
        return None
    array, inside = starts[0][1] or b"", starts[0][2]
    if b"\n" in array + inside:
        return b"\n]" if array else b"\n}"
    # A line or two of JSON may be a device's greeting, above data in another format.
    lines = [line for line in text[starts[0].start() :].split(b"\n") if line.strip()]
    if not final and len(starts) <= 2 and lines[-1].lstrip()[:1] not in b"{[]":
        return None
    return b"\n" if 4 * len(starts) >= len(lines) else None


def _why_not_json(record: bytes) -> SkipReason:
    if record[:1] == OVERLONG and len(record) <= 2:
        return SkipReason.TOO_LONG
    if _HEADLESS.fullmatch(record):
        return SkipReason.BAD_JSON
    return SkipReason.OTHER_TEXT if is_plain_text(record) else SkipReason.GARBLED
