"""Learns what a line of bits, hex or decimal data looks like from a stream's first lines."""

import re
from collections import Counter
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.lines import line_ending
from rngwatch.formats.text.columns import Column, Label, Part, find_labels
from rngwatch.formats.text.digits import SEPARATORS, Layout
from rngwatch.formats.text.scan_state import MAX_DIGITS, PIECE, SHORT_WORD
from rngwatch.formats.text.tables import (
    Rows,
    choose_pair,
    counts_up,
    find_part,
    is_one_stream,
    refuse_formatted_numbers,
)
from rngwatch.support.errors import UserError

# What must be seen before a live stream's layout is trusted. Fair hex shows no letter in so many
# digits, and fair numbers miss their top bit in so many words, less than once in 10⁷ streams.
_ENOUGH_DIGITS = {2: 64, 10: 48, 16: 64}
_ENOUGH_NUMBERS = 24
_WORDS_TO_TRUST = 96  # a device that prints leading zeros shows none in so many once in 500
_USUAL_DIGITS = (1, 2, 3, 4, 8, 16)

_RADIX = {"bits": 2, "decimal": 10, "hex": 16}
_NUMBER = re.compile(rb"[+-]?(?:\d{1,40}\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?")
_TOKEN = re.compile(rb"(?:0x)?[0-9a-f]+|" + _NUMBER.pattern)
_JOINED_PAIRS = re.compile(rb"\s*[0-9a-f]{2}([:-])(?:[0-9a-f]{2}\1){2,}[0-9a-f]{0,2}\s*")
_PIECE = re.compile(rb".{1,%d}[\w.+-]{0,%d}" % (2 * PIECE, MAX_DIGITS + 2), re.DOTALL)


def find_layout(text: bytes, settings: FormatSettings, final: bool) -> Layout | None:
    """Return the text's layout: None if it has none, or more is needed and `final` is false."""
    newline = line_ending(text)
    lines = text.split(newline)
    if not final and len(lines[-1]) <= MAX_DIGITS + 2:
        lines.pop()
    column = settings.column
    chosen = find_part(lines, column) if column and column != "all" else None
    found = _find_data(lines, newline, chosen, settings)
    if found and isinstance(found.part, Label):
        if len(found.rows) < 2 and not final:  # The label may be a dump's first address.
            return None
        labelled = [a for a, rest in zip(found.lines, found.parts, strict=True) if rest != b"?"]
        found = _find_data(lines, newline, choose_pair(found.part, labelled), settings)
    if not found:
        return None
    part, lines, data, rows, separators = found
    listed = any(b"[" in line for line in data[:8] + data[-1:])
    if _are_single_digits(rows, settings):
        return Layout(16, are_single_digits=True, newline=newline, part=part)
    if _radix_of(rows, listed, settings) == 10:
        refuse_formatted_numbers(data, in_column=isinstance(part, Column))
    if not (settings.column or is_one_stream(rows, lines, final or listed)):
        return None
    layout = _describe(rows, listed, settings, final)
    return layout and replace(layout, separators=separators, newline=newline, part=part)


class _Data(NamedTuple):
    part: Part | None
    lines: list[bytes]
    parts: list[bytes]  # that part of each line
    rows: Rows  # the tokens of those that hold data
    separators: bytes


def _find_data(
    lines: list[bytes], newline: bytes, chosen: Part | None, settings: FormatSettings
) -> _Data | None:
    """Return the part of the lines that holds data: the chosen one, all, or that after a label."""
    lines = lines[chosen.header_lines :] if isinstance(chosen, Column) else lines
    lines = [line for line in lines if line.strip(SEPARATORS)]
    parts: list[Part | None] = [chosen] if chosen else [None, *find_labels(lines)]
    found = []
    for part in parts:
        data = lines
        if part:
            data = part.select(newline.join([*lines, b""]), newline[0]).split(newline)[:-1]
        rows, separators = _data_rows([line.lower() for line in data])
        if rows and not (isinstance(part, Label) and _is_prose(rows, len(lines))):
            found.append(_Data(part, lines, data, _without_refrains(rows), separators))
            if settings.range or not _are_real([token for row in rows for token in row]):
                return found[-1]
    return found[0] if found else None  # Beside whole numbers, fractions are a status line's.


def _data_rows(lines: list[bytes]) -> tuple[Rows, bytes]:
    """Return the tokens of the lines that could be data, if enough; and their separators."""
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


def _are_single_digits(rows: Rows, settings: FormatSettings) -> bool:
    """Whether each digit of a run is a number, as rolls of a die. If so, that needs a range."""
    tokens = [token for row in rows for token in row]
    digits = b"".join(tokens)
    if settings.format not in (None, "json", "decimal") or not digits.isdigit():
        return False
    if bounds := settings.bounds:
        is_run = len(digits) > 2 * len(tokens) and bool(digits[::2].strip(b"0"))
        return is_run and bounds.is_whole and 0 <= bounds.low < bounds.high <= 9
    counts = Counter(digits)
    is_even = len(digits) > max(255, 20 * len(tokens)) and 2 * min(counts.values()) > max(
        counts.values()
    )
    if is_even and (faces := bytes(sorted(counts))) in (b"123456", b"0123456789"):
        raise UserError(
            f"each digit seems to be a number; give --range {faces[0]:c}..{faces[-1]:c}"
        )
    return False


