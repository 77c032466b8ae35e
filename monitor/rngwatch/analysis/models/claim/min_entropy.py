"""The min-entropy of an input: about the highest claim that `check` would not refute.

The predictors of a claim guess every sample. Its other detectors, of runs, copies and rules that
must be searched for, then watch for anything under the figure that those give.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from rngwatch.analysis.blocks import cut
from rngwatch.analysis.cusum.tallies import Floats
from rngwatch.analysis.finding import Detector, Finding
from rngwatch.analysis.history import PAST_BYTES, SPAN_BYTES, History
from rngwatch.analysis.models.claim.claim import Claim
from rngwatch.analysis.models.claim.hit_rates import DOUBT, HitRates, Stretches
from rngwatch.analysis.models.claim.linear import Linear
from rngwatch.analysis.predictors.ctw_exact import EXACT_BYTES, ExactTree
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.config.analysis import LEAST_CLAIM, AnalysisSettings
from rngwatch.support.jit import Bytes

_AS_GOOD = 5e-5  # bits, within which the simpler of two guesses is named
_CHANCE_COPIES = 1.5  # times the figure: a watch for more than this finds copies by chance


@dataclass(frozen=True)
class MinEntropy:
    """A min-entropy and its 95% interval, in bits a sample."""

    value: float  # the interval's low end, unless one stretch proves less than the whole does
    low: float
    high: float
    note: str
    average: float = math.nan  # from the best hit rate over the whole input, with no margin


class MinEntropyMeter:
    """A meter that takes any chunks, in constant memory.

    Unless it is `thorough`, it leaves out the scouts and the exact tree, which are slow to start.
    `far_copies` take a table of 8 MiB.
    """

    def __init__(self, width: int, thorough: bool = True, far_copies: bool = True) -> None:
        self.rates = [HitRates(each) for each in Claim(width, width).predictors()]
        self.guesses = sum(len(each.predictor.guesses) for each in self.rates)
        self._width, self._thorough, self._far_copies = width, thorough, far_copies
        self._history = History()
        self._positions = dict.fromkeys((each.predictor.block_bytes for each in self.rates), 0)
        self._watched = 0.0  # the min-entropy that the detectors watch for
        self._detectors: list[Detector] = []
        self._found: list[MinEntropy] = []  # the least that they have shown

    def feed(self, packed: Bytes) -> None:
        while len(packed):
            piece, packed = packed[: self._history.room], packed[self._history.room :]
            self._history.append(piece, 8 * len(piece))
            if self._history.room == SPAN_BYTES:
                self._look(final=False)

    def finish(self) -> MinEntropy:
        self._look(final=True)
        return self.so_far()

    def so_far(self) -> MinEntropy:
        """Return the figure up to the last whole span."""
        guessed = self._guessed()
        least = min([guessed, *self._found], key=lambda each: each.value)
        return replace(least, average=guessed.average)

    def near_rates(self) -> list[float]:
        """Return how often each of the linear predictor's windows hit, in its best stretch."""
        linear = [each for each in self.rates if isinstance(each.predictor, Linear)]
        return [
            float(rate)
            for stretches in (each.stretches(self.guesses) for each in linear)
            for rate in np.maximum(stretches.at_most[0], stretches.at_least.max(axis=0))
        ]

    def _look(self, final: bool) -> None:
        history = self._history
        for size, start in self._positions.items():
            for blocks in cut(history, start, history.size, size, final):
                self._positions[size] += blocks.count * blocks.size
                for each in self.rates:
                    if each.predictor.block_bytes == size:
                        each.add(blocks)
        if not self._watched:
            self._start_watching()
        shown = partial(self._shown, cache(self._guessed))
        for detector in self._detectors:
            if isinstance(detector, ExactTree):
                detector.abstaining = history.size > EXACT_BYTES
            found = map(shown, detector.watch(history, AnalysisSettings.budget, final))
            self._found = sorted([*self._found, *found], key=lambda each: each.value)[:1]
            detector.restart(history, everything=False)

    def _start_watching(self) -> None:
        self._watched = max(float(f"{0.995 * self._guessed().value:.3g}"), LEAST_CLAIM)
        claim, repeats = Claim(self._watched, self._width), SharedRepeats()
        self._detectors = claim.floor.detectors(
            repeats.join(""), repeats if self._far_copies else None
        )
        if self._thorough:
            self._detectors.append(claim.scouts())
        if self._thorough and self._width == 1:
            self._detectors.append(
                claim.exact_tree(AnalysisSettings.depth, AnalysisSettings.window)
            )

    def _shown(self, guessed: Callable[[], MinEntropy], finding: Finding) -> MinEntropy:
        """Return the min-entropy that a detector's finding shows."""
        history, width, note = self._history, self._width, finding.statement
        bits = finding.at_bit - finding.onset_bit
        if shown := finding.min_entropy:
            low = max(shown.value - 2 * shown.error, 0)
            # Its stretch was the luckiest of all, and a short one proves little even by all hits.
            luck = math.log(history.bits / DOUBT)
            value = max(shown.value, luck / math.log(2) * width / bits)
            high = min(value + math.sqrt(2 * luck) * shown.error, self._watched)
            return MinEntropy(value, low, max(high, value), note.split("): ")[-1])
        if 0 < finding.distance <= PAST_BYTES:
            end = finding.at_bit // 8
            bits += 8 * history.repeats_after(end, history.size, finding.distance)
        elif self._watched < _CHANCE_COPIES * guessed().value:
            return MinEntropy(0, 0, 0, note)
        # It could have begun at any sample, and as a copy of any byte within reach.
        luck = math.log2(history.bits / width * max(finding.distance, 1) / DOUBT)
        high = luck / max(bits / width - 1, 1)
        return MinEntropy(high, 0, high, note)

    def _guessed(self) -> MinEntropy:
        """Return the figure of the best guess, over the whole input or in its worst stretch."""
        figures = [self._figures(each) for each in self.rates]
        least = min(each.value for each in figures)
        best = next(each for each in figures if each.value <= least + _AS_GOOD)
        return replace(
            best,
            value=least,
            low=min(least, best.low),
            high=min(each.high for each in figures),
            average=min(each.average for each in figures),
        )

    def _figures(self, rates: HitRates) -> MinEntropy:
        guesses, stretches = rates.predictor.guesses, rates.stretches(self.guesses)
        values = np.array([guess.values for guess in guesses])
        seen, low, high = (
            self._entropy(rate / values)
            for rate in (stretches.seen, stretches.at_most, stretches.at_least)
        )
        figures = np.vstack([low[:1], high[1:]])
        at = np.unravel_index(figures.argmin(), figures.shape)
        note = self._note(guesses[at[1]].words, stretches, int(at[0]), int(at[1]))
        return MinEntropy(
            float(figures[at]), float(low[at]), float(high.min()), note, float(seen[0].min())
        )

    def _entropy(self, chances: Floats) -> Floats:
        bits: Floats = np.log2(1 / chances.clip(2.0**-self._width, 1))
        return bits

    def _note(self, words: str, stretches: Stretches, stretch: int, guess: int) -> str:
        unit = "bits" if self._width == 1 else "samples"
        where = f" in the worst {stretches.samples[stretch]:,.0f} {unit}" if stretch else ""
        rate = stretches.seen[stretch, guess]
        return f"guessing {words} is right {100 * rate:#.4g}% of the time{where}"
