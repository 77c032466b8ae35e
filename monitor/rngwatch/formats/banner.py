"""Skips the text that a device prints before its binary output.

Skipping by content changes what is judged. docs/method.md shows how that is charged to the budget.
"""

import re
from typing import NamedTuple

from rngwatch.formats.interjections import Interjections
from rngwatch.formats.prose import FALL, LONGEST_LINE, SCORES, TEXT
from rngwatch.formats.samples.shape import WordShape

MOST_BYTES = 16 * 2**10
"""Of text that is skipped without as many other bytes in between. More is judged."""
SHORTEST = 4
LEAST_SCORE = 14
EXACT_ENDS = 4
"""So many banners end with their last line. From then on, all that was looked at is skipped."""

_LINE = re.compile(rb"[%s]{0,%d}(\n)?" % (re.escape(TEXT.replace(b"\n", b"")), LONGEST_LINE))
_SCORES: list[float] = SCORES.tolist()


def shortest_banner(bare_starts: int) -> int:
    """Return the fewest bytes of plain lines that are a banner after so many starts without one.

    It grows, so that the chances of fair bytes passing for one have a small sum over all starts.
    """
    return SHORTEST + (bare_starts // 2).bit_length()


def least_score(bare_starts: int) -> int:
    """Return the score that makes any other line a banner. It grows for the same reason."""
    return LEAST_SCORE + 2 * (bare_starts // 2).bit_length()


class _Line(NamedTuple):
    """What came of reading on from the start of a line."""

    end: int
    """The end of the bytes that were looked at. It is past the data if more are needed."""
    is_whole: bool
    """Whether it is text, and ends with a line feed."""
    scored_at: int | None
    """The end of the bytes that first had the least score."""


def _read_line(data: bytes, start: int, least: int) -> _Line:
    plain = _LINE.match(data, start)
    assert plain
    if plain[1]:
        return _Line(plain.end(), True, None)
    line = _read_scored(data, start, least)
    return line if line.is_whole else line._replace(end=max(line.end, plain.end() + 1))


def _read_scored(data: bytes, start: int, least: int) -> _Line:
    score = peak = 0.0
    scored_at = None
    for end, byte in enumerate(data[start : start + LONGEST_LINE + 1], start + 1):
        score += _SCORES[byte]
        peak = max(peak, score)
        if not scored_at and score >= least:
            if least and len(set(data[start:end])) <= 2:  # a stuck generator
                return _Line(end, False, None)
            scored_at = end
        if scored_at and byte == ord("\n"):
            return _Line(end, True, scored_at)
        if score < peak - FALL:
            return _Line(end, False, scored_at)
    return _Line(min(len(data), start + LONGEST_LINE) + 1, False, scored_at)


class Banners:
    r"""One stream's banners. The text at each start is held until it is plain what it is.

    >>> banners = Banners()
    >>> banners.feed(b"ready\r\n"), banners.feed(b"\x9c\x01\xff\x80"), banners.take_skips()
    (b'', b'\x9c\x01\xff\x80', (1, []))
    """

    def __init__(self) -> None:
        self._held = b""
        self._lines_end = 0
        self._at_start = True
        self._has_scored = False
        self._to_drop = 0
        self._allowance = MOST_BYTES
        self._found = self._bare_starts = self._uncounted = 0
        self._interjections: Interjections | None = None
        self._no_sample: re.Pattern[bytes] | None = None
        """Matches bytes that no healthy generator gives, where text has such."""
        self._may_be_samples = False
        """Whether healthy samples may look like text however often."""

    def expect(self, shape: WordShape, is_fair: bool, chance: float) -> None:
        """Say what healthy words are like. Until then they are fair, and only starts are looked at.

        `chance` is how often, for each byte, fair bytes may be taken for text in mid-stream.
        """
        top_bits = max(0, shape.sample_bits - shape.word_bits + 8)
        if is_fair and top_bits == 8:
            self._interjections = Interjections(chance)
        elif top_bits < 7 and not shape.mask:
            self._no_sample = re.compile(rb"[\x%02x-\xff]{%d}" % (1 << top_bits, shape.units))
        else:
            self._may_be_samples = True

    def feed(self, chunk: bytes, word_bytes: int = 1) -> bytes:
        """Return those of the bytes so far that are known to be no banner."""
        if self._at_start:
            data, self._held = self._held + chunk, b""
            chunk = (self._cut if self._may_be_samples else self._open)(data, word_bytes)
        if self._to_drop:
            chunk, self._to_drop = chunk[self._to_drop :], max(0, self._to_drop - len(chunk))
        if self._interjections and chunk:
            chunk = self._interjections.feed(chunk, self._allowance, self._skips, final=False)
        if self._allowance < MOST_BYTES:
            self._allowance = min(MOST_BYTES, self._allowance + len(chunk.translate(None, TEXT)))
        return chunk

    def end(self, keep_text: bool = False) -> bytes:
        """Return what is held and is no banner, and expect a new start."""
        held = self._held
        if self._may_be_samples:
            held = held if keep_text else self._cut(held, 1, final=True)
        elif held and not keep_text:
            self._has_scored |= bool(self._line_at(held, self._lines_end).scored_at)
            if self._takes(held, self._lines_end, len(held)):
                held = b""
        if self._interjections:
            held += self._interjections.feed(b"", self._allowance, self._skips, final=True)
        self._held, self._lines_end, self._to_drop = b"", 0, 0
        self._at_start, self._has_scored = True, False
        return held

    def take_skips(self) -> tuple[int, list[int]]:
        """Return the last call's skips: how many at a start, and where in its bytes the others."""
        count, self._uncounted, places = self._uncounted, 0, []
        if self._interjections:
            places, self._interjections.places = self._interjections.places, []
        return count - len(places), places

    def _open(self, data: bytes, word_bytes: int) -> bytes:
        """Hold the data, or return it with `_to_drop` set to the size of its banner."""
        end = self._lines_end
        while (line := self._line_at(data, end)).is_whole and end <= self._allowance:
            end, self._has_scored = line.end, self._has_scored or bool(line.scored_at)
        if line.end > len(data) and end <= self._allowance:
            self._held, self._lines_end = data, end
            return b""
        self._at_start = False
        size = end
        if line.end - end <= LONGEST_LINE and (line.scored_at or self._drops_all):
            # Nothing that was looked at is judged, so what is judged is not selected by its value.
            size += -((end - line.end) // word_bytes) * word_bytes
            self._has_scored |= bool(line.scored_at)
        if self._takes(data, end, size):
            self._to_drop = size
        return data

    def _cut(self, data: bytes, word_bytes: int, final: bool = False) -> bytes:
        """Return a start without what follows the first sign of text, up to that text's end.

        So no sample is dropped for its own value. Words of several bytes could be left out of step.
        """
        line = _read_scored(data, 0, LEAST_SCORE)
        first = line.scored_at
        while first and line.is_whole and line.end < self._allowance - LONGEST_LINE:
            line = _read_scored(data, line.end, 0)
        if word_bytes == 1 and line.end > len(data) and not final:
            self._held = data
            return b""
        self._at_start = False
        if first and word_bytes == 1 and self._allowance > 2 * LONGEST_LINE:
            self._skips(min(line.end, len(data)) - first)
            return data[:first] + data[line.end :]
        return data

    def _line_at(self, data: bytes, start: int) -> _Line:
        line = _read_line(data, start, least_score(self._bare_starts))
        if self._no_sample and not self._no_sample.search(data, start, line.end):
            is_blank = line.is_whole and not data[start : line.end].strip(b"\r\n")
            return line if is_blank else line._replace(is_whole=False, scored_at=None)
        return line

    @property
    def _drops_all(self) -> bool:
        return self._found >= EXACT_ENDS and not self._no_sample

    def _takes(self, data: bytes, lines_end: int, size: int) -> bool:
        """Return whether a start loses its first `size` bytes, and count it."""
        lines = data[:lines_end]
        # One or two values are those of a stuck generator.
        is_plain = len(lines) >= shortest_banner(self._bare_starts) and len(set(lines)) > 2
        if not (size and (is_plain or self._has_scored or self._drops_all)):
            self._bare_starts += 1
            return False
        if not self._skips(size):
            return False
        self._found += 1
        if self._interjections and (is_plain or self._has_scored):
            self._interjections.remember(data[:size])
        return True

    def _skips(self, size: int) -> bool:
        """Return whether so much text may be skipped, and count it. Too much ends the allowance."""
        fits = size <= self._allowance
        self._allowance = self._allowance - size if fits else 0
        self._uncounted += fits
        return fits