def _is_prose(labelled: Rows, lines: int) -> bool:
    """Whether these are a line or two that end in a number, or numbered lines, and no data."""
    last = [row[-1] for row in labelled]
    # Words that count up are a broken generator's. No one numbers lines like that.
    words = all(token.startswith(b"0x") or len(token) >= 8 for token in last)
    return len(labelled) < min(4, lines) or (counts_up(last) and not words)


def _without_refrains(rows: Rows) -> Rows:
    """Leave out a status line that keeps coming back, and whose words happen to be hex digits."""
    refrain, count = Counter(map(tuple, rows)).most_common(1)[0]
    others = [row for row in rows if tuple(row) != refrain]
    lengths = {len(token) for row in others for token in row}
    return others if 1 < count < len(others) and not lengths & set(map(len, refrain)) else rows


def _describe(rows: Rows, listed: bool, settings: FormatSettings, final: bool) -> Layout | None:
    tokens = [token for row in rows for token in row]
    prefix = _prefix(tokens, settings)
    if prefix:
        tokens = [token[2:] for token in tokens if token.startswith(prefix)]
    radix = _radix_of(rows, listed, settings)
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
    tokens = [token for token in tokens if not _is_real(token)]
    if not tokens:
        return None
    if radix == 2:
        width = _bit_word(tokens, settings, final)
    else:
        width = _hex_word(tokens, layout, settings, final)
    if width is None:
        return None
    longest = max(map(len, tokens))
    digits_in_word = width or (min(longest, MAX_DIGITS) if prefix else 0)
    omits_zeros = (width > longest or (radix == 2 and width > 0)) and not settings.leading_zeros
    return replace(layout, digits=digits_in_word, omits_zeros=omits_zeros, wary=not final)


def _prefix(tokens: list[bytes], settings: FormatSettings) -> bytes:
    if settings.format in (None, "json", "hex") and 2 * sum(b"x" in t for t in tokens) > len(
        tokens
    ):
        return b"0x"
    binary = sum(bool(re.fullmatch(rb"0b[01]+", token)) for token in tokens)
    return b"0b" if settings.format != "hex" and 2 * binary > len(tokens) else b""


