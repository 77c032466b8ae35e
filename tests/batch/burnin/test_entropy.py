import pytest

from rngwatch.batch.report.wording import coverage
from rngwatch.daemon.inbox import SENDER_HIGH_WATER
from rngwatch.entropy.running import SEGMENT_BYTES
from tests.batch.burnin.bench import Bench, setup_for
from tests.judging import fair_bytes
from tests.noise import gaussian

pytestmark = pytest.mark.usefixtures("no_scouts")
RAW = {"bits": 8, "min_entropy": 1}


def test_the_figures_cover_the_run_and_not_its_end():
    bench = Bench(setup_for(options=RAW, for_=4))
    for second, spread in enumerate([2, 20, 20, 20, 20]):
        bench.second(a=gaussian(150_000, spread=spread, seed=second))
    unit = bench.results()["a"]
    entropy = unit.figures.entropy
    assert (entropy.bits, unit.counted_bits, unit.figures.fips) == (unit.bits, 8, None)
    assert 8 * entropy.min_entropy == pytest.approx(2.34, abs=0.1)
    assert entropy.samples.count == 750_000
    assert entropy.nearest_neighbour_bits == 2 * 8 * SEGMENT_BYTES
    assert "spread evenly" in coverage(entropy, unit.bits)


@pytest.mark.parametrize("crashed", [False, True])
def test_an_earlier_sitting_counts(tmp_path, crashed):
    bench = Bench(setup_for(options=RAW, for_=4))
    bench.second(a=gaussian(200_000, spread=2))
    if crashed:
        bench.analyses["a"].refresh_entropy()
    else:
        bench.analyses["a"].finish()
    bench = bench.resumed(tmp_path / "checkpoint.json")
    bench.second(a=gaussian(200_000, seed=1))
    unit = bench.results()["a"]
    entropy = unit.figures.entropy
    assert 8 * entropy.min_entropy == pytest.approx(2.34, abs=0.1)
    assert entropy.bits == 8 * (200_000 + (2**17 if crashed else 200_000))
    words = coverage(entropy, unit.bits)
    assert ("cover all" in words, "lowest of 2 sittings" in words) == (not crashed, True)


def test_a_live_unit_that_is_behind_is_measured_in_part():
    bench = Bench(setup_for(for_=20))
    for seed, bench.waiting in enumerate([SENDER_HIGH_WATER, 0, 0]):
        size = 4 * SEGMENT_BYTES
        bench.second(a=fair_bytes(size, seed), a_file=fair_bytes(size, 9 + seed))
    live, recorded = (unit.figures.entropy for unit in bench.results().values())
    assert (live.bits, recorded.bits, live.min_entropy > 0.99) == (16 * size, 24 * size, True)


def test_a_reset_is_no_sitting_and_no_resume():
    bench = Bench(setup_for(for_=20))
    for data in fair_bytes(2**14, 1), fair_bytes(2**14, 2) + bytes(100):
        bench.analyses.clear()
        bench.second(a=data)
    unit = bench.results()["a"]
    assert (unit.figures.entropy.bits, unit.figures.entropy.sittings) == (unit.bits, 1)
    assert "where the watch began anew" in unit.reason
