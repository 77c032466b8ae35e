"""The part of a capture that is kept to learn from, in bounded memory."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from rngwatch.analysis.blocks import LONG_BLOCK
from rngwatch.analysis.history import History
from rngwatch.support.jit import Bytes, as_bytes

MOST_KEPT_BYTES = 1 << 22


class Capture:
    """The kept bytes of a capture.

    A short one is kept whole, and a long one as even stretches chosen by position alone.
    """

    def __init__(self, sample_bits: int | None) -> None:
        width = sample_bits or 1
        self.size = 0  # bytes seen
        self._stretch_bytes = LONG_BLOCK * width * -(-32 // width)  # whole blocks, whole samples
        self._stride = 1  # one stretch in so many is kept
        self._stretches: list[bytearray] = []
        self._joins: list[Bytes] = []  # for each stretch, a flag for each byte

    @property
    def kept_bytes(self) -> int:
        return sum(map(len, self._stretches))

    def add(self, packed: Bytes, joined: bool = False) -> None:
        """Append bytes, which are `joined` if they do not continue what came before."""
        while len(packed):
            index, offset = divmod(self.size, self._stretch_bytes)
            room = self._stretch_bytes - offset
            piece, packed = packed[:room], packed[room:]
            if not offset and index % self._stride == 0:
                self._make_room()
            if index % self._stride == 0:
                if not offset:
                    self._stretches.append(bytearray())
                    self._joins.append(np.zeros(self._stretch_bytes // 8, np.uint8))
                self._stretches[-1] += piece.data
                self._joins[-1][offset // 8] |= joined << offset % 8
            self.size, joined = self.size + len(piece), False

    def stretches(self) -> Iterator[tuple[Bytes, int]]:
        """Yield the kept stretches, with positions that count kept bytes."""
        for packed, position, _ in self._with_joins():
            yield packed, position

    def pieces(self) -> Iterator[tuple[Bytes, int]]:
        """Yield the kept bytes, cut at each join, with positions that count kept bytes."""
        for packed, position, joins in self._with_joins():
            for start, stop in pairwise([0, *joins, len(packed)]):
                if start < stop:
                    yield packed[start:stop], position + start

    def replay(self) -> Iterator[History]:
        """Yield a history of the kept bytes, each time that it has grown."""
        history = History()
        for packed, position, joins in self._with_joins():
            history.joins += [position + join for join in joins]
            while len(packed):
                piece, packed = packed[: history.room], packed[history.room :]
                history.append(piece, 8 * len(piece))
                yield history

    def position_of(self, kept_bit: int) -> int:
        """Return the position in the whole capture of a kept bit."""
        index, offset = divmod(kept_bit, 8 * self._stretch_bytes)
        return 8 * self._stretch_bytes * self._stride * index + offset

    def _with_joins(self) -> Iterator[tuple[Bytes, int, list[int]]]:
        for index, (stretch, flags) in enumerate(zip(self._stretches, self._joins, strict=True)):
            joined = np.unpackbits(flags, bitorder="little")
            joined[0] |= self._stride > 1 and index > 0
            yield as_bytes(stretch), index * self._stretch_bytes, np.flatnonzero(joined).tolist()

    def _make_room(self) -> None:
        if len(self._stretches) * self._stretch_bytes >= MOST_KEPT_BYTES:
            del self._stretches[1::2], self._joins[1::2]
            self._stride *= 2
