"""Baselines of simulated hardware: what is critical, what warns, and what is only drift."""

import re
from functools import cache
from itertools import pairwise

import numpy as np
import pytest

import rngwatch
from rngwatch import UserError
from rngwatch.analysis.models.baseline.file import digest, from_text, to_text
from tests.hardware import changing, clicks, diode, oscillator, swinging, tone

pytestmark = pytest.mark.usefixtures("no_scouts")
LEARNED, COUNT, ONSET = 500_000, 150_000, 30_000
WIDTHS = {diode: 12, clicks: 12, oscillator: 1}


@cache
def baseline(source):
    return rngwatch.learn(source(LEARNED), bits=WIDTHS[source])


def then(before, after):
    return changing(COUNT, before, after, ONSET)


def watched(source, samples, **options):
    """Return the alarm, and the samples from the onset to the first alarm and to a critical one."""
    watch, delays = rngwatch.Watch(baseline=baseline(source), **options), {}
    edges = [0, *range(ONSET, ONSET + 25_000, 1000), len(samples)]
    for start, stop in pairwise(edges):
        for event in watch.feed(samples[start:stop]):
            delays.setdefault("alarm", stop - ONSET)
            delays.setdefault(event.alarm.severity, stop - ONSET)
    [alarm] = watch.finish().alarms
    assert delays["alarm"] > 0
    return alarm, delays


@pytest.mark.parametrize(
    ("source", "change", "within", "words"),
    [
        (diode, {"noise": then(50, 25)}, 5000, r"^the noise fell from 5[01] to 2[67] counts; "),
        (diode, {"noise": then(50, 1), "offset": 2040 + then(0, 300) * tone(COUNT, 5.7)}, 25_000,
         r"to 1\.\d counts, and there is a tone of period 5\.7 samples and amplitude (29|30)\d "),
        (clicks, {"afterpulses": then(0.02, 0.3)}, 20_000, r"only 4\.\d+ bits a sample \(floor 6"),
        (oscillator, {"jitter": then(0.18, 0.09)}, 20_000, "the last bit is right"),
    ],
    ids=["half the noise", "dead behind a tone", "afterpulses", "half the jitter"],
)  # fmt: skip
def test_a_source_under_its_floor_is_critical(source, change, within, words):
    alarm, delays = watched(source, source(COUNT, 1, **change))
    assert delays["critical"] <= within
    assert re.search(words, alarm.summary)
    unit, onset = re.search(r"since about (\w+) ([\d,]+)", alarm.summary).groups()
    assert unit == ("bit" if source is oscillator else "sample")
    assert int(onset.replace(",", "")) == pytest.approx(ONSET, abs=1500)


@pytest.mark.parametrize(("bit", "value"), [(0, 1), (3, 0), (7, 1), (10, 0), (11, 0), (11, 1)])
def test_a_stuck_bit_is_critical_and_named(bit, value):
    samples = diode(60_000, 1)
    samples[ONSET:] = samples[ONSET:] & (0xFFF - 2**bit) | value << bit
    alarm, delays = watched(diode, samples)
    assert delays["critical"] <= 3000
    assert alarm.summary.startswith(f"bit {bit} is stuck at {value}")


@pytest.mark.parametrize(
    ("source", "change", "words"),
    [
        (diode, {"offset": 2040 + then(0, 18) * tone(COUNT, 2.2)}, "tone of period 2.2 samples"),
        (diode, {"offset": then(2040, 2300)}, "the mean moved from 2,040 to 2,"),
        (diode, {"noise": then(50, 43)}, "the noise fell from 51 to 44 counts"),
        (diode, {"noise": then(50, 100)}, "the noise rose from 51 to 10"),
        (clicks, {"afterpulses": then(0.02, 0.05)}, "of the samples lie from 30 to 3"),
        (oscillator, {"duty": then(0.5, 0.56)}, "the share of ones is 5"),
    ],
    ids=["tone", "mean", "less noise", "more noise", "afterpulses", "duty"],
)
def test_a_change_above_the_floor_is_a_warning(source, change, words):
    alarm, _ = watched(source, source(COUNT, 1, **change))
    assert (alarm.severity, words in alarm.summary) == ("warning", True), alarm.summary


