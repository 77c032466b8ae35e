"""Once something has fired: which predictor best explains the latest bits, and since when.

The first to fire is often only the quickest. A review raises no alarm, so it spends no budget.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import Blocks, cut
from rngwatch.analysis.cusum.predictor import Predictor, Score, explain, log_likelihood
from rngwatch.analysis.cusum.tallies import Floats
from rngwatch.analysis.finding import Effect, Finding, Nature
from rngwatch.analysis.history import History

_ALIGNMENT = 16  # bytes, so that words stay where they were
_CYCLE_BYTES = 24  # in which a word of up to 64 bits must repeat, to be stuck
_ROWS = 256  # into which a stretch is cut to find the onset
_LEAST_SLACK = 256  # bytes before the suspected onset that are searched too


def review(
    predictors: Sequence[Predictor], history: History, onset_bit: int, at_bit: int
) -> list[Finding]:
    """Return each effect's best explanation, and the gravest value. `predictors` must be new."""
    stop = at_bit // 8 // _ALIGNMENT * _ALIGNMENT
    start = max(onset_bit // 8 // _ALIGNMENT * _ALIGNMENT, history.first)
    if stop <= start:
        return []
    best: dict[object, tuple[Finding, Predictor, Score]] = {}
    for predictor, sums in zip(predictors, totals(predictors, history, start, stop), strict=True):
        for is_gravest, score in _top_scores(predictor, sums, 8 * start, 8 * stop):
            finding = explain(predictor, score)
            kind = finding.effect, finding.nature is Nature.LEARNED_RULE, is_gravest
            if finding.nats > 0 and (kind not in best or finding.merit > best[kind][0].merit):
                best[kind] = finding, predictor, score
    return [
        finding
        if finding.nature is Nature.LEARNED_RULE
        else explain(predictor, _narrow(predictor, score, history))
        for finding, predictor, score in best.values()
    ]


def _top_scores(
    predictor: Predictor, sums: Floats, onset_bit: int, at_bit: int
) -> Iterator[tuple[bool, Score]]:
    """Yield the best column, and then any graver one.

    That is the commonest value beside one that is too rare, or the guess with the least entropy.
    """
    columns, (excess, trials) = predictor.columns, sums
    nats = columns.nats(excess, trials)
    with np.errstate(divide="ignore"):
        merits = nats + np.log(columns.share)
    tops = [int(merits.argmax())]
    if predictor.guessed_bits > 1 and excess[tops[0]] < 0:
        tops.append(int(np.where(excess > 0, merits, -np.inf).argmax()))
    elif (least := _least_entropy(predictor, sums, merits > 0)) is not None:
        tops.append(least)
    for index, column in enumerate(tops):
        figures = float(excess[column]), float(trials[column]), float(nats[column])
        if columns.share[column]:
            yield bool(index), Score(column, *figures, onset_bit, at_bit)


def _least_entropy(predictor: Predictor, sums: Floats, credible: NDArray[np.bool_]) -> int | None:
    """Return the column that surely shows the least min-entropy, if the predictor shows any."""
    bounds = {}
    for column in np.flatnonzero(credible).tolist():
        excess, trials = sums[:, column]
        rate = min(predictor.columns.chance[column] + excess / trials, 1)
        if not (shown := predictor.min_entropy(column, rate, trials)):
            return None
        bounds[column] = shown.value + 2 * shown.error
    return min(bounds, key=bounds.__getitem__, default=None)


def short_cycle(history: History, at_bit: int) -> list[Finding]:
    """Return the finding that the bytes up to a position are one word again and again."""
    stop = at_bit // 8
    if stop - history.first < _CYCLE_BYTES:
        return []
    latest = history.between(stop - _CYCLE_BYTES, stop).tobytes()
    bits = f"{int.from_bytes(latest):0{8 * _CYCLE_BYTES}b}"
    width = next((width for width in range(1, 65) if bits[width:] == bits[:-width]), 0)
    distance = math.lcm(width, 8) // 8
    if not 1 < distance <= 8:  # the repetition count has words for one byte
        return []
    onset_bit = 8 * (stop - distance - history.repeats_before(stop, distance))
    stuck = f"stuck on one {width}-bit word"
    finding = Finding(
        "health",
        f"stuck {width}-bit word",
        f"the output is {stuck}",
        onset_bit,
        8 * stop,
        nats=(8 * stop - onset_bit) * math.log(2),
        nature=Nature.EXACT_REPEAT,
        effect=Effect.STUCK,
        distance=distance,
        past_statement=f"the output was {stuck}",
    )
    return [finding]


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
        walk = log_likelihood(predictor, score, sums)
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
    onset = positions[log_likelihood(predictor, score, sums).argmin()]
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
