import json
import subprocess

import numpy as np
import pytest

from rngwatch.entropy.ent import Ent
from tests.programs import find_program

RNG = np.random.default_rng(1)
SOURCES = {
    "fair": RNG.bytes(200_000),
    "gaussian": RNG.normal(128, 20, 100_000).astype(np.uint8).tobytes(),
    "drifting": np.cumsum(RNG.integers(0, 9, 100_000)).astype(np.uint8).tobytes(),
    "tiny": b"\x01\xf0\x33",
}


def figures(ent):
    found = ent.figures()
    return [found.bytes, found.entropy, found.chi_square, found.mean, found.serial_correlation]


def fed(data, step=10**9):
    ent = Ent()
    for at in range(0, len(data), step):
        ent.feed(memoryview(data)[at : at + step])
    return ent


def run_ent(data, *options):
    command = [find_program("ent", "ent"), *options]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout.decode()


@pytest.mark.parametrize("step", [7, 10**9])
@pytest.mark.parametrize("name", SOURCES)
def test_figures_equal_ents(name, step):
    row = run_ent(SOURCES[name], "-t").splitlines()[1].split(",")
    expected = [float(row[column]) for column in (1, 2, 3, 4, 6)]
    assert figures(fed(SOURCES[name], step)) == pytest.approx(expected, rel=1e-12, abs=1e-6)


def test_the_chance_of_chi_square_equals_ents():
    chance = fed(SOURCES["fair"]).figures().chi_square_p
    assert f" {100 * chance:.2f} percent" in run_ent(SOURCES["fair"])


def test_undefined_figures_are_none():
    assert figures(Ent()) == [0, None, None, None, None]
    assert figures(fed(b"\x55" * 100)) == [100, 0, 25_500, 0x55, None]


def test_restored_totals_count_on():
    data = SOURCES["drifting"]
    ent = Ent.from_totals(json.loads(json.dumps(fed(data[:60_000]).totals())))
    ent.feed(data[60_000:])
    assert figures(ent)[:4] == figures(fed(data))[:4]
    assert figures(ent)[4] == pytest.approx(figures(fed(data))[4], abs=1e-3)


def test_the_counts_of_a_few_bytes_are_not_saved():
    assert fed(b"a key").totals() == Ent().totals()


def test_sums_outgrow_64_bits():
    ent = Ent.from_totals({"counts": [10**15] * 256, "products": 10**15 * 32640**2 // 256})
    assert figures(ent)[1:] == [8, 0, 127.5, 0]