def test_correlation_and_a_weak_bit_are_told():
    samples = np.concatenate([diode(ONSET, 1), diode(COUNT, 2, memory=0.1)])
    assert "neighbouring samples went from 0.37 to 0.1" in watched(diode, samples)[0].summary
    samples = diode(COUNT, 1)
    samples[ONSET::5] |= 2
    assert re.match("bit 1 is a one (59|60|61)% of the time", watched(diode, samples)[0].summary)


def test_the_figures_follow_noise_that_fades():
    samples = diode(1_000_000, 1, noise=np.linspace(50, 5, 1_000_000), hum=0)
    [alarm] = rngwatch.check(samples, baseline=baseline(diode)).alarms
    noise, entropy = re.search(r"to ([\d.]+) counts.* only ([\d.]+)", alarm.summary).groups()
    assert (alarm.severity, float(noise) < 9, float(entropy) < 4.7) == ("critical", True, True)


@pytest.mark.parametrize(
    ("source", "figure", "usual"),
    [
        (diode, "noise", 50),
        (diode, "offset", 2040),
        (clicks, "wait", 180),
        (oscillator, "jitter", 0.18),
    ],
)
def test_a_swing_of_a_few_percent_is_no_alarm_and_a_sweep_is_learned(source, figure, usual):
    def swung(count, seed, share):
        return source(count, seed, **{figure: usual * swinging(count, share)})

    assert rngwatch.check(swung(LEARNED, 1, 0.025), baseline=baseline(source))
    swept = rngwatch.learn(swung(LEARNED, 2, 0.1), bits=WIDTHS[source])
    assert rngwatch.check(swung(LEARNED, 3, 0.1), baseline=swept)


@pytest.mark.parametrize("seed", range(2))
def test_a_steady_oscillator_whose_frequency_wanders_stays_quiet(seed):
    learned = rngwatch.learn(oscillator(10**6, seed, jitter=0.05), bits=1)
    assert rngwatch.check(oscillator(1 << 22, seed + 10, jitter=0.05), baseline=learned)


def test_drift_is_a_note_and_its_allowance_can_be_set():
    samples, learned = diode(LEARNED, 1, noise=48.3), baseline(diode)
    result = rngwatch.check(samples, baseline=learned)
    assert (result.verdict, 0.3 < result.to_dict()["drift"] < 1) == ("pass", True)
    assert result.notes[-1].startswith("Drift, ")
    assert rngwatch.check(diode(LEARNED, 1), baseline=learned).drift == 0
    assert not rngwatch.check(samples, baseline=learned, drift=0)
    assert rngwatch.check(diode(COUNT, 1, noise=43), baseline=learned, drift=10)
    assert not rngwatch.check(diode(COUNT, 1, noise=25), baseline=learned, drift=100)


def test_a_claim_takes_the_place_of_the_floor_and_the_baseline_still_warns():
    alarm, _ = watched(diode, diode(COUNT, 1, noise=then(50, 25)), min_entropy=4)
    assert (alarm.severity, "from 51 to 2" in alarm.summary) == ("warning", True)
    alarm, _ = watched(diode, diode(COUNT, 1, noise=then(50, 4)), min_entropy=4)
    assert (alarm.severity, "(claimed 4)" in alarm.summary) == ("critical", True)


