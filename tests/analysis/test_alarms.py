"""How an alarm opens, changes and clears."""

import numpy as np
import pytest

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.simulation import faults
from rngwatch.simulation.catalogue import FAULTS, stream
from tests.judging import alarms_of, events_of, fair_analysis, fair_bytes, random_pieces

MEBIBIT = 2**17  # in bytes


def changes(data):
    return [event.change for event in events_of(data) if event.change != "updated"]


@pytest.mark.usefixtures("short_scouts")
@pytest.mark.parametrize("name", sorted(set(FAULTS) - {"fair", "bias-1e-3"}))
def test_a_lasting_fault_is_one_alarm_that_clears_after_it(name):
    analysis = fair_analysis()
    bits = 2**24 if name == "twister" else 2**23  # its second search is the first after the onset
    events = analysis.feed(stream(name, bits, 100_000), exact=False)
    assert [e.change for e in events if e.change not in ("updated", "escalated")] == ["opened"]
    assert len(events) <= 10
    assert not analysis.feed(fair_bytes(MEBIBIT - 1, 1), exact=False)
    quiet = 4 * MEBIBIT + 6 * (events[0].alarm.at_bit - 100_000) // 8
    assert [e.change for e in analysis.feed(fair_bytes(quiet, 2), exact=False)] == ["cleared"]


@pytest.mark.usefixtures("short_scouts")
@pytest.mark.parametrize(
    ("name", "budget"),
    zip(
        ["stuck", "bias-5e-2", "lag7-1e-2", "hum", "stale-32", "lane8"],
        [1e18, 1e6] * 3,
        strict=True,
    ),
)
def test_chunking_changes_nothing(name, budget):
    data = stream(name, 2**21, 900_001) + fair_bytes(4 * MEBIBIT + 11, 1) + stream("stuck", 99)
    analysis = fair_analysis(budget=budget)
    events = [event for piece in random_pieces(data, 3) for event in analysis.feed(piece)]
    assert events + analysis.finish() == events_of(data, exact=True, budget=budget)


@pytest.mark.parametrize(("p_one", "severity"), [(0.504, "warning"), (0.509, "critical")])
def test_severity_follows_the_size(p_one, severity):
    (alarm,) = alarms_of(stream(faults.bias(p_one), 2**26))
    assert alarm.severity == severity


def test_an_alarm_escalates_and_keeps_its_onset():
    data = stream(faults.bias(0.504), 2**22, 2**20) + bytes(1000)
    assert changes(data) == ["opened", "escalated"]
    (alarm,) = alarms_of(data)
    assert "stuck at 0" in alarm.summary
    assert abs(alarm.onset_bit - 2**20) < 2**19


def test_one_short_repeat_escalates_a_well_measured_warning():
    weak = stream(faults.bias(0.505), 2**21)
    assert changes(weak + weak[-500:-400]) == ["opened", "escalated"]


def test_a_buffer_that_is_ored_into_ends_as_stuck():
    reads = np.frombuffer(fair_bytes(64 * 5000), np.uint8).reshape(-1, 64)
    (alarm,) = alarms_of(fair_bytes(10_000, 1) + np.bitwise_or.accumulate(reads).tobytes())
    assert "stuck at 1" in alarm.summary


def test_frequent_zero_words_are_named_by_their_size():
    (alarm,) = alarms_of(stream(faults.zero_words(0.1), 2**21))
    assert "32-bit word is all zeros about once in 10 words" in alarm.summary


def test_a_fault_that_soon_returns_reopens_its_alarm_and_a_late_one_does_not():
    burst = [stream(faults.bias(0.6), 8000, seed=seed) for seed in range(3)]
    data = (
        burst[0] + fair_bytes(3 * MEBIBIT, 5) + burst[1] + fair_bytes(200 * MEBIBIT, 6) + burst[2]
    )
    assert changes(data) == ["opened", "cleared", "reopened", "cleared", "opened"]
    assert len(alarms_of(data)) == 2


def test_a_rare_fault_does_not_flap():
    data = stream(faults.stale_reads(32, 1 / 40_000, 100), 2**28)
    assert changes(data).count("opened") == 1
    assert changes(data).count("cleared") <= 2


def test_a_burst_of_zeros_leaves_no_evidence_behind():
    analysis = fair_analysis()
    analysis.feed(fair_bytes(20 * MEBIBIT) + bytes(MEBIBIT // 2), exact=False)
    events = analysis.feed(fair_bytes(100 * MEBIBIT, 1), exact=False)
    assert [event.change for event in events] == ["updated", "cleared"]
    assert "recovered" in events[0].alarm.summary
    assert max(analysis.evidence().values()) < 0.6


def test_the_exact_tree_sees_a_short_pattern_at_once_and_the_review_names_it():
    (alarm,) = alarms_of(stream(faults.echo(7, 0.9), 60_000, 50_000), exact=True)
    assert alarm.at_bit < 53_000
    assert alarm.predictor == "lag 7"
    assert "90." in alarm.summary or "89." in alarm.summary
    assert abs(alarm.onset_bit - 50_000) < 256


def test_the_exact_tree_counts_only_what_it_saw():
    analysis = fair_analysis()
    for turn in range(9):
        analysis.feed(fair_bytes(1001, turn), exact=turn % 3 == 0)
    assert not analysis.finish(0b1010_0000, 3)
    assert (analysis.bits, analysis.exact_bits) == (9 * 8008 + 3, 3 * 8008)


def test_a_resumed_alarm_stays_until_a_quiet_stretch():
    alarm = Alarm("quality", "critical", "sign", 5000, 4000, "biased")
    analysis = fair_analysis()
    analysis.resume(alarm)
    assert not analysis.feed(fair_bytes(MEBIBIT - 1))
    assert analysis.alarm == alarm
    assert [event.change for event in analysis.feed(b"1")] == ["cleared"]


@pytest.mark.parametrize("repeated", [bytes(64), fair_bytes(4096)], ids=["run", "copy"])
def test_a_fault_that_follows_a_long_repeat_is_found_within_two_spans(repeated):
    data = repeated * (4 * MEBIBIT // len(repeated) + 1) + stream("lag7-1e-2", 2 * 2**20)
    (alarm,) = alarms_of(data)
    assert "lag 7" in [cause.predictor for cause in alarm.causes]
