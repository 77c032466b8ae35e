import math
import random

import pytest

from rngwatch.analysis.alarms.case import alarm_for
from rngwatch.analysis.history import SPAN_BYTES, History
from rngwatch.analysis.models.baseline.learning import Learning
from rngwatch.analysis.models.claim.claim import Claim
from rngwatch.analysis.models.fair import Fair
from rngwatch.analysis.predictors.boots import (
    EARLIEST_KEPT,
    MARKS,
    STARTS,
    Boots,
    RepeatedBoot,
    shared_starts,
    window_bytes,
)
from rngwatch.analysis.predictors.shares import BOOTS
from rngwatch.analysis.stream import Analysis
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.support.jit import as_bytes
from tests.judging import fair_bytes

FAIR = Fair()


def noise(seed, size=2000):
    return fair_bytes(size, seed)


def boot(boots, data, *, chunk=None, bit=0, expect=FAIR, certain=True):
    boots.begin(bit, expect.surprise, 1e18, certain)
    chunk = chunk or len(data)
    findings = (boots.feed(data[at : at + chunk]) for at in range(0, len(data), chunk))
    return [alarm_for(finding) for finding in findings if finding]


@pytest.mark.parametrize("chunk", [1, 7, 100, None])
def test_the_same_start_raises_one_alarm_however_it_is_chunked(chunk):
    boots = Boots(b"key")
    assert not boot(boots, noise(1), chunk=13)
    assert not boot(boots, noise(2), chunk=chunk)
    (alarm,) = boot(boots, noise(1), chunk=chunk, bit=8000)
    assert (alarm.kind, alarm.severity) == ("quality", "critical")
    assert (alarm.onset_bit, alarm.at_bit) == (8000, 8128)


@pytest.mark.parametrize("lost", [1, 3, 63, 65, 200, 256])
def test_either_start_may_have_lost_bytes(lost):
    for first, second in (noise(1), noise(1)[lost:]), (noise(1)[lost:], noise(1)):
        boots = Boots(b"key")
        boot(boots, first)
        assert boot(boots, second)


def test_fifteen_equal_bytes_are_not_enough_and_sixteen_are():
    boots = Boots(b"key")
    boot(boots, noise(1))
    assert not boot(boots, noise(1)[:15] + noise(2))
    assert boot(boots, noise(1)[:16] + noise(3))


def test_a_start_is_not_compared_with_itself():
    assert not boot(Boots(b"key"), bytes(2000), chunk=10)


def test_connections_too_short_to_tell_by_add_up():
    boots = Boots(b"key")
    boot(boots, noise(1))
    assert any(boot(boots, noise(1)[at : at + 4]) for at in range(0, 16, 4))


def test_only_the_key_and_the_starts_need_storing_and_they_hold_no_bytes():
    boots = Boots(b"key")
    boot(boots, noise(1))
    (start,) = boots.starts
    assert not any(
        noise(1)[at : at + 4] in start.fingerprints + start.checksums for at in range(300)
    )
    assert boot(Boots(b"key", boots.starts), noise(1))
    assert not boot(Boots(b"another key", boots.starts), noise(1))


def test_memory_is_bounded_and_pauses_do_not_push_out_boots():
    boots = Boots(b"key")
    for seed in range(3 * STARTS):
        assert not boot(boots, noise(seed))
    for seed in range(3 * STARTS):
        assert not boot(boots, noise(1000 + seed), certain=False)
    assert len(boots.starts) == 2 * STARTS
    for seed, known in (0, True), (EARLIEST_KEPT, False), (2 * STARTS + EARLIEST_KEPT, True):
        assert bool(boot(Boots(b"key", boots.starts), noise(seed))) == known


@pytest.mark.parametrize("budget", [1e3, 1e18, 1e40, 1e60])
@pytest.mark.parametrize("expect", [FAIR, Claim(0.1, 1), Claim(2.5, 12), Learning(10**6)])
def test_the_window_keeps_within_the_share_of_the_budget(expect, budget):
    repeat = math.exp(-expect.surprise(bytes(window_bytes(expect.surprise, budget))))
    assert 2 * 2 * STARTS * len(MARKS) * (repeat + 2.0**-256) <= 8 * BOOTS / budget