def test_only_critical_alarms_may_be_asked_to_fail():
    options = {"baseline": baseline(diode), "fail_on": "critical"}
    result = rngwatch.check(diode(COUNT, 1, noise=43), **options)
    assert (result.verdict, result.alarms[0].severity) == ("pass", "warning")
    assert "warning quality alarm at sample" in str(result)
    assert rngwatch.check(diode(COUNT, 1, noise=25), **options).verdict == "fail"
    assert rngwatch.check(diode(4000, 1, noise=40), **options).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("odd", "reason"),
    [
        (diode(COUNT, 3, noise=12), "it is unlike the others"),
        (diode(COUNT, 3) | 32, "bit 5 is stuck at 1"),
        (diode(COUNT, 3, noise=then(50, 40)), "it is not steady"),
        (diode(COUNT, 3, noise=np.linspace(50, 5, COUNT)), "it is not steady"),
    ],
    ids=["weak", "stuck bit", "sudden", "fading"],
)
def test_an_odd_capture_is_refused_by_name_unless_forced(odd, reason):
    batch = diode(COUNT, 1), odd, diode(COUNT, 2, noise=53)
    with pytest.raises(UserError, match=f"^array 2: cannot be a baseline, as {reason}.*force=True"):
        rngwatch.learn(*batch, bits=12)
    forced = rngwatch.learn(*batch, bits=12, force=True)
    assert forced.notes[0].startswith(f"array 2: learned from, though {reason}")
    assert rngwatch.check(odd, baseline=forced).verdict != "fail"


def test_a_stall_is_refused_even_when_forced():
    samples = diode(COUNT)
    samples[9000:9100] = 2000
    with pytest.raises(UserError, match="it is stuck: from about sample 9,000"):
        rngwatch.learn(samples, bits=12, force=True)


def test_learn_and_entropy_give_one_figure_and_learn_stops_at_its_limit():
    samples = diode(COUNT)
    learned = rngwatch.learn(
        np.concatenate([samples, samples]), bits=12, limit=12 * COUNT
    ).to_dict()
    measured = rngwatch.entropy(samples, baseline=baseline(diode)).to_dict()
    assert learned["entropy"] == measured["ctw"]["value"]
    assert learned["min_entropy"] == pytest.approx(measured["min_entropy"]["per_sample"])
    assert learned["floor"] == pytest.approx(learned["min_entropy"] - 0.5)
    assert measured["baseline_samples"]["count"] == LEARNED


def test_the_file_holds_all_of_it_and_refuses_damage():
    text = to_text(baseline(diode).model)
    assert (to_text(from_text(text)), digest(from_text(text))) == (
        text,
        digest(baseline(diode).model),
    )
    for whole, damaged in [
        ('"edges":[', '"edges":[4000,'),
        ('"near_rates":[', '"near_rates":[0.1,'),
        ('"spread":', '"spread":NaN,"was":'),
        ('"min_entropy":', '"min_entropy":-'),
    ]:
        with pytest.raises(UserError, match="damaged"):
            from_text(text.replace(whole, damaged))


def test_a_batch_is_refused_also_where_most_units_are_weak():
    weak = [diode(COUNT, seed, noise=12) for seed in (1, 2)]
    with pytest.raises(UserError, match=r"^array 2: .* unlike the others"):
        rngwatch.learn(diode(COUNT), *weak, bits=12)


@pytest.mark.parametrize(
    ("bits", "words"),
    [
        (lambda _: np.arange(COUNT), "bit 0 equals bit 0 of the sample before 0."),
        (lambda samples: np.roll(samples, 1) >> 3, "bit 0 equals bit 3 of the sample before 100"),
    ],
    ids=["clock", "crosstalk"],
)
def test_a_bit_that_carries_no_noise_is_critical_and_lowers_the_figure(bits, words):
    samples = diode(COUNT, 1)
    samples[ONSET:] = (samples & 0xFFE | bits(samples) & 1)[ONSET:]
    alarm, delays = watched(diode, samples)
    assert (delays["critical"] <= 4000, words in alarm.summary) == (True, True), alarm.summary
    healthy, weak = (
        rngwatch.entropy(each, bits=12).min_entropy for each in (diode(COUNT, 1), samples)
    )
    assert (12 * (healthy.value - weak.value) > 0.3, "low bits" in weak.note) == (True, True)


def test_signed_samples_are_alike_in_an_array_and_in_a_file():
    good, later = ((diode(COUNT, seed).astype(np.int16) - 2040) * 3 for seed in (0, 1))
    learned = rngwatch.learn(good, bits=16)
    assert rngwatch.check(later.tobytes(), baseline=learned)
    [alarm] = rngwatch.check(later & 0x7FFF, baseline=learned).alarms
    assert alarm.summary.startswith("bit 15 is stuck at 0")
