"""Bits, hex and decimal numbers as text: lists, lines, labelled lines and columns."""

import string
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.binary import describe_range
from rngwatch.formats.counts import DecodeCounts, SkipReason
from rngwatch.formats.lines import Lines
from rngwatch.formats.reader import word_shape
from rngwatch.formats.samples.shape import WordShape
from rngwatch.formats.text import scan_state
from rngwatch.formats.text.columns import MAX_ROW, Column, Part
from rngwatch.formats.text.scan import scan
from rngwatch.formats.text.scan_state import MAX_DIGITS, MAX_UNITS_A_PIECE, SHORT_WORD
from rngwatch.formats.words import Packed, join
from rngwatch.support.jit import Bytes, as_bytes

SEPARATORS = b" \t\r\n\f,;[](){}\"'"
_ZEROS = {
    None: scan_state.ZEROS_UNKNOWN,
    "printed": scan_state.ZEROS_PRINTED,
    "omitted": scan_state.ZEROS_OMITTED,
}
_TOKEN = (string.ascii_letters + string.digits + "-+.").encode()


@dataclass(frozen=True)
class Layout:
    """What a line of data looks like."""

    radix: int
    digits: int = 0  # in a word; 0 where digits simply follow each other, and for decimal
    number_bits: int = 0  # in a decimal number
    signed: bool = False
    floats: bool = False
    are_single_digits: bool = False  # decimal ones in a run, which are read as hex digits are
    omits_zeros: bool = False  # known already; otherwise it is learned while reading
    wary: bool = False  # learned from only the start of the input
    prefix: bytes = b""
    single: bool = False  # one word a line
    separators: bytes = SEPARATORS
    newline: bytes = b"\n"
    part: Part | None = None
    provisional: bool = False


class DigitReader:
    """Reads the digits of lines that fit a layout, and skips the others."""

    def __init__(
        self, layout: Layout, settings: FormatSettings, counts: DecodeCounts, line: int = 1
    ):
        self.shape = _shape(layout, settings)
        self.description = _description(layout, settings)
        self.provisional = layout.provisional
        self._layout = layout
        self._counts = counts
        self._rows = Lines(layout.newline, MAX_ROW)
        self._held = b""
        self._header_lines = layout.part.header_lines if isinstance(layout.part, Column) else 0
        self._classes = _classes(layout)
        self._rules = np.zeros(9, np.int64)
        self._rules[scan_state.DIGITS] = layout.digits or layout.number_bits
        self._rules[scan_state.PREFIX] = layout.prefix[-1] if layout.prefix else 0
        self._rules[scan_state.SINGLE] = layout.single
        self._rules[scan_state.ZEROS] = _ZEROS[
            "omitted" if layout.omits_zeros else settings.leading_zeros
        ]
        self._rules[scan_state.NUMBER_BITS] = layout.number_bits
        self._rules[scan_state.SIGNED] = layout.signed
        self._rules[scan_state.MASK] = settings.mask
        self._rules[scan_state.WARY] = layout.wary
        self._rules[scan_state.FLOATS] = layout.floats
        self._state = np.zeros(scan_state.STATE_SIZE, np.int64)
        self._state[scan_state.LINE] = line

    def preview(self, head: bytes) -> DecodeCounts:
        """Try the layout on a stream's start, and keep what that shows of its leading zeros."""
        real, line, trial = self._counts, self._state[scan_state.LINE], DecodeCounts()
        self._counts, header_lines = trial, self._header_lines
        self.feed(head)
        self.finish()
        self._counts, self._state[scan_state.LINE], self._header_lines = real, line, header_lines
        return trial

    def feed(self, chunk: bytes) -> Packed:
        return self._scan(self._select(self._rows.feed(chunk)) if self._layout.part else chunk, 0)

    def feed_messages(self, payloads: list[bytes]) -> Packed:
        self._state[scan_state.MODE] = scan_state.CLEAN
        newline, parts = self._layout.newline, []
        may_outgrow = (
            self._layout.digits > SHORT_WORD and max(map(len, payloads), default=0) > MAX_DIGITS
        )
        batches = (
            groupby(payloads, self._outgrew_words) if may_outgrow else [(False, iter(payloads))]
        )
        for unbroken, batch in batches if payloads else ():
            text = newline.join(map(bytes.rstrip, batch)) + newline
            parts.append(self._scan(self._select(text), 2, as_run=unbroken))
        return join(parts)

    def gap(self) -> Packed:
        if part := self._layout.part:
            # A row that lost its start no longer fits, unless the cut is in the data itself.
            self._rows.finish()
            if isinstance(part, Column) and part.index == 0:
                self._rows.discard_line()
            return self._scan(self._layout.newline, 1) if self._held else b""
        if self._rules[scan_state.DIGITS]:
            self._held = self._held.rstrip(_TOKEN)
        units = self.finish()
        self._state[scan_state.MODE] = scan_state.AFTER_GAP
        return units

    def finish(self) -> Packed:
        # Two newlines, since the kernel looks two characters ahead for a prefix.
        units = self._scan(self._select(self._rows.finish() + 2 * self._layout.newline), 1)
        self._state[scan_state.LINE] -= 2
        return units

    def _outgrew_words(self, message: bytes) -> bool:
        """Whether it is a longer block of hex from a device whose first blocks were short."""
        blocks = self._layout.digits > SHORT_WORD
        return blocks and len(message) > MAX_DIGITS and message.isalnum()

    def _select(self, lines: bytes) -> bytes:
        part, newline = self._layout.part, self._layout.newline
        if not (part and lines):
            return lines
        *header, rows = lines.split(newline, self._header_lines)
        self._header_lines -= len(header)
        marks = [b"?" * bool(line.strip(SEPARATORS)) for line in header]
        return newline.join([*marks, part.select(rows, newline[0])])

    def _scan(self, chunk: bytes, ended: int, as_run: bool = False) -> Packed:
        rules = np.zeros_like(self._rules) if as_run else self._rules
        text = as_bytes(self._held + chunk)
        parts = []
        while True:
            out = np.empty(2 * text.size + MAX_UNITS_A_PIECE, np.uint8)
            done, size = scan(text, self._classes, rules, self._state, ended, out)
            parts.append(out[:size].data)
            text = text[done:]
            if size + MAX_UNITS_A_PIECE <= out.size:
                break
        self._held = text.tobytes()
        self._report()
        return join(parts)

    def _report(self) -> None:
        good, early, noted, *skips = self._state[scan_state.GOOD :].tolist()
        self._state[scan_state.GOOD :] = 0
        if good and not (self._counts.good or self._counts.has_begun):
            self._counts.unread -= early
        self._counts.good += good
        self._counts.assumed_bits = self._layout.number_bits * self.shape.width_assumed
        if noted:
            for reason in SkipReason:
                self._counts.count(reason, skips[reason])
            first = skips[len(SkipReason) :][: 2 * noted]
            for line, code in zip(first[::2], first[1::2], strict=True):
                self._counts.note(line, SkipReason(code))


