"""Skips the lines of text that a device prints before its binary output.

Skipping by content changes what is judged. docs/method.md shows how that is charged to the budget.
"""

import re

TEXT = bytes(range(0x20, 0x7F)) + b"\t\n\r\f\x1b"
MOST_BYTES = 16 * 2**10
"""Of text that is skipped without as many other bytes in between. More is judged."""
LONGEST_LINE = 256
SHORTEST = 4
EXACT_ENDS = 4
"""So many banners end with their last line. From then on, all that was looked at is skipped."""

_LINES = re.compile(rb"(?:[%s]{0,%d}\n)*+" % (re.escape(TEXT.replace(b"\n", b"")), LONGEST_LINE))
_TEXT_RUN = re.compile(rb"[%s]{0,%d}" % (re.escape(TEXT), LONGEST_LINE + 1))


def shortest_banner(bare_starts: int) -> int:
    """Return the fewest bytes of a banner after so many starts without one.

    It grows, so that the chances of fair bytes passing for one have a small sum over all starts.
    """
    return SHORTEST + (bare_starts // 2).bit_length()


class Banners:
    r"""One stream's banners. The text at each start is held until it is plain what it is.

    >>> banners = Banners()
    >>> banners.feed(b"ready\r\n"), banners.feed(b"\x9c\x01"), banners.take_count()
    (b'', b'\x9c\x01', 1)
    """

    def __init__(self) -> None:
        self._held = b""
        self._lines_end = 0
        self._at_start = True
        self._to_drop = 0
        self._allowance = MOST_BYTES
        self._found = self._bare_starts = self._uncounted = 0

    def feed(self, chunk: bytes, word_bytes: int = 1) -> bytes:
        """Return those of the bytes so far that are known to be no banner."""
        if self._at_start:
            chunk = self._open(self._held + chunk, word_bytes)
        if self._to_drop:
            chunk, self._to_drop = chunk[self._to_drop :], max(0, self._to_drop - len(chunk))
        if self._allowance < MOST_BYTES:
            self._allowance = min(MOST_BYTES, self._allowance + len(chunk.translate(None, TEXT)))
        return chunk

    def end(self, keep_text: bool = False) -> bytes:
        """Return what is held and is no banner, and expect a new start."""
        held, lines = self._held, self._held[: self._lines_end]
        self._held, self._lines_end, self._at_start, self._to_drop = b"", 0, True, 0
        if keep_text or not held:
            return held
        if self._found < EXACT_ENDS and not self._is_banner(lines):
            self._bare_starts += 1
            return held
        if len(held) > self._allowance:
            return held
        self._skip(len(held))
        return b""

    def take_count(self) -> int:
        """Return how many starts have lost bytes since the last call."""
        count, self._uncounted = self._uncounted, 0
        return count

    def _open(self, data: bytes, word_bytes: int) -> bytes:
        end = _end_of(_LINES, data, self._lines_end)
        text_end = _end_of(_TEXT_RUN, data, end)
        is_endless = text_end - end > LONGEST_LINE
        if text_end == len(data) and end <= self._allowance and not is_endless:
            self._held, self._lines_end = data, end
            return b""
        self._held, self._lines_end, self._at_start = b"", 0, False
        if end > self._allowance:
            return data
        if self._found >= EXACT_ENDS and not is_endless:
            # Nothing that was looked at is judged, so what is judged is not selected by its value.
            words = (text_end - end) // word_bytes + 1
            self._to_drop = end + words * word_bytes
        elif self._is_banner(data[:end]):
            self._to_drop = end
        else:
            self._bare_starts += 1
            return data
        self._skip(self._to_drop)
        return data

    def _is_banner(self, lines: bytes) -> bool:
        """Whether these lines are long enough, and not one or two values of a stuck generator."""
        return len(lines) >= shortest_banner(self._bare_starts) and len(set(lines)) > 2

    def _skip(self, size: int) -> None:
        self._allowance -= size
        self._found += 1
        self._uncounted += 1


def _end_of(pattern: re.Pattern[bytes], data: bytes, start: int) -> int:
    found = pattern.match(data, start)
    return found.end() if found else start
