"""A stream's latest bytes, which every predictor reads."""

import numpy as np
from numpy.typing import NDArray

from rngwatch.support.jit import Bytes, inline
from rngwatch.support.simd import aligned_zeros, word_at

# A stream is cut into spans, counted from its start. Statistics restart only between spans.
SPAN_BYTES = 1 << 17
SPAN_BITS = 8 * SPAN_BYTES
PAST_BYTES = 1 << 16
MARGIN = 512  # kernels read whole vectors, and mask what lies outside their range


class History:
    """The span being filled and the `PAST_BYTES` before it. Before the stream there are zeros.

    The byte at position p of the stream is `data[p - origin]`.
    """

    def __init__(self) -> None:
        self._buffer = aligned_zeros((PAST_BYTES + SPAN_BYTES + 2 * MARGIN,), np.uint8)
        self.data: Bytes = self._buffer.view()
        self.data.flags.writeable = False
        self.origin = -PAST_BYTES - MARGIN
        self.first = 0  # position of the oldest byte kept
        self.size = 0  # position after the last whole byte
        self.bits = 0
        self.joins: list[int] = [0]  # positions of bytes that do not continue the one before

    @property
    def room(self) -> int:
        """The number of bytes until the end of the span."""
        return SPAN_BYTES - self.size % SPAN_BYTES

    def append(self, packed: Bytes, bits: int) -> None:
        """Add up to `room` bytes. Only the stream's last bits may stop short of a whole byte."""
        offset = self.size - self.origin
        if offset == MARGIN + PAST_BYTES + SPAN_BYTES:
            self._buffer[: offset - SPAN_BYTES] = self._buffer[SPAN_BYTES:offset]
            self.origin += SPAN_BYTES
            self.first = self.size - PAST_BYTES
            self.joins = [join for join in self.joins if join >= self.first]
            offset -= SPAN_BYTES
        self._buffer[offset : offset + len(packed)] = packed
        self.bits += bits
        self.size = self.bits >> 3

    def between(self, start: int, stop: int) -> Bytes:
        return self.data[start - self.origin : stop - self.origin]

    def repeats_before(self, stop: int, distance: int) -> int:
        """Count the bytes before `stop` that equal those `distance` earlier, as far as is known."""
        return _leading(self._same(min(self.first + distance, stop), stop, distance)[::-1])

    def repeats_after(self, start: int, stop: int, distance: int) -> int:
        """Count the bytes from `start` on that equal those `distance` earlier."""
        return _leading(self._same(start, stop, distance)) if start - distance >= self.first else 0

    def _same(self, start: int, stop: int, distance: int) -> NDArray[np.bool_]:
        return np.equal(self.between(start, stop), self.between(start - distance, stop - distance))


def _leading(flags: NDArray[np.bool_]) -> int:
    return len(flags) if flags.all() else int(flags.argmin())


@inline
def bits_before(data: Bytes, end: int) -> np.uint64:
    """The 57 or more bits that come before bit `end` of `data`, the newest in the lowest place."""
    word: np.uint64 = word_at(data, ((end + 7) >> 3) - 8) >> np.uint64(-end & 7)
    return word


@inline
def sample_before(data: Bytes, end: int, width: int) -> np.uint64:
    return bits_before(data, end) & np.uint64((1 << width) - 1)
