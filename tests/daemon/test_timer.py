import os

import pytest

from rngwatch.daemon.timer import Timer
from tests.running import daemon_running

TICK, TIMEOUT = 0.25, 2


def timed(bits_at, seconds, ticks=lambda now: True, backlog=lambda now: False):
    """`bits_at` gives the bits that come just before a tick: 0 in a status line, or None."""
    timer = Timer(0)
    for now in (TICK * step for step in range(1, int(seconds / TICK) + 1)):
        if ticks(now):
            if (bits := bits_at(now)) is not None:
                timer.hear(now)
                timer.count(bits, now, now)
            timer.tick(now, TIMEOUT, backlog(now))
    return timer


@pytest.mark.parametrize("meanwhile", [None, 0], ids=["nothing", "status lines"])
@pytest.mark.parametrize(("pause", "downtime"), [(1.5, 0), (2.5, 2.5), (30, 30)])
def test_a_pause_of_a_timeout_is_downtime_and_is_left_out_of_the_rate(meanwhile, pause, downtime):
    totals = timed(lambda now: meanwhile if 5 < now < 5 + pause else 100, 40).totals
    assert (totals.downtime, totals.uptime) == (downtime, 40 - TICK - downtime)
    assert (totals.rate == 400) == bool(downtime)


def test_status_lines_that_always_wait_for_a_worker_do_not_hide_a_stall():
    assert timed(lambda now: 100 * (now <= 5), 20, backlog=lambda now: True).silent_for == 15


def test_before_the_first_bits_any_data_is_a_sign_of_life():
    timer = timed(lambda now: 0 if now <= 10 else None, 13)
    assert (timer.silent_for, timer.totals.downtime, timer.totals.rate) == (3, 0, None)


def test_waiting_for_a_worker_is_no_pause():
    timer = timed(lambda now: None if 5 < now < 15 else 100, 20, backlog=lambda now: now < 15)
    assert timer.totals.downtime == 0


def test_the_time_for_which_the_machine_slept_is_not_held_against_a_stream():
    timer = timed(lambda now: None if now == 600 else 100, 700, ticks=lambda now: not 5 < now < 600)
    assert timer.totals.downtime == 0
    assert timer.totals.lowest_rate == pytest.approx(400, rel=0.06)


def test_the_lowest_rate_is_that_of_the_worst_ten_timeouts():
    totals = timed(lambda now: 50 if 20.25 < now <= 40.25 else 100, 70).totals
    assert (totals.lowest_rate, totals.rate > 330) == (200, True)


def test_bits_are_timed_by_their_arrival_unless_they_piled_up():
    timer = Timer(0)
    timer.count(8, 0, 0)
    timer.count(10**6, 0.25, 0.25, timed=False)
    timer.count(100, 0.5, 0.9)
    assert timer.totals.rate == 400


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
