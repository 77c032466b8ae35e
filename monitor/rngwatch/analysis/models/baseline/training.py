"""The training of a baseline from captures, and the checks that they are known-good material."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from rngwatch.analysis.blocks import LONG_BLOCK, cut
from rngwatch.analysis.ctw.grams import Grams
from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS
from rngwatch.analysis.finding import Detector, Nature
from rngwatch.analysis.history import History
from rngwatch.analysis.models.baseline.baseline import Baseline
from rngwatch.analysis.models.baseline.capture import Capture
from rngwatch.analysis.models.baseline.gauges import CODE_LENGTH, LONGEST_LAG, SURPRISING, counters
from rngwatch.analysis.models.baseline.ranges import Reading, limits, memory_of, readings
from rngwatch.analysis.models.baseline.tree import (
    CONTEXT_BYTES,
    MOST_COST,
    FrozenTree,
    count_places,
    growing_cost,
)
from rngwatch.analysis.predictors.shared_repeats import Owner
from rngwatch.config.analysis import DEFAULT_BUDGET
from rngwatch.support.errors import UserError

LEAST_BITS = 1 << 18
LEAST_MIN_ENTROPY = 0.01  # bits a bit
_LEAST_MIN_ENTROPY_SHARE = 0.05  # of the entropy; independent bits with 1% ones have 0.18
_LEAST_ROW, _MOST_ROWS = LONGEST_LAG // 8, 2048
_FOLD_BYTES = 1024
_LOST_AT_A_JOIN = CONTEXT_BYTES + 1


class UnfitCaptureError(UserError):
    """A capture is unfit to learn from. The message says why, and `index` which one it is."""

    def __init__(self, reason: str, index: int | None = None) -> None:
        super().__init__(reason)
        self.index = index


def train(captures: Sequence[Capture], sample_bits: int | None) -> Baseline:
    """Return the baseline of the captures, which together widen its limits.

    Each must make a sound baseline by itself.
    """
    alone = []
    for index, capture in enumerate(captures):
        try:
            alone.append(_train_alone(capture, sample_bits))
        except UnfitCaptureError as error:
            raise UnfitCaptureError(str(error), index) from None
    return alone[0] if len(alone) == 1 else _fit(captures, sample_bits)[0]


def _train_alone(capture: Capture, sample_bits: int | None) -> Baseline:
    if 8 * capture.size < LEAST_BITS:
        raise UnfitCaptureError(
            f"it is too short: {8 * capture.size:,} bits, where at least {LEAST_BITS:,} are needed"
        )
    unbroken = sum(max(0, len(packed) - _LOST_AT_A_JOIN) for packed, _ in capture.pieces())
    if 8 * unbroken < LEAST_BITS // 2:
        raise UnfitCaptureError("it has too many gaps: too few of its bits follow one another")
    baseline, [measured] = _fit([capture], sample_bits)
    if baseline.min_entropy < max(LEAST_MIN_ENTROPY, _LEAST_MIN_ENTROPY_SHARE * baseline.entropy):
        raise UnfitCaptureError(
            "it is stuck, or goes round a short cycle, for all or part of the time: the"
            f" min-entropy there is {baseline.min_entropy:.2g} bit a bit"
        )
    worst = max(measured, key=lambda each: each.unsteadiness)
    if worst.unsteadiness > 1:
        change = worst.gauge.says(worst.halves[1], worst.halves[0], "the first")
        raise UnfitCaptureError(f"it is not steady: in the second half {change}")
    _require_no_alarm(baseline, capture)
    return baseline


def _fit(
    captures: Sequence[Capture], sample_bits: int | None
) -> tuple[Baseline, list[list[Reading]]]:
    # Without a declared width, bytes may still be samples. The shorter description tells.
    candidates = (_folds(captures, period) for period in ([sample_bits] if sample_bits else [1, 8]))
    even, odd = min(candidates, key=lambda folds: growing_cost(folds[0] + folds[1]))
    tree = FrozenTree.trained(even + odd)
    # A tree flatters the bits that trained it. One trained on half errs the other way.
    crossed = [(FrozenTree.trained(even), odd), (FrozenTree.trained(odd), even)]

    def flattery(rate: Callable[[FrozenTree, Grams], float]) -> float:
        return max(0, sum(rate(*pair) for pair in crossed) / 2 - rate(tree, even + odd))

    optimism = {
        CODE_LENGTH: flattery(FrozenTree.cost) / MOST_COST,
        SURPRISING: flattery(FrozenTree.surprises),
    }
    measured = [list(_measure(capture, tree)) for capture in captures]
    memory = max(map(memory_of, measured))
    # In a state that the tree has never seen, many bits of each sample surprise it.
    memories = dict.fromkeys(optimism, 1 + (memory - 1) * max(1, tree.period / 2))
    ranges = {
        (name := each[0].gauge.name): limits(
            each, memories.get(name, memory), optimism.get(name, 0)
        )
        for each in zip(*measured, strict=True)
    }
    bits = sum(8 * capture.size for capture in captures)
    return Baseline(tree, ranges, sample_bits, bits, len(captures)), measured


def _folds(captures: Sequence[Capture], period: int) -> tuple[Grams, Grams]:
    """Return the counts of the even and of the odd kibibytes."""
    even, odd = (
        count_places(
            (
                (packed[start : start + _FOLD_BYTES + CONTEXT_BYTES], position + start)
                for capture in captures
                for packed, position in capture.pieces()
                for start in range(0, len(packed), _FOLD_BYTES)
                if (position + start) // _FOLD_BYTES % 2 == fold
            ),
            period,
        )
        for fold in (0, 1)
    )
    return even, odd


def _measure(capture: Capture, tree: FrozenTree) -> Iterator[Reading]:
    size = min(max(_LEAST_ROW, 1 << (capture.kept_bytes // _MOST_ROWS).bit_length()), LONG_BLOCK)
    joins = sum(1 for _ in capture.pieces()) - 1
    for counter in counters(tree):
        rows, position = [], _LEAST_ROW  # where every lag has bits to reach back to
        columns = [gauge.column for gauge in counter.gauges]
        for history in capture.replay():
            for blocks in cut(history, position, history.size, size, partial=False):
                rows.append(counter.count(blocks)[:, :, columns].astype(float))
                position += blocks.count * size
        excess, trials = (np.concatenate(rows)[:, part] for part in (EXCESS, TRIALS))
        chances = np.array([gauge.chance for gauge in counter.gauges])
        yield from readings(counter.gauges, excess + chances * trials, trials, joins)


def _require_no_alarm(baseline: Baseline, capture: Capture) -> None:
    """Refuse a capture that would raise an alarm against the baseline."""
    detectors = baseline.detectors(Owner(0, ""), None)
    for history in capture.replay():
        require_quiet(detectors, history, capture.position_of)


def require_quiet(
    detectors: Sequence[Detector], history: History, position_of: Callable[[int], int] = int
) -> None:
    found = [
        finding for each in detectors for finding in each.watch(history, DEFAULT_BUDGET, False)
    ]
    if found:
        first = min(
            found,
            key=lambda each: (
                each.family != "health",
                each.nature is not Nature.EXACT_REPEAT,
                each.at_bit,
            ),
        )
        where = f"from about bit {position_of(first.onset_bit):,}"
        if first.family == "match":
            raise UnfitCaptureError(f"it is replayed: {where} the output repeats itself")
        kind = "stuck" if first.family == "health" else "not steady"
        raise UnfitCaptureError(f"it is {kind}: {where} {first.statement}")