def _classes(layout: Layout) -> Bytes:
    classes = np.full(256, scan_state.UNPRINTABLE, np.uint8)
    classes[0x20:0x7F] = classes[0x1B] = scan_state.OTHER  # coloured log lines start with an escape
    classes[list(layout.separators)] = scan_state.SEPARATOR
    classes[layout.newline[0]] = scan_state.NEWLINE
    for digit in string.hexdigits:
        if int(digit, 16) < layout.radix:
            classes[ord(digit)] = int(digit, 16)
    return classes


def _description(layout: Layout, settings: FormatSettings) -> str:
    name = {2: "ASCII bits", 10: "decimal", 16: "hex"}[layout.radix]
    bits = layout.number_bits or layout.digits * (4 if layout.radix == 16 else 1)
    name = "decimal digits" if layout.are_single_digits else name
    part = f" {layout.part}" if layout.part else ""
    if settings.bounds:
        return f"{name}{part}, {describe_range(settings.bounds, settings.bits)}"
    return name + f", {'signed ' * layout.signed}{bits}-bit words" * (0 < bits <= 64) + part


def _shape(layout: Layout, settings: FormatSettings) -> WordShape:
    guessed = not (settings.value_bits or settings.word_bits)
    if layout.radix == 10:
        bits = max(layout.number_bits, settings.value_bits or 1)
        shape = word_shape(replace(settings, word_bits=bits), 8)
        return replace(
            shape,
            swap_bytes=shape.swap_bytes and not settings.range,
            kind="float" if layout.floats else "signed" if layout.signed else None,
            width_assumed=guessed,
            is_padded=True,
        )
    if layout.radix == 2:
        ordered = settings.bit_order == "lsb" or settings.byte_order == "little"
        shape = word_shape(settings, 1, layout.digits or (None if ordered or not guessed else 1))
        omitted = layout.omits_zeros or settings.leading_zeros == "omitted"
        return replace(shape, width_assumed=guessed and omitted, is_padded=True)
    if 0 < layout.digits <= SHORT_WORD:
        return word_shape(settings, 4, 4 * layout.digits)
    return word_shape(settings, 4, 4 if layout.are_single_digits else None)
