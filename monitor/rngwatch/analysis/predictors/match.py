"""Guesses what followed when these bytes were last seen: catches replays, cycles and clones.

It looks only at anchors that the content chooses, since a fixed stride misses odd distances. The
bytes at an anchor are the key, which picks an earlier place, and the guess is that the bytes after
the key are those after that place.
"""

import math
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.finding import Effect, Finding, Nature
from rngwatch.analysis.history import PAST_BYTES, SPAN_BYTES, History
from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.shared_repeats import (
    MOST_HITS,
    SPARSITY,
    Copy,
    Owner,
    SharedRepeats,
    Words,
)
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.scratch import scratch
from rngwatch.support.simd import (
    as_mask,
    load,
    low_bits,
    maximum,
    popcount,
    trailing_zeros,
    word_at,
)
from rngwatch.support.text import quoted

Offsets = NDArray[np.uint32]

_REACH = 4  # of an anchor, on each side; so anchors are 5 or more bytes apart, and 9 on average
_KEY = _GUESS = 8
SLOT_BITS = 14
SPREAD = np.uint64(0x9E37_79B9_7F4A_7C15)  # 2⁶⁴ over the golden ratio
HIT_BITS = 64  # of surprise in a guess that hits, at least
_HIT_NATS = HIT_BITS * math.log(2)
_GUESSES_PER_BYTE = 2 / (_REACH + 1)  # at most, in the two tables


def hits_needed(budget: float) -> int:
    """Hits within a span's length that fair bits give too rarely for the budget. Usually one."""
    threshold = math.log(budget * _GUESSES_PER_BYTE / 8 / shares.MATCH)
    further_hit = _HIT_NATS - math.log(SPAN_BYTES * _GUESSES_PER_BYTE)
    return 1 + max(0, math.ceil((threshold - _HIT_NATS) / further_hit))


class Anchors(Protocol):
    """Where one stream's guesses are made, 5 or more bytes apart, and how long they are."""

    key_bytes: int
    guess_bytes: int

    def scan(self, history: History, sparse: Words, hits: NDArray[np.int64]) -> tuple[int, int]:
        """Try what is new in the stream's own table. Returns how many rows it has filled of
        `hits` (position, earlier position) and of `sparse`, for the shared table."""


