"""The context tree of a whole input: its code length, and its hits once trained and frozen."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from rngwatch.analysis.ctw.grams import count_grams
from rngwatch.analysis.ctw.weighting import code_length, frozen_hits, frozen_table
from rngwatch.entropy.figures import Figure
from rngwatch.entropy.folds import blocks
from rngwatch.support.jit import Bytes

# Two standard deviations of one bit's information, whose variance is below 1 in any context.
_NOISE = 2.0


@dataclass(frozen=True)
class TreeResult:
    code_length: Figure
    hit_rate: float
    # Where the entropy lies if the tree is deep enough. The upper end holds even if it is not.
    low: float
    high: float


class ContextCounts:
    def __init__(self, depth: int) -> None:
        self._depth = depth
        self._grams = np.zeros((2, 1 << depth, 2), np.int64)

    def add(self, segment: Bytes, bits: int) -> None:
        for fold, start, stop in blocks(bits):
            self._grams[fold] += count_grams(segment, self._depth, stop, start)

    def result(self) -> TreeResult:
        bits = int(self._grams.sum())
        length = code_length(self._grams.sum(axis=0)) / bits
        # On fair bits the tree pays one bit for choosing its root, and the root's redundancy.
        ideal = 1 + (1 + math.log2(math.pi * bits / (2 * math.e)) / 2) / bits
        tables = np.array([frozen_table(grams) for grams in self._grams])
        hits = sum(map(frozen_hits, tables, self._grams[::-1]))
        # Coding the very bits that it learned from flatters the tree.
        chances = np.stack([1 - tables, tables], axis=-1)
        flattered = -float(xlogy(self._grams, chances).sum()) / math.log(2) / bits
        noise = _NOISE / math.sqrt(bits)
        figure = Figure(length, ideal, note=f"depth {self._depth}")
        return TreeResult(figure, hits / bits, flattered - noise, length + noise)
