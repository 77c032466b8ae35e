"""An alarm names each distinct cause once, truly, with its own positions and severity."""

import re

import numpy as np
import pytest

from rngwatch.simulation import faults, software
from rngwatch.simulation.catalogue import FAULTS, chunks, stream
from tests.hard_cases import CASES
from tests.judging import alarms_of, events_of, explained, fair_analysis, fair_bytes

MEBIBIT = 2**17  # in bytes


def causes(data, **options):
    (alarm,) = alarms_of(data, **options)
    return {cause.predictor: cause for cause in alarm.causes}


def biased(seed):
    """4 Mbit with a bias of 13 standard errors."""
    return stream(faults.bias(0.5 + 13 * 0.5 / 2000), 4_000_000, seed=seed)


@pytest.mark.parametrize("seed", range(3))
def test_a_stuck_start_does_not_hide_a_bias(seed):
    found = causes(b"\xff" * 48 + biased(seed))
    assert list(found) == ["repetition count", "sign"]
    stuck, bias = found.values()
    assert re.search(r"was stuck at 1.*recovered at about bit 38\d", stuck.summary)
    assert (stuck.severity, bias.severity, bias.end_bit) == ("critical", "warning", None)
    assert "is biased" in bias.summary


@pytest.mark.parametrize("seed", range(3))
def test_a_cooked_tty_is_critical_and_does_not_hide_a_bias(seed):
    cooked = biased(seed).replace(b"\r", b"\n")
    found = causes(cooked)
    assert len(found) == 2
    assert "is biased" in found.pop("sign").summary
    (value,) = found.values()
    assert value.severity == "critical"
    assert re.search("0x0[AD]", value.summary)


@pytest.mark.parametrize(
    ("fault", "predictor"),
    [
        (faults.echo(1000, 0.9), "lag 1000"),
        (faults.hum(0.1, 37.3), "tone"),
        (faults.hum(0.1, 64), "tone"),
        (faults.lanes(20, {3: 0.7}), "lane 3 of 20"),
        (faults.lanes(4, {3: 0.55}), "lane 3 of 4"),
    ],
)
@pytest.mark.parametrize("onset", [0, 3_000_000])
def test_what_a_quick_predictor_saw_first_gives_way_to_the_true_cause(fault, predictor, onset):
    alarm = explained(fault, 2**23, onset)
    assert [cause.predictor for cause in alarm.causes] == [predictor]
    assert onset - 2**15 < alarm.onset_bit
    assert alarm.onset_bit < onset + 2**15 or "or earlier" in alarm.summary