class FairAnchors:
    """Anchors for fair bits: each a byte greater than the four on each side, where a key ends."""

    key_bytes, guess_bytes = _KEY, _GUESS

    def __init__(self) -> None:
        self._recent = np.zeros(1 << SLOT_BITS, np.uint16)  # positions of guesses, modulo 2¹⁶
        self._position = _KEY + 1  # of the next possible guess

    def scan(self, history: History, sparse: Words, hits: NDArray[np.int64]) -> tuple[int, int]:
        start, stop = self._position, history.size - _GUESS + 1
        if stop <= start:
            return 0, 0
        self._position = stop
        offsets = scratch((SPAN_BYTES // _REACH,), np.uint32, "anchors")
        count = _find_anchors(history.data, start - history.origin, stop - history.origin, offsets)
        return _check_recent(
            history.data, history.origin, offsets, count, self._recent, sparse, hits
        )


class Match:
    """The detector of copies. Without the `shared` table it sees only those in the history."""

    def __init__(
        self, owner: Owner, shared: SharedRepeats | None, anchors: Anchors | None = None
    ) -> None:
        self._owner, self._shared = owner, shared
        self._anchors = anchors or FairAnchors()
        self._hits: list[Copy] = []
        self._resting = False

    def watch(self, history: History, budget: float, final: bool) -> list[Finding]:
        findings = []
        for copy in self._new_copies(history):
            guessed_to = self._hits[-1].position + self._anchors.guess_bytes if self._hits else 0
            if self._resting or copy.position < guessed_to:
                continue
            since = copy.position - SPAN_BYTES
            self._hits = [hit for hit in self._hits if hit.position > since] + [copy]
            if len(self._hits) >= hits_needed(budget):
                self._resting = True
                findings.append(self._finding(copy, history))
        if self._owner.copied:
            findings.append(clone_finding(self._owner.copied.pop(), history.bits))
        return findings

    def restart(self, history: History, everything: bool) -> None:
        self._resting = False
        self._hits = []

    def suspicions(self, history: History) -> list[Finding]:
        return []

    def evidence(self) -> list[tuple[str, float]]:
        return [("match", float(self._resting))]

    def _new_copies(self, history: History) -> list[Copy]:
        """Return the new hits. The tables learn even at rest, or chunking would change them."""
        sparse = scratch((SPAN_BYTES // _REACH, 3), np.uint64, "anchors")
        hits = scratch((MOST_HITS + 1, 2), np.int64, "hits")
        hit_count, sparse_count = self._anchors.scan(history, sparse, hits)
        shared = self._shared if sparse_count else None
        copies = shared.visit(self._owner, sparse, sparse_count) if shared else []
        if hit_count and not self._resting:
            near = [Copy(here, self._owner, there) for here, there in hits[:hit_count].tolist()]
            copies = sorted(near + copies, key=lambda copy: copy.position)
        return copies

    def _finding(self, copy: Copy, history: History) -> Finding:
        key, at_bit = self._anchors.key_bytes, 8 * (copy.position + self._anchors.guess_bytes)
        if copy.other is not self._owner:
            if not copy.other.copied:  # the first copy tells the other's onset
                copy.other.copied.append(Copy(copy.other_position, self._owner, copy.position))
            return clone_finding(copy, at_bit)
        distance = copy.position - copy.other_position
        start = copy.position - key - history.repeats_before(copy.position - key, distance)
        statement = (
            f"the output repeats itself: the bytes from byte {start:,} are a copy of those from"
            f" byte {start - distance:,} ({distance:,} bytes earlier)"
        )
        return repeat_finding(statement, 8 * start, at_bit, at_bit - 8 * start, distance)


def clone_finding(copy: Copy, at_bit: int) -> Finding:
    here, there = copy.position - _KEY, copy.other_position - _KEY
    statement = (
        f"the output repeats that of stream {quoted(copy.other.name)}, as from a clone: the bytes"
        f" at byte {here:,} are the same as that stream's at byte {there:,}"
    )
    return repeat_finding(statement, 8 * here, at_bit, 8 * (_KEY + _GUESS))


def repeat_finding(
    statement: str, onset_bit: int, at_bit: int, bits: int, distance: int = 0
) -> Finding:
    """Return the finding that so many bits are a copy of others."""
    nats, kind = bits * math.log(2), (Nature.EXACT_REPEAT, Effect.DETERMINED)
    return Finding(
        "match",
        "match",
        statement,
        onset_bit,
        at_bit,
        nats,
        *kind,
        sporadic=True,
        distance=distance,
    )


@kernel
def _find_anchors(data: Bytes, start: int, stop: int, offsets: Offsets) -> int:
    """Lists where guesses start, between two offsets, and returns how many."""
    count = 0
    for first in range(start, stop, 64):
        peaks = _peaks(data, first - _REACH - 1) & low_bits(stop - first)
        found = np.int64(popcount(peaks))
        # A loop that ends at the last peak would be mispredicted nearly every time.
        for index in range(9):
            offsets[np.uint64(count + index)] = first + np.int64(trailing_zeros(peaks))
            peaks &= peaks - np.uint64(1)
        if peaks:
            for index in range(9, 13):
                offsets[np.uint64(count + index)] = first + np.int64(trailing_zeros(peaks))
                peaks &= peaks - np.uint64(1)
        count += int(found)
    return count


@inline
def _peaks(data: Bytes, start: int) -> np.uint64:
    around = maximum(load(data, start - 1, 64), load(data, start + 1, 64))
    for step in range(2, _REACH + 1):
        around = maximum(
            around, maximum(load(data, start - step, 64), load(data, start + step, 64))
        )
    peaks: np.uint64 = as_mask(load(data, start, 64) > around)
    return peaks


@kernel
def _check_recent(
    data: Bytes,
    origin: int,
    offsets: Offsets,
    count: int,
    recent: NDArray[np.uint16],
    sparse: Words,
    hits: NDArray[np.int64],
) -> tuple[int, int]:
    """Try the stream's own table, and list the anchors that go on to the shared one."""
    hit_count = sparse_count = 0
    for index in range(count):
        here = int(np.int64(offsets[index]))
        key, guess = word_at(data, here - _KEY), word_at(data, here)
        spread = key * SPREAD
        there = swap_place(recent, spread, here)
        if word_at(data, there) == guess and word_at(data, there - _KEY) == key:
            hits[hit_count, 0], hits[hit_count, 1] = origin + here, origin + there
            hit_count = min(hit_count + 1, MOST_HITS)
        if (spread >> np.uint64(32)) % np.uint64(SPARSITY) == 0:
            sparse[sparse_count, 0], sparse[sparse_count, 1] = spread, guess
            sparse[sparse_count, 2] = origin + here
            sparse_count += 1
    return hit_count, sparse_count


@inline
def swap_place(recent: NDArray[np.uint16], spread: np.uint64, here: int) -> int:
    """Enter `here` in a key's slot, and give the place before it that the slot held."""
    slot = spread >> np.uint64(64 - SLOT_BITS)
    there: int = here - 1 - ((here - 1 - recent[slot]) & (PAST_BYTES - 1))
    recent[slot] = here  # the history moves by whole spans, which leaves this true
    return there
