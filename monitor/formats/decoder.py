"""One stream's bytes in, its bits out. A plain object: no I/O and no clock."""

import codecs
from dataclasses import replace

from monitor.errors import UserError
from monitor.formats.binary import BinaryReader, is_plain_text
from monitor.formats.envelope import Field
from monitor.formats.json import Records, find_ending
from monitor.formats.reader import Reader
from monitor.formats.recognise import Head, find_reader, looks_binary, marked_encoding
from monitor.formats.settings import FormatSettings
from monitor.formats.tally import Reason, Tally
from monitor.formats.words import Packed, Packer

# The format is looked for when this many bytes have come, and again at every half as many more,
# up to a limit. A file can afford a long first look; a Geiger counter cannot.
_LIVE_LOOKS = (32, 8192)
_FILE_LOOKS = (16384, 262144)
_MESSAGE_FIRST_LOOK = 16
# A live guess of binary is reviewed in windows of this size, in case it was only line noise.
_BINARY_WINDOW, _BINARY_REVIEW = 32, 4096
_RECORDS_WITHOUT_DATA = 100


class Decoder:
    """Output is packed, first bit in the top place, and the same however the input is chunked.

    With `finite`, the input is a file: it is recognised from a longer start, and a sample that is
    too wide raises UserError instead of being counted. A live stream can be fed on after UserError.
    """

    def __init__(self, settings: FormatSettings, *, finite: bool = False) -> None:
        self.settings = settings
        self.tally = Tally()
        self._finite = finite
        self._first_look, self._last_look = _FILE_LOOKS if finite else _LIVE_LOOKS
        self._transcoder: codecs.IncrementalDecoder | None = None
        self._records: Records | None = None
        self._reader: Reader | None = None
        self._packer: Packer | None = None
        self._assumed: str | None = None
        self._problem: UserError | None = None
        self._window = bytearray()
        self._reviewed = self._review_size = 0
        self._counts_at_review = 0, 0
        self._head, self._next_look = Head(), self._first_look
        if settings.format == "binary":
            self._adopt(BinaryReader(settings, self.tally))

    def feed(self, chunk: bytes | bytearray | memoryview) -> Packed:
        """The next bytes of a stream."""
        return self._checked(self._feed(bytes(chunk)))

    def feed_message(self, payload: bytes) -> Packed:
        """One whole message, or the `data` that an Envelope took from one."""
        if not self._records and (isinstance(payload, Field) or self.settings.is_json):
            self._expect_json(b"\n")
        return self._checked(self._feed_message(payload))

    def gap(self) -> Packed:
        """What follows does not continue what came before. Gives the last bits from before."""
        if self._records:
            return self._take_messages(self._records.finish())
        if self._reader and self._packer:
            packed = self._packer.pack(self._reader.gap())
            self._packer.end_word()
            return packed
        if self._head.size and self._head.parts[-1] is not None and not self._head.messages:
            self._head.parts.append(None)
        return b""

    def finish(self) -> tuple[Packed, int, int]:
        """The last whole bytes, then 0 to 7 more bits in the top places of a byte, and how many."""
        parts = []
        while self._head.size and not self._head.messages:
            parts.append(self._look(final=True))
        if self._records:
            parts.append(self._take_messages(self._records.finish()))
        while self._head.size:
            parts.append(self._look(final=True))
        spare = 0, 0
        if self._reader and self._packer:
            parts.append(self._packer.pack(self._reader.finish()))
            if self._packer.shape.unit_bits < 8 and not self.settings.bits:
                parts.append(self._pack_loose_digits(self._packer))
            spare = self._packer.finish()
        if self._records and not self._records.found and self.tally.skipped:
            self._problem = self._no_field()
        return self._checked(b"".join(parts)), *spare

    @property
    def held_bytes(self) -> int:
        """Input that has been taken but not yet decoded."""
        held = self._head.size + (self._records.held_bytes if self._records else 0)
        if self._reader and self._packer:
            held += self._reader.held_bytes + len(self._packer.held)
        return held

    @property
    def assumed(self) -> str | None:
        """A sentence on what was recognised, if anything had to be."""
        if not self._assumed or self.settings.format == "binary":
            return None
        return f"Read as {'JSON holding ' if self._records else ''}{self._assumed}."

    @property
    def doubt(self) -> str | None:
        """Why the verdict must not be a pass, and which option settles it."""
        if self._packer and (used := self._packer.used_bits):
            return (
                f"Only the low {used} of each {self._packer.shape.word_bits} bits are ever set: "
                f"if these are {used}-bit samples, give --bits {used}; "
                "if not, the generator is broken."
            )
        return None

    @property
    def mixes_devices(self) -> bool:
        return bool(self._records and len(self._records.devices) > 1)

    def _feed(self, chunk: bytes) -> Packed:
        parts: list[Packed] = []
        at = 0
        while at < len(chunk):
            # Steps end where a decision is due, so that chunking cannot move one.
            step = len(chunk)
            if not (self._reader or self._records):
                step = self._next_look - self._head.size
            elif self._review_size and not self._records:
                step = self._review_size - len(self._window)
            part = chunk[at : at + max(1, step)]
            at += len(part)
            if self._transcoder:
                part = self._transcoder.decode(part).encode()
            parts.append(self._take(part))
        return parts[0] if len(parts) == 1 else b"".join(parts)

    def _take(self, chunk: bytes) -> Packed:
        if self._records:
            return self._take_messages(self._records.feed(chunk))
        if self._reader and self._packer:
            packed = self._packer.pack(self._reader.feed(chunk))
            if self._review_size:
                self._review(chunk)
            return packed
        self._head.add(chunk)
        return self._look() if self._head.size >= self._next_look else b""

    def _feed_message(self, payload: bytes) -> Packed:
        if self._records:
            return self._take_messages(self._records.read(payload))
        if self._transcoder:
            payload = payload.decode(marked_encoding(payload) or "utf-8", "replace").encode()
        return self._take_messages([payload])

    def _take_messages(self, payloads: list[bytes]) -> Packed:
        parts: list[Packed] = []
        at = 0
        while at < len(payloads):
            if self._reader and self._packer:
                reviewed = self._review_size and self._reader.provisional
                batch = payloads[at : at + 1] if reviewed else payloads[at:]
                parts.append(self._packer.pack(self._reader.feed_messages(batch)))
                if reviewed:
                    self._review(batch[0])
                at += len(batch)
                continue
            if not self._head.messages and not self._finite:
                self._next_look = min(self._next_look, _MESSAGE_FIRST_LOOK)
            self._head.messages = True
            self._head.add(payloads[at])
            at += 1
            if max(self._head.size, len(self._head.parts)) >= self._next_look:
                parts.append(self._look())
        if (
            self._records
            and not self._records.found
            and self.tally.skipped >= _RECORDS_WITHOUT_DATA
        ):
            self._problem = self._no_field()
        return parts[0] if len(parts) == 1 else b"".join(parts)

    def _look(self, final: bool = False) -> Packed:
        """Try to recognise the head, and if that works, decode it."""
        head = self._head
        last = final or max(head.size, len(head.parts)) >= self._last_look
        problem = None
        try:
            if self._unwrap(head, last) or self._recognise(head, final):
                return self._replay(head)
        except UserError as error:
            problem = error
        if last:
            self._give_up(head, problem)
        else:
            self._next_look = min(self._last_look, max(head.size, len(head.parts)) * 3 // 2)
        return b""

    def _unwrap(self, head: Head, last: bool) -> bool:
        """Whether the head shows an outer layer, which is then put in place: UTF-16 or JSON."""
        if self._records:
            return False
        if not (self._transcoder or self._packer) and (encoding := marked_encoding(head.raw)):
            if encoding == "utf-8-sig" and not head.messages:
                head.drop(len(codecs.BOM_UTF8))
            else:
                self._transcoder = codecs.getincrementaldecoder(encoding)("replace")
            return True
        declared = self.settings.is_json
        if declared or (self.settings.format is None and not looks_binary(head)):
            ending = find_ending(head.text)
            if (ending or (declared and last)) and (declared or last or head.size >= 128):
                self._expect_json(ending or b"\n")
                return True
        return False

    def _recognise(self, head: Head, final: bool) -> bool:
        settings = self.settings
        if self._records:
            settings = replace(settings, format=settings.format or "json")
        elif settings.is_json:
            return False
        if reader := find_reader(head, settings, self.tally, final):
            self._adopt(reader)
        return bool(reader)

    def _replay(self, head: Head) -> Packed:
        unwrapped = self._records and self._reader
        self._head, self._next_look = Head(), self._first_look
        if head.messages and (self._reader or unwrapped):
            return self._take_messages([part or b"" for part in head.parts])
        feed = self._feed_message if head.messages else self._take if self._reader else self._feed
        return b"".join([self.gap() if part is None else feed(part) for part in head.parts])

    def _adopt(self, reader: Reader) -> None:
        spare = self._packer.finish() if self._packer else (0, 0)
        self._reader, self._packer = reader, Packer(reader.shape, self.tally, spare)
        self._assumed, self._problem = reader.description, None
        binary = isinstance(reader, BinaryReader)
        self.tally.unit = (
            "sample"
            if binary
            else "message"
            if self._head.messages and not self._finite
            else "line"
        )
        self._window.clear()
        self._counts_at_review = self.tally.good, self.tally.skipped
        # The head is replayed through the review, so the first window must outlast it.
        if reader.provisional:
            self._review_size = self._head.size + 256
        elif binary and not (self._finite or self.settings.format or self._head.messages):
            self._review_size = (
                self._head.size + _BINARY_WINDOW if self._reviewed < _BINARY_REVIEW else 0
            )
        else:
            self._review_size = 0

    def _review(self, chunk: bytes) -> None:
        """Go back to recognising if a guess made from a poor start no longer fits."""
        self._window += chunk
        if len(self._window) < self._review_size:
            return
        self._reviewed += len(self._window)
        if isinstance(self._reader, BinaryReader):
            recent = bytes(self._window[-_BINARY_WINDOW:])
            wrong = is_plain_text(recent) and len(set(recent)) > 1 and b"\0" not in recent
            self._review_size = _BINARY_WINDOW if self._reviewed < _BINARY_REVIEW else 0
        else:
            good, skipped = self._counts_at_review
            wrong = self.tally.skipped - skipped > self.tally.good - good
            self._counts_at_review = self.tally.good, self.tally.skipped
            self._review_size = min(self._reviewed, 32768)
        self._window.clear()
        if wrong:
            self._start_over()
            self._head.parts.append(None)

    def _start_over(self) -> None:
        self._reader, self._head, self._next_look = None, Head(), self._first_look

    def _expect_json(self, ending: bytes) -> None:
        self._records = Records(self.settings, self.tally, ending)
        self._start_over()

    def _give_up(self, head: Head, problem: UserError | None) -> None:
        self._start_over()
        self._next_look = self._last_look // 8  # a flood of junk must stay cheap
        if not head.raw.strip():
            return
        text = head.text
        reason = Reason.GARBLED if looks_binary(head) else Reason.OTHER_TEXT
        lines = max(1, text.count(b"\n"), len(text) // 512)
        self.tally.skip(self.tally.good + self.tally.skipped + 1, reason, lines)
        if not (self._finite and self._packer):
            self._problem = problem or self._unrecognised()
            if self._finite:
                self._checked(b"")

    def _unrecognised(self) -> UserError:
        if self._records:
            return UserError("the JSON field holds no hex, base64 or numbers; see --field")
        if self.settings.format:
            return UserError(f"the input does not read as {self.settings.format}; check --format")
        return UserError(
            "the input is text, but not bits, hex, whole numbers, base64 or JSON; give --column "
            "if it is a table, or --format binary if these are raw bytes"
        )

    def _no_field(self) -> UserError:
        problem = (
            "no such field" if self.settings.field else "no one field that is plainly the data"
        )
        first = self.tally.first[0][1]
        if first == "no data field":
            return UserError(f"the JSON has {problem}; name it with --field")
        return UserError(f"the input does not read as JSON ({first})")

    def _pack_loose_digits(self, packer: Packer) -> Packed:
        """Digits that fill no last word are bits all the same."""
        loose = replace(packer.shape, units=1, sample_bits=packer.shape.unit_bits)
        if not packer.held or loose.swap_bytes or loose.reverse_bits:
            return b""
        self._packer = Packer(replace(loose, width_assumed=False), self.tally, packer.finish())
        return self._packer.pack(packer.held)

    def _checked(self, packed: Packed) -> Packed:
        if self._problem:
            problem, self._problem = self._problem, None
            if not packed:
                raise problem
        if self._finite and self.tally.too_wide and self.settings.bits:
            bits = self.settings.bits
            raise UserError(
                f"a sample is wider than --bits {bits}; give its true width, or --mask to keep only "
                f"the low {bits}, or no --bits if the bits are packed"
                + ("; also check --byte-order" if bits > 8 else "")
            )
        return packed
