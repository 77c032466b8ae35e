"""Drift: how far a stream's rates have moved within what its baseline allows. It is no alarm."""

from collections.abc import Callable, Sequence

import numpy as np

from rngwatch.analysis.alarms.narration import Narration
from rngwatch.analysis.blocks import cut
from rngwatch.analysis.finding import Finding
from rngwatch.analysis.history import SPAN_BYTES, History
from rngwatch.analysis.models.baseline.range_check import RangeCheck

_ERRORS = 6  # standard errors, under which a rate has not been seen to move
_FADE = 0.6  # of the sums, at each look
_YOUNG_SPANS, _LATER_EVERY = 32, 8  # a fast stream is looked at only now and then
_BLOCK_BYTES = 1024


def drift_note(share: float, words: str) -> str:
    return f"Drift, {min(share, 1):.0%} of the way to a warning: {words}."


class Drift:
    """A stream's drift, as the share of its way to a warning that the furthest rate has gone."""

    def __init__(
        self,
        checks: Sequence[RangeCheck],
        narrate: Callable[[History, int, int], Narration | None],
        learned_bits: int,
        start: int,
    ) -> None:
        self.latest: tuple[float, str] = 0.0, ""  # with the words for it
        self.furthest = self.latest
        self._checks, self._narrate, self._learned_bits = checks, narrate, learned_bits
        self._sums = [np.zeros((2, len(check.counter.gauges))) for check in checks]
        self._position = start

    def watch(self, history: History, budget: float, final: bool) -> list[Finding]:
        spans, rest = divmod(history.size, SPAN_BYTES)
        if history.size - self._position >= _BLOCK_BYTES and (final or not rest):
            start, self._position = max(self._position, _BLOCK_BYTES), history.size
            if final or spans <= _YOUNG_SPANS or spans % _LATER_EVERY == 0:
                self._look(history, start)
        return []

    def restart(self, history: History, everything: bool) -> None:
        """Under an alarm the rates are no drift, and would linger after it."""
        self.latest = 0.0, ""
        for sums in self._sums:
            sums.fill(0)

    def suspicions(self, history: History) -> list[Finding]:
        return []

    def evidence(self) -> list[tuple[str, float]]:
        return []

    def _look(self, history: History, start: int) -> None:
        for blocks in cut(history, start, history.size, _BLOCK_BYTES, partial=False):
            for check, sums in zip(self._checks, self._sums, strict=True):
                sums *= _FADE
                sums += check.counter.totals(blocks)
        share, words = max(map(self._furthest, self._checks, self._sums))
        narration = self._narrate(history, 8 * start, history.bits) if share else None
        self.latest = share, str(narration or words)
        self.furthest = max(self.furthest, self.latest)

    def _furthest(self, check: RangeCheck, sums: np.ndarray) -> tuple[float, str]:
        gauges, trials = check.counter.gauges, np.maximum(sums[1], 1)
        usual, low, high, variance, coverage = check.figures
        moves = sums[0] / trials - usual
        errors = np.sqrt(variance * (1 / trials + 1 / (self._learned_bits * coverage)))
        shares = abs(moves) / np.maximum(np.where(moves > 0, high - usual, usual - low), 1e-9)
        shares *= (abs(moves) > _ERRORS * errors) & (sums[1] > 0)
        if not shares[at := int(shares.argmax())]:
            return 0.0, ""
        return float(shares[at]), gauges[at].says(usual[at] + moves[at], usual[at])
