"""Holds a stream's start until its format is known, and then drives the reader and the packer."""

from functools import partial

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.banner import Banners
from rngwatch.formats.binary import BinaryReader
from rngwatch.formats.containers.guard import WrapperGuard
from rngwatch.formats.counts import DecodeCounts, SkipReason
from rngwatch.formats.head import Head
from rngwatch.formats.json.records import find_ending
from rngwatch.formats.numbering import Numbering
from rngwatch.formats.reader import FormatReader
from rngwatch.formats.recheck import Recheck, RecoveryAfterSticking, TextAfterNoise
from rngwatch.formats.recognise import find_reader, looks_binary, unrecognised
from rngwatch.formats.words import Packed, Packer, join
from rngwatch.support.errors import UserError

# The format is looked for when the first number of bytes has come, then at every half as many
# more, up to the second. A file can afford a long first look; a Geiger counter cannot.
_LIVE_LOOKS = (32, 8192)
_FILE_LOOKS = (16384, 262144)
_FIRST_LOOK_AT_MESSAGES = 16  # they start with no line noise
_NOISY_STARTS = 4


class PayloadDecoder:
    """Decodes one format, which it recognises. With `in_json`, that of a JSON field.

    On finding JSON it sets `json_ending`, and leaves all that it is given in `head`.
    """

    def __init__(
        self,
        settings: FormatSettings,
        counts: DecodeCounts,
        finite: bool,
        numbering: Numbering,
        banners: Banners | None = None,
        in_json: bool = False,
    ) -> None:
        self.head = Head()
        self.json_ending: bytes | None = None
        self.problem: UserError | None = None
        self.reader: FormatReader | None = None
        self.packer: Packer | None = None
        self._settings = settings
        self._counts = counts
        self._finite = finite
        self._numbering = numbering
        self._in_json = in_json
        self._first_look, self._last_look = _FILE_LOOKS if finite else _LIVE_LOOKS
        self._next_look = self._first_look
        self._recheck: Recheck | None = None
        self._adopted = 0
        self._line = 1  # kept up for as long as a new head may be needed
        self._binary_reader = partial(BinaryReader, settings, counts, banners, finite)
        self._guard = WrapperGuard(finite, is_off=in_json or settings.format == "binary")
        self._inner_guard = WrapperGuard(finite, is_decoded=True)
        if settings.format == "binary":
            self._adopt(self._binary_reader())

    def feed(self, chunk: bytes) -> Packed:
        self._guard.check(chunk)
        return self._feed(chunk)

    def _feed(self, chunk: bytes) -> Packed:
        parts = []
        at = 0
        while at < len(chunk):
            # A step ends where a decision is due, so that chunking cannot move one.
            step = self._recheck.due if self._recheck else len(chunk)
            if not (self.reader or self.json_ending):
                step = max(1, self._next_look - self.head.size)
            parts.append(self._take(chunk[at : at + step]))
            at += step
        return join(parts)

    def feed_messages(self, payloads: list[bytes]) -> Packed:
        if self.reader and not self._recheck:
            return self._read_messages(payloads) if payloads else b""
        parts = []
        for at, payload in enumerate(payloads):
            if self.reader and not self._recheck:
                parts.append(self._read_messages(payloads[at:]))
                break
            if not self.reader:
                self._guard.check_message(payload)
            if not (self.reader or self.head.messages):
                self.head.messages = True
                if self._next_look == _LIVE_LOOKS[0]:
                    self._next_look = _FIRST_LOOK_AT_MESSAGES
            parts.append(self._take(payload, message=True))
        return join(parts)

    def gap(self) -> Packed:
        self._guard.restart()
        self._inner_guard.restart()
        return self._gap()

    def _gap(self) -> Packed:
        if not (self.reader and self.packer):
            self.head.add_gap()
            return b""
        if isinstance(self._recheck, TextAfterNoise) and self._recheck.has_begun:
            self._recheck = None  # Text that starts a connection may be a banner.
        with self._counts.at_cut():
            units = self.reader.gap()
        packed = self.packer.pack(units)
        self.packer.end_word()
        return packed

    def finish(self) -> Packed:
        parts = [self._look(final=True)] if self.head.size and not self.json_ending else []
        if self.reader and self.packer:
            with self._counts.at_cut():
                units = self.reader.finish()
            parts.append(self.packer.pack(units))
        return join(parts)

    def _take(self, data: bytes, message: bool = False) -> Packed:
        if self._recheck or not self.reader:
            self._line += 1 if message else data.count(b"\n")
        if not (self.reader and self.packer):
            self.head.add(data)
            due = self.head.size >= self._next_look and not self.json_ending
            return self._look(final=False) if due else b""
        packed = self._read_messages([data]) if message else self._pack(self.reader.feed(data))
        if self._recheck and self._recheck.objects(data):
            self.reader = self._recheck = None
            self.head = Head([] if message else [None], first_line=self._line)
        elif self._recheck and not self._recheck.due:
            self._recheck = None
        return packed

    def _read_messages(self, payloads: list[bytes]) -> Packed:
        return self._numbering.screen(payloads, self._pack_messages)

    def _pack_messages(self, payloads: list[bytes]) -> Packed:
        reader, counts = self.reader, self._counts
        if self._inner_guard.has_refused:  # Each message has its own chance.
            self._inner_guard.restart()
        harmless = counts.skipped - counts.unread
        packed = self._pack(reader.feed_messages(payloads)) if reader else b""
        if self._in_json:  # A data field is no status line, whatever it holds.
            counts.unread = counts.skipped - harmless
        return packed

    def _pack(self, units: Packed) -> Packed:
        if not self.packer:
            return b""
        packed = self.packer.pack(units)
        if not isinstance(self.reader, BinaryReader):
            self._inner_guard.check(units if self.packer.shape.unit_bits == 8 else packed)
        return packed

    def _look(self, final: bool) -> Packed:
        """Try to recognise the head, and if that works, decode it."""
        head, problem = self.head, None
        last = final or head.size >= self._last_look
        if not (self._in_json or self.packer) and self._finds_json(last):
            return b""
        try:
            declared_json = self._settings.is_json and not self._in_json
            reader = (
                None
                if declared_json
                else find_reader(head, self._settings, self._counts, final, self._binary_reader)
            )
        except UserError as error:
            reader, problem = None, error
        # A file can wait for what follows a stuck start, which fits any format.
        if reader and (last or not (self._finite and reader.provisional)):
            self._adopt(reader)
            self.head, self._next_look, self._line = Head(), self._first_look, head.first_line
            if head.messages:
                return self.feed_messages([part for part in head.parts if part is not None])
            return join([self._gap() if part is None else self._feed(part) for part in head.parts])
        if last:
            self._give_up(problem or unrecognised(head, self._settings))
        else:
            self._next_look = min(self._last_look, head.size * 3 // 2)
        return b""

    def _finds_json(self, last: bool) -> bool:
        if self._settings.is_json:
            self.json_ending = find_ending(self.head.text, True) or (b"\n" if last else None)
        # One line of JSON may be a greeting, so a stream must show a little more.
        elif self._settings.may_be_json and (last or self.head.size >= 128):
            self.json_ending = (
                None if looks_binary(self.head) else find_ending(self.head.text, last)
            )
        return bool(self.json_ending)

    def _adopt(self, reader: FormatReader) -> None:
        spare = self.packer.spare if self.packer else (0, 0)
        binary = isinstance(reader, BinaryReader)
        self.reader, self.packer = reader, Packer(reader.shape, self._counts, spare, binary)
        self.problem = None
        self._adopted += 1
        messages = self.head.messages and not (self._finite or self._in_json)
        self._counts.unit = "sample" if binary else "message" if messages else "line"
        live_guess = not (self._finite or self._settings.format or self.head.messages)
        if reader.provisional:
            self._recheck = RecoveryAfterSticking(self.head.size, self._counts)
        elif binary and live_guess and self._adopted <= _NOISY_STARTS:
            self._recheck = TextAfterNoise(self.head.size)

    def _give_up(self, problem: UserError) -> None:
        """Count the head as skipped, and start again with what comes next."""
        head, self.head = self.head, Head(first_line=self._line)
        self._next_look = self._last_look // 4  # looks are costly, and junk may come in a flood
        if head.raw.strip():
            lines = max(1, head.text.count(b"\n"), head.size // 512)
            reason = SkipReason.GARBLED if looks_binary(head) else SkipReason.OTHER_TEXT
            self._counts.skip(head.first_line, reason, lines)
            if not (self._finite and self.packer):
                self.problem = problem
                if self._finite:
                    raise problem
