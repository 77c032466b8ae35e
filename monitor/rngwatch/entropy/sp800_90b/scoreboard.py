"""The scoreboard by which the MultiMCW, lag and MultiMMC predictors choose a subpredictor."""

import numpy as np
from numpy.typing import NDArray

from rngwatch.entropy.sp800_90b.prediction import Masks
from rngwatch.support.jit import inline, kernel
from rngwatch.support.simd import popcount

Numbers = NDArray[np.int64]


class Scoreboard:
    """The hits of each subpredictor so far. The winner is the last to have reached the top score.

    Of those that reach it at the same symbol, the last in the list wins.
    """

    def __init__(self, subpredictors: int) -> None:
        self._scores, self._rivals = np.zeros((2, subpredictors), np.int64)
        self._winner = 0

    def follow(self, hits: Masks, misses: Masks) -> tuple[Masks, Masks]:
        """Return the hits and misses of the winners, from a column for each subpredictor."""
        chosen = np.empty((2, len(hits)), np.uint64)
        self._winner = _follow(hits, misses, self._scores, self._rivals, self._winner, chosen)
        return chosen[0], chosen[1]


@kernel
def _follow(
    hits: Masks, misses: Masks, scores: Numbers, rivals: Numbers, winner: int, chosen: Masks
) -> int:
    """Go symbol by symbol only among the rivals: those that can reach the top within a word."""
    for word in range(len(hits)):
        row, count, contested = hits[word], 0, False
        leading, top = row[winner], scores[winner]
        for each in range(len(scores)):
            if scores[each] + np.int64(popcount(row[each] & ~leading)) >= top:
                rivals[count], count = each, count + 1
                contested |= row[each] != leading or misses[word, each] != misses[word, winner]
        if contested:
            winner, chosen[0, word], chosen[1, word] = _contest(
                row, misses[word], scores, rivals[:count], winner
            )
        else:  # any rivals are level with the winner, and guess alike
            chosen[0, word], chosen[1, word] = leading, misses[word, winner]
            winner = rivals[count - 1] if leading else winner
        for each in range(len(scores)):
            scores[each] += np.int64(popcount(row[each]))
    return winner


@inline
def _contest(
    hits: Masks, misses: Masks, scores: Numbers, rivals: Numbers, winner: int
) -> tuple[int, np.uint64, np.uint64]:
    """Return the winner after one word, and the hits and misses of the winners within it."""
    top = scores[winner]
    won = lost = so_far = np.uint64(0)
    for place in range(64):
        bit = np.uint64(1) << np.uint64(place)
        won, lost, so_far = won | hits[winner] & bit, lost | misses[winner] & bit, so_far | bit
        for each in rivals:
            score = scores[np.uint64(each)] + np.int64(popcount(hits[np.uint64(each)] & so_far))
            takes_over = (hits[np.uint64(each)] & bit != 0) & (score >= top)
            winner, top = each if takes_over else winner, max(top, score)
    return winner, won, lost