@pytest.mark.parametrize("size", [2, 3, 4, 8])
def test_a_constant_word_is_stuck_and_not_raw_noise(size):
    (cause,) = causes(fair_bytes(size, size) * (40_000 // size)).values()
    assert "stuck" in cause.summary
    assert f"{8 * size}-bit word" in cause.summary
    assert "raw noise" not in cause.summary


def test_half_a_repeated_word_is_not_called_a_whole_one():
    words = np.frombuffer(fair_bytes(2**17), ">u4").reshape(-1, 2).copy()
    words[1::50, 0] = words[:-1:50, 0]
    (alarm,) = alarms_of(words.tobytes())
    assert "64-bit word repeats" not in alarm.summary


def low_bits_of_a_32_bit_lcg(rng):
    state = int(rng.integers(2**32))
    while True:
        words = [state := (state * 69069 + 1) % 2**32 for _ in range(4096)]
        yield np.array(words, "<u4").tobytes()


@pytest.mark.parametrize("fault", [low_bits_of_a_32_bit_lcg, *sorted(set(FAULTS) - {"fair"})])
def test_a_sentence_and_its_positions_belong_together(fault):
    for event in events_of(stream(fault, 3 * 2**20, 50_000)):
        assert event.alarm.onset_bit <= event.alarm.at_bit
        for cause in event.alarm.causes:
            assert cause.onset_bit <= cause.at_bit
            assert f"since about bit {cause.onset_bit:,}" in cause.summary


SUCCESSIONS = {
    "a bias, then rand()": (faults.bias(0.52), software.glibc(), "sign", "generator glibc"),
    "rand(), then a bias": (software.glibc(), faults.bias(0.52), "generator glibc", "sign"),
    "a bias that flips": (faults.bias(0.52), faults.bias(0.48), "sign", "sign"),
    "zeros, then ones": (faults.bias(0), faults.bias(1), "repetition count", "repetition count"),
    "two echoes": (faults.echo(1000, 0.6), faults.echo(37, 0.6), "lag 1000", "lag 37"),
}


@pytest.mark.parametrize("name", SUCCESSIONS)
def test_a_fault_that_follows_another_is_a_cause_of_its_own(name):
    first, second, *predictors = SUCCESSIONS[name]
    change = 900_000
    (alarm,) = alarms_of(stream(first, change) + stream(second, 10 * 2**20, seed=1))
    lasting, ended = sorted(alarm.causes, key=lambda cause: -cause.at_bit)
    assert [ended.predictor, lasting.predictor] == predictors
    assert ended.onset_bit < 50_000
    assert change - 64 <= ended.end_bit <= 2**21
    assert lasting.end_bit is None
    assert change - 50_000 < lasting.onset_bit
    assert lasting.onset_bit < change + 50_000 or "or earlier" in lasting.summary


def test_a_tone_and_a_bad_line_are_both_named():
    rng = np.random.default_rng(0)
    chances = 0.5 + 0.05 * np.sin(2 * np.pi * np.arange(2**22) / 333.3)
    chances[7::20] += 0.15
    found = causes(np.packbits(rng.random(2**22) < chances).tobytes())
    assert set(found) == {"tone", "lane 7 of 20"}


def test_a_late_rand_is_named_although_another_search_finds_it_first():
    found = causes(fair_bytes(1_100_000) + stream(software.glibc(), 7 * 2**20))
    assert list(found) == ["generator glibc"]


def test_a_faint_cause_outlasts_a_restart_although_a_gross_one_came_first():
    (alarm,) = alarms_of(b"\xff" * 48 + biased(0))
    resumed = fair_analysis()
    resumed.resume(alarm)
    assert "cleared" not in [
        event.change for event in resumed.feed(biased(1) + biased(2), exact=False)
    ]


def test_a_restart_leaves_a_cause_its_words_and_positions():
    (alarm,) = alarms_of(stream(faults.bias(0.55), 2**22, 2**21))
    resumed = fair_analysis()
    resumed.resume(alarm)
    resumed.feed(stream(faults.bias(0.55), 2**22, seed=1), exact=False)
    assert resumed.alarm == alarm
    assert alarm.onset_bit > 2**20


@pytest.mark.parametrize(
    "name", ["CRC-32, 5% in the feedback", "musl, 1 byte a call", "Twister", "echo at 5001, 53.0%"]
)
def test_a_fault_that_only_a_scout_sees_does_not_clear_between_searches(name):
    analysis, changes = fair_analysis(), []
    for chunk in chunks(CASES[name].fault, 2**25):
        changes += [event.change for event in analysis.feed(chunk, exact=False)]
    assert [change for change in changes if change != "updated"] == ["opened"]
    after = analysis.feed(fair_bytes(32 * MEBIBIT), exact=False)
    assert after[-1].change == "cleared"


@pytest.mark.parametrize("length", [1000, 300_000, 3_000_000])
def test_an_alarm_for_a_cycle_outlasts_the_cycle_across_a_restart(length):
    cycle = fair_bytes(length, length)
    (alarm,) = alarms_of(cycle + cycle[:20_000] * (1 + 20_000 // length))
    resumed = fair_analysis()
    resumed.resume(alarm)
    events = resumed.feed(cycle * 3, exact=False)
    assert "cleared" not in [event.change for event in events]
    events = resumed.feed(fair_bytes(8 * length + 4 * MEBIBIT), exact=False)
    assert events[-1].change == "cleared"


def test_no_sentence_holds_a_generators_state():
    """Two generators that differ only in their state get the same words."""
    for fault in software.glibc(1), software.register((18, 23)), software.twister():
        sentences = {explained(fault, 2**21, seed=seed).summary for seed in range(3)}
        assert len(sentences) == 1
