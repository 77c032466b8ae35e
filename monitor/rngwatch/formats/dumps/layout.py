"""Recognises a dump: each line's address is the last one's plus the bytes that its words hold."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise, product, takewhile
from typing import NamedTuple

import numpy as np

from rngwatch.formats.dumps.scan import (
    DAMAGED,
    LONGEST_LINE,
    SEPARATORS,
    STAR,
    DumpLayout,
    scan_dump,
)
from rngwatch.support.errors import UserError
from rngwatch.support.jit import as_bytes

_LINES_EXAMINED = 48
_MOST_SKIPPED = 6
_LEAST_LINE_BYTES = 4  # With fewer, an index would do for an address, unless it looks like one.
_OCTAL_BYTES = {3: 1, 6: 2, 11: 4, 22: 8}  # by the number of digits

_TOKEN = re.compile(rb"[^%s]+" % SEPARATORS)
_ADDRESS = re.compile(rb"(?:0x)?[0-9a-f`]{1,17}")
_SYMBOL = re.compile(rb"[%s]*(?:<.*>|-)(?=[%s])" % (SEPARATORS, SEPARATORS))
_WORD = re.compile(
    rb"(?<=[0-9a-f]{2})-(?=[0-9a-f]{2})|([^%s](?:[^-%s])*)" % (SEPARATORS, SEPARATORS)
)
_RECORD = re.compile(rb"\s*:[0-9A-Fa-f]{6}0[0-5](?:[0-9A-Fa-f]{2})+\s*")
_UNREAD = {
    "a dump of characters, as from od -c; dump it with od -v -tx1 or xxd": re.compile(
        rb"(?=.*[^\s\da-f])[\da-f]*(?: [0-3][0-7]{2}|  \\[0abfnrtv]|   [ -~]){15,16}\s*"
    ),
    "S-records; convert them with objcopy -I srec -O binary": re.compile(
        rb"S[0-9](?:[0-9A-F]{2}){4,}\s*"
    ),
}
_AS_TEXT = bytes(byte if 32 <= byte < 127 else ord(".") for byte in range(256))


class _Row(NamedTuple):
    address: bytes
    rest: bytes
    words: list[re.Match[bytes]]


def is_intel_hex(text: bytes) -> bool:
    lines = _last_lines(text)
    records = [line.strip() for line in lines if _RECORD.fullmatch(line)]
    sound = sum(len(record) == 2 * int(record[1:3], 16) + 11 for record in records)
    return 2 * sound > len(lines)


def refuse_unread_dump(text: bytes) -> None:
    """Raise UserError for a kind of dump that is not read, and could pass for other text."""
    lines = _last_lines(text)
    for advice, pattern in _UNREAD.items():
        if 4 * sum(bool(pattern.fullmatch(line)) for line in lines) > 3 * len(lines):
            raise UserError(f"the input is {advice}")


def find_dump(text: bytes) -> DumpLayout | None:
    """Return the layout under which most addresses follow on, if enough of them do."""
    lines = _last_lines(text)
    lowered = [line.lower() for line in lines]
    best, most = None, 0
    for skipped in range(_MOST_SKIPPED + 1):
        rows = _rows(lowered, skipped)
        if 3 * len(rows) < len(lines) or not _may_be_addresses(rows):
            continue
        for candidate in _layouts([row for row in rows if row.words], skipped):
            score, layout = _tried(candidate, lines)
            if score > most and 5 * score >= 2 * (len(rows) - 1):
                best, most = layout, score
        if best:
            return best
    return _without_addresses(lowered)


def _last_lines(text: bytes) -> list[bytes]:
    lines = text.rsplit(b"\n", 2 * _LINES_EXAMINED)[:-1]
    return [line for line in lines if line.strip() and len(line) < LONGEST_LINE][-_LINES_EXAMINED:]


def _rows(lines: list[bytes], skipped: int) -> list[_Row]:
    """Return the lines that have an address, without those that start with a far shorter word."""
    rows = [row for line in lines if (row := _row(line, skipped))]
    lengths = sorted(len(row.address) for row in rows)
    return [row for row in rows if len(row.address) >= lengths[3 * len(rows) // 4] - 2]


def _row(line: bytes, skipped: int) -> _Row | None:
    tokens = _TOKEN.finditer(line)
    address = next((token for at, token in enumerate(tokens) if at == skipped), None)
    if not (address and _ADDRESS.fullmatch(address[0])):
        return None
    symbol = _SYMBOL.match(line, address.end())
    rest = line[(symbol or address).end() :]
    return _Row(address[0], rest, [word for word in _WORD.finditer(rest) if word[1]])


def _may_be_addresses(rows: list[_Row]) -> bool:
    """Whether the first tokens mostly rise, and are too many or too unlike words to by chance."""
    if len(rows) < 2 or not rows[0].words:
        return len(rows) > 2 and _may_be_addresses(rows[1:])
    keys = [(len(row.address), row.address) for row in rows]
    rises = sum(a < b for a, b in pairwise(keys))
    stands_out = rows[0].rest[:1] == b":" or len(rows[0].address) != len(rows[0].words[0][0])
    return 5 * rises >= 2 * (len(rows) - 1) and (stands_out or rises >= 4)


def _layouts(rows: list[_Row], skipped: int) -> Iterator[DumpLayout]:
    """Yield each reading of the words, with each radix of the addresses; the likeliest first."""
    address = rows[len(rows) // 2].address
    is_marked = address.startswith(b"0x") or rows[len(rows) // 2].rest[:1] == b":"
    length = min(len(row.address) for row in rows[len(rows) // 2 :])
    is_padded = bool(re.match(rb"(?:0x)?0[0-9a-f]", address))
    is_lettered = is_marked and any(re.search(rb"[a-f]", row.address) for row in rows)
    if length < 4 and not is_marked:
        return
    firsts = [row.words[0][0] for row in rows]
    for radix, word_bytes, digits, pattern in _word_forms(firsts, address.startswith(b"0x")):
        alike = [_leading(row.words, pattern, radix == 16) for row in rows]
        sizes = [
            sum(len(word[0]) * word_bytes // digits if digits else word_bytes for word in words)
            for words in alike
        ]
        line_bytes = max(Counter(sizes).items(), key=lambda item: item[0] * item[1])[0]
        full = [
            (r, words) for r, words, n in zip(rows, alike, sizes, strict=True) if n == line_bytes
        ]
        if line_bytes < (1 if is_lettered or (is_padded and length >= 7) else _LEAST_LINE_BYTES):
            continue
        has_text = 2 * sum(len(row.words) > len(words) for row, words in full) > len(full)
        span = max(words[-1].end() for _, words in full) if has_text else 0
        # xxd shows bytes in their order. The others show the machine's words.
        is_lone_hex = radix == 16 and line_bytes == word_bytes
        as_written = is_lone_hex or (is_marked and not address.startswith(b"0x"))
        is_od = radix == 8 or (length == 7 and line_bytes != 16)
        # A line's number is no address, though it would count words if each line has one.
        may_count_words = word_bytes > 1 and is_marked and (is_lettered or line_bytes > word_bytes)
        steps = (1, word_bytes) if may_count_words else (1,)
        for step, address_radix in product(steps, (8, 16, 10) if is_od else (16, 8, 10)):
            yield DumpLayout(
                line_bytes,
                radix,
                word_bytes,
                digits,
                little=not as_written,
                address_radix=address_radix,
                address_length=min(length, 6 if is_padded else 1 if is_marked else 4),
                skipped=skipped,
                span=span,
                address_bytes=step,
            )


def _leading(words: list[re.Match[bytes]], pattern: bytes, is_hex: bool) -> list[re.Match[bytes]]:
    """Return the words before the text column, which is set further apart and may look like hex."""

    def is_word(word: re.Match[bytes]) -> bool:
        is_apart = word.string.endswith(b"  ", 0, word.start()) and len(word[0]) != len(words[0][0])
        return bool(re.fullmatch(pattern, word[0])) and not (is_apart and is_hex)

    return list(takewhile(is_word, words))


def _word_forms(words: list[bytes], is_gdb: bool) -> Iterator[tuple[int, int, int, bytes]]:
    """Yield the radix, the bytes, the digits and the pattern that such words may have."""
    length = Counter(map(len, words)).most_common(1)[0][0]
    if 2 * sum(word.startswith(b"0x") for word in words) > len(words):
        yield 16, min(8, (length - 1) // 2) or 1, 0, rb"0x[0-9a-f]+"
        return
    for digits, word_bytes in _OCTAL_BYTES.items():
        if is_gdb and all(word.startswith(b"0") for word in words):
            yield 8, word_bytes, 0, rb"0[0-7]{0,%d}" % digits
        elif length == digits:
            yield 8, word_bytes, 0, rb"[0-7]{%d}" % length
    if length % 8 == 0:
        yield 2, length // 8, length, rb"[01]{%d}" % length
    decimal = [(10, word_bytes, 0, rb"-?\d+") for word_bytes in (1, 2, 4, 8)]
    seems_decimal = len(set(words)) > 4 and all(re.fullmatch(rb"-?[1-9]\d*", w) for w in words)
    yield from decimal * (seems_decimal and len(words) >= 32)
    if length % 2 == 0:
        yield 16, length // 2, length, rb"(?:[0-9a-f]{2}){1,%d}" % (length // 2)
    yield from decimal


def _tried(layout: DumpLayout, lines: list[bytes]) -> tuple[int, DumpLayout]:
    """Return how many addresses follow on, and the layout in the order that its text shows."""
    addresses, lengths = np.zeros(len(lines), np.uint64), np.empty(len(lines), np.int64)
    text = b"\n".join([*lines, b""])
    out = np.empty(4 * len(text) + 8, np.uint8)
    scan_dump(as_bytes(text), layout, addresses, lengths, out)
    score = votes = at = 0
    end, repeats = None, False
    for line, address, length in zip(lines, addresses.tolist(), lengths.tolist(), strict=True):
        if length >= 0 and end is not None:
            is_last = not length and 0 <= end - address < layout.word_bytes
            score += address == end or is_last or (repeats and address > end)
        if length == layout.line_bytes:
            shown = out[at : at + length].tobytes().translate(_AS_TEXT)
            if layout.span and length % layout.word_bytes == 0:
                turned = np.frombuffer(shown, np.uint8).reshape(-1, layout.word_bytes)[:, ::-1]
                votes += (shown in line) - (turned.tobytes() in line)
            end = address + length
        elif length >= 0 or length == DAMAGED:
            end = None
        at, repeats = at + max(0, length), length == STAR
    return score, layout._replace(little=layout.little != (votes < 0))


def _without_addresses(lines: list[bytes]) -> DumpLayout | None:
    """Return the layout of `od -An` in octal, which would pass for poor decimal numbers."""
    rows = [line.split() for line in lines if line.startswith(b" ")]
    words = [word for row in rows for word in row]
    word_bytes = _OCTAL_BYTES.get(len(words[0])) if len(words) >= 16 else None
    if not word_bytes or 2 * len(rows) < len(lines) or max(b"".join(words)) < ord("7"):
        return None
    pattern = re.compile(rb"[0-7]{%d}" % len(words[0]))
    if not all(pattern.fullmatch(word) and int(word, 8) < 256**word_bytes for word in words):
        return None
    line_bytes = word_bytes * max(map(len, rows))
    return DumpLayout(line_bytes, 8, word_bytes, 0, little=True) if line_bytes >= 8 else None
