"""FIPS 140-2 block counts, equal to those of rngtest 5."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rngwatch.support.jit import Bytes, allocating_kernel, as_bytes, inline

TESTS = ("monobit", "poker", "runs", "long_run", "continuous_run")
BLOCK_BYTES = 2500
# The share of a perfect source's blocks that fail: 3,149 of 4 million did, so ±2%.
FAIR_FAILURE_RATE = 7.9e-4

_COUNTED = ("blocks", "failures", *TESTS)
_WORDS = BLOCK_BYTES // 4
_FEWEST_RUNS = (2315, 1114, 527, 240, 103, 103)
_MOST_RUNS = (2685, 1386, 723, 384, 209, 209)
_U = np.uint64

Ints = NDArray[np.int64]


@dataclass(frozen=True)
class FipsFigures:
    blocks: int
    failures: int  # blocks that failed at least one test
    expected_failures: float  # of a perfect source, on average
    failures_by_test: dict[str, int]


class Fips:
    """The FIPS 140-2 block counts of packed bytes, fed in any chunking.

    As in rngtest, the first 32 bits only prime it.
    """

    def __init__(self) -> None:
        self._counts = np.zeros(len(_COUNTED), np.int64)
        self._before = np.zeros(2, np.int64)  # the word and the bit before the next block
        self._primed = False
        self._held = bytearray()

    def feed(self, packed: bytes | bytearray | memoryview) -> None:
        data = memoryview(packed)
        if self._held or not self._primed:
            wanted = (BLOCK_BYTES if self._primed else 4) - len(self._held)
            self._held += data[:wanted]
            if len(data) < wanted:
                return
            if self._primed:
                _test_blocks(as_bytes(bytes(self._held)), self._before, self._counts)
            else:
                self._before[0], self._primed = int.from_bytes(self._held), True
            data = data[wanted:]
        whole = len(data) - len(data) % BLOCK_BYTES
        if whole:
            _test_blocks(as_bytes(data[:whole]), self._before, self._counts)
        self._held = bytearray(data[whole:])

    def figures(self) -> FipsFigures:
        by_test = self.totals()
        blocks, failures = by_test.pop("blocks"), by_test.pop("failures")
        return FipsFigures(blocks, failures, blocks * FAIR_FAILURE_RATE, by_test)

    def totals(self) -> dict[str, Any]:
        """Return the counts to save as JSON, without the unfinished block, which is raw bits."""
        return dict(zip(_COUNTED, self._counts.tolist(), strict=True))

    @classmethod
    def from_totals(cls, totals: dict[str, Any]) -> Self:
        """Return a counter that goes on from saved totals, as if rngtest had started again."""
        fips = cls()
        fips._counts[:] = [totals[key] for key in _COUNTED]
        return fips


@inline
def _ones(word: np.uint64) -> int:
    """Return the number of ones in `word`, by an idiom that LLVM makes one instruction of."""
    word -= word >> _U(1) & _U(0x5555555555555555)
    word = (word & _U(0x3333333333333333)) + (word >> _U(2) & _U(0x3333333333333333))
    word = word + (word >> _U(4)) & _U(0x0F0F0F0F0F0F0F0F)
    return int(np.int64(word * _U(0x0101010101010101) >> _U(56)))


@inline
def _count_runs(words: NDArray[np.uint64], runs: Ints) -> bool:
    """Count the runs of ones of length 1 to 5 and longer, and return whether one reaches 26.

    With n(k) the places where k ones start, n(k) − n(k + 1) runs are at least k long.
    """
    n1 = n2 = n3 = n4 = n5 = n6 = n7 = 0
    long = _U(0)
    for i in range(_WORDS):
        one = words[i] << _U(32) | words[i + 1]
        two = one & one << _U(1)
        four = two & two << _U(2)
        eight = four & four << _U(4)
        n1 += _ones(one >> _U(32))
        n2 += _ones(two >> _U(32))
        n3 += _ones((two & two << _U(1)) >> _U(32))
        n4 += _ones(four >> _U(32))
        n5 += _ones((four & four << _U(1)) >> _U(32))
        n6 += _ones((four & four << _U(2)) >> _U(32))
        n7 += _ones((four & four << _U(3)) >> _U(32))
        long |= eight & eight << _U(8) & eight << _U(16) & eight << _U(18)
    places = (n1, n2, n3, n4, n5, n6, n7)
    for k in range(5):
        runs[k] = places[k] - 2 * places[k + 1] + places[k + 2]
    runs[5] = n6 - n7
    return bool(long)


@inline
def _runs_fail(runs: Ints, first_bit: int, last_word: int, bit_before: int) -> bool:
    """Return whether the runs test fails on rngtest's counts, which are off in two ways."""
    last_bit, length = last_word & 1, 1
    while length < 6 and last_word >> length & 1 == last_bit:
        length += 1
    # It files each run under the other bit value, except for the block's last.
    runs[last_bit, length - 1] -= 1
    runs[1 - last_bit, length - 1] += 1
    # A change of bit at the block's start is filed at index −1 of the new bit's row.
    runs[1, 5] += first_bit > bit_before
    failed = False
    for k in range(6):
        failed |= min(runs[0, k], runs[1, k]) < _FEWEST_RUNS[k]
        failed |= max(runs[0, k], runs[1, k]) > _MOST_RUNS[k]
    return failed


@inline
def _poker_fails(block: Bytes, extra_fifteen: bool, counts: Ints) -> bool:
    counts[:] = 0
    for byte in block:
        counts[byte] += 1
    squares = 0
    for nibble in range(16):
        count = int(extra_fifteen and nibble == 15)
        for other in range(16):
            count += counts[16 * nibble + other] + counts[16 * other + nibble]
        squares += count * count
    return not 1_563_176 <= squares <= 1_576_928


@allocating_kernel
def _test_blocks(data: Bytes, before: Ints, totals: Ints) -> None:
    words, inverted = np.zeros(_WORDS + 1, _U), np.zeros(_WORDS + 1, _U)
    runs, counts = np.zeros((2, 6), np.int64), np.zeros(256, np.int64)
    for start in range(0, data.size, BLOCK_BYTES):
        block = data[start : start + BLOCK_BYTES]
        ones = 0
        for i in range(_WORDS):
            word = block[4 * i] << 24 | block[4 * i + 1] << 16 | block[4 * i + 2] << 8
            words[i] = word | block[4 * i + 3]
            inverted[i] = words[i] ^ _U(0xFFFFFFFF)
            ones += _ones(words[i])
        repeated = words[0] == _U(before[0])
        for i in range(_WORDS - 1):
            repeated |= words[i] == words[i + 1]
        long_run = _count_runs(inverted, runs[0]) | _count_runs(words, runs[1])
        first_bit, last_word = block[0] >> 7, int(np.int64(words[_WORDS - 1]))
        failures = (
            not 9725 < ones < 10275,
            # Index −1 of rngtest's first row of runs is the last of its poker counts.
            _poker_fails(block, first_bit < before[1], counts),
            _runs_fail(runs, first_bit, last_word, before[1]),
            long_run,
            repeated,
        )
        failed = False
        for test in range(len(failures)):
            totals[2 + test] += failures[test]
            failed |= failures[test]
        totals[0] += 1
        totals[1] += failed
        before[0], before[1] = last_word, last_word & 1
