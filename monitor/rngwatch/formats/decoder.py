"""One stream's bytes in, its bits out. A plain object: no I/O and no clock.

byte-order mark → JSON records, if any → the format's reader → packer
"""

from dataclasses import replace
from itertools import pairwise, zip_longest

from rngwatch.config.formats import MAX_SCALED_BITS, FormatSettings, Range
from rngwatch.formats.banner import Banners
from rngwatch.formats.binary import BinaryReader, is_plain_text, is_stuck
from rngwatch.formats.counts import DecodeCounts
from rngwatch.formats.envelope import Field
from rngwatch.formats.json.records import JsonRecords
from rngwatch.formats.marks import MARKS, Unmarker, unmarked
from rngwatch.formats.numbering import Break, Numbering, with_arrival
from rngwatch.formats.payload import PayloadDecoder
from rngwatch.formats.sequence import IN_ORDER, Arrival
from rngwatch.formats.words import Packed, join
from rngwatch.support.errors import UserError

_TEXT_TO_DOUBT = 256


class Decoder:
    """Turns a stream's bytes into packed bits, the first in the top place.

    The output is the same however the input is chunked.
    With `finite`, the input is a file: it is recognised from a longer start, and a sample that is
    too wide raises UserError instead of being counted. A live stream can be fed on after UserError.
    `banners` are those of an earlier decoder of the same stream.
    """

    def __init__(
        self, settings: FormatSettings, *, finite: bool = False, banners: Banners | None = None
    ) -> None:
        self.settings = settings
        self.tally = DecodeCounts()
        self.numbering = Numbering(self.tally)
        self._breaks: dict[int, Break] = {}
        self._finite = finite
        self.banners = (banners or Banners()) if settings.may_have_banner else None
        self._unmarker = Unmarker()
        # The start of a file that is declared binary, for as long as all of it is text.
        self._text_start = b"" if finite and settings.may_have_banner else None
        self._records: JsonRecords | None = None
        self._payload = PayloadDecoder(settings, self.tally, finite, self.numbering, self.banners)

    def feed(self, chunk: bytes | bytearray | memoryview) -> Packed:
        """Take the next bytes of a stream, and return the bits that they complete."""
        text = bytes(chunk)
        if self.settings.format != "binary":
            text = self._unmarker.feed(text)
        elif (start := self._text_start) is not None:
            self._text_start = (start + text)[:_TEXT_TO_DOUBT] if is_plain_text(text) else None
        return self._checked(self._feed(text))

    def feed_message(self, payload: bytes, arrival: Arrival = IN_ORDER) -> Packed:
        """Decode one whole message, or the `data` that an Envelope took from one.

        Its `arrival` may put a break before it, and have it skipped.
        """
        if not self._records and (isinstance(payload, Field) or self.settings.is_json):
            self._expect_json(b"\n")
        if payload.startswith(MARKS) and not self.is_binary and len(payload) > 16:
            payload = unmarked(payload)
        return self._checked(self._feed_message(payload, arrival))

    def gap(self) -> Packed:
        """Return the last bits before a gap: what follows does not continue what came before."""
        return self._with_breaks(self._gap())

    def finish(self) -> tuple[Packed, int, int]:
        """Return the last whole bytes, 0 to 7 more bits at the top of a byte, and how many."""
        parts = [self._feed(self._unmarker.feed(b"", final=True))]
        if not self._records:
            parts.append(self._unwrapped(self._payload.finish()))
        if self._records:
            parts += [self._gap(), self._payload.finish()]
            if self.tally.skipped and not self._records.found:
                raise self._records.why_no_data()
        self.tally.is_cut_short = self.tally.good < self.tally.promised
        packer = self._payload.packer
        parts.append(packer.finish() if packer else b"")
        return self._checked(join(parts)), *(packer.spare if packer else (0, 0))

    def split_at_breaks(self, packed: Packed) -> list[tuple[Packed, Break | None]]:
        """Cut the latest output where numbers or addresses broke off. Say what ends each piece."""
        if not (self._breaks and packed):
            return [(packed, None)]
        ends = pairwise([0, *self._breaks, len(packed)])
        return [
            (packed[start:end], kind)
            for (start, end), kind in zip_longest(ends, self._breaks.values())
        ]

    @property
    def assumed(self) -> str | None:
        """A sentence on what was recognised, if anything had to be."""
        reader = self._payload.reader
        if not reader or self.settings.format == "binary":
            return None
        if self._records:
            return f"Read as JSON holding {reader.description}, in {self._records.description}."
        return f"Read as {reader.description}."

    @property
    def doubt(self) -> str | None:
        """A sentence on why the input may have been misread, and which option settles it."""
        if (
            self._text_start
            and len(self._text_start) == _TEXT_TO_DOUBT
            and not is_stuck(self._text_start)
        ):
            return "Drop --format binary, unless these are raw bytes: the input is all text."
        packer = self._payload.packer
        return packer.watch.doubt if packer and packer.watch else None

    @property
    def distortion(self) -> str | None:
        """A sentence on why this reading would make unfair bits of fair numbers, and what to do."""
        packer = self._payload.packer
        return packer.watch.distortion if packer and packer.watch else None

    @property
    def word_bits(self) -> int | None:
        """The width of the words that hold the samples, once the format is known."""
        packer = self._payload.packer
        return packer.shape.word_bits if packer else None

    @property
    def mixes_devices(self) -> bool:
        return len(self.numbering.devices) > 1

    @property
    def is_binary(self) -> bool:
        return isinstance(self._payload.reader, BinaryReader)

    @property
    def may_be_misaligned(self) -> bool:
        """Whether a gap has cut a binary word, and nothing shows where the later ones start."""
        reader = self._payload.reader
        return isinstance(reader, BinaryReader) and reader.may_be_misaligned

    @property
    def held_bytes(self) -> int:
        """The number of binary bytes that wait for the words after them."""
        reader = self._payload.reader
        return reader.held_bytes if isinstance(reader, BinaryReader) else 0

    @property
    def is_text(self) -> bool:
        """Whether the input has been recognised as text."""
        return bool(self._payload.reader) and not self.is_binary

    def _gap(self) -> Packed:
        if self._records:
            return self._payload.feed_messages(self._records.finish())
        return self._payload.gap()

    def _feed(self, text: bytes) -> Packed:
        if self._records:
            return self._payload.feed_messages(self._records.feed(text))
        return self._unwrapped(self._payload.feed(text))

    def _feed_message(self, payload: bytes, arrival: Arrival = IN_ORDER) -> Packed:
        if self._records:
            records = self._records.read(payload)
            if arrival is not IN_ORDER:
                records = [with_arrival(each, arrival) for each in records]
            return self._payload.feed_messages(records)
        return self._unwrapped(self._payload.feed_messages([with_arrival(payload, arrival)]))

    def _unwrapped(self, packed: Packed) -> Packed:
        """If the stream has just turned out to be JSON, start again with its records."""
        if not self._payload.json_ending:
            return packed
        head = self._payload.head
        records = self._expect_json(self._payload.json_ending)
        if self._finite:
            records.preview(head.text)
        feed = self._feed_message if head.messages else self._feed
        return join([self._gap() if part is None else feed(part) for part in head.parts])

    def _expect_json(self, ending: bytes) -> JsonRecords:
        self._records = JsonRecords(self.settings, self.tally, self.numbering, ending)
        inside = replace(self.settings, format=self.settings.format or "json")
        self._payload = PayloadDecoder(
            inside, self.tally, self._finite, self.numbering, in_json=True
        )
        return self._records

    def _checked(self, packed: Packed) -> Packed:
        if (problem := self._payload.problem) and not packed:
            self._payload.problem = None
            raise problem
        if self._records and self._records.gives_no_data:
            raise self._records.why_no_data()
        if self._finite and self.tally.too_wide and (self.settings.bits or self.settings.range):
            raise UserError(_why_too_wide(self.settings, self.is_binary))
        return self._with_breaks(packed)

    def _with_breaks(self, packed: Packed) -> Packed:
        """Note this output's breaks. They wait for bytes, since callers pass over no output."""
        self._breaks = self.numbering.take_breaks() if packed else {}
        if packed and self.tally.new_jumps and (packer := self._payload.packer):
            jumps, self.tally.new_jumps = self.tally.new_jumps, []
            offsets = (max(0, len(packed) - packer.bytes_after(words)) for words in jumps)
            self._breaks = dict.fromkeys(offsets, "gap")
        return packed


def _why_too_wide(settings: FormatSettings, is_binary: bool) -> str:
    bits = settings.bits or 0
    order = "; also check --byte-order" * (is_binary and (settings.value_bits or 0) > 8)
    if settings.range:
        return f"a value is outside --range {settings.range}; give the true range{order}"
    advice = f"give its true width, or --mask to keep only the low {bits}"
    if is_binary and not settings.shift:
        advice += ", or no --bits if the bits are packed"
        if spare := -bits % 8:
            signed = Range(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
            advice += f"; add --shift {spare} if samples are left-justified"
            advice += f", or --range {signed} if they are signed" * (1 < bits <= MAX_SCALED_BITS)
    return f"a sample is wider than --bits {bits}; {advice}{order}"
