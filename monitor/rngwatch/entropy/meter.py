"""All three entropy figures of an input of any length, in bounded memory."""

import sys
from functools import partial

import numpy as np

from rngwatch.analysis.ctw.grams import Packed
from rngwatch.analysis.models.claim.min_entropy import MinEntropy, MinEntropyMeter
from rngwatch.analysis.models.samples.splitter import samples_of
from rngwatch.analysis.models.samples.summary import SampleSums
from rngwatch.config.analysis import MAX_DEPTH
from rngwatch.entropy import nearest
from rngwatch.entropy.contexts import ContextCounts
from rngwatch.entropy.cross_check import cross_check
from rngwatch.entropy.figures import EntropyFigures, Figure
from rngwatch.entropy.min_entropy import as_figure, most_entropy
from rngwatch.entropy.threads import Jobs
from rngwatch.support.jit import Bytes, as_bytes

SEGMENT_BYTES = 2 << 20
LEAST_BITS = 256
_SUMMED_SAMPLES = 1 << 15  # at a time, since the noise is fitted only to the start of each piece


class EntropyMeter:
    """A meter for the three entropy figures of one input, which it takes a segment at a time.

    Neighbours are sought within each segment. `MinEntropyMeter` has `thorough` and `far_copies`.

    Bits after the first `limit` are ignored. The figures do not depend on how the input is divided
    between calls, nor on the threads of `jobs`: what runs in any order only adds whole numbers.
    """

    def __init__(
        self,
        sample_bits: int | None = None,
        depth: int = MAX_DEPTH,
        limit: int | None = None,
        thorough: bool = True,
        far_copies: bool = True,
        segment_bytes: int | None = None,
        jobs: Jobs | None = None,
    ) -> None:
        self._jobs = jobs or Jobs()
        self._limit = limit or sys.maxsize
        self._sample_bits = sample_bits
        width = sample_bits or 1
        segment_bytes = segment_bytes or SEGMENT_BYTES
        self._segment_bytes = segment_bytes - segment_bytes % width
        self._held = bytearray()
        self._bits = self._searched_bits = 0
        self._neighbours = nearest.NeighbourEstimate(width)
        self._contexts = ContextCounts(depth, sample_bits)
        self._guesses = MinEntropyMeter(width, thorough, far_copies)
        self._sums = SampleSums(width) if width > 1 else None

    @property
    def full(self) -> bool:
        return self._bits + 8 * len(self._held) >= self._limit

    def feed(self, packed: Packed) -> None:
        room = -((self._bits - self._limit) // 8) - len(self._held)
        self._held += as_bytes(packed)[:room].data
        # The last segment takes the remainder too, since a short one would be more biased.
        while len(self._held) >= 2 * self._segment_bytes:
            self._add(self._held[: self._segment_bytes], 8 * self._segment_bytes)
            del self._held[: self._segment_bytes]

    def finish(self, spare: int = 0, spare_bits: int = 0) -> EntropyFigures:
        """End the input and return its figures.

        `spare` holds its last 0 to 7 bits, in its top places.
        """
        bits = min(8 * len(self._held) + spare_bits, self._limit - self._bits)
        self._add(self._held + bytes([spare]), bits)
        self._held.clear()
        self._jobs.wait()
        if self._bits < LEAST_BITS:
            missing = Figure(None, note=f"too few bits; it needs {LEAST_BITS}")
            neighbours = self._neighbours.figure()
            return EntropyFigures(self._bits, self._sample_bits, neighbours, missing, missing)
        return self._figures(self._guesses.finish())

    def _figures(self, guessed: MinEntropy) -> EntropyFigures:
        width, tree = self._sample_bits or 1, self._contexts.result()
        most = most_entropy(guessed.average, width)
        return EntropyFigures(
            self._bits,
            self._sample_bits,
            cross_check(self._neighbours.figure(), tree, most, self._neighbours.word_width > 1),
            tree.code_length,
            as_figure(guessed, self._bits // width, width, self._guesses.guesses),
            self._sums.summary() if self._sums else None,
            self._searched_bits,
        )

    def _search(self, segment: bytearray, bits: int) -> None:
        self._jobs.start(partial(self._neighbours.add, as_bytes(segment), bits))
        self._searched_bits += bits if bits >= nearest.LEAST_BITS else 0

    def _add(self, segment: bytearray, bits: int) -> None:
        packed, position = as_bytes(segment), self._bits // 8
        self._bits += bits
        self._search(segment, bits)
        self._jobs.start(partial(self._contexts.add, packed, bits, position))
        self._jobs.start(partial(self._guess, packed[: bits // 8]), in_turn=True)

    def _guess(self, packed: Bytes) -> None:
        self._guesses.feed(packed)
        if self._sums and self._sample_bits:
            samples = samples_of(packed, self._sample_bits)
            for piece in np.array_split(samples, len(samples) // _SUMMED_SAMPLES or 1):
                self._sums.add(piece)
