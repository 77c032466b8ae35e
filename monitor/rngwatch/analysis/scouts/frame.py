"""Finds bytes at one place of each frame that are fixed, count, or are left from earlier."""

import numpy as np

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.tallies import EXCESS, NARROW, TRIALS, Tally, scratch_tally
from rngwatch.analysis.finding import Effect, Nature
from rngwatch.analysis.scouts.rule import BLOCK, Rule, Stretch, rule_columns
from rngwatch.analysis.scouts.stale import FURTHEST
from rngwatch.support.jit import Bytes, inline, kernel
from rngwatch.support.scratch import scratch
from rngwatch.support.simd import as_mask, load, trailing_zeros

LONGEST_FRAME = 4096
_FRAMES = 6  # that must agree: enough that chance seldom offers any
_MOST_BYTES = 64


class Frame(Rule):
    """Guesses that bytes from a `place` of each frame are those a `distance` back, plus `steps`."""

    family = "frame"
    nature, effect = Nature.MECHANISM, Effect.PATTERN
    guessed_bits = 8

    def __init__(self, period: int, place: int, distance: int, steps: bytes) -> None:
        self.key = self.period, self.place, self.reach, self.steps = period, place, distance, steps
        self.columns = rule_columns(1 / 256, BLOCK * len(steps) / period)

    def tally(self, blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, NARROW)
        tally.fill(0)
        for index, step in enumerate(self.steps):
            first = (self.place + index - blocks.position) % self.period
            _count(blocks.data, blocks.start, first, self.period, self.reach, step, tally)
        return tally

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        count = len(self.steps)
        which = (
            f"byte {self.place:,}" if count == 1 else f"the {count} bytes from byte {self.place:,}"
        )
        ending = "s" * (count == 1)
        if self.reach != self.period:
            back = f"{self.reach:,} byte{'s' * (self.reach > 1)}"
            name, what = "stale", f"repeat{ending} what came {back} before, as from a stale buffer"
        elif any(self.steps):
            name, what = "counting", f"count{ending} in even steps, as a sequence number does"
        else:
            name, what = "fixed", f"stay{ending} fixed, as a header does"
        return f"{name} byte {self.place} of {self.period}", (
            f"{which} of each {self.period:,} bytes (0 comes first) {what}"
            + f", {100 * rate:.0f}% of the time" * (rate < 0.995)
        )


def fixed(stretch: Stretch) -> Frame | None:
    """Search for the shortest frame in which a byte changes by the same step each time."""
    stop = stretch.start + stretch.size
    period, at = _find_fixed(stretch.data, stop, _longest(stretch))
    return _widened(stretch, period, at - stretch.start, period) if period else None


def stale(stretch: Stretch) -> Frame | None:
    """Search for a byte that in each frame equals the one a short distance before."""
    longest = _longest(stretch)
    furthest = min(FURTHEST, stretch.size - _FRAMES * longest)
    places = scratch((2 * LONGEST_FRAME + 64,), np.int64, "places")
    stop = stretch.start + stretch.size
    period, at, distance = _find_stale(stretch.data, stop, longest, furthest, places)
    return _widened(stretch, period, at - stretch.start, distance) if period else None


def _longest(stretch: Stretch) -> int:
    return min(LONGEST_FRAME, stretch.size // (_FRAMES + 1))


def _widened(stretch: Stretch, period: int, at: int, distance: int) -> Frame | None:
    """Return the rule for the byte at an offset of the last frame, and its neighbours that fit."""
    side = min(period, _MOST_BYTES)
    places = at - period * np.arange(1, _FRAMES - 1)[:, None] + np.arange(-side, side + 1)
    data, places = stretch.data, places + stretch.start
    steps = data[places] - data[places - distance]
    holds = (steps == (steps[0] if distance == period else 0)).all(axis=0)
    left, right = (int(np.append(part, False).argmin()) for part in (holds[side::-1], holds[side:]))
    found = steps[0, side - left + 1 : side + right][:period]
    if not right or (len(found) == period and not found.any()):  # a cycle is no frame
        return None
    return Frame(period, (stretch.first + at - left + 1) % period, distance, found.tobytes())


@kernel
def _find_fixed(data: Bytes, stop: int, longest: int) -> tuple[int, int]:
    for period in range(2, longest + 1):
        for first in range(stop - period, stop, 64):
            at, steady = min(first, stop - 64), ~np.uint64(0)
            for frame in range(_FRAMES - 2):
                newer = at - frame * period
                middle = load(data, newer - period, 64)
                ends = load(data, newer, 64) + load(data, newer - 2 * period, 64)
                steady &= as_mask(ends == middle + middle)
                if frame and not steady:
                    break
            if steady:
                return period, at + int(np.int64(trailing_zeros(steady)))
    return 0, 0


@kernel
def _find_stale(
    data: Bytes, stop: int, longest: int, furthest: int, places: np.ndarray
) -> tuple[int, int, int]:
    """Each pair of equal bytes' places in the last two frames suggests a period."""
    for distance in range(1, furthest + 1):
        count = _list_equal(data, stop, 2 * longest, distance, places)
        for newer in range(count - 1, 0, -1):
            at = places[newer]
            for older in range(newer - 1, -1, -1):
                period = at - places[older]
                if period > longest:
                    break
                if period >= max(2, stop - at) and _recurs(data, at, period, distance):
                    return period, at, distance
    return 0, 0, 0


@inline
def _list_equal(data: Bytes, stop: int, size: int, distance: int, places: np.ndarray) -> int:
    count = 0
    for first in range(stop - (size + 63) // 64 * 64, stop, 64):
        equal = as_mask(load(data, first, 64) == load(data, first - distance, 64))
        while equal:
            places[count], count = first + np.int64(trailing_zeros(equal)), count + 1
            equal &= equal - np.uint64(1)
    return count


@inline
def _recurs(data: Bytes, at: int, period: int, distance: int) -> bool:
    for frame in range(2, _FRAMES):
        if data[at - frame * period] != data[at - frame * period - distance]:
            return False
    return True


@kernel
def _count(
    data: Bytes, start: int, first: int, period: int, distance: int, step: int, tally: Tally
) -> None:
    for offset in range(first, BLOCK * len(tally), period):
        hit = data[start + offset] == (data[start + offset - distance] + step) & 255
        tally[offset // BLOCK, EXCESS, 0] += hit - 1 / 256
        tally[offset // BLOCK, TRIALS, 0] += 1
