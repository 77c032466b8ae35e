"""The context tree of a whole input: its code length, and its hits once trained and frozen."""

import math

import numpy as np

from monitor.ctw.grams import count_grams
from monitor.ctw.weighting import code_length, frozen_hits, frozen_table
from monitor.entropy.figures import Figure
from monitor.entropy.folds import blocks
from monitor.jit import Bytes


class ContextCounts:
    def __init__(self, depth: int) -> None:
        self._depth = depth
        self._grams = np.zeros((2, 1 << depth, 2), np.int64)

    def add(self, segment: Bytes, bits: int) -> None:
        for fold, start, stop in blocks(bits):
            self._grams[fold] += count_grams(segment, self._depth, stop, start)

    def figure(self) -> Figure:
        grams = self._grams.sum(axis=0)
        bits = int(grams.sum())
        # On fair bits the tree pays one bit for choosing its root, and the root's redundancy.
        ideal = 1 + (1 + math.log2(math.pi * bits / (2 * math.e)) / 2) / bits
        return Figure(code_length(grams) / bits, ideal, note=f"depth {self._depth}")

    def hit_rate(self) -> float:
        first, second = self._grams
        hits = frozen_hits(frozen_table(first), second) + frozen_hits(frozen_table(second), first)
        return hits / int(self._grams.sum())
