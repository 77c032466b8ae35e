"""All three entropy figures of an input of any length, in bounded memory."""

import sys

from rngwatch.analysis.ctw.grams import Packed
from rngwatch.config.analysis import MAX_DEPTH
from rngwatch.entropy.bit_guesses import BitPredictors, lane_bytes
from rngwatch.entropy.contexts import ContextCounts
from rngwatch.entropy.cross_check import cross_check
from rngwatch.entropy.figures import EntropyFigures, Figure
from rngwatch.entropy.min_entropy import Contest, min_entropy
from rngwatch.entropy.nearest import NeighbourEstimate
from rngwatch.entropy.sample_guesses import WIDEST_SAMPLE, SamplePredictors
from rngwatch.support.jit import as_bytes

SEGMENT_BYTES = 2 << 20
LEAST_BITS = 256


class EntropyMeter:
    """A meter for the three entropy figures of one input, which it takes a segment at a time.

    Neighbours and repeats are sought within each segment.

    Bits after the first `limit` are ignored. The figures do not depend on how the input is divided
    between calls.
    """

    def __init__(
        self, sample_bits: int | None = None, depth: int = MAX_DEPTH, limit: int | None = None
    ) -> None:
        self._limit = limit or sys.maxsize
        self._sample_bits = sample_bits
        width = sample_bits or 1
        self._segment_bytes = SEGMENT_BYTES - SEGMENT_BYTES % lane_bytes(width)
        self._held = bytearray()
        self._bits = 0
        self._neighbours = NeighbourEstimate(width)
        self._contexts = ContextCounts(depth)
        self._bit_predictors = BitPredictors(width)
        self._sample_predictors = SamplePredictors(width) if 1 < width <= WIDEST_SAMPLE else None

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
        nearest = self._neighbours.figure()
        if self._bits < LEAST_BITS:
            missing = Figure(None, note=f"too few bits; it needs {LEAST_BITS}")
            return EntropyFigures(self._bits, self._sample_bits, nearest, missing, missing)
        tree = self._contexts.result()
        contests = self._contests(tree.hit_rate)
        best_rate = max(contests[0].hit_rates.values())
        nearest = cross_check(nearest, tree, best_rate, self._neighbours.word_width > 1)
        return EntropyFigures(
            self._bits, self._sample_bits, nearest, tree.code_length, min_entropy(contests)
        )

    def _add(self, segment: bytearray, bits: int) -> None:
        self._bits += bits
        for part in self._neighbours, self._contexts, self._bit_predictors, self._sample_predictors:
            if part:
                part.add(as_bytes(segment), bits)

    def _contests(self, tree_rate: float) -> list[Contest]:
        """Return the bit predictors' contest, and then the sample predictors' if there is one."""
        rates = {"context tree": tree_rate, **self._bit_predictors.hit_rates()}
        contests = [Contest(rates, self._bits, 1)]
        if self._sample_predictors and self._sample_bits:
            samples = self._bits // self._sample_bits
            contests.append(
                Contest(self._sample_predictors.hit_rates(), samples, self._sample_bits)
            )
        return contests
