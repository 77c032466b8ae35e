"""JSON messages, JSON lines and indented documents: each record's data field, as a message."""

import io
import re
from contextlib import suppress
from itertools import groupby, pairwise
from typing import Any

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.binary import is_plain_text
from rngwatch.formats.counts import DecodeCounts, SkipReason
from rngwatch.formats.envelope import STRAY, Envelope, Field
from rngwatch.formats.json.choice import candidates, choose
from rngwatch.formats.json.fields import MISSING, flattened, look_up, shown
from rngwatch.formats.json.parsing import MAX_NESTING, Unreadable, parse
from rngwatch.formats.json.runs import RunReader
from rngwatch.formats.lines import MAX_LINE, OVERLONG, Lines
from rngwatch.formats.numbering import Numbering
from rngwatch.formats.sequence import MOST_DUPLICATES
from rngwatch.support.errors import UserError
from rngwatch.support.text import printable

_START = re.compile(rb'^[ \t]*(\[\s*)?\{(\s*)"[^"\n]{0,256}"\s*:', re.MULTILINE)
_HEADLESS = re.compile(rb'[^{]*"[^{"]*\}')  # a record that has lost its start
_RECORDS_WITHOUT_DATA = 100
_MOST_NAMED = 8  # fields in one sentence
_LEAST_RUN, _LONGEST_RUN = 8, 512  # One odd sequence number slows down all of its run.
_LEARNED_EVERY = 64  # lines that took the long way, so that learning a shape is worth its cost