def _radix_of(rows: Rows, listed: bool, settings: FormatSettings) -> int | None:
    tokens = [token for row in rows for token in row]
    if settings.format in _RADIX:
        return _RADIX[settings.format]
    if prefix := _prefix(tokens, settings):
        return 16 if prefix == b"0x" else 2
    if _are_real(tokens):
        return 10
    tokens = [token for token in tokens if not _is_real(token)]
    digits = b"".join(tokens)
    not_bits = [token for token in tokens if token.strip(b"01")]
    if 10 * len(b"".join(not_bits)) < len(digits) and len(set(not_bits)) <= 3:
        # Bytes that are all 0 or 1 may be a broken generator's, so they are not taken for bits.
        if set(tokens) <= {b"00", b"01"}:
            return 16
        return 10 if (listed or settings.range) and len(digits) == len(tokens) else 2
    lettered = [token for token in tokens if not token.lstrip(b"-+").isdigit()]
    varied = len(set(lettered)) > 2 and 10 * len(b"".join(lettered)) > len(digits)
    if varied or 2 * sum(not set(lettered[:8]).isdisjoint(row) for row in rows) > len(rows):
        return 16
    padded = any(token.startswith(b"0") and token != b"0" for token in tokens)
    if padded and digits.count(b"0") > 0.6 * len(digits) and len(tokens[len(tokens) // 2]) % 2 == 0:
        return 16
    if len(digits) <= 20 * len(tokens):
        return 10
    # Too long for numbers: a poor generator's hex, or decimal digits, which are not bits.
    return 16 if len(set(digits)) <= 8 or _mostly_one(list(digits), 0.5) else None


def _describe_numbers(
    layout: Layout, tokens: list[bytes], settings: FormatSettings, final: bool
) -> Layout | None:
    values = [Decimal(token.decode()) for token in tokens if _NUMBER.fullmatch(token)]
    if len(values) < (1 if final else _ENOUGH_NUMBERS):
        return None
    numbers = [int(v) for v in values if v == v.to_integral_value() and abs(v) < 10**20]
    if settings.bounds and settings.bits:
        return replace(layout, number_bits=64, signed=True, floats=True)
    if 2 * len(numbers) < len(values):
        if not any(map(_is_real, tokens)):
            return None
        raise UserError(_advice_on_fractions(values, settings))
    if bounds := settings.bounds:
        # Signed, so that a negative number is out of range, and is not taken for other text.
        return replace(layout, number_bits=64, signed=bounds.high < 2**63)
    stated = settings.word_bits or settings.value_bits
    negatives = [number for number in numbers if number < 0]
    # A lone negative value, however often it comes, is an error code.
    signed = len(set(negatives)) > 1 or 2 * len(negatives) > len(numbers)
    needed = sorted((~n if n < 0 else n).bit_length() + signed for n in numbers)
    # The widest tenth may be noise, or numbers that ran together. Rounding up is never a favour.
    typical = needed[-1 - len(needed) // 10]
    bits = stated or next((bits for bits in (8, 16, 32) if typical <= bits), 64)
    # But if several only just exceed it, as those of 1..256 do, they are of a larger range.
    over = [abs(n) << signed for n in numbers if (~n if n < 0 else n) << signed >> bits]
    if not stated and len(over) > 1 and max(over) < 1.125 * 2**bits:
        bits = min(64, 2 * bits)
    return replace(layout, number_bits=bits, signed=signed)


def _is_real(token: bytes) -> bool:
    """Whether a token is written with a point or an exponent, as no hex is."""
    return b"." in token or b"e-" in token or b"e+" in token


def _are_real(tokens: list[bytes]) -> bool:
    return 2 * sum(map(_is_real, tokens)) > len(tokens)


def _advice_on_fractions(values: list[Decimal], settings: FormatSettings) -> str:
    if settings.range:
        return "the numbers are fractions; add --bits, the width to scale them to, such as --bits 8"
    if min(values) >= 0 and max(values) <= 1 < 2 * max(values):
        return "the numbers are fractions; give --range 0..1 --bits 8 if they should be uniform"
    return "the numbers are fractions; give their full scale as --range LOW..HIGH, and --bits"


def _bit_word(tokens: list[bytes], settings: FormatSettings, final: bool) -> int | None:
    """Return the digits in a word that omits leading zeros, else 0; None if it is too early."""
    lengths = Counter(map(len, tokens))
    unpadded = all(token[:1] == b"1" or token == b"0" for token in tokens)
    omitted = unpadded and len(tokens) >= 8 and len(lengths) > 2 and max(lengths) <= 64
    if settings.leading_zeros != "omitted" and (settings.leading_zeros or not omitted):
        return 0
    if stated := settings.word_bits or settings.value_bits:
        return stated
    if not final and len(tokens) < _ENOUGH_NUMBERS:
        return None
    # Half of fair words have the full length, so a rare longer token is two that ran together.
    common = [n for n, count in lengths.items() if 16 * count >= len(tokens)]
    longest = max(n for n in lengths if n <= max(common or lengths) + 2)
    # One short of a usual width may be a dead top bit, so it is doubted.
    return min(64, longest + (longest + 1 in (8, 16, 32, 64)))


def _hex_word(
    tokens: list[bytes], layout: Layout, settings: FormatSettings, final: bool
) -> int | None:
    """Return the digits in a word; 0 if they form no words; None if it is too early to say."""
    lengths = Counter(len(token) for token in tokens if token != b"0") or Counter([1])
    size = sum(n * count for n, count in lengths.items())
    if 2 * sum(n * count for n, count in lengths.items() if n > MAX_DIGITS) > size:
        return 0
    # Longer tokens that are rare are words that ran together.
    common = [n for n, count in lengths.items() if 8 * count >= lengths.total()]
    width = min(MAX_DIGITS, max(common or lengths))
    padded = any(len(token) > 1 and token.startswith(b"0") for token in tokens)
    near = sum(n * count for n, count in lengths.items() if 0.8 * width - 1 <= n <= width)
    if near < 0.6 * size and not layout.prefix and (padded or width > SHORT_WORD):
        return 0
    if not final and len(tokens) < (2 if width > SHORT_WORD else 8):
        return None
    # On a line that loses characters, a few words show neither their width nor their zeros.
    ragged = max(lengths) - min(lengths) > 2 or 4 * lengths[width] < 3 * lengths.total()
    if not final and ragged and width > 4 and len(tokens) < _WORDS_TO_TRUST and size < 2048:
        return None
    stated = -(-(settings.word_bits or settings.value_bits or 0) // 4)
    if settings.leading_zeros == "omitted":
        return max(width, stated)
    if padded or settings.leading_zeros or width > SHORT_WORD:
        return width
    if stated:
        # Bytes may group into words. Unpadded and one a line, they are words with dead top bits.
        whole_words = width > 2 or (layout.single and len(lengths) > 1)
        return max(width, stated) if whole_words else width
    if width in _USUAL_DIGITS or not (layout.prefix or len(lengths) > 1):
        return width
    # Seven digits that never start with 0 are a 32-bit word whose top digit is dead.
    return (8 if width < 8 else 16) if final or len(tokens) >= 256 else None


def _mostly_one(items: list[bytes] | list[int], share: float) -> bool:
    return max(Counter(items).values(), default=0) > share * len(items)
