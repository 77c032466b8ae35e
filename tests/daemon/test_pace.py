import time

import pytest

from rngwatch.config.daemon import WatchSettings
from rngwatch.daemon.inbox import Item
from rngwatch.daemon.pace import BitTimes, Pace


def alarms_at(rate, watch):
    """What a stream that sends once a second raises, by second."""
    pace, alarms = Pace(0), {}
    for second in range(1, 200):
        if rate:
            pace.hear(second)
        if due := pace.check(second, rate * second, watch):
            alarms[second] = due[0]
    return alarms


def test_a_stream_that_never_speaks_is_silent_after_its_timeout():
    alarms = alarms_at(0, WatchSettings(silence_timeout=20))
    assert min(alarms) == 20
    assert alarms[20].severity == "critical"


def test_the_minimum_rate_is_judged_over_a_whole_timeout():
    watch = WatchSettings(silence_timeout=20, min_rate=1000)
    assert not alarms_at(1010, watch)
    alarms = alarms_at(900, watch)
    assert min(alarms) == 21
    assert "900 bit/s" in alarms[21].summary


@pytest.mark.parametrize("heard_first", [False, True])
@pytest.mark.parametrize("dies", [False, True])
def test_the_time_that_the_daemon_stood_still_is_held_against_no_stream(heard_first, dies):
    pace, watch, bits, due = Pace(0), WatchSettings(silence_timeout=20, min_rate=900), 0, {}
    for second in [*range(1, 50), *range(150, 200)]:
        if heard_first if second == 150 else not (dies and second > 150):
            pace.hear(second)
            bits += 1000 * (second != 150)  # the first data still waits for a worker
        if second == 150:
            pace.excuse(100, second)
        if found := pace.check(second, bits, watch):
            due.setdefault(found[0].predictor, second)
    assert due.get("timeout") == (169 + heard_first if dies else None)
    assert dies or not due


def test_few_marks_are_kept_and_they_still_date_old_bits():
    times, now = BitTimes(), time.monotonic()
    for second in range(10_000):
        times.mark(1000 * second, now - 10_000 + second)
    assert len(times._marks) <= 64
    assert times.time_of(4e6, 1e7, now) == pytest.approx(time.time() - 6000, abs=5)


def test_a_stream_whose_data_holds_no_more_bits_is_silent():
    pace, watch, due = Pace(0), WatchSettings(silence_timeout=20), []
    for second in range(1, 100):
        pace.hear(second)
        if pace.check(second, 8 * (second if second > 60 else min(second, 10)), watch):
            due.append(second)
    assert due == list(range(30, 61))


@pytest.mark.parametrize(("bytes_a_second", "is_slow"), [(130, False), (110, True)])
def test_bits_that_wait_for_a_worker_count_toward_the_minimum_rate(bytes_a_second, is_slow):
    pace, watch = Pace(0), WatchSettings(silence_timeout=20, min_rate=1000)
    for second in range(1, 22):
        pace.hear(second)
        due = pace.check(second, 0, watch, waiting=bytes_a_second * second)
    assert bool(due) == is_slow


def lagging(bits_at, watch):
    """Yield each second, its alarm's predictor and its rate. Hex is decoded every ten seconds."""
    pace, waiting, bits = Pace(0), [], 0
    for second in range(1, 60):
        if (came := bits_at(second)) is not None:
            pace.hear(second)
            waiting.append(pace.timer.arrive(Item(b"", came // 4 or 1, bits=came), second))
        if second % 10 == 1:
            pace.count(waiting, second)
            bits, waiting = bits + sum(each.bits for each in waiting), []
        pace.timer.tick(second, watch.silence_timeout, bool(waiting))
        due = pace.check(second, bits, watch, sum(item.size for item in waiting))
        yield second, due and due[0].predictor, pace.rate.value


@pytest.mark.parametrize(("rate", "alarm"), [(1040, None), (960, "rate")])
def test_a_late_worker_neither_raises_an_alarm_nor_ends_one(rate, alarm):
    seen = list(lagging(lambda _: rate, WatchSettings(silence_timeout=3, min_rate=1000)))
    assert not any(each[1] for each in seen[:10])
    assert {each[1:] for each in seen[10:]} == {(alarm, rate)}


def test_a_late_worker_hides_no_stream_that_has_only_status_lines():
    seen = lagging(lambda second: 1000 * (second < 15), WatchSettings(silence_timeout=3))
    assert {alarm for second, alarm, _ in seen if second > 30} == {"no bits"}


def test_the_rate_falls_when_the_data_stops_and_not_when_the_worker_catches_up():
    seen = lagging(lambda second: 1000 if second < 15 else None, WatchSettings())
    assert not any(rate for second, _, rate in seen if second >= 19)
