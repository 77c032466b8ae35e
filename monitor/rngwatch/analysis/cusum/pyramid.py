"""The CUSUMs that watch one predictor on one stream."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from rngwatch.analysis.cusum.bank import GAIN, bank_for
from rngwatch.analysis.cusum.cusum import FAN_IN, MARGIN, NEAREST, STATE, SUM, judge
from rngwatch.analysis.cusum.levels import Levels
from rngwatch.analysis.cusum.predictor import Score
from rngwatch.analysis.cusum.suspicion import lax_budget, suspect_columns
from rngwatch.analysis.cusum.tallies import WIDE, Columns, Tally, scratch_tally
from rngwatch.analysis.history import SPAN_BITS

_WIDEST_SAVED_WHOLE = 2 * WIDE  # takes in every predictor that a stated power rests on
_LEAST_SAVED_NATS = 4.0
# Only slow streams come in thousands. Given fewer bits than this at a time, a pyramid leaves open
# the levels that every call reaches and the spare ones, so that few calls have to open another.
_SLOW_BITS, _SPARE_LEVELS = SPAN_BITS // 4, 2


class Pyramid:
    """One predictor's CUSUMs, in levels that each sum four blocks of the level below.

    Each level looks for a fault a quarter as strong.
    Levels are added as the stream grows. After a crossing it must be restarted.
    """

    def __init__(self, columns: Columns, block_bits: int) -> None:
        self.evidence = 0.0
        self.crossed = False
        self._columns, self._width = columns, len(columns.share)
        self._block_bits = block_bits
        self._bank = bank_for(columns, block_bits)
        self._seen = 0  # blocks
        self._origin = 0  # the bit at which its first block began
        self._levels = Levels(self._bank.bounds)
        self._peaks = np.zeros(columns.levels)
        self._nearest = np.zeros(STATE + 3)
        self._nearest[MARGIN] = -np.inf
        self._log_budget = 0.0
        self._whole: list[Score] = []  # the suspect totals, once the stream has ended

    def is_due_to_restart(self, everything: bool) -> bool:
        """Return whether it has crossed, or may hold some of a fault that is over.

        Nothing is found in the span before an alarm clears, so what began with that span is clean.
        """
        return self.crossed or (everything and self._seen * self._block_bits > SPAN_BITS)

    def restart(self) -> None:
        self.evidence, self.crossed, self._seen = 0.0, False, 0
        self._levels.clear()
        self._peaks.fill(0)

    def add(
        self, tally: Tally, start_bit: int, end_bit: int, log_budget: float, final: bool
    ) -> Score | None:
        """Judge the blocks between two positions; the last of a stream may be short, or empty."""
        rows, _, stride = tally.shape
        seen, bank, levels = self._seen, self._bank, self._levels
        self._seen += rows
        reached = self._height(self._seen if final else seen ^ self._seen)
        if reached > levels.count:
            levels.open(reached, stride)
        self._log_budget = log_budget
        self._origin = start_bit - seen * self._block_bits
        if final:
            self._whole = self._suspect_totals(tally, end_bit)
        self.evidence, end, level, cusum = judge(
            tally,
            seen,
            final,
            log_budget,
            _least_margin(end_bit, log_budget),
            bank.constants,
            bank.first_column,
            bank.bounds,
            reached,
            levels.cusums,
            levels.pending,
            self._peaks,
            self._nearest,
            scratch_tally(rows // FAN_IN + 2, stride, "sums"),
        )
        if not end:
            if end_bit - start_bit < _SLOW_BITS:
                levels.stow(self._height(rows) + _SPARE_LEVELS)
            return None
        self.evidence, self.crossed = 1.0, True
        state = levels.cusums[cusum // WIDE, :, cusum % WIDE].tolist()
        return self._score(end, level, cusum, state, end_bit)

    @property
    def margin(self) -> float:
        """The nats by which it has come nearest to a threshold, negated."""
        return float(self._nearest[MARGIN]) if self._nearest[NEAREST] else -math.inf

    def suspects(self, bits: int) -> list[Score]:
        """Return the scores that are suspect in a stream that has ended after so many bits."""
        end, level, cusum = map(int, self._nearest[NEAREST:STATE])
        if self.margin < _least_margin(bits, self._log_budget):
            return self._whole
        return [*self._whole, self._score(end, level, cusum, self._nearest[STATE:].tolist(), bits)]

    def save(self) -> dict[str, Any]:
        """Return the state for JSON. A wide one keeps only its high sums, which is always safe."""
        whole = self._width <= _WIDEST_SAVED_WHOLE
        levels = self._levels
        levels.open(self._height(self._seen), levels.pending.shape[2])
        vectors, lanes = np.nonzero(levels.cusums[:, SUM] > (0 if whole else _LEAST_SAVED_NATS))
        return {
            "tuning": self._tuning,
            "seen": self._seen,
            "stride": levels.pending.shape[2],
            "places": (WIDE * vectors + lanes).tolist(),
            "cusums": levels.cusums[vectors, :, lanes].tolist(),
            "pending": self._used_pending().tolist() if whole else [],
        }

    def restore(self, saved: dict[str, Any]) -> bool:
        """Take a saved state before the first block. Return False if it was tuned otherwise."""
        if saved["tuning"] != self._tuning:
            return False
        if saved["seen"]:
            self._seen = saved["seen"]
            self._levels.open(self._height(self._seen), saved["stride"])
            for place, state in zip(saved["places"], saved["cusums"], strict=True):
                self._levels.cusums[place // WIDE, :, place % WIDE] = state
            for pending, state in zip(self._levels.pending, saved["pending"], strict=False):
                pending[:] = state
        return True

    def _used_pending(self) -> Tally:
        """A column that is not used has whatever another tally left in the scratch space."""
        pending = self._levels.pending[: self._height(self._seen)]
        is_used = np.isin(np.arange(pending.shape[2]), np.flatnonzero(self._columns.share))
        return np.where(is_used, pending, np.float32(0))

    def _score(self, end: int, level: int, cusum: int, state: list[float], end_bit: int) -> Score:
        vector, lane = divmod(cusum, WIDE)
        gain, cost, _ = self._bank.constants[vector, :, lane].tolist()
        total, age, trials = state
        block_end = self._origin + end * self._block_bits
        return Score(
            column=int(self._bank.first_column[vector]) + lane % self._width,
            excess=(total + cost * trials) / gain,
            trials=trials,
            nats=total,
            onset_bit=max(0, block_end - int(age) * self._block_bits * FAN_IN**level),
            at_bit=min(block_end, end_bit),
        )

    def _suspect_totals(self, last: Tally, end_bit: int) -> list[Score]:
        """Each block so far lies in one level's pending sum, or among the `last`."""
        sums = self._levels.pending.sum(axis=0, dtype=float) + last.sum(axis=0, dtype=float)
        excess, trials = sums[:, : self._width]
        nats = self._columns.nats(excess, trials)
        return [
            Score(at, float(excess[at]), float(trials[at]), float(nats[at]), self._origin, end_bit)
            for at in suspect_columns(self._columns, max(self._seen, 1), excess, trials)
        ]

    @property
    def _tuning(self) -> str:
        gains = self._bank.constants[:, GAIN]
        return f"{self._block_bits} {self._width} {len(gains)} {np.abs(gains).sum():.4g}"

    def _height(self, blocks: int) -> int:
        """Return the number of levels that so many blocks reach."""
        return min((blocks.bit_length() + 1) // 2, self._columns.levels)


@lru_cache(maxsize=4)  # every pyramid of a stream asks the same
def _least_margin(bits: int, log_budget: float) -> float:
    """Return how near to its threshold a CUSUM must come, to be suspect after so many bits."""
    return min(math.log(lax_budget(bits)) - log_budget, 0)
