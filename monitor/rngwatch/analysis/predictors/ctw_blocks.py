"""Windowed context trees whose guesses are refreshed only now and then, to run at line rate."""

import math

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import LONG_BLOCK, Blocks
from rngwatch.analysis.cusum.predictor import Predictor, how_often
from rngwatch.analysis.cusum.tallies import (
    EXCESS,
    NARROW,
    TRIALS,
    Columns,
    Floats,
    Tally,
    scratch_tally,
)
from rngwatch.analysis.finding import Nature
from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.grams import CONTEXTS, count_grams
from rngwatch.support.jit import fast_kernel, inline
from rngwatch.support.scratch import scratch

Singles = NDArray[np.float32]

# Each tree's depth, and the blocks between its refreshes. Its window is PARTS times as long.
DEPTHS = (3, 6, 8)
REFRESH_BLOCKS = (8, 64, 256)
PARTS = 4


class BlockTrees(Predictor):
    family = "ctw_blocks"
    nature = Nature.LEARNED_RULE
    columns = Columns.of(shares.BLOCK_TREES, [1] * len(DEPTHS), 8 * LONG_BLOCK, two_sided=False)

    def __init__(self) -> None:
        self._seen = 0
        # The tallies of each tree's deepest contexts, for each part of its window.
        self._windows = np.zeros((len(DEPTHS), PARTS, 2, CONTEXTS), np.float32)
        self._guesses = np.zeros((len(DEPTHS), CONTEXTS), np.float32)  # ±1, or 0 to abstain

    def tally(self, blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, NARROW)
        nodes = scratch((4, 2 * CONTEXTS), np.float64, "tree")
        contexts = blocks.shared(count_grams).contexts
        _guess_and_learn(contexts, self._seen, self._windows, self._guesses, nodes, tally)
        self._seen += blocks.count
        return tally

    def forget(self) -> None:
        self._seen = 0
        self._windows.fill(0)
        self._guesses.fill(0)

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        depth = DEPTHS[column]
        return f"ctw depth {depth}", (
            f"a context tree guesses each bit from the {depth} before it {how_often(rate)}"
        )


@fast_kernel
def _guess_and_learn(
    contexts: Tally, seen: int, windows: Singles, guesses: Singles, nodes: Floats, tally: Tally
) -> None:
    for tree in range(len(DEPTHS)):
        leaves, refresh = np.uint64(1 << DEPTHS[tree]), REFRESH_BLOCKS[tree]
        for row in range(len(tally)):
            part = (seen + row) // refresh % PARTS
            # A young tree is refreshed whenever its blocks double, so that it soon guesses.
            is_due = (seen + row) % refresh == 0
            if seen + row and (is_due or (seen + row) & (seen + row - 1) == 0):
                _refresh(windows, tree, 1 << DEPTHS[tree], nodes, guesses)
            if is_due:
                for leaf in range(leaves):
                    windows[tree, part, EXCESS, leaf] = windows[tree, part, TRIALS, leaf] = 0
            excess = trials = np.float32(0)  # halves of small numbers: exact in any order
            for leaf in range(leaves):
                excess += guesses[tree, leaf] * contexts[row, EXCESS, leaves + leaf]
                trials += abs(guesses[tree, leaf]) * contexts[row, TRIALS, leaves + leaf]
                windows[tree, part, EXCESS, leaf] += contexts[row, EXCESS, leaves + leaf]
                windows[tree, part, TRIALS, leaf] += contexts[row, TRIALS, leaves + leaf]
            tally[row, EXCESS, tree], tally[row, TRIALS, tree] = excess, trials


@inline
def _refresh(windows: Singles, tree: int, leaves: int, nodes: Floats, guesses: Singles) -> None:
    """Kostevich and Shilkin's equations 6 to 8, for all contexts at once."""
    excess, trials, log_weighted, own_share = nodes[0], nodes[1], nodes[2], nodes[3]
    for leaf in range(leaves):
        node = leaves + leaf
        excess[node] = trials[node] = 0
        for part in range(PARTS):
            excess[node] += windows[tree, part, EXCESS, leaf]
            trials[node] += windows[tree, part, TRIALS, leaf]
        log_weighted[node] = _log_estimate(excess[node], trials[node])
    count = leaves // 2
    while count:
        for node in range(count, 2 * count):
            one, other = node + count, node + 2 * count
            excess[node], trials[node] = excess[one] + excess[other], trials[one] + trials[other]
            own = _log_estimate(excess[node], trials[node])
            split = log_weighted[one] + log_weighted[other]
            lesser = math.exp(-abs(own - split))
            log_weighted[node] = max(own, split) + math.log((1 + lesser) / 2)
            own_share[node] = (1 if own > split else lesser) / (1 + lesser)
        count //= 2
    for leaf in range(leaves):
        lean = excess[leaves + leaf] / (trials[leaves + leaf] + 1)
        count = leaves // 2
        while count:
            node = count + (leaf & (count - 1))
            lean += own_share[node] * (excess[node] / (trials[node] + 1) - lean)
            count //= 2
        guesses[tree, leaf] = (lean > 0) - (lean < 0)


@inline
def _log_estimate(excess: float, trials: float) -> float:
    """ln of the Krichevsky–Trofimov probability, by Stirling's series, which is quicker than Γ."""
    ones, zeros = trials / 2 + excess, trials / 2 - excess
    if min(ones, zeros) < 8:
        gammas = math.lgamma(ones + 0.5) + math.lgamma(zeros + 0.5) - math.lgamma(trials + 1)
        return gammas - math.log(math.pi)
    fit = ones * math.log(ones / trials) + zeros * math.log(zeros / trials)
    return fit - math.log(math.pi * trials / 2) / 2 - (1 / ones + 1 / zeros + 2 / trials) / 24
