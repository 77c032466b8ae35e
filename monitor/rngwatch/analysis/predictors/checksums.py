"""A keyed rolling checksum, which finds candidates for known bytes at any position."""

import hashlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.history import History
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.scratch import scratch

CHECKSUM_BYTES = 4
_FILTER_BITS = 16

Words = NDArray[np.uint64]


class RollingChecksum:
    """The top 32 bits of an XOR of one secret word for each byte, rotated by the byte's age."""

    def __init__(self, key: bytes, span: int) -> None:
        self.span = span
        self._entering = np.frombuffer(hashlib.shake_256(key).digest(8 * 256), "<u8")
        self._leaving = _rotated(self._entering, np.uint64(span % 64))

    def of(self, data: bytes | bytearray) -> bytes:
        """Return the checksum of `span` bytes."""
        ages = np.arange(self.span, dtype=np.uint64)[::-1] % np.uint64(64)
        words = _rotated(self._entering[np.frombuffer(data, np.uint8)], ages)
        return int(np.bitwise_xor.reduce(words)).to_bytes(8)[:CHECKSUM_BYTES]

    def find(self, checksums: bytes, history: History, since: int) -> Iterator[int]:
        """Yield where each span begins that has one of the checksums, and ends after `since`."""
        wanted = np.frombuffer(checksums, ">u4").astype(np.uint64)
        flags = scratch((1 << _FILTER_BITS,), np.uint8, "checksums")
        start = max(since + 1 - self.span, history.first)
        while start + self.span <= history.size:
            data = history.between(start, history.size)
            offset = _first_of(wanted, data, self.span, self._entering, self._leaving, flags)
            if offset < 0:
                return
            yield start + offset
            start += offset + 1


def _rotated(words: Words, places: Words | np.uint64) -> Words:
    rotated: Words = words << places | words >> (np.uint64(64) - places) % np.uint64(64)
    return rotated


@kernel
def _first_of(
    wanted: Words, data: Bytes, span: int, entering: Words, leaving: Words, flags: Bytes
) -> int:
    """Return the offset of the first span with a wanted checksum, or −1. `flags` stay zero."""
    for checksum in wanted:
        flags[checksum >> np.uint64(32 - _FILTER_BITS)] = 1
    total, found = np.uint64(0), -1
    for at in range(span):
        total = _rolled(total, entering[data[at]])
    for at in range(len(data) - span + 1):
        if at:
            old, new = data[np.uint64(at - 1)], data[np.uint64(at - 1 + span)]
            total = _rolled(total, leaving[old] ^ entering[new])
        if flags[total >> np.uint64(64 - _FILTER_BITS)]:
            for checksum in wanted:
                if checksum == total >> np.uint64(32):
                    found = at
            if found >= 0:
                break
    for checksum in wanted:
        flags[checksum >> np.uint64(32 - _FILTER_BITS)] = 0
    return found


@inline
def _rolled(total: np.uint64, word: np.uint64) -> np.uint64:
    return (total << np.uint64(1) | total >> np.uint64(63)) ^ word