def test_noise_that_often_begins_alike_needs_a_longer_window():
    claim, rng = Claim(0.05, 8), random.Random(1)
    starts = [bytes(rng.choices([0, 1], [96, 4], k=3000)) for _ in range(20)]
    as_fair, as_claimed = Boots(b"key"), Boots(b"key")
    assert any(boot(as_fair, start) for start in starts)
    assert not any(boot(as_claimed, start, expect=claim) for start in starts)
    assert boot(as_claimed, starts[3], expect=claim)


def test_a_claim_of_next_to_nothing_is_not_watched():
    boots = Boots(b"key")
    assert not any(boot(boots, bytes(10**5), expect=Claim(0.001, 8)) for _ in range(2))


def rebooted(first, second):
    """An analysis, as after a restart of the daemon, whose start has been seen before."""
    boots = Boots(b"key")
    boot(boots, first)
    analysis = Analysis("device", AnalysisSettings(), FAIR, boots=boots)
    analysis.boot(FAIR, certain=True)
    analysis.feed(second, exact=False)
    return analysis


def test_a_repeated_boot_holds_its_alarm_whatever_starts_follow():
    data = fair_bytes(2**20)
    analysis = rebooted(data[:2000], data)
    assert (analysis.alarm.predictor, analysis.alarm.at_bit) == ("boot", 128)
    analysis.boot(FAIR, certain=False)
    assert not analysis.feed(fair_bytes(2**20, 1), exact=False)
    analysis.boot(FAIR, certain=True)
    assert not analysis.feed(fair_bytes(2**20, 2), exact=False)
    assert analysis.alarm.predictor == "boot"


def test_a_repeated_boot_from_an_earlier_run_is_held_too():
    alarm = rebooted(noise(1), noise(1)).alarm
    analysis = Analysis("device", AnalysisSettings(), FAIR)
    analysis.resume(alarm)
    for seed in range(2):
        analysis.boot(FAIR, certain=True)
        assert not analysis.feed(fair_bytes(2**20, seed), exact=False)
    assert analysis.alarm == alarm


def test_a_start_that_is_stuck_each_time_is_called_stuck_and_can_clear():
    analysis = rebooted(bytes(64) + noise(1), bytes(64) + noise(2))
    assert analysis.alarm.predictor == "repetition count"
    analysis.feed(fair_bytes(2**20), exact=False)
    assert not analysis.alarm


def test_streams_that_began_alike_are_paired():
    streams = {name: Boots(b"key") for name in "abc"}
    for name, seed in zip("abc", (1, 2, 1), strict=True):
        boot(streams[name], noise(seed))
    assert shared_starts({name: b.starts for name, b in streams.items()}) == {"a": "c", "c": "a"}


def amid(first, second, chunk, expect=FAIR):
    """The `boot` findings of a later run, which is told of no start but its own."""
    boots = Boots(b"key")
    boot(boots, first, expect=expect)
    boots = Boots(b"key", boots.starts)
    boots.searches = True
    detector, history, findings = RepeatedBoot(boots), History(), []
    detector.begin(history, expect.surprise, 1e18, certain=True)
    while second:
        size = min(chunk, history.room)
        piece, second = as_bytes(second[:size]), second[size:]
        history.append(piece, 8 * len(piece))
        findings += detector.watch(history, 1e18, final=False)
    return [(each.onset_bit // 8, each.at_bit // 8) for each in findings]


@pytest.mark.parametrize(("at", "chunk"), [(301, 1), (999, 7), (SPAN_BYTES - 9, 2**20)])
def test_an_earlier_start_is_found_anywhere_however_it_is_chunked(at, chunk):
    assert amid(noise(1), noise(2, at) + noise(1), chunk) == [(at, at + 32)]
    assert amid(noise(1), noise(2, at) + noise(1)[9:], chunk) == [(at + 55, at + 87)]
    assert not amid(noise(1), noise(2, at) + noise(3), chunk)


def test_a_start_of_raw_noise_is_found_anywhere():
    first, other = (bytes(byte & 1 for byte in noise(seed, 3000)) for seed in (1, 2))
    assert amid(first, other + first, 100, Claim(0.9, 8)) == [(3000, 3286)]


def test_a_stuck_start_is_not_sought():
    assert not amid(bytes(400), noise(2) + bytes(400), 100)


def test_a_start_of_this_run_is_left_to_match_only_while_it_is_near():
    for distance, found in (1000, []), (2 * SPAN_BYTES, [(2 * SPAN_BYTES, 2 * SPAN_BYTES + 32)]):
        assert amid(noise(2), noise(1, distance) + noise(1, distance)[:400], 2**20) == found
