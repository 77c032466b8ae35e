"""Hit rates of the bit predictors that see what a context tree cannot.

A predictor's *lead* is its hits less its misses. Where it abstains, it counts as a coin.
"""

import math

import numpy as np
from numpy.typing import NDArray

from rngwatch.entropy.folds import blocks, held_out_hits
from rngwatch.entropy.neighbours import Counts, Words
from rngwatch.support.jit import Bytes, kernel
from rngwatch.support.simd import popcount

_LAGS = np.array([*range(1, 65), *(2**power for power in range(7, 17))])
_LANE_BITS = 192  # a whole number of words of 8, 12, 16, 24, 32 or 64 bits
_FOLLOWED_WORDS = 32
_REPEAT_KEY_WORDS = 2
_BITS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.int64)


def lane_bytes(sample_bits: int) -> int:
    """Return the bytes that a segment's start must be a multiple of, to keep lanes in step."""
    return math.lcm(_LANE_BITS, sample_bits) // 8


class BitPredictors:
    def __init__(self, sample_bits: int) -> None:
        self._bits = 0
        self._lag_leads = np.zeros((2, len(_LAGS)), np.int64)
        self._lane_values = np.zeros((2, lane_bytes(sample_bits), 256), np.int64)
        self._leads = dict.fromkeys(["recent bias", "recent runs", "earlier copy"], 0)

    def add(self, segment: Bytes, bits: int) -> None:
        self._bits += bits
        text = segment[: bits // 64 * 8].tobytes()
        words = np.frombuffer(text, ">u8").astype(np.uint64)
        for fold, start, stop in blocks(len(words)):
            _add_lag_leads(words, start, stop, _LAGS, self._lag_leads[fold])
            _count_lane_values(segment, 8 * start, 8 * stop, self._lane_values[fold])
            self._leads["earlier copy"] += _repeat_lead(text, words, start, stop)
        self._leads["recent bias"] += _follower_lead(words)
        self._leads["recent runs"] += _follower_lead(
            words[1:] ^ (words[1:] >> np.uint64(1) | words[:-1] << np.uint64(63))
        )

    def hit_rates(self) -> dict[str, float]:
        best = abs(self._lag_leads).argmax(axis=1)
        lag_lead = sum(
            np.sign(self._lag_leads[fold, lag]) * self._lag_leads[1 - fold, lag]
            for fold, lag in enumerate(best)
        )
        lanes = np.stack([self._lane_values @ b for b in (1 - _BITS_OF_BYTE, _BITS_OF_BYTE)], -1)
        lane_lead = 2 * held_out_hits(lanes.reshape(2, -1, 2)) - lanes.sum()
        leads = {f"lag {_LAGS[best[0]]}": lag_lead, "place in the word": lane_lead, **self._leads}
        return {name: 0.5 + int(lead) / (2 * self._bits) for name, lead in leads.items()}


def _follower_lead(words: Words) -> int:
    """Return the lead of guessing that each word leans as the words just before it did."""
    lean = 2 * np.bitwise_count(words).astype(np.int64) - 64
    before = np.cumsum(lean) - lean
    before[_FOLLOWED_WORDS:] -= before[:-_FOLLOWED_WORDS].copy()
    return int(np.sign(before) @ lean)


def _repeat_lead(text: bytes, words: Words, start: int, stop: int) -> int:
    """Return the lead of guessing that the block goes on as its first bytes did before."""
    key_stop = start + _REPEAT_KEY_WORDS
    found = text.rfind(text[8 * start : 8 * key_stop], 0, 8 * key_stop - 1)
    lead = np.zeros(1, np.int64)
    if found >= 0:
        _add_lag_leads(words, key_stop, stop, np.array([8 * (8 * start - found)]), lead)
    return int(lead[0])


@kernel
def _add_lag_leads(words: Words, start: int, stop: int, lags: Counts, leads: Counts) -> None:
    for index in range(len(lags)):
        back, shift = lags[index] >> 6, np.uint64(lags[index] & 63)
        lead = np.int64(0)
        for at in range(max(start, back + 1), stop):
            carried = words[np.uint64(at - back - 1)] << np.uint64(1) << (np.uint64(63) - shift)
            earlier = carried | words[np.uint64(at - back)] >> shift
            lead += 64 - 2 * np.int64(popcount(words[np.uint64(at)] ^ earlier))
        leads[index] += lead


@kernel
def _count_lane_values(data: Bytes, start: int, stop: int, values: NDArray[np.int64]) -> None:
    lane = start % len(values)
    for at in range(start, stop):
        values[np.uint64(lane), data[np.uint64(at)]] += 1
        lane = lane + 1 if lane + 1 < len(values) else 0
