"""The large table of sparse anchors that all streams share: it sees long cycles, and clones."""

import threading
from collections import deque
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from rngwatch.support.jit import inline, kernel
from rngwatch.support.simd import prefetch

Words = NDArray[np.uint64]

SPARSITY = 32  # one anchor in so many comes here: about one in 300 bytes
MOST_HITS = 16  # that one visit reports: enough for the strictest budget
_OWNERS = 1 << 16
_POSITION_BITS = np.uint64(48)
_POSITIONS = np.uint64((1 << 48) - 1)
_LONGEST_LIFE = 1 << 25  # bytes of its owner for which an entry cannot be evicted
# One entry in so many lives that many times longer, so that a crowded table still reaches far.
_ELDERS = 64
_BYTES_A_SLOT = 64  # of life, over all streams: the table is then half full, elders included
_SLOTS_A_STREAM, _MOST_SLOTS = 1 << 19, 1 << 23
_FEWEST_SHORT_SLOTS, _MOST_SHORT_SLOTS, _ALL_SHORT_SLOTS = 1 << 11, 1 << 18, 1 << 24


@dataclass(frozen=True)
class Copy:
    """A stretch at `position` whose bytes `other` gave at `other_position`."""

    position: int
    other: "Owner"
    other_position: int


@dataclass(eq=False)
class Owner:
    number: int
    name: str
    # Another stream has given this one's bytes. A deque, since that stream's thread appends.
    copied: deque[Copy] = field(default_factory=lambda: deque(maxlen=1))


class SharedRepeats:
    """The table that all streams share. It needs no lock: a torn entry is only a poor guess."""

    def __init__(self) -> None:
        self._table = np.zeros((_SLOTS_A_STREAM, 2), np.uint64)  # a guess; its owner and position
        self._progress = np.zeros(_OWNERS, np.uint64)
        self._owners: dict[int, Owner] = {}  # those that left too, until their number is reused
        self._live: set[int] = set()
        self._flowing: set[int] = set()  # those of the live whose input has not ended
        self.short_slots = _MOST_SHORT_SLOTS  # in each stream's table of short repeats
        self._next = 0
        self._lock = threading.Lock()

    def join(self, name: str) -> Owner:
        with self._lock:
            for _ in range(_OWNERS):
                self._next = self._next % (_OWNERS - 1) + 1  # 0 marks an empty slot
                if self._next not in self._live:
                    break
            self._live.add(self._next)
            self._flowing.add(self._next)
            self._share_out()
            self._progress[self._next] = 0
            owner = self._owners[self._next] = Owner(self._next, name)
            if len(self._table) < min(len(self._live) * _SLOTS_A_STREAM, _MOST_SLOTS):
                # An entry's key is not kept, so it goes to both slots that the key may now pick.
                self._table = self._table.repeat(2, axis=0)
        return owner

    def end(self, owner: Owner) -> None:
        """Note that a stream's input has ended. Its entries are still safe from eviction."""
        with self._lock:
            self._flowing.discard(owner.number)
            self._share_out()

    def leave(self, owner: Owner) -> None:
        """Let go of a stream. Its entries serve until others need the room."""
        self.end(owner)
        with self._lock:
            self._live.discard(owner.number)
            self._progress[owner.number] = _POSITIONS

    def visit(self, owner: Owner, anchors: Words, count: int) -> list[Copy]:
        """Check and then enter `count` rows of (key, guess, position). Returns the first hits."""
        life = min(_LONGEST_LIFE, _BYTES_A_SLOT * len(self._table) // max(len(self._live), 1))
        hits = _visit(self._table, self._progress, owner.number, life, anchors, count)
        return [
            Copy(position, self._owners[entry >> int(_POSITION_BITS)], entry & int(_POSITIONS))
            for _, entry, position in anchors[: min(hits, MOST_HITS)].tolist()
        ]

    def _share_out(self) -> None:
        share = _ALL_SHORT_SLOTS >> max(len(self._flowing) - 1, 0).bit_length()
        self.short_slots = min(max(share, _FEWEST_SHORT_SLOTS), _MOST_SHORT_SLOTS)


@inline
def _slot(table: Words, key: np.uint64) -> np.uint64:
    return (key >> np.uint64(32)) * np.uint64(len(table)) >> np.uint64(32)


@kernel
def _visit(table: Words, progress: Words, owner: int, life: int, anchors: Words, count: int) -> int:
    """Counts the hits, and leaves them in the first rows, with the entry in place of the guess."""
    hits = 0
    for row in range(-16, count):
        if row + 16 < count:
            prefetch(table, np.uint64(2) * _slot(table, anchors[row + 16, 0]))
        if row < 0:
            continue
        key, position = anchors[row, 0], anchors[row, 2] & _POSITIONS
        guess, slot = anchors[row, 1] ^ key, _slot(table, key)  # so the key must match too
        progress[owner] = position
        entry = table[slot, 1]
        again = entry != 0 and table[slot, 0] == guess
        if again:
            anchors[hits, 1], anchors[hits, 2] = entry, position
            hits += 1
        age = progress[entry >> _POSITION_BITS] - (entry & _POSITIONS)
        elder = table[slot, 0] % np.uint64(_ELDERS) == 0
        if entry == 0 or again or age > np.uint64(life * _ELDERS if elder else life):
            table[slot, 0] = guess
            table[slot, 1] = np.uint64(owner) << _POSITION_BITS | position
    return hits
