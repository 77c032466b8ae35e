"""Base64: wrapped, endless or one block a line; in either alphabet, with or without padding."""

import binascii
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby

import msgspec

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.binary import describe_bytes, is_plain_text
from rngwatch.formats.counts import DecodeCounts, SkipReason
from rngwatch.formats.reader import word_shape

_PIECE = 512  # characters of a long line that are taken or skipped together
_LONGER_THAN_A_WORD = 24
_STANDARD = bytes.maketrans(b"-_", b"+/")
_LINE = re.compile(rb"(?:[A-Za-z0-9+/]+={0,2})++")
_BLOCK = re.compile(rb"[^=]+=*")


class Base64Reader:
    """Decodes base64, and skips the lines that are not."""

    provisional = False

    def __init__(
        self, width: int, settings: FormatSettings, counts: DecodeCounts, line: int
    ) -> None:
        self.shape = word_shape(settings, 8, little=True)
        self.description = describe_bytes("base64", settings)
        self._width = width
        self._counts = counts
        self._held = b""
        self._line = line
        self._continued = False  # the start of the held line has been taken
        self._short: tuple[int, bytes] | None = None  # data only if nothing follows it

    def feed(self, chunk: bytes) -> bytes:
        *lines, rest = (self._held + _clean(chunk)).split(b"\n")
        lines = list(map(bytes.rstrip, lines))
        parts = [self._read_line(line) for line in lines[:1]]
        for length, alike in groupby(lines[1:], len):
            parts += self._read_lines(list(alike), length)
        # A character stays held, so that the line's last piece is known to be its last.
        whole = max(0, len(rest) - 1) // _PIECE * _PIECE
        parts.append(self._read_pieces(rest[:whole]))
        self._held = rest[whole:]
        return b"".join(parts)

    def feed_messages(self, payloads: list[bytes]) -> bytes:
        if len(payloads) > 1 and not self._short:
            sizes = Counter(map(len, payloads))
            if min(sizes) >= _LONGER_THAN_A_WORD and (data := _decode_all(payloads, sizes)):
                self._counts.good += sum(-(-size // _PIECE) * n for size, n in sizes.items())
                self._line += len(payloads)
                return data
        parts = []
        for payload in payloads:
            if text := _clean(payload).replace(b"\n", b""):
                # A message has lost no characters, so only its shortness can count against it.
                self._continued = len(text) >= _LONGER_THAN_A_WORD
                parts.append(self._read_line(text))
                parts.append(self._settle_short(last=False))
            else:
                self._line += 1
        return b"".join(parts)

    def gap(self) -> bytes:
        self._held = self._held[: len(self._held) // 4 * 4]
        return self.finish()

    def finish(self) -> bytes:
        held, self._held = self._held, b""
        return self._read_line(held.rstrip()) + self._settle_short(last=True)

    def _read_lines(self, lines: list[bytes], length: int) -> list[bytes]:
        """Decode whole lines of one length, quickly if that is the usual one and all are sound."""
        if length == self._width and not self._short and (data := _decode_all(lines, [length])):
            self._counts.good += len(lines)
            self._line += len(lines)
            return [data]
        return [self._read_line(line) for line in lines]

    def _read_line(self, line: bytes) -> bytes:
        whole = max(0, len(line) - 1) // _PIECE * _PIECE
        data = self._read_pieces(line[:whole]) if whole else b""
        if line := line[whole:]:
            if self._short:
                self._settle_short(last=False)
            usual = len(line) == self._width or self._continued
            if usual or (len(line) % 4 == 0 and (len(line) >= _LONGER_THAN_A_WORD or b"=" in line)):
                data += self._decode(line, self._line)
            else:
                self._short = self._line, line
        self._line += 1
        self._continued = False
        return data

    def _read_pieces(self, text: bytes) -> bytes:
        parts = []
        for at in range(0, len(text), _PIECE):
            self._settle_short(last=False)
            parts.append(self._decode(text[at : at + _PIECE], self._line))
            self._continued = bool(parts[-1])
        return b"".join(parts)

    def _settle_short(self, last: bool) -> bytes:
        if not self._short:
            return b""
        (position, line), self._short = self._short, None
        if last and len(line) % 4 == 0:
            return self._decode(line, position)
        self._skip(line, position)
        return b""

    def _decode(self, text: bytes, position: int) -> bytes:
        try:
            blocks = _BLOCK.findall(text) if b"=" in text[:-2] else [text + b"=" * (-len(text) % 4)]
            data = b"".join([binascii.a2b_base64(block, strict_mode=True) for block in blocks])
        except binascii.Error:
            data = b""
        if data:
            self._counts.good += 1
        else:
            self._skip(text, position)
        return data

    def _skip(self, text: bytes, position: int) -> None:
        reason = SkipReason.OTHER_TEXT if is_plain_text(text) else SkipReason.GARBLED
        if len(text) >= _LONGER_THAN_A_WORD and _LINE.fullmatch(text):
            reason = SkipReason.TOO_SHORT
        elif text.isdigit() or (text.isalnum() and len(set(text)) == 1):
            reason = SkipReason.WRONG_LENGTH
        self._counts.skip(position, reason)


def find_base64(
    text: bytes, settings: FormatSettings, counts: DecodeCounts, first_line: int, final: bool
) -> Base64Reader | None:
    lines = list(map(bytes.rstrip, _clean(text).split(b"\n")))
    if not final:
        lines[-1] = lines[-1][: len(lines[-1]) // _PIECE * _PIECE]
    pieces = [line[at : at + _PIECE] for line in lines for at in range(0, len(line), _PIECE)]
    data = [piece for piece in pieces if _LINE.fullmatch(piece)]
    letters = b"".join(data)
    if not data or 3 * len(data) < len(pieces) or (not final and len(letters) < 96):
        return None
    sizes: Counter[int] = Counter()
    for piece in data:
        sizes[len(piece)] += len(piece)
    width, share = sizes.most_common(1)[0]
    # Without padding, a block's last character has unused bits, which are zero.
    unused = {0: b"", 1: b"\0", 2: b"AQgw", 3: b"AEIMQUYcgkosw048"}[width % 4]
    if unused and any(piece[-1] not in unused for piece in data if len(piece) == width):
        return None
    if settings.format != "base64":
        lower = sum(map(letters.count, b"abcdefghijklmnopqrstuvwxyz")) / len(letters)
        stuck = len(set(letters)) <= 8 and width >= 16
        regular = 2 * share > len(letters) or all(len(piece) % 4 == 0 for piece in data)
        mixed = 0 < lower < 0.6 and letters.lower() != letters and len(letters) >= 16
        if not (regular and (stuck or mixed)):
            return None
    return Base64Reader(width, settings, counts, first_line)


def _decode_all(texts: list[bytes], sizes: Iterable[int]) -> bytes:
    """Return the texts' bytes, or none unless all are sound. msgspec is faster than binascii."""
    if any(size % 4 for size in sizes):
        texts = [text + b"=" * (-len(text) % 4) for text in texts]
    listed = b'["%b"]' % b'","'.join(texts)
    if b"-" in listed or b"_" in listed:
        listed = listed.translate(_STANDARD)
    with suppress(ValueError):
        blocks = msgspec.json.decode(listed, type=list[bytes])
        if len(blocks) == len(texts) and b"\\" not in listed:
            return b"".join(blocks)
    return b""


def _clean(text: bytes) -> bytes:
    return text.translate(_STANDARD, b'\r"')
