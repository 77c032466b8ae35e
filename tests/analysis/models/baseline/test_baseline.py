import numpy as np
import pytest
from scipy.signal import lfilter

from rngwatch.analysis.history import SPAN_BYTES
from rngwatch.analysis.models.baseline.capture import MOST_KEPT_BYTES, Capture
from rngwatch.analysis.models.baseline.entropy_loss import LossMeter
from rngwatch.analysis.models.baseline.fitness import UnfitCaptureError
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.analysis.stream import Analysis
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.support.jit import as_bytes
from tests.noise import alarm_of, biased, events_of, gaussian, learned, pack, sticky

pytestmark = pytest.mark.usefixtures("no_scouts")


def wandering(bits, seed):
    """12-bit samples that each keep most of the last: memory far beyond the tree's depth."""
    steps = np.random.default_rng(seed).normal(0, 20, bits // 24 * 2)
    return pack(2048 + lfilter([1], [1, -0.95], steps), 12)


SOURCES = {
    "sticky": (lambda bits, seed: sticky(bits, 0.84, seed), None),
    "2% ones": (lambda bits, seed: biased(bits, 0.02, seed), 1),
    "bytes": (lambda bits, seed: gaussian(bits // 8, seed=seed), 8),
    "undeclared bytes": (lambda bits, seed: gaussian(bits // 8, seed=seed), None),
    "5 bits": (lambda bits, seed: gaussian(bits // 40 * 8, 5, 3, seed), 5),
    "wandering": (wandering, 12),
}


@pytest.fixture(scope="module", params=SOURCES)
def source(request):
    """A baseline, and more of the same noise."""
    make, width = SOURCES[request.param]
    return learned(make(10**6, 0), width=width), make(1 << 23, 1)


@pytest.fixture(scope="module")
def ring():
    return learned(sticky(10**6, 0.84))


def test_more_of_the_same_is_quiet_even_at_a_small_budget(source):
    assert alarm_of(*source, budget=1e9) is None


@pytest.mark.parametrize("message", [15, 120, 3000])
def test_gaps_are_harmless(source, message):
    baseline, data = source
    arrived = np.frombuffer(data[: 1500 * 120], np.uint8).reshape(-1, message)
    shuffled = np.random.default_rng(0).permutation(arrived).tobytes()
    assert alarm_of(baseline, shuffled, chunk=message, gaps=True) is None


def test_joins_would_alarm_but_for_the_gaps_and_do_not_hide_a_fault(ring):
    words = np.frombuffer(sticky(400_000, 0.84, 1), np.uint8)
    shuffled = np.random.default_rng(0).permutation(words).tobytes()
    assert alarm_of(ring, shuffled[:30_000]) is not None
    assert alarm_of(ring, shuffled[:30_000], chunk=1, gaps=True) is None
    assert alarm_of(ring, sticky(200_000, 0.75), chunk=16, gaps=True) is not None


def test_a_switch_to_fair_bits_is_a_warning(source):
    baseline, data = source
    alarm = alarm_of(baseline, data[:30_000] + biased(50_000, 0.5))
    # Wide samples are judged 256 at a time.
    assert 0 < alarm.at_bit - 240_000 < max(2000, 1024 * baseline.counted_bits)
    assert alarm.severity == "warning"


def test_stuck_replayed_and_cloned_output(source):
    baseline, data = source
    stuck = alarm_of(baseline, data[:30_000] + bytes(3000))
    assert (stuck.severity, stuck.predictor) == ("critical", "repetition count")
    assert alarm_of(baseline, data[:30_000] + data[3000:6000]).predictor == "match"
    shared = SharedRepeats()
    one, other = (Analysis(name, AnalysisSettings(), baseline, shared) for name in "ab")
    one.feed(data[:30_000], exact=False)
    assert "clone" in other.feed(data[1500:30_000], exact=False)[0].alarm.summary


def test_any_chunks_give_the_same_events(source):
    baseline, data = source
    data = data[:120_000] + biased(1 << 21, 0.45) + data[120_000:]
    assert events_of(baseline, data, 4099) == events_of(baseline, data) != []


@pytest.mark.parametrize(
    ("repeats", "severity", "words"),
    [
        (0.78, "warning", "in the baseline"),
        (0.853, "warning", "entropy at most"),
        (0.87, "critical", "floor"),
    ],
)
def test_a_change_either_way_is_named_and_critical_past_a_tenth(ring, repeats, severity, words):
    alarm = alarm_of(ring, sticky(1 << 22, repeats, 1))
    assert (alarm.severity, words in alarm.summary) == (severity, True)


def test_a_warning_escalates_within_the_span(ring):
    events = events_of(ring, sticky(1 << 18, 0.77, 1) + sticky(1 << 16, 0.89, 2))
    assert events[0].alarm.severity == "warning"
    assert "escalated" in [event.change for event in events]


def test_changes_that_the_tree_is_blind_to():
    baseline, fair = learned(biased(10**6, 0.5)), biased(1 << 21, 0.5, 1)
    assert alarm_of(baseline, biased(1 << 20, 0.53)).predictor == "ones"
    assert alarm_of(baseline, fair.replace(b"\r", b"\n")).predictor.startswith("value 0x0")


def test_several_captures_cover_their_spread():
    baseline = learned(biased(500_000, 0.30), biased(500_000, 0.34, 1))
    for ones, alarms in [(0.30, False), (0.32, False), (0.34, False), (0.40, True), (0.26, True)]:
        assert (alarm_of(baseline, biased(1 << 21, ones, 2)) is not None) == alarms


def test_the_change_that_a_pass_names_is_caught():
    baseline = learned(biased(10**6, 0.3))
    change = baseline.sensitivity(100_000, 1e18, 0.9).smallest_bias
    streams = (biased(100_000, 0.3 + change * (-1) ** seed, seed) for seed in range(1, 21))
    assert sum(alarm_of(baseline, data) is not None for data in streams) >= 16


GOOD = sticky(600_000, 0.7)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "too short"),
        (GOOD[:20_000], "too short"),
        (bytes(50_000), "stuck"),
        (b"\x5a\x17\xc3" * 20_000, "goes round"),
        (GOOD[:30_000] + b"\xff" * 200 + GOOD[30_000:], "stuck"),
        (GOOD + GOOD[50_000:50_400], "replayed"),
        (GOOD + sticky(600_000, 0.73, 1), "not steady"),
        (GOOD + sticky(40_000, 0.8, 1), "not steady"),
        (b"".join(biased(50_000, 0.3 - step / 50, step) for step in range(12)), "not steady"),
        (sticky(600_000, 0.8), "unlike the others"),
    ],
    ids=["empty", "short", "zeros", "cycle", "a while", "replay", "halves", "end", "fade", "odd"],
)
def test_unfit_captures_are_refused(data, reason):
    with pytest.raises(UnfitCaptureError, match=reason) as refusal:
        learned(GOOD, data)
    assert refusal.value.index == 1


def test_a_long_capture_is_kept_in_part_from_start_to_end():
    capture = Capture(12)
    for part in range(40):
        capture.add(as_bytes(bytes([part]) * 500_000))
    assert MOST_KEPT_BYTES / 2 <= capture.kept_bytes <= 1.1 * MOST_KEPT_BYTES
    for packed, position in capture.pieces():
        assert packed[0] == capture.position_of(8 * position) // 8 // 500_000
    assert packed[0] >= 38


def test_a_lasting_fault_is_measured_once_for_all_groups(ring, monkeypatch):
    stops, weigh = [], LossMeter._measure
    monkeypatch.setattr(
        LossMeter, "_measure", lambda *given: stops.append(given[3]) or weigh(*given)
    )
    alarm_of(ring, np.random.default_rng(0).bytes(25 * SPAN_BYTES))
    assert [stop // SPAN_BYTES for stop in stops if stop > 4 * SPAN_BYTES] == [8, 16, 24]