class JsonRecords:
    """Cuts JSON into its records' data. A line without any gives b"", so positions carry over."""

    def __init__(
        self, settings: FormatSettings, counts: DecodeCounts, numbering: Numbering, ending: bytes
    ) -> None:
        self.found = 0
        self._envelope = Envelope(settings)
        self._settings = settings
        self._numbering = numbering
        self._counts = counts
        self._ending = ending
        self._lines = Lines(ending)
        self._position = 0
        self._after_cr = False
        self._is_opened_elsewhere = False
        self._paths: dict[str, None] = {}  # of the fields that were read
        self._example: Any = None  # the latest record with data
        self._runs: RunReader | None = None
        self._long_ways = 0
        self._without_data: list[Any] = []  # records, until one has data

    @property
    def gives_no_data(self) -> bool:
        """Whether no record has had data, and it is plain that none will."""
        return not self.found and self._counts.skipped >= _RECORDS_WITHOUT_DATA

    @property
    def description(self) -> str:
        """Words that name the field that was read."""
        names = " and ".join(map(shown, self._paths))
        batches = "; its sequence numbers count batches, and were not followed"
        return (
            f"the field{'s' * (len(self._paths) > 1)} {names}"
            + batches * self._envelope.has_batches
        )

    def preview(self, start: bytes) -> None:
        """See from a file's first lines whether each number stands for a batch of records.

        Only the numbers decide, so the choice of what is judged cannot bias it.
        """
        numbers = [each.sequence for each in map(Envelope(self._settings).open, start.splitlines())]
        batches = [(n, len(list(run))) for n, run in groupby(n for n in numbers if n is not None)]
        is_rising = all(one[0] < other[0] for one, other in pairwise(batches))
        sizes = [size for _, size in batches[1:-1] or batches[:-1]]  # The ends may be cut.
        self._envelope.has_batches = is_rising and min(sizes, default=0) > 1 + MOST_DUPLICATES

    def feed(self, chunk: bytes) -> list[bytes]:
        if chunk:
            start = self._after_cr and chunk.startswith(b"\n")
            self._after_cr, chunk = chunk.endswith(b"\r"), _with_line_feeds(chunk[start:])
        lines = _cut(self._lines.feed(chunk), self._ending)
        data: list[bytes] = []
        at = 0
        while at < len(lines):
            if self._runs and len(lines) - at >= _LEAST_RUN:
                run = self._runs.read(lines[at : at + _LONGEST_RUN])
                if count := len(run.data):
                    data += self._numbering.mark_run(run, self._position + 1)
                    self._position += count
                    self.found += count
                    at += count
                    continue
            data += self.read(lines[at])
            at += 1
            self._long_ways += 1
            if self._long_ways % _LEARNED_EVERY == 0:
                self._learn_shape()
        return data

    def finish(self) -> list[bytes]:
        rest = self._lines.finish()
        with self._counts.at_cut():
            return self.read(rest) if rest.strip() else []

    def read(self, record: bytes) -> list[bytes]:
        self._position += 1
        if isinstance(record, Field):
            self._is_opened_elsewhere = True
            self._note_found(record)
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
            return [self._skip(problem)]
        if isinstance(parsed, list):
            return list(map(self._data, parsed))
        # Of a caller's records only damaged ones come whole, and their numbers are far apart.
        return [self._data(parsed, follows_number=not self._is_opened_elsewhere)]

    def why_no_data(self) -> UserError:
        if not self._without_data:
            return UserError(
                f"the input is not valid JSON, with records of up to {MAX_LINE >> 20} MiB "
                f"nested up to {MAX_NESTING} deep"
            )
        field, records = self._envelope.field, self._without_data
        problem = "the JSON has no one field that is plainly the data"
        for record in records:
            path = field or choose(candidates(record))
            if isinstance(value := look_up(record, path), list) and None in flattened(value)[0]:
                return UserError(
                    f"the JSON field {shown(path)} has a null among its values, and leaving one "
                    "out could bias the rest; save it without"
                )
        if field:
            problem = f"the JSON has no field {printable(field)}"
            if any(look_up(record, field) is not MISSING for record in records):
                problem = f"the JSON field {printable(field)} is not all numbers or all text"
        found = sorted(
            (each for record in records for each in candidates(record) if each.size),
            key=lambda each: (each.is_id, -each.size),
        )
        if not (paths := list(dict.fromkeys(shown(each.path) for each in found))):
            return UserError(f"{problem}, and no field holds numbers or text")
        listed = ", ".join(paths[:_MOST_NAMED]) + " and more" * (len(paths) > _MOST_NAMED)
        return UserError(f"{problem}; give --field with one of {listed}")

    def _skip(self, problem: Unreadable) -> bytes:
        self._counts.skip(self._position, problem.reason)
        return b""

    def _data(self, record: object, follows_number: bool = True) -> bytes:
        try:
            message = self._envelope.read(record)
        except Unreadable as problem:
            if isinstance(record, dict) and not self.found:
                self._without_data[_RECORDS_WITHOUT_DATA:] = [record]
            return self._skip(problem)
        self._example = record
        self._note_found(message.data)
        return self._numbering.mark(message, self._position) if follows_number else message.data

    def _note_found(self, field: bytes) -> None:
        self.found += 1
        self._counts.has_begun = True
        self._without_data.clear()
        if isinstance(field, Field):
            self._counts.empty_records += field.empty_records
            if len(self._paths) < _MOST_NAMED:
                self._paths[field.path] = None

    def _learn_shape(self) -> None:
        """Learn the latest record's shape, and keep the fields that only earlier ones had."""
        envelope, latest = self._envelope, self._example
        if not (latest and envelope.field and envelope.is_settled):
            return
        keys = envelope.keys_of(latest)
        for example in (self._runs.example if self._runs else {}) | latest, latest:
            with suppress(ValueError):
                if envelope.keys_of(example) == keys:
                    self._runs = RunReader(example, envelope.field, *keys)
                    return


def find_ending(text: bytes, final: bool) -> bytes | None:
    """Return what ends a record, if this is JSON: a line's end, or a bracket that starts a line."""
    text = _with_line_feeds(text)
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


def _cut(text: bytes, ending: bytes) -> list[bytes]:
    if ending == b"\n":
        return io.BytesIO(text).readlines()  # several times as fast as split
    return [record + ending[1:] for record in text.split(ending)[:-1]]


def _with_line_feeds(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def _why_not_json(record: bytes) -> SkipReason:
    if record[:1] == OVERLONG and len(record) <= 2:
        return SkipReason.TOO_LONG
    if _HEADLESS.fullmatch(record):
        return SkipReason.BAD_JSON
    return SkipReason.OTHER_TEXT if is_plain_text(record) else SkipReason.GARBLED
