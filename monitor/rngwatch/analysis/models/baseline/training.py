"""The training of a baseline from captures."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np

from rngwatch.analysis.blocks import LONG_BLOCK, cut
from rngwatch.analysis.ctw.grams import Grams
from rngwatch.analysis.models.baseline import fitness
from rngwatch.analysis.models.baseline.baseline import Baseline, counters
from rngwatch.analysis.models.baseline.capture import Capture
from rngwatch.analysis.models.baseline.fitness import OddCaptureError, UnfitCaptureError
from rngwatch.analysis.models.baseline.gauges import CODE_LENGTH, LONGEST_LAG, SURPRISING, Counter
from rngwatch.analysis.models.baseline.ranges import (
    HealthyRange,
    Reading,
    limits,
    memory_of,
    readings,
)
from rngwatch.analysis.models.baseline.sample_gauges import QUANTILES, SampleProfile
from rngwatch.analysis.models.baseline.stuck_bits import longest_runs
from rngwatch.analysis.models.baseline.tree import (
    CONTEXT_BYTES,
    MOST_COST,
    FrozenTree,
    count_places,
    growing_cost,
    periods,
)
from rngwatch.analysis.models.claim.min_entropy import MinEntropy, MinEntropyMeter
from rngwatch.analysis.models.samples.splitter import samples_of
from rngwatch.analysis.models.samples.summary import SampleSums
from rngwatch.analysis.predictors.shared_repeats import Owner

_LEAST_ROW, _MOST_ROWS = LONGEST_LAG // 8, 2048
_FOLD_BYTES = 1024

OnOdd = Callable[[int, str], None]
"""Told which capture looks faulty, and why, in place of a refusal."""


def train(
    captures: Sequence[Capture], sample_bits: int | None, on_odd: OnOdd | None = None
) -> Baseline:
    """Return the baseline of the captures, which together widen its limits.

    Raises UnfitCaptureError for the first that is not known-good material.
    """
    width, blaming = sample_bits or 1, partial(_blaming, on_odd)
    figures, near_rates, samples = [], [], None
    for index, capture in enumerate(captures):
        with blaming(index):
            figure, near = _guess(capture, width)
            figures.append(figure)
            near_rates.append(near)
            if width > 1:
                samples = _profile([capture], width, near)
                fitness.require_live_bits(samples.summary)
    if width > 1 and len(captures) > 1:
        samples = _profile(captures, width, np.max(near_rates, axis=0).tolist())
    even, odd = _best_folds(captures, sample_bits)
    tree = FrozenTree.trained(even + odd)
    optimism = {} if samples else _optimism(tree, even, odd)
    found = counters(tree, samples)
    measured = [list(_measure(capture, found)) for capture in captures]
    baseline = Baseline(
        tree,
        _ranges(measured, optimism, tree.period),
        sample_bits,
        sum(8 * capture.size for capture in captures),
        len(captures),
        min(figure.value for figure in figures),
        samples,
    )
    for index, capture in enumerate(captures):
        with blaming(index):
            detectors = baseline.detectors(Owner(0, ""), None)
            for history in capture.replay():
                fitness.require_quiet(detectors, history, sample_bits, capture.position_of)
            fitness.require_even(figures[index])
            fitness.require_no_jump(measured[index])
            fitness.require_like_the_rest(figures[index], figures)
    return baseline


@contextmanager
def _blaming(on_odd: OnOdd | None, index: int) -> Iterator[None]:
    try:
        yield
    except UnfitCaptureError as error:
        if not (on_odd and isinstance(error, OddCaptureError)):
            error.index = index
            raise
        on_odd(index, str(error))


def _guess(capture: Capture, width: int) -> tuple[MinEntropy, list[float]]:
    """Return a capture's min-entropy, and the rates of the linear predictor's windows."""
    fitness.require_enough(capture)
    meter = MinEntropyMeter(width)
    for packed, _ in capture.stretches():
        meter.feed(packed)
    figure = meter.finish()
    fitness.require_entropy(capture, figure, width)
    return figure, meter.near_rates()


def _profile(captures: Sequence[Capture], width: int, near_rates: list[float]) -> SampleProfile:
    sums, runs = SampleSums(width), []
    for capture in captures:
        pieces = [samples_of(packed, width, position) for packed, position in capture.stretches()]
        runs.append(longest_runs(np.concatenate(pieces), width))
        for piece in pieces:
            sums.add(piece)
    summary = sums.summary()
    assert summary  # a capture that is long enough has many more samples than a summary needs
    below = sums.counts.cumsum() / summary.count
    edges = np.unique(np.searchsorted(below, QUANTILES) + (QUANTILES[0] < QUANTILES))
    edges = edges[(edges > 0) & (edges < 1 << width)]
    return SampleProfile(summary, edges.tolist(), near_rates, np.max(runs, axis=0).tolist())


def _best_folds(captures: Sequence[Capture], sample_bits: int | None) -> tuple[Grams, Grams]:
    candidates = [_folds(captures, period) for period in periods(sample_bits)]
    if len(candidates) == 1:
        return candidates[0]
    return min(candidates, key=lambda folds: growing_cost(folds[0] + folds[1]))


def _optimism(tree: FrozenTree, even: Grams, odd: Grams) -> dict[str, float]:
    """Return how much higher the tree's gauges may read on bits that did not train it."""
    # A tree flatters the bits that trained it. One trained on half errs the other way.
    crossed = [(FrozenTree.trained(even), odd), (FrozenTree.trained(odd), even)]

    def flattery(rate: Callable[[FrozenTree, Grams], float]) -> float:
        return max(0, sum(rate(*pair) for pair in crossed) / 2 - rate(tree, even + odd))

    return {
        CODE_LENGTH: flattery(FrozenTree.cost) / MOST_COST,
        SURPRISING: flattery(FrozenTree.surprises),
    }


def _ranges(
    measured: list[list[Reading]], optimism: dict[str, float], period: int
) -> dict[str, HealthyRange]:
    memory = max(map(memory_of, measured))
    # In a state that the tree has never seen, many bits of each sample surprise it.
    memories = dict.fromkeys(optimism, 1 + (memory - 1) * max(1, period / 2))
    return {
        (name := each[0].gauge.name): limits(
            each, memories.get(name, memory), optimism.get(name, 0)
        )
        for each in zip(*measured, strict=True)
    }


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


def _measure(capture: Capture, found: Sequence[Counter]) -> Iterator[Reading]:
    size = min(max(_LEAST_ROW, 1 << (capture.kept_bytes // _MOST_ROWS).bit_length()), LONG_BLOCK)
    joins = sum(1 for _ in capture.pieces()) - 1
    for counter in found:
        rows, position = [], _LEAST_ROW  # where every lag has bits to reach back to
        for history in capture.replay():
            for blocks in cut(history, position, history.size, size, partial=False):
                rows.append(counter.hits_and_trials(blocks))
                position += blocks.count * size
        hits, trials = np.concatenate(rows, axis=1)
        yield from readings(counter.gauges, hits, trials, joins)
