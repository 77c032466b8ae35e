"""SP 800-90B's repetition count test (section 4.4.1): catches a stuck source at once."""

import math

import numpy as np

from rngwatch.analysis.cusum.suspicion import lax_budget
from rngwatch.analysis.finding import Effect, Finding, Nature
from rngwatch.analysis.history import History, bits_before, sample_before
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.simd import as_mask, shift_in, splat, trailing_zeros, view, words_at

STUCK = "repetition count"  # the predictor that its alarms name
_FILTERED_RUN = 31  # so many unchanged bits cover a whole 16-bit lane, wherever they start


def repetition_cutoff(min_entropy: float, alpha: float) -> int:
    """Return the run length that starts at a given sample with a chance of at most `alpha`."""
    return 1 + max(1, math.ceil(-math.log2(alpha) / min_entropy))


class RepetitionCount:
    """The detector of runs. It also keeps the longest that was suspect, but no alarm."""

    def __init__(self, width: int, min_entropy: float, share: float, start_bit: int = 0) -> None:
        self._width, self._min_entropy, self._share = width, min_entropy, share
        self._resting = False
        self._budget, self._cutoff = 0.0, 0
        self._sought = self._cutoff_at(lax_budget(0))  # the length of the next run of note
        self._longest: Finding | None = None
        self._first = start_bit - start_bit % width  # the bit where a run may start
        self._next_end = 0  # no run can end before this bit

    def watch(self, history: History, budget: float, final: bool) -> list[Finding]:
        if self._resting:
            return []
        if budget != self._budget:
            self._budget, self._cutoff = budget, self._cutoff_at(budget)
        while run := self._find(history, min(self._sought, self._cutoff)):
            if self._sought >= self._cutoff:
                self._resting = True
                return [run]
            self._longest, self._sought = run, self._sought + 1
        return []

    def restart(self, history: History, everything: bool) -> None:
        if self._resting:
            self._resting = False
            self._first = history.bits - history.bits % self._width

    def evidence(self) -> list[tuple[str, float]]:
        return [("health", float(self._resting))]

    def suspicions(self, history: History) -> list[Finding]:
        is_rare = self._sought > self._cutoff_at(lax_budget(history.bits))
        return [self._longest] if self._longest and is_rare else []

    def _cutoff_at(self, budget: float) -> int:
        return repetition_cutoff(self._min_entropy, self._share * self._width / budget)

    def _find(self, history: History, length: int) -> Finding | None:
        width, origin = self._width, 8 * history.origin
        end = max(self._next_end, self._first + length * width) - origin
        end, sample = _find_run(history.data, end, history.bits - origin, width, length)
        self._next_end = end + origin
        return None if self._next_end > history.bits else self._finding(sample, length)

    def _finding(self, sample: int, cutoff: int) -> Finding:
        width = self._width
        value, unit = {1: (sample, "bits"), 8: (f"0x{sample:02X}", "bytes")}.get(
            width, (sample, "samples")
        )
        stuck = f"stuck at {value}: {cutoff:,} or more equal {unit} in a row"
        return Finding(
            "health",
            STUCK,
            f"the output is {stuck}",
            onset_bit=self._next_end - cutoff * width,
            at_bit=self._next_end,
            nats=cutoff * width * math.log(2),
            nature=Nature.EXACT_REPEAT,
            effect=Effect.STUCK,
            sporadic=True,
            past_statement=f"the output was {stuck}",
            distance=math.lcm(width, 8) // 8,
            value=1 if sample == (1 << width) - 1 else 2 * sample,  # alike for ones of any width
        )


@kernel
def _find_run(data: Bytes, end: int, stop: int, width: int, cutoff: int) -> tuple[int, int]:
    """Where the first run of `cutoff` samples ends, from bit `end` on, and its sample.

    An end past `stop` means that there is none yet, and is the earliest that one could have.
    """
    needed = (cutoff - 1) * width
    while end <= stop:
        if needed >= _FILTERED_RUN:
            lively = 8 * _skip_lively(data, (end - needed) >> 3, stop >> 3, width)
            end += max(0, lively - end) // width * width
        unchanged = _unchanged_before(data, end, width, needed)
        if unchanged >= needed:
            return end, int(np.int64(sample_before(data, end, width)))
        end += needed - unchanged // width * width
    return end, 0


@inline
def _skip_lively(data: Bytes, start: int, stop: int, width: int) -> int:
    """The first 64 bytes in which 16 bits equal those of the sample before, or else `stop`."""
    places = splat(np.uint64(width), 8)
    while start < stop:
        words = words_at(data, start)
        changes = words ^ shift_in(words_at(data, start - 8), words, places)
        if as_mask(view(changes, np.uint16) == 0):
            return start
        start += 64
    return stop


@inline
def _unchanged_before(data: Bytes, end: int, width: int, most: int) -> int:
    """How many bits before `end`, up to about `most`, equal those of the sample before."""
    count = 0
    while count < most:
        bits = bits_before(data, end - count)
        changes = (bits ^ (bits >> np.uint64(width))) & np.uint64(0xFFFF_FFFF)
        if changes:
            return count + int(np.int64(trailing_zeros(changes)))
        count += 32
    return count
