import json
import re
import subprocess
from itertools import groupby

import numpy as np
import pytest

from rngwatch.entropy.fips import BLOCK_BYTES, TESTS, Fips
from tests.programs import find_program


def rngtest(data):
    program = find_program("rngtest", "rng-tools5")
    report = subprocess.run([program], input=data, capture_output=True).stderr.decode()
    passed, failed, *by_test = map(int, re.findall(r"FIPS 140-2.*: (\d+)", report))
    return {"blocks": passed + failed, "failures": failed, **dict(zip(TESTS, by_test, strict=True))}


def fed(data, step=None):
    fips = Fips()
    for at in range(0, len(data), step or len(data)):
        fips.feed(data[at : at + (step or len(data))])
    return fips


def source(kind, blocks):
    """Each fault is sized to put many blocks at a bound, where being off by one shows."""
    rng = np.random.default_rng(1)
    size = blocks * BLOCK_BYTES + 777
    data = rng.integers(0, 256, size, np.uint8)
    if kind == "biased":
        return np.packbits(rng.random(8 * size, np.float32) < 0.5137).tobytes()
    if kind == "sticky":
        flips = rng.random(8 * size, np.float32) < 0.482
        return np.packbits(np.bitwise_xor.accumulate(flips)).tobytes()
    if kind == "fifteens":
        data[rng.random(size) < 0.019] = 0xFF
    if kind == "long runs":
        for at in rng.integers(0, size - 3, blocks):
            data[at : at + 3] = at % 2 * 255
    if kind == "repeated words":
        for at in [4, *range(4 + BLOCK_BYTES, size - 4, 7 * BLOCK_BYTES), 4000, 9000]:
            data[at : at + 4] = data[at - 4 : at]
    if kind == "stuck":
        data[: size // 2], data[size // 2 :] = 0, 255
    return data.tobytes()


@pytest.mark.parametrize(
    "kind", ["fair", "biased", "sticky", "fifteens", "long runs", "repeated words", "stuck"]
)
def test_counts_equal_rngtests(kind):
    data = source(kind, 2000)
    assert fed(data).totals() == rngtest(data)


def test_long_runs_equal_the_definition():
    data = source("long runs", 30)
    bits = np.unpackbits(np.frombuffer(data[4:], np.uint8, 30 * BLOCK_BYTES)).reshape(30, -1)
    longest = [max(len(list(run)) for _, run in groupby(block)) for block in bits.tolist()]
    assert 0 < fed(data).figures().failures_by_test["long_run"] == sum(run >= 26 for run in longest)


@pytest.mark.parametrize("step", [1, 3, BLOCK_BYTES, BLOCK_BYTES + 1, 9999])
def test_chunking_changes_nothing(step):
    data = source("biased", 12)
    assert fed(data, step).totals() == fed(data).totals()


def test_a_perfect_source_fails_as_often_as_stated():
    fips, rng = Fips(), np.random.default_rng(2)
    for _ in range(50):
        fips.feed(rng.bit_generator.random_raw(625_000).view(np.uint8).data)
    found = fips.figures()
    assert abs(found.failures - found.expected_failures) < 4 * found.expected_failures**0.5


def test_restored_totals_count_on():
    first, second = source("biased", 20), source("sticky", 20)
    fips = Fips.from_totals(json.loads(json.dumps(fed(first).totals())))
    fips.feed(second)
    before, after = rngtest(first), rngtest(second)
    assert fips.totals() == {key: before[key] + after[key] for key in before}
