import numpy as np
import pytest

from tests.batch.burnin.bench import Bench, setup_for

pytestmark = pytest.mark.usefixtures("no_scouts")


def judged(sizes, holds_back=False, age=0, **plan):
    """A unit that must give 10,000 bytes a second, and the bytes that come in each."""
    bench = Bench(setup_for(options={"min_rate": 80_000}, **{"for_": 20} | plan))
    bench.holds_back, rng = holds_back, np.random.default_rng(1)
    bench.tray.stored.started -= age
    for size in sizes:
        bench.second(a=rng.bytes(size))
    return bench.results()["a"]


@pytest.mark.parametrize(
    ("sizes", "verdict", "words"),
    [
        ([10_100] * 21, "pass", "No fault"),
        ([9900] * 21, "fail", "Too slow: 79.2 kbit/s"),
        ([10**5] * 2 + [9500] * 19, "fail", "Too slow: 76 kbit/s"),
        ([30_000] * 6 + [9500] * 15, "inconclusive", "in doubt: 76 kbit/s"),
        ([30_000] * 40 + [9500] * 21, "inconclusive", "in doubt: 76 kbit/s"),
        ([30_000] * 6 + [10_500] * 15, "pass", "No fault"),
        ([10_005] * 21, "inconclusive", "too near the minimum"),
        ([9995] * 21, "inconclusive", "may be the cause"),
    ],
)
def test_a_rate_passes_or_fails_only_beyond_doubt(sizes, verdict, words):
    unit = judged(sizes, for_=len(sizes) - 1)
    assert (unit.verdict, words in unit.reason) == (verdict, True)


@pytest.mark.parametrize(("size", "verdict"), [(5000, "inconclusive"), (20_000, "pass")])
def test_a_unit_is_not_failed_for_the_time_that_it_was_held_back(size, verdict):
    assert judged([size] * 21, holds_back=True).verdict == verdict


@pytest.mark.parametrize(("age", "verdict"), [(30, "pass"), (60, "inconclusive")])
def test_a_backlog_that_lasts_the_whole_run_is_no_proof_of_a_rate(age, verdict):
    assert judged([20_000] * 21, holds_back=True, age=age).verdict == verdict


def test_no_rate_is_no_pass():
    unit = judged([10**5] * 7, for_=None, for_bits=800_000)
    assert (unit.verdict, unit.rate, "too short a time" in unit.reason) == (
        "inconclusive",
        None,
        True,
    )


@pytest.mark.parametrize(
    ("sizes", "words"),
    [
        ([2000] * 8, "Too slow so far: 16 kbit/s"),
        ([2000], "before this unit's rate was timed"),
        ([20_000] * 8, "nothing against this unit"),
    ],
)
def test_an_interrupted_report_tells_of_the_rate(sizes, words):
    unit = judged(sizes)
    assert (unit.verdict, words in unit.reason) == ("inconclusive", True)


def test_a_slow_stretch_fails_before_the_end():
    assert judged([2000] * 605, for_=1000).verdict == "fail"
