import numpy as np
import pytest

from rngwatch.analysis.predictors.match import hits_needed
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.simulation.catalogue import stream
from tests.judging import alarms_of, fair_analysis, fair_bytes


def slow_first_hit(data):
    """Where the first right guess of the stream's own table ends, in bits."""
    last_seen = {}
    for at in range(9, len(data) - 7):
        peak, key = data[at - 5], data[at - 8 : at]
        if all(peak > data[at - 5 + step] for step in (-4, -3, -2, -1, 1, 2, 3, 4)):
            if last_seen.get(key) == data[at : at + 8]:
                return 8 * (at + 8)
            last_seen[key] = data[at : at + 8]
    return None


@pytest.mark.parametrize("seed", range(8))
def test_equals_its_twin(seed):
    fresh = fair_bytes(300 + seed, seed)
    data = fresh + fresh[100:160] + fair_bytes(50, 99)
    assert [alarm.at_bit for alarm in alarms_of(data)] == [slow_first_hit(data)]


@pytest.mark.usefixtures("no_scouts")
def test_a_read_that_comes_back_is_nearly_always_seen_and_placed():
    rng, seen, shared = np.random.default_rng(0), 0, SharedRepeats()
    for seed in range(100):
        fresh, source = fair_bytes(16_000, seed), 32 * int(rng.integers(500))
        for alarm in alarms_of(fresh + fresh[source : source + 32], repeats=shared):
            seen += 1
            assert abs(alarm.onset_bit - 128_000) <= 16
            assert f"({16_000 - source:,} bytes earlier)" in alarm.summary
    assert seen >= 80  # so three repeats are all missed less than 1% of the time


@pytest.mark.parametrize("length", [1, 2, 3, 7, 24, 64, 1001, 65_537, 1_000_003, 2**24])
def test_a_cycle_of_any_length_is_one_critical_alarm(length):
    cycle = fair_bytes(length, length)
    data = fair_bytes(1000) + cycle * (1 + 300_000 // length) + cycle[:4000]
    (alarm,) = alarms_of(data)
    assert alarm.severity == "critical"
    assert alarm.at_bit < 8 * (1000 + length + 4000)
    if length >= 24:
        assert f"({length:,} bytes earlier)" in alarm.summary


def test_clones_both_alarm_and_name_each_other():
    shared, data = SharedRepeats(), fair_bytes(20_000)
    first, second, other = (fair_analysis(name, shared) for name in ("first", "second", "other"))
    first.feed(data)
    other.feed(fair_bytes(20_000, seed=1))
    second.feed(fair_bytes(333, seed=2) + data)
    first.feed(b"")
    assert "'second'" in first.alarm.summary
    assert "'first'" in second.alarm.summary
    assert not other.feed(b"")


def test_a_fast_stream_does_not_evict_a_slow_one():
    shared, data = SharedRepeats(), fair_bytes(4000)
    fair_analysis("slow", shared).feed(data)
    fast, rng = shared.join("fast"), np.random.default_rng(1)
    for turn in range(16):  # eight times as many entries as there are slots
        anchors = rng.integers(2**64, size=(2**19, 3), dtype=np.uint64)
        anchors[:, 2] = 300 * (turn * 2**19 + np.arange(2**19))
        assert not shared.visit(fast, anchors, len(anchors))
    assert "'slow'" in alarms_of(data, repeats=shared)[0].summary


def test_entries_survive_the_tables_growth():
    shared, data = SharedRepeats(), fair_bytes(4000)
    fair_analysis("early", shared).feed(data)
    for number in range(40):
        shared.join(f"later {number}")
    assert "'early'" in alarms_of(data, repeats=shared)[0].summary


def test_a_strict_budget_takes_a_longer_repeat():
    assert (hits_needed(1e18), hits_needed(1e30)) == (1, 2)
    data = stream("replay-4k", 100_000)
    usual, strict = (alarms_of(data, budget=budget)[0] for budget in (1e18, 1e60))
    assert strict.predictor == "match"
    assert usual.at_bit + 128 <= strict.at_bit < usual.at_bit + 1024
