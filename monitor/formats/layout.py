"""Learns what a line of bits, hex or decimal data looks like from a stream's first lines."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from monitor.errors import UserError
from monitor.formats.columns import Column, Label, find_column, find_labels
from monitor.formats.digits import SEPARATORS, Layout
from monitor.formats.scan import MAX_DIGITS, PIECE, SHORT_WORD
from monitor.formats.settings import FormatSettings

Rows = list[list[bytes]]

# What must be seen before a live stream's layout is trusted. Fair hex shows no letter in so many
# digits, and fair numbers miss their top bit in so many words, less than once in 10⁷ streams.
_ENOUGH_DIGITS = {2: 64, 10: 48, 16: 96}
_ENOUGH_NUMBERS = 24
_USUAL_DIGITS = (1, 2, 3, 4, 8, 16)

_RADIX = {"bits": 2, "decimal": 10, "hex": 16}
_TOKEN = re.compile(rb"(?:0x)?[0-9a-f]+|-\d+")
_JOINED_PAIRS = re.compile(rb"\s*[0-9a-f]{2}([:-])(?:[0-9a-f]{2}\1){2,}[0-9a-f]{0,2}\s*")
_PIECE = re.compile(rb".{1,%d}[\w-]{0,%d}" % (2 * PIECE, MAX_DIGITS + 2), re.DOTALL)


def find_layout(text: bytes, settings: FormatSettings, final: bool) -> Layout | None:
    """None if this is not such text, or if more of it is needed and `final` is false."""
    newline = b"\r" if text.count(b"\r") > 8 * text.count(b"\n") else b"\n"
    lines = text.split(newline)
    if not final and len(lines[-1]) <= MAX_DIGITS + 2:
        lines.pop()
    lines = [line for line in lines if line.strip(SEPARATORS)]
    parts: list[Label | Column | None] = [None, *find_labels(lines)]
    if settings.column and settings.column != "all":
        parts = [find_column(lines, settings.column)]
    for part in parts:
        data = lines
        if part:
            data = part.select(newline.join([*lines, b""]), newline[0]).split(newline)[:-1]
        rows, separators = _data_rows([line.lower() for line in data])
        if not rows or (isinstance(part, Label) and _counts_up([row[-1] for row in rows])):
            continue
        layout = _describe(
            rows, any(b"[" in line for line in data[:1] + data[-1:]), settings, final
        )
        if layout and not settings.column:
            _refuse_table(rows, layout)
        if layout and isinstance(part, Column) and layout.radix == 10:
            _refuse_formatted_numbers(data)
        return layout and replace(layout, separators=separators, newline=newline, part=part)
    return None


def _data_rows(lines: list[bytes]) -> tuple[Rows, bytes]:
    """The tokens of the lines that could be data, if there are enough; and what separates them."""
    joined = [found[1] for line in lines if (found := _JOINED_PAIRS.fullmatch(line))]
    separators = SEPARATORS + (joined[0] if 2 * len(joined) > len(lines) else b"")
    spaces = bytes.maketrans(separators, b" " * len(separators))
    pieces = [p.split() for line in lines for p in _PIECE.findall(line.translate(spaces))]
    pieces = [piece for piece in pieces if piece]
    is_data = [all(map(_TOKEN.fullmatch, piece)) for piece in pieces]
    recent = is_data[len(is_data) // 2 :]
    if 4 * sum(recent) < len(recent) and 2 * sum(is_data) < len(is_data):
        return [], separators
    return [piece for piece, wanted in zip(pieces, is_data, strict=True) if wanted], separators


def _describe(rows: Rows, listed: bool, settings: FormatSettings, final: bool) -> Layout | None:
    tokens = [token for row in rows for token in row]
    prefix = _prefix(tokens, settings)
    if prefix:
        tokens = [token[2:] for token in tokens if token.startswith(prefix)]
    radix = _RADIX.get(settings.format or "") or _radix(tokens, prefix, listed)
    digits = b"".join(tokens)
    if not radix or (not final and len(digits) < _ENOUGH_DIGITS[radix]):
        return None
    layout = Layout(
        radix,
        prefix=prefix,
        single=len(rows) >= 8 and 10 * sum(len(row) > 1 for row in rows) < len(rows) and not listed,
        provisional=_mostly_one(list(digits), 0.9) or (radix > 2 and _mostly_one(tokens, 0.5)),
    )
    if radix == 10:
        return _describe_numbers(layout, tokens, settings, final)
    width = (
        _bit_word(tokens, settings) if radix == 2 else _hex_word(tokens, prefix, settings, final)
    )
    if width is None:
        return None
    return replace(layout, digits=width or (len(max(tokens, key=len)) if prefix else 0))


def _prefix(tokens: list[bytes], settings: FormatSettings) -> bytes:
    if settings.format in (None, "json", "hex") and 2 * sum(b"x" in t for t in tokens) > len(
        tokens
    ):
        return b"0x"
    binary = sum(bool(re.fullmatch(rb"0b[01]+", token)) for token in tokens)
    return b"0b" if settings.format != "hex" and 2 * binary > len(tokens) else b""


def _radix(tokens: list[bytes], prefix: bytes, listed: bool) -> int | None:
    if prefix:
        return 16 if prefix == b"0x" else 2
    digits = b"".join(tokens)
    not_bits = [token for token in tokens if token.strip(b"01")]
    if 10 * len(b"".join(not_bits)) < len(digits) and len(set(not_bits)) <= 3:
        # Bytes that are all 0 or 1 may be a broken generator's, so they are not taken for bits.
        if set(tokens) <= {b"00", b"01"}:
            return 16
        return 10 if listed and len(digits) == len(tokens) else 2
    lettered = [token for token in tokens if not token.lstrip(b"-").isdigit()]
    if 10 * len(b"".join(lettered)) > len(digits):
        return 16
    padded = any(token.startswith(b"0") and token != b"0" for token in tokens)
    if padded and digits.count(b"0") > 0.6 * len(digits) and len(tokens[len(tokens) // 2]) % 2 == 0:
        return 16
    if len(digits) <= 20 * len(tokens):
        return 10
    # Too long for numbers: a stuck generator's hex, or decimal digits, which are not bits.
    return 16 if len(set(digits)) <= 8 else None


def _describe_numbers(
    layout: Layout, tokens: list[bytes], settings: FormatSettings, final: bool
) -> Layout | None:
    numbers = [int(token) for token in tokens if re.fullmatch(rb"-?\d{1,20}", token)]
    stated = settings.word_bits or settings.bits
    if len(numbers) < (1 if final else _ENOUGH_NUMBERS):
        return None
    negatives = [number for number in numbers if number < 0]
    # A lone negative value, however often it comes, is an error code.
    signed = len(set(negatives)) > 1 or 2 * len(negatives) > len(numbers)
    needed = sorted((~n if n < 0 else n).bit_length() + signed for n in numbers)
    # The widest tenth may be noise, or numbers that ran together. Rounding up is never a favour.
    typical = needed[-1 - len(needed) // 10]
    bits = stated or next((bits for bits in (8, 16, 32) if typical <= bits), 64)
    return replace(layout, number_bits=bits, signed=signed)


def _bit_word(tokens: list[bytes], settings: FormatSettings) -> int:
    """The digits in a word if its leading zeros are omitted, and otherwise 0."""
    lengths = set(map(len, tokens))
    unpadded = all(token[:1] == b"1" or token == b"0" for token in tokens)
    omitted = unpadded and len(tokens) >= 8 and len(lengths) > 2 and max(lengths) <= 64
    if settings.leading_zeros == "omitted" or (omitted and not settings.leading_zeros):
        return settings.word_bits or settings.bits or min(64, -(-max(lengths) // 8) * 8)
    return 0


def _hex_word(
    tokens: list[bytes], prefix: bytes, settings: FormatSettings, final: bool
) -> int | None:
    """The digits in a word; 0 if the digits form no words; None if it is too early to say."""
    lengths = Counter(len(token) for token in tokens if token != b"0") or Counter([1])
    if sum(n * count for n, count in lengths.items() if n > MAX_DIGITS) > len(b"".join(tokens)) / 2:
        return 0
    # Longer tokens that are rare are words that ran together.
    common = [n for n, count in lengths.items() if 8 * count >= lengths.total()]
    width = min(MAX_DIGITS, max(common or lengths))
    padded = any(len(token) > 1 and token.startswith(b"0") for token in tokens)
    near = sum(count for n, count in lengths.items() if 0.8 * width - 1 <= n <= width)
    if near < 0.6 * lengths.total() and not prefix and (padded or width > SHORT_WORD):
        return 0
    if not final and len(tokens) < (3 if width > SHORT_WORD else 8):
        return None
    stated = -(-(settings.word_bits or settings.bits or 0) // 4)
    if settings.leading_zeros == "omitted":
        return max(width, stated)
    if padded or settings.leading_zeros or width > SHORT_WORD:
        return width
    if stated:
        return max(width, stated) if width > 2 else width
    if width in _USUAL_DIGITS or not (prefix or len(lengths) > 1):
        return width
    # Seven digits that never start with 0 are a 32-bit word whose top digit is dead.
    return (8 if width < 8 else 16) if final or len(tokens) >= 256 else None


def _mostly_one(items: list[bytes] | list[int], share: float) -> bool:
    return max(Counter(items).values(), default=0) > share * len(items)


def _counts_up(column: list[bytes]) -> bool:
    """Whether it is an index, an offset or a clock. Twelve fair values are sorted once in 10⁸."""
    keys = [(len(token), token) for token in column]
    return len(set(keys)) >= 12 and all(a <= b for a, b in pairwise(keys[1:-1]))


def _refuse_table(rows: Rows, layout: Layout) -> None:
    """Columns that hold different things are not one stream of bits."""
    count, alike = Counter(map(len, rows)).most_common(1)[0]
    if count == 1 or alike < 12 or alike < 0.8 * len(rows):
        return
    columns = [list(column) for column in zip(*(r for r in rows if len(r) == count), strict=True)]
    counters = sum(map(_counts_up, columns))
    widths = {len(max(column, key=len).lstrip(b"-")) for column in columns}
    unlike = count <= 4 and len(widths) > 1 and (alike >= 32 or max(widths) - min(widths) > 1)
    if 0 < counters < count or unlike or (counters and layout.radix == 10 and count <= 4):
        raise UserError(
            f"the input has {count} columns that are not alike; choose one with --column, "
            "or give --column all"
        )


def _refuse_formatted_numbers(cells: list[bytes]) -> None:
    """Skipping the large values, as these would be, would bias the rest."""
    if sum(bool(re.fullmatch(rb"\W*\d+([,. \']\d+)+\W*", cell)) for cell in cells) > 2:
        raise UserError(
            "the column has fractions or thousands separators; save it as whole numbers"
        )
