"""A predictor's hits, over a whole input and in its most guessable stretch of each length."""

import math
from dataclasses import dataclass

import numpy as np

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, Floats, Tally, divergence
from rngwatch.analysis.models.claim.claimed import Claimed
from rngwatch.support.jit import kernel

DOUBT = 0.025  # on each side of an interval
_LEVELS = 48
_EARLIER, _CURRENT, _PEAK = 0, 1, 2


@dataclass(frozen=True)
class Stretches:
    """Hit rates by [stretch, guess]. The first stretch is the whole input."""

    samples: Floats  # by stretch alone
    seen: Floats
    at_most: Floats  # the mean chance of a hit, if that stretch had been the only one looked at
    at_least: Floats  # the same, however many stretches and guesses were looked at


class HitRates:
    """The hits of one predictor. A stretch is two neighbouring runs of 2ᵏ blocks, for each k."""

    def __init__(self, predictor: Claimed) -> None:
        self.predictor = predictor
        self._blocks = 0
        self._whole = np.zeros(len(predictor.guesses) + 1)  # each guess's hits, and the samples
        self._levels = np.zeros((_LEVELS, 3, len(predictor.guesses)))

    def add(self, blocks: Blocks) -> None:
        tally = self.predictor.tally(blocks)
        _add(tally, self.predictor.columns.chance, self._blocks, self._whole, self._levels)
        self._blocks += blocks.count

    def stretches(self, rivals: int) -> Stretches:
        """Return the rates, with bounds for a best guess that is picked among so many rivals."""
        *hits, total = self._whole
        levels = max(self._blocks.bit_length() - 2, 0)
        lengths = 2.0 ** np.arange(1, levels + 1)
        samples = np.append(max(total, 1), self.predictor.columns.trials[0] * lengths)[:, None]
        seen = (np.vstack([hits, self._levels[:levels, _PEAK]]) / samples).clip(0, 1)
        looks = np.append(1, 2 * self._blocks / lengths)[:, None] * (levels + 1) * rivals
        at_most = chance_bound(seen, -math.log(DOUBT) / samples, 1)
        return Stretches(
            samples[:, 0], seen, at_most, chance_bound(seen, np.log(looks / DOUBT) / samples, 0)
        )


def chance_bound(rate: Floats, nats: Floats, toward: float) -> Floats:
    """Return the chance that lies so many nats a trial from a hit rate, toward 0 or toward 1.

    This is Chernoff's bound, which holds for the mean chance even if hits depend on each other.
    """
    near, far = rate, np.full_like(rate, toward)
    for _ in range(40):
        middle = (near + far) / 2
        is_within = divergence(rate, middle.clip(1e-15, 1 - 1e-15)) < nats
        near, far = np.where(is_within, middle, near), np.where(is_within, far, middle)
    return far


@kernel
def _add(tally: Tally, chances: Floats, seen: int, whole: Floats, levels: Floats) -> None:
    for row in range(len(tally)):
        trials = tally[row, TRIALS, 0]
        whole[-1] += trials
        for column in range(levels.shape[2]):
            hits = np.rint(2 * (tally[row, EXCESS, column] + chances[column] * trials)) / 2
            whole[column] += hits
            levels[0, _CURRENT, column] = hits
        level = 0
        while (seen + row + 1) & ((1 << level) - 1) == 0:
            runs, longer = levels[level], levels[level + 1]
            for column in range(levels.shape[2]):
                hits = runs[_CURRENT, column]
                runs[_PEAK, column] = max(runs[_PEAK, column], runs[_EARLIER, column] + hits)
                runs[_EARLIER, column], runs[_CURRENT, column] = hits, 0
                longer[_CURRENT, column] += hits
            level += 1
