"""How much likelier bytes are as a device's text than as fair bytes.

A score is the log₂ of that ratio. So by Ville's inequality, fair bytes from a given place on ever
score s with a chance of at most 2⁻ˢ.
"""

import string

import numpy as np
from numpy.typing import NDArray

from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.simd import as_mask, load, trailing_zeros, view, word_at

TEXT = bytes(range(0x20, 0x7F)) + b"\t\n\r\f\x1b"
LONGEST_LINE = 256
FALL = 14.0
"""Text has ended when its score is so far below its peak. It outlasts three stray bytes."""
HINT = 16.0
"""The score of bytes that are worth a closer look."""

_SHARES = {
    string.ascii_lowercase.encode(): 0.40,
    string.ascii_uppercase.encode(): 0.20,
    string.digits.encode(): 0.10,
    b" ": 0.10,
    b"\r\n": 0.06,
    b".,:-": 0.05,
    TEXT: 0.06,
    bytes([0, *range(128, 256)]): 0.0295,  # UTF-8, and what a glitch on a serial line reads as
    bytes(range(256)): 0.0005,
}
"""Of a banner's bytes. Each class has those that no earlier one has."""
_TOP_BITS = np.uint64(0x8080_8080_8080_8080)

Scores = NDArray[np.float64]


def _scores() -> Scores:
    chances = np.zeros(256)
    for members, share in _SHARES.items():
        own = [byte for byte in members if not chances[byte]]
        chances[own] = share / len(own)
    return np.log2(256 * chances)


SCORES = _scores()


@kernel
def next_text(data: Bytes, start: int, scores: Scores) -> tuple[int, int, int, int, float]:
    """Return the first stretch from `start` on that scores `HINT`, or one that scores 0.

    That is the first byte looked at, its own first, its end, the end of those looked at, and its
    score. The fourth is past the data if the text may go on. For speed, a stretch is noticed only
    by 8 bytes of ASCII, which are looked for at every fourth, or at the data's end.
    """
    size, at = len(data), _next_ascii(data, start)
    while at < size - 7:
        stretch = _around(data, start, at + 4, scores)
        if stretch[4] >= HINT:
            return stretch
        at = _next_ascii(data, max(at, stretch[3] - 8) + 4)
    stretch = _around(data, start, size, scores)
    return stretch if stretch[4] >= HINT else (size, size, size, size, 0.0)


@inline
def _next_ascii(data: Bytes, at: int) -> int:
    """Go on in steps of 4, to 8 bytes of ASCII or to where fewer than 8 bytes are left."""
    while at <= len(data) - 68:
        both = view(load(data, at, 64) | load(data, at + 4, 64), np.uint32)
        found = as_mask(both & 0x8080_8080 == 0) & as_mask(both > 0)  # no text outlasts 4 zeros
        if found:
            return at + 4 * int(np.int64(trailing_zeros(found)))
        at += 64
    while at < len(data) - 7:
        if not word_at(data, at) & _TOP_BITS:
            break
        at += 4
    return at


@inline
def _around(
    data: Bytes, start: int, middle: int, scores: Scores
) -> tuple[int, int, int, int, float]:
    first, before, back = _walk(data, middle - 1, start - 1, -1, scores)
    end, after, forth = _walk(data, middle, len(data), 1, scores)
    return max(start, before + 1), first + 1, end, after, back + forth


@inline
def _walk(data: Bytes, start: int, stop: int, step: int, scores: Scores) -> tuple[int, int, float]:
    """Return the places after the peak and after the fall (or past `stop`), and the peak."""
    score = peak = 0.0
    end = start
    for at in range(start, stop, step):
        score += scores[data[at]]
        if score > peak:
            peak, end = score, at + step
        elif score < peak - FALL:
            return end, at + step, peak
    return end, stop + step, peak
