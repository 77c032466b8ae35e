"""From a predictor's hits to min-entropy: the last steps of sections 6.3.7 to 6.3.10."""

import math

import numpy as np
from numpy.typing import NDArray

from rngwatch.entropy.sp800_90b.bounds import bits_of, solve_chance, upper_bound
from rngwatch.support.jit import kernel

Masks = NDArray[np.uint64]
"""A flag for each symbol, 64 in a word, the earliest in the lowest bit."""

_CONFIDENCE = 0.99
_ROOT_STEPS = 66  # as in NIST's tool; the text has 10


def as_masks(flags: NDArray[np.bool_]) -> Masks:
    packed = np.packbits(flags, bitorder="little")
    return np.pad(packed, (0, -len(packed) % 8)).view(np.uint64)


def prediction_estimate(hits: Masks, misses: Masks, guessed: range, alphabet: int) -> float:
    """Return the min-entropy that the share of hits or their longest run shows, if lower.

    Only a miss ends a run. A symbol with neither flag counts against the share alone.
    """
    count, longest_run = _tally(hits, misses, guessed.start, guessed.stop)
    guesses = len(guessed)
    overall = (
        upper_bound(count / guesses, guesses) if count else 1 - (1 - _CONFIDENCE) ** (1 / guesses)
    )
    return bits_of(
        solve_chance(
            lambda chance: _chance_of_no_run(chance, longest_run + 1, guesses) > _CONFIDENCE,
            max(overall, 1 / alphabet),
        )
    )


def _chance_of_no_run(hit: float, run: int, guesses: int) -> float:
    """Return Feller's approximation, with its root x written as 1 + excess to keep the digits."""
    miss, excess = 1 - hit, 0.0
    for _ in range(_ROOT_STEPS):
        excess = miss * math.exp(run * math.log(hit) + (run + 1) * math.log1p(excess))
    if run * excess >= 1:
        return 0.0
    factor = (miss - hit * excess) / ((1 - run * excess) * miss)
    return factor * math.exp(-(guesses + 1) * math.log1p(excess))


@kernel
def _tally(hits: Masks, misses: Masks, start: int, stop: int) -> tuple[int, int]:
    count = run = longest = np.int64(0)
    for place in range(start, stop):
        word, bit = np.uint64(place >> 6), place & 63
        hit, miss = np.int64(hits[word]) >> bit & 1, np.int64(misses[word]) >> bit & 1
        count, run = count + hit, (run + hit) & (miss - 1)
        longest = max(longest, run)
    return int(count), int(longest)
