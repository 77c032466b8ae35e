"""Finds the start of each word again after bytes were lost, by top bits that do not vary."""

import numpy as np
from numpy.typing import NDArray

from rngwatch.formats.counts import DecodeCounts, SkipReason
from rngwatch.formats.samples.shape import WordShape
from rngwatch.support.jit import Bytes

WORDS_TO_TRUST = 32
"""With one spare bit, so many fair words fit at a wrong offset once in 2³²."""
SUSPECT_WORDS = 16
"""Before the first word that does not fit, so many may have fitted by chance."""
_LONGEST_STRIDE = 2**14  # words


class Aligner:
    """Passes on whole words, a few behind. The output is the same however the input is chunked.

    With `trusts_start`, as for a file, words that never fitted are a wrong option and no loss.
    """

    def __init__(self, shape: WordShape, counts: DecodeCounts, trusts_start: bool) -> None:
        self.held = b""
        self._shape, self._counts = shape, counts
        self._size = shape.units
        self._is_settled = not trusts_start
        self._checked = 0  # bytes of `held` in which no more is looked for
        self._misfits = 0  # words that have had no alignment, up to the latest look for one
        self._fitting = 0  # words that have fitted since
        spare = (1 << shape.word_bits) - (1 << shape.sample_bits + shape.shift)
        self._spare = spare.to_bytes(self._size, "little" if shape.swap_bytes else "big")

    @staticmethod
    def suits(shape: WordShape) -> bool:
        """Whether a word has several bytes, and bits that must be zero."""
        has_spare = shape.sample_bits + shape.shift < shape.word_bits
        return shape.units > 1 and has_spare and not (shape.mask or shape.bounds)

    def feed(self, chunk: bytes) -> bytes:
        data, size = self.held + chunk, self._size
        parts, start, at = [], 0, self._checked
        while True:
            before, at = at, self._next_misfit(data, start, at)
            self._fitting += (at - before) // size
            if at + (WORDS_TO_TRUST + 2) * size > len(data):
                break
            if shift := self._shift(data, start, at):
                suspect = max(start, at - SUSPECT_WORDS * size)
                parts.append(data[start:suspect])
                self._note_slip(sum(map(len, parts)) // size, (at - suspect) // size + 2)
                start = at = at + shift
                self._misfits = self._fitting = 0
            else:
                at += size * self._stride()
        whole = len(data) - (len(data) - start) % size
        end = max(start, min(at, whole) - SUSPECT_WORDS * size)
        self._is_settled |= end > 0
        self.held, self._checked = data[end:], at - end
        return b"".join([*parts, data[start:end]])

    def end(self) -> bytes:
        """Return what is held, and expect a new start."""
        held, self.held = self.held, b""
        self._checked = self._misfits = self._fitting = 0
        return held

    def _stride(self) -> int:
        """Return how many words to pass unexamined: more, the longer no offset has fitted."""
        misfits = self._misfits if self._fitting < WORDS_TO_TRUST else 0
        stride = min(max(WORDS_TO_TRUST, misfits) // 4, _LONGEST_STRIDE)
        self._misfits, self._fitting = misfits + stride, 0
        return stride

    def _next_misfit(self, data: bytes, start: int, at: int) -> int:
        """Return where the next wide or turned word starts, or else where the whole ones end."""
        words = 1024
        while at < len(data) and (misfit := self._are_wide(data, at, words)).size:
            misfit |= self._are_turned(data, start, at, misfit.size)
            if misfit.any():
                return at + int(misfit.argmax()) * self._size
            at, words = at + misfit.size * self._size, 4 * words
        return at

    def _are_turned(self, data: bytes, start: int, at: int, count: int) -> NDArray[np.bool_]:
        """Return which words have in their low byte what was a steady high byte just before.

        Narrow noise fits at both offsets, so only this shows that it has lost a byte.
        """
        turned, back = np.zeros(count, np.bool_), SUSPECT_WORDS
        first = max(start, at - 2 * back)
        words = (at - first) // 2 + count
        if self._size == 2 and words > back:
            low, high = self._halves(data, first, words)
            steady = high[:-back]
            turned[back - words :] = (
                (low[back:] == steady)
                & (low[back - 1 : -1] == steady)
                & (high[1 : 1 - back] == steady)
                & (high[back:] != steady)
                & (low[:-back] != steady)
            )
        return turned

    def _halves(self, data: bytes, at: int, count: int) -> tuple[Bytes, Bytes]:
        """Return the low and the high bytes of two-byte words."""
        words = np.frombuffer(data, "<u2" if self._shape.swap_bytes else ">u2", count, at)
        return words.astype(np.uint8), (words >> 8).astype(np.uint8)

    def _are_wide(self, data: bytes, at: int, most: int) -> NDArray[np.bool_]:
        count = min(most, (len(data) - at) // self._size)
        words = np.frombuffer(data, np.uint8, count * self._size, at).reshape(count, self._size)
        wide = np.zeros(count, np.uint8)
        for place, spare in enumerate(self._spare):
            if spare:
                wide |= words[:, place] & spare
        return wide.astype(np.bool_)

    def _shift(self, data: bytes, start: int, at: int) -> int:
        """Return how many bytes to drop so that the words fit again, or 0 if none will do."""
        if self._are_turned(data, start, at, 1)[0]:
            low, _ = self._halves(data, at, WORDS_TO_TRUST)
            if (low == low[0]).all():
                return 3
        if not (self._is_settled or at > SUSPECT_WORDS * self._size):
            return 0
        if self._are_wide(data, at, WORDS_TO_TRUST).sum() < 2:  # damage, and no loss
            return 0
        for shift in range(self._size + 1, 2 * self._size):  # A word may span the loss.
            if not self._are_wide(data, at + shift, WORDS_TO_TRUST).any():
                return 0 if self._is_other_byte_order(data, at) else shift
        return 0

    def _is_other_byte_order(self, data: bytes, at: int) -> bool:
        """Whether two-byte samples lie far closer together if swapped than if shifted. Both fit."""
        if self._size != 2:
            return False
        given, other = ("<u2", ">u2") if self._shape.swap_bytes else (">u2", "<u2")
        shifted = np.frombuffer(data, given, WORDS_TO_TRUST, at + 1)
        return bool(2 * np.frombuffer(data, other, WORDS_TO_TRUST, at).std() < shifted.std())

    def _note_slip(self, words_before: int, dropped: int) -> None:
        counts = self._counts
        counts.slips += 1
        position = counts.good + counts.skipped + words_before + 1
        counts.skip(position, SkipReason.MISALIGNED, dropped)
