"""Once something has fired: which predictor best explains the latest bits, and since when.

The first to fire is often only the quickest. A review raises no alarm, so it spends no budget.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import Blocks, cut
from rngwatch.analysis.cusum.predictor import Predictor, Score, explain
from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, Floats
from rngwatch.analysis.finding import Finding, Nature
from rngwatch.analysis.history import History

_ALIGNMENT = 16  # bytes, so that words stay where they were
_ROWS = 256  # into which a stretch is cut to find the onset
_LEAST_SLACK = 256  # bytes before the suspected onset that are searched too


def review(
    predictors: Sequence[Predictor], history: History, onset_bit: int, at_bit: int
) -> list[Finding]:
    """The best fixed rule and the best learned one. `predictors` must be new."""
    stop = at_bit // 8 // _ALIGNMENT * _ALIGNMENT
    start = max(onset_bit // 8 // _ALIGNMENT * _ALIGNMENT, history.first)
    if stop <= start:
        return []
    best: dict[bool, tuple[Finding, Predictor, Score]] = {}
    for predictor, (excess, trials) in zip(
        predictors, totals(predictors, history, start, stop), strict=True
    ):
        nats = predictor.columns.nats(excess, trials)
        with np.errstate(divide="ignore"):
            column = int((nats + np.log(predictor.columns.share)).argmax())
        figures = float(excess[column]), float(trials[column]), float(nats[column])
        score = Score(column, *figures, onset_bit=8 * start, at_bit=8 * stop)
        finding, fixed = explain(predictor, score), predictor.nature is not Nature.LEARNED_RULE
        if fixed not in best or finding.merit > best[fixed][0].merit:
            best[fixed] = finding, predictor, score
    return [
        explain(predictor, _narrow(predictor, score, history)) if fixed else finding
        for fixed, (finding, predictor, score) in best.items()
        if finding.nats > 0
    ]


def totals(
    predictors: Sequence[Predictor], history: History, start: int, stop: int
) -> list[Floats]:
    """Return each predictor's [EXCESS | TRIALS, column] between two positions."""
    sums = [np.zeros((2, len(predictor.columns.share))) for predictor in predictors]
    for size in {predictor.block_bytes for predictor in predictors}:
        for blocks in cut(history, start, stop, size, partial=True):
            for predictor, total in zip(predictors, sums, strict=True):
                if predictor.block_bytes == size:
                    total += _sum_rows(predictor, blocks)[:, : total.shape[1]]
    return sums


def _sum_rows(predictor: Predictor, blocks: Blocks) -> Floats:
    tally = predictor.tally(blocks)
    summed: Floats = np.einsum("ijk->jk", tally, dtype=float)
    return summed


def _narrow(predictor: Predictor, score: Score, history: History) -> Score:
    """The likeliest stretch for the fault: one CUSUM, tuned to what was seen, in short blocks."""
    stop = score.at_bit // 8
    length = stop - score.onset_bit // 8
    start = max(stop - length - max(length, _LEAST_SLACK), history.first)
    positions, sums = _running_sums(predictor, score.column, history, start, stop)
    for _ in range(2):
        walk = _log_likelihood(predictor, score, sums)
        last = int((walk - np.minimum.accumulate(walk)).argmax())
        if not last:
            return score
        first = last - int(walk[last::-1].argmin())
        excess, trials = (sums[last] - sums[first]).tolist()
        onset_bit, at_bit = (8 * positions[[first, last]]).tolist()
        nats = float(walk[last] - walk[first])
        score = Score(score.column, excess, trials, nats, onset_bit, at_bit)
    start, stop = positions[[max(first - 2, 0), min(first + 2, last)]].tolist()
    positions, sums = _running_sums(predictor, score.column, history, start, stop)
    onset = positions[_log_likelihood(predictor, score, sums).argmin()]
    return replace(score, onset_bit=8 * int(onset))


def _running_sums(
    predictor: Predictor, column: int, history: History, start: int, stop: int
) -> tuple[NDArray[np.int64], Floats]:
    """Positions up to `stop`, and the column's excess and trials from the first to each."""
    size = math.ceil((stop - start) / _ROWS / _ALIGNMENT) * _ALIGNMENT
    size = max(size, predictor.block_bytes // _ROWS, _ALIGNMENT)  # wide tallies need few rows
    count = (stop - start) // size
    rows = predictor.tally(Blocks(history, stop - count * size, size, count))[:, :, column]
    sums = np.concatenate([[[0, 0]], rows.cumsum(axis=0, dtype=float)])
    return stop - size * np.arange(count, -1, -1), sums


def _log_likelihood(predictor: Predictor, score: Score, sums: Floats) -> Floats:
    chance = predictor.columns.chance[score.column]
    rate = np.clip(chance + score.excess / max(score.trials, 1), chance / 100, 0.99)
    hits = sums[:, EXCESS] + chance * sums[:, TRIALS]
    misses = sums[:, TRIALS] - hits
    walk: Floats = hits * math.log(rate / chance) + misses * math.log((1 - rate) / (1 - chance))
    return walk
