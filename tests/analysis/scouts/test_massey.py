import numpy as np
import pytest

from rngwatch.analysis.scouts.massey import recurrence
from tests.judging import fair_bytes, stretch_of


def slow_lags(bits, margin):
    """Massey's shift-register synthesis, which stops once a recurrence has held for long enough."""
    present, earlier, length, gap, recent = 1, 1, 0, 1, 0
    for at, bit in enumerate(bits):
        if at - 2 * length >= margin:
            break
        recent = recent << 1 | bit
        if (present & recent).bit_count() % 2:
            present, before = present ^ earlier << gap, present
            if 2 * length <= at:
                earlier, length, gap = before, at + 1 - length, 0
        gap += 1
    else:
        if len(bits) - 2 * length < margin:
            return None
    return [lag for lag in range(1, length + 1) if present >> lag & 1] if length else None


def slow_recurrence(bits, starts, stride, count, margin):
    for start in starts:
        if (lags := slow_lags(bits[start::stride][:count], margin)) is not None:
            return start, tuple(stride * lag for lag in lags)
    return starts.stop, ()


def register_bits(lags, count, seed):
    bits = np.random.default_rng(seed).integers(2, size=lags[-1]).tolist()
    while len(bits) < count:
        bits.append(sum(bits[-lag] for lag in lags) % 2)
    return bits


@pytest.mark.parametrize(
    "lags", [(1, 2), (18, 23), (62, 63), (1, 3, 4, 64), (47, 65), (105, 607), (216, 1279)], ids=str
)
@pytest.mark.parametrize("stride", [1, 3])
def test_it_finds_a_register_in_its_lane(lags, stride):
    bits = np.unpackbits(np.frombuffer(fair_bytes(2048), np.uint8))
    count = 2 * lags[-1] + 40
    bits[stride - 1 :: stride][:count] = register_bits(lags, count, 1)
    found = recurrence(stretch_of(np.packbits(bits)), range(stride), stride, count, 32)
    assert found == (stride - 1, tuple(stride * lag for lag in lags))


@pytest.mark.parametrize("seed", range(4))
def test_equals_its_twin(seed):
    """Sparse bits make long jumps between discrepancies, and small margins end at any length."""
    rng, found = np.random.default_rng(seed), 0
    for _ in range(100):
        bits = rng.random(8192) < rng.choice([0.5, 0.5, 0.1, 0.01, 0.002, 0.99])
        starts = range(rng.integers(100), 200, rng.integers(30, 100))
        search = starts, *(int(2 ** rng.uniform(*span)) for span in [(0, 2.5), (3, 10.5), (2, 9)])
        slow = slow_recurrence(bits.tolist(), *search)
        assert recurrence(stretch_of(np.packbits(bits)), *search) == slow, search
        found += bool(slow[1])
    assert 10 < found < 90
