"""A whole tree at once from its counts: the code length, and the frozen predictor."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.ctw.grams import Grams
from rngwatch.analysis.ctw.nodes import TIE

Floats = NDArray[np.float64]
_LOG_2 = math.log(2)


@dataclass(frozen=True)
class _Level:
    """The nodes of one depth. Equation 6 is P_w = own + split; all three are logarithms."""

    counts: Grams
    own: Floats
    split: Floats
    weighted: Floats


def code_length(grams: Grams) -> float:
    """Return −log₂ of the tree's probability of the counted bits (equation 7)."""
    return -float(_levels(grams)[0].weighted[0]) / _LOG_2


def frozen_table(grams: Grams) -> Floats:
    """Return P(1 | context) for a tree that has learned `grams`; above ½ just if it guesses 1."""
    # The chance is a mean of the estimates of the path's nodes. Their weights are kept relative to
    # the largest whose counts differ, so that neither a tie nor a tiny lead is lost to rounding.
    log_reach, log_unit = np.zeros(1), np.full(1, -np.finfo(float).max)
    margin, size = np.zeros(1), np.zeros(1)
    for depth, level in enumerate(_levels(grams)):
        if depth:
            log_reach, log_unit, margin, size = (
                np.concatenate([values, values]) for values in (log_reach, log_unit, margin, size)
            )
        zeros, ones = level.counts.T
        lead = (ones - zeros) / (zeros + ones + 1)
        log_weight = np.where(lead, log_reach + level.own - level.weighted, -np.inf)
        largest = np.maximum(log_unit, log_weight)
        shrink, term = np.exp(log_unit - largest), lead * np.exp(log_weight - largest)
        margin, size, log_unit = margin * shrink + term, size * shrink + abs(term), largest
        log_reach = log_reach + level.split - level.weighted
    side = np.where(abs(margin) > TIE * size, np.sign(margin), 0)
    table: Floats = 0.5 + side * np.maximum(abs(margin) * np.exp(log_unit) / 2, 2.0**-53)
    return table


def frozen_hits(table: Floats, grams: Grams) -> int:
    """Return how many of the counted bits the frozen tree guesses."""
    return int(np.where(table > 0.5, grams[:, 1], grams[:, 0]).sum())


def _levels(grams: Grams) -> list[_Level]:
    """Return the tree's levels, from the root down."""
    estimate = _log_estimate(grams)
    levels = [_Level(grams, estimate, np.full(len(grams), -np.inf), estimate)]
    while len(grams) > 1:
        half = len(grams) // 2  # two children differ in their oldest bit, the top one
        grams, below = grams[:half] + grams[half:], levels[-1].weighted
        own, split = _log_estimate(grams) - _LOG_2, below[:half] + below[half:] - _LOG_2
        levels.append(_Level(grams, own, split, np.logaddexp(own, split)))
    return levels[::-1]


def _log_estimate(grams: Grams) -> Floats:
    """Return ln P_e, the logarithm of the Krichevsky–Trofimov probability."""
    from scipy.special import gammaln  # slow to import, and the sliding tree does without it

    zeros, ones = grams.T + 0.5
    estimate: Floats = gammaln(zeros) + gammaln(ones) - gammaln(zeros + ones) - math.log(math.pi)
    return estimate
