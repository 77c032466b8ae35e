"""The code length of a whole input, under whichever context tree suits it better."""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rngwatch.analysis.ctw.grams import Grams, count_grams
from rngwatch.analysis.ctw.weighting import frozen_table
from rngwatch.analysis.models.baseline.tree import (
    CONTEXTS,
    DEPTH,
    count_places,
    growing_cost,
    periods,
)
from rngwatch.entropy.figures import Figure
from rngwatch.support.jit import Bytes

# Two standard deviations of one bit's information, whose variance is below 1 in any context.
_NOISE = 2.0


@dataclass(frozen=True)
class TreeResult:
    code_length: Figure
    # Where the entropy lies if the tree is deep enough. The upper end holds even if it is not.
    low: float
    high: float


class ContextCounts:
    """The counts of one deep tree, and of a baseline's: a tree for each place in a sample."""

    def __init__(self, depth: int, sample_bits: int | None) -> None:
        self._depth, self._width = depth, max(periods(sample_bits))
        self._deep = np.zeros((1, 1 << depth, 2), np.int64)
        self._by_place = np.zeros((self._width, CONTEXTS, 2), np.int64)
        self._lock = threading.Lock()

    def add(self, segment: Bytes, bits: int, position: int) -> None:
        """Count the first bits of bytes at a position of their input. Threads may at once."""
        deep = count_grams(segment, self._depth, bits)
        pieces = [(segment[: bits // 8], position)] if self._width > 1 else []
        by_place = count_places(pieces, self._width)
        with self._lock:
            self._deep[0] += deep
            self._by_place += by_place

    def result(self) -> TreeResult:
        length, note, trees = min(self._codes(), key=lambda code: code[0])
        bits = int(trees.sum())
        # On fair bits the tree pays one bit for choosing its root, and the root's redundancy.
        ideal = 1 + (1 + math.log2(math.pi * bits / (2 * math.e)) / 2) / bits
        # Coding the very bits that it learned from flatters the tree.
        ones = np.array([frozen_table(grams) for grams in trees])
        chances = np.stack([1 - ones, ones], axis=-1)
        flattered = -float((trees * np.log2(np.where(trees, chances, 1))).sum())
        noise = _NOISE / math.sqrt(bits)
        return TreeResult(
            Figure(length, ideal, note=note), flattered / bits - noise, length + noise
        )

    def _codes(self) -> Iterator[tuple[float, str, Grams]]:
        by_place = f"depth {DEPTH}, with a tree for each of {self._width} places"
        for note, trees in (f"depth {self._depth}", self._deep), (by_place, self._by_place):
            if trees.any():
                yield growing_cost(trees), note, trees
