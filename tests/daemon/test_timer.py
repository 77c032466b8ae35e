import os

import pytest

from rngwatch.daemon.inbox import Item
from rngwatch.daemon.timer import LEAST_DELAY, SETTLING_SECONDS, Timer
from tests.running import daemon_running

TICK, TIMEOUT = 0.25, 2


def timed(
    bits_at, seconds, ticks=lambda now: True, backlog=lambda now: False, held=lambda now: False
):
    """`bits_at` gives the bits that come just before a tick: 0 in a status line, or None."""
    timer = Timer(0)
    for now in (TICK * step for step in range(1, int(seconds / TICK) + 1)):
        if ticks(now):
            if (bits := bits_at(now)) is not None:
                timer.hear(now)
                timer.count([timer.arrive(Item(b"", 1, bits=bits), now)], now)
            timer.tick(now, TIMEOUT, backlog(now), held(now))
    return timer


@pytest.mark.parametrize("meanwhile", [None, 0], ids=["nothing", "status lines"])
@pytest.mark.parametrize(("pause", "downtime"), [(1.5, 0), (2.5, 2.5), (30, 30)])
def test_a_pause_of_a_timeout_is_downtime_and_is_left_out_of_the_rate(meanwhile, pause, downtime):
    totals = timed(lambda now: meanwhile if 5 < now < 5 + pause else 100, 40).totals
    settling = SETTLING_SECONDS * (2 if downtime and meanwhile is None else 1)
    assert (totals.downtime, totals.uptime) == (downtime, 40 - TICK - downtime - settling)
    assert (totals.rate == 400) == bool(downtime)


def test_status_lines_that_always_wait_for_a_worker_do_not_hide_a_stall():
    assert timed(lambda now: 100 * (now <= 5), 20, backlog=lambda now: True).silent_for == 15


def test_before_the_first_bits_any_data_is_a_sign_of_life():
    timer = timed(lambda now: 0 if now <= 10 else None, 13)
    assert (timer.silent_for, timer.totals.downtime, timer.totals.rate) == (3, 0, None)


def test_the_time_for_which_a_sender_is_held_back_is_no_pause():
    timer = timed(lambda now: None if 5 < now < 15 else 100, 20, held=lambda now: now < 15)
    assert timer.totals.downtime == 0


def test_the_time_for_which_the_machine_slept_is_not_held_against_a_stream():
    timer = timed(lambda now: None if now == 600 else 100, 700, ticks=lambda now: not 5 < now < 600)
    assert timer.totals.downtime == 0
    assert timer.totals.lowest_rate == pytest.approx(400, rel=0.06)


def test_the_lowest_rate_is_that_of_the_worst_ten_timeouts():
    totals = timed(lambda now: 50 if 21.25 < now <= 41.25 else 100, 70).totals
    assert (totals.lowest_rate, totals.rate > 330) == (200, True)


def test_bits_are_timed_by_their_arrival_however_long_they_wait_for_a_worker():
    timer, items = Timer(0), []
    for now in (TICK * step for step in range(1, 81)):
        if now <= 5:
            size = 1000 if now < 1 else 10
            items.append(timer.arrive(Item(b"", size, bits=8 * size), now))
        timer.tick(now, TIMEOUT, has_backlog=True)
    for turn in items[:1], items[1:9], items[9:]:
        timer.count(turn, now)
    assert (timer.totals.rate, timer.totals.uptime) == (320, 3.75)


@pytest.mark.parametrize("meanwhile", [None, 0], ids=["nothing", "status lines"])
@pytest.mark.parametrize("lag", [1, 4, 10])
def test_a_pause_is_timed_by_arrival_however_late_the_worker_is(meanwhile, lag):
    timer, waiting = Timer(0), []
    for now in (TICK * step for step in range(1, 121)):
        if (bits := meanwhile if 11 < now < 18 else 100) is not None:
            timer.hear(now)
            waiting.append(timer.arrive(Item(b"", 1, bits=bits), now))
        if now % lag == 0:
            timer.count(waiting, now)
            waiting = []
        timer.tick(now, TIMEOUT, bool(waiting))
        assert meanwhile == 0 or not 11 < now < 18 or timer.silent_for == now - 11
    assert (timer.totals.downtime, timer.totals.rate, timer.silent_for) == (7, 400, 0)


@pytest.mark.parametrize("is_stopped", [True, False], ids=["standstill", "downtime"])
def test_the_rush_after_a_start_or_a_break_is_no_part_of_the_rate(is_stopped):
    def bits_at(now):
        return None if 5 < now < 15 else 1400 if now < 1 or 15 <= now < 15.75 else 100

    totals = timed(bits_at, 20, ticks=lambda now: not (is_stopped and 5 < now < 15)).totals
    assert (totals.rate, totals.uptime) == (400, 7.75)


def test_only_a_late_look_at_an_end_of_the_uptime_makes_it_uncertain():
    def error(busy_from):
        totals = timed(lambda now: 100, 10, lambda now: not 0 < now - busy_from < 0.75).totals
        return totals.uptime_error

    assert error(5) == pytest.approx(2 * LEAST_DELAY)
    assert error(0.5) == error(9.25) == pytest.approx(0.5 + LEAST_DELAY)


async def test_the_daemon_exports_the_totals_and_a_reset_begins_them_anew():
    async with daemon_running("defaults: {silence_timeout: 0.5s, format: binary}") as running:
        running.intake.deliver("a", os.urandom(1000))
        before = await running.until("a", lambda status: status.silent_for >= 0.5)
        running.intake.deliver("a", os.urandom(1000))
        after = await running.until("a", lambda status: status.progress.bits == 16_000)
        assert before.timing.downtime == 0 < before.silent_for <= after.timing.downtime
        running.daemon.reset("a")
        status = running.daemon.status("a")
        assert (status.first_data, status.timing.downtime) == (None, 0)
