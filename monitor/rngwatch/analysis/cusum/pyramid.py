"""The CUSUMs that watch one predictor on one stream."""

from typing import Any

import numpy as np

from rngwatch.analysis.cusum.bank import GAIN, LEVELS, bank_for
from rngwatch.analysis.cusum.cusum import FAN_IN, SUM, Singles, judge
from rngwatch.analysis.cusum.predictor import Score
from rngwatch.analysis.cusum.tallies import WIDE, Columns, Tally, scratch_tally
from rngwatch.support.simd import aligned_zeros

_WIDEST_SAVED_WHOLE = 2 * WIDE  # takes in every predictor that a stated power rests on
_LEAST_SAVED_NATS = 4.0


class Pyramid:
    """One predictor's CUSUMs, in levels that each sum four blocks of the level below.

    Each level looks for a fault a quarter as strong.
    Levels are added as the stream grows. After a crossing it must be restarted.
    """

    def __init__(self, columns: Columns, block_bits: int) -> None:
        self.evidence = 0.0
        self.crossed = False
        self._width = len(columns.share)
        self._block_bits = block_bits
        self._bank = bank_for(columns, block_bits)
        self._seen = self._capacity = 0  # in blocks
        self._cusums: Singles = np.zeros((0, 3, WIDE), np.float32)
        self._pending: Tally = np.zeros((0, 2, 1), np.float32)
        self._peaks = np.zeros(LEVELS)

    def restart(self) -> None:
        self.evidence, self.crossed, self._seen = 0.0, False, 0
        for state in (self._cusums, self._pending, self._peaks):
            state.fill(0)

    def add(
        self, tally: Tally, start_bit: int, end_bit: int, log_budget: float, final: bool
    ) -> Score | None:
        """Judge the blocks between two positions; the last of a stream may be short, or empty."""
        rows, _, stride = tally.shape
        seen, bank = self._seen, self._bank
        self._seen += rows
        if self._seen >= self._capacity:
            self._add_levels(stride)
        self.evidence, end, level, cusum = judge(
            tally,
            seen,
            final,
            log_budget,
            bank.constants,
            bank.first_column,
            bank.bounds,
            self._cusums,
            self._pending,
            self._peaks,
            scratch_tally(rows // FAN_IN + 2, stride, "sums"),
        )
        if not end:
            return None
        self.evidence, self.crossed = 1.0, True
        vector, lane = divmod(cusum, WIDE)
        gain, cost, _ = bank.constants[vector, :, lane].tolist()
        total, age, trials = self._cusums[vector, :, lane].tolist()
        block_end = start_bit + (end - seen) * self._block_bits
        return Score(
            column=int(bank.first_column[vector]) + lane % self._width,
            excess=(total + cost * trials) / gain,
            trials=trials,
            nats=total,
            onset_bit=max(0, block_end - int(age) * self._block_bits * FAN_IN**level),
            at_bit=min(block_end, end_bit),
        )

    def save(self) -> dict[str, Any]:
        """Return the state for JSON. A wide one keeps only its high sums, which is always safe."""
        whole = self._width <= _WIDEST_SAVED_WHOLE
        vectors, lanes = np.nonzero(self._cusums[:, SUM] > (0 if whole else _LEAST_SAVED_NATS))
        return {
            "tuning": self._tuning,
            "seen": self._seen,
            "stride": self._pending.shape[2],
            "places": (WIDE * vectors + lanes).tolist(),
            "cusums": self._cusums[vectors, :, lanes].tolist(),
            "pending": self._pending.tolist() if whole else [],
        }

    def restore(self, saved: dict[str, Any]) -> bool:
        """Take a saved state before the first block. Return False if it was tuned otherwise."""
        if saved["tuning"] != self._tuning:
            return False
        if saved["seen"]:
            self._seen = saved["seen"]
            self._add_levels(saved["stride"])
            for place, state in zip(saved["places"], saved["cusums"], strict=True):
                self._cusums[place // WIDE, :, place % WIDE] = state
            for pending, state in zip(self._pending, saved["pending"], strict=False):
                pending[:] = state
        return True

    @property
    def _tuning(self) -> str:
        gains = self._bank.constants[:, GAIN]
        return f"{self._block_bits} {self._width} {len(gains)} {np.abs(gains).sum():.4g}"

    def _add_levels(self, stride: int) -> None:
        levels = min((self._seen.bit_length() + 1) // 2, LEVELS)
        self._capacity = FAN_IN**levels
        cusums = aligned_zeros((self._bank.bounds[levels], 3, WIDE), np.float32)
        pending = aligned_zeros((levels, 2, stride), np.float32)
        cusums[: len(self._cusums)] = self._cusums
        pending[: len(self._pending)] = self._pending
        self._cusums, self._pending = cusums, pending
