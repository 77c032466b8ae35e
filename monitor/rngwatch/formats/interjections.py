"""Finds the text that a device prints amid fair bytes, as when it reboots on an open port."""

import math
from collections import Counter
from collections.abc import Callable

from rngwatch.formats.prose import LONGEST_LINE, SCORES, next_text
from rngwatch.support.jit import as_bytes

INTERJECTIONS = 0.0005
"""Its share of the budget, which is part of the banners'."""
KNOWN_BYTES = 1024
WORTH_KNOWING = 24.0
"""The score of text that is judged, but remembered."""
LEAST_VALUES = 7
_CONTEXT = 32


class Interjections:
    """One stream's text in mid-stream. Fair bytes lose any with at most `chance` a byte.

    Half of that is for text that scores high, and half for text that has come before.
    """

    def __init__(self, chance: float) -> None:
        self._least_score = math.log2(2 / chance)
        self._quoted = math.ceil(math.log2(2 * KNOWN_BYTES / chance) / 8)
        self._known = self._held = b""
        self.places: list[int] = []
        """Where each text was skipped, in what the latest `feed` returned."""
        self._context = b""
        """The last bytes that were passed on. They count toward the score of what follows."""

    def remember(self, text: bytes) -> None:
        if text not in self._known:
            self._known = (self._known + text)[-KNOWN_BYTES:]

    def feed(self, chunk: bytes, most: int, skips: Callable[[int], bool], final: bool) -> bytes:
        """Return the bytes but for text, if `skips` allows its size. Up to `most` may wait."""
        self.places = []
        start, data = len(self._context), self._context + self._held + chunk
        view, kept, at, decided, stop = as_bytes(data), [], 0, 0, len(data)
        while at < len(data):
            before, first, end, after, score = next_text(view, at, SCORES)
            text, before, at = data[first:end], max(before, start), min(after, len(data))
            if not score:
                break
            if max(map(len, text.splitlines())) <= LONGEST_LINE:
                if after > len(data) and not final and len(data) - before <= most:
                    stop = before
                    break
                if at > before and self._is_text(text, score) and skips(at - before):
                    # All that was looked at goes, so the bytes beside it are not selected.
                    kept.append(data[start:before])
                    self.places.append(sum(map(len, kept)))
                    start = at
                if score >= WORTH_KNOWING:
                    self.remember(text)
            decided = at
        self._context = b"" if final else data[max(decided, stop - _CONTEXT) : stop]
        self._held = data[stop:]
        return b"".join([*kept, data[start:stop]])

    def _is_text(self, text: bytes, score: float) -> bool:
        counts = Counter(text[:KNOWN_BYTES])
        if len(counts) < LEAST_VALUES or 2 * max(counts.values()) > counts.total():
            return False  # a generator that is stuck for a while
        quotes = (text[at : at + self._quoted] for at in range(len(text) - self._quoted + 1))
        return score >= self._least_score or any(quote in self._known for quote in quotes)
