"""The scouts in the daemon: their share of time and memory, and what it buys."""

import asyncio
import re
import time

import pytest

from rngwatch.analysis.alarms.alarm import Cause, quality_alarm
from rngwatch.config.daemon import WatchSettings
from rngwatch.daemon.health import Health
from rngwatch.daemon.search_allowance import (
    LONGEST_LOAN,
    OPENING_SECONDS,
    SPARE_SECONDS,
    TAPES,
    SearchAllowance,
    StreamSearches,
)
from rngwatch.simulation import faults
from rngwatch.simulation.catalogue import chunks, stream
from tests.hard_cases import CASES
from tests.judging import fair_analysis, fair_bytes
from tests.running import daemon_running

pytestmark = pytest.mark.scouts

SEARCH_SECONDS = 0.001  # about the mean of real ones


class Clocks:
    """Time that the test moves, in which every search costs the same."""

    def __init__(self, share=0.05):
        self.now, self.readings = 0.0, 0
        self.allowance = SearchAllowance(share, lambda: self.now, self._cpu)

    def _cpu(self):
        self.readings += 1
        return self.readings * SEARCH_SECONDS

    @property
    def spent(self):
        return self.readings / 2 * SEARCH_SECONDS


def search_if_permitted(searches, opening=False):
    if permitted := searches.permits(opening):
        with searches.spending():
            pass
    return permitted


def test_the_slowest_stream_is_served_first_and_all_keep_to_the_share():
    clocks = Clocks()
    fast, slow = StreamSearches(clocks.allowance), StreamSearches(clocks.allowance)
    served = []
    for tick in range(200_000):
        clocks.now += 0.001
        search_if_permitted(fast)
        if tick % 1000 == 999:
            served.append(search_if_permitted(slow))
    assert all(served[10:])
    assert 0.9 * 10 < clocks.spent <= 10 + SPARE_SECONDS + SEARCH_SECONDS


def test_opening_rounds_may_borrow_but_not_without_end():
    clocks = Clocks()
    searches = StreamSearches(clocks.allowance)
    while search_if_permitted(searches, opening=True):
        pass
    assert clocks.spent == pytest.approx(OPENING_SECONDS + SPARE_SECONDS, abs=0.01)
    clocks.now += 1
    assert searches.permits(opening=True)
    assert not searches.permits(opening=False)


def test_tapes_are_few_and_a_stalled_stream_loses_its_own():
    clocks = Clocks()
    *holders, late, later = (StreamSearches(clocks.allowance) for _ in range(TAPES + 2))
    assert all(each.lends_tape(wanted=True) for each in holders)
    assert not late.lends_tape(wanted=True)
    holders[-1].lends_tape(wanted=False)
    assert late.lends_tape(wanted=True)
    assert not later.lends_tape(wanted=True)
    clocks.now += LONGEST_LOAN
    assert later.lends_tape(wanted=True)


@pytest.mark.parametrize("name", ["CRC-32, 5% in the feedback", "Twister"])
def test_a_late_fault_at_a_megabit_a_second_is_caught_within_seconds(name):
    """It begins just after a scheduled search, so the next of those would be too late."""
    clocks, analysis, onset = Clocks(), fair_analysis(), 2**25 + 2**21
    analysis.scouts.allowance = StreamSearches(clocks.allowance)
    for chunk in chunks(CASES[name].fault, onset + 2**23, onset):
        clocks.now += 8 * len(chunk) / 1e6
        analysis.feed(chunk, exact=False)
    assert analysis.alarm.predictor == CASES[name].predictor


async def test_the_last_search_is_exported():
    async with daemon_running() as running:
        connection, began = running.intake.connect("a"), time.time()
        for size, is_searched in (500, False), (20_000, True):
            await connection.send(fair_bytes(size, size))
            await running.until("a")
            when = (await running.scrape()).total("last_search_timestamp_seconds", stream="a")
            assert (when >= began) == is_searched


async def test_a_tone_has_its_frequency_at_the_streams_rate():
    data = stream(faults.hum(0.05, 2000), 2**22)
    async with daemon_running() as running:
        connection = running.intake.connect("a")
        for at in range(0, len(data), 1250):
            await connection.send(data[at : at + 1250])
            await asyncio.sleep(0.01)
            if (status := running.daemon.status("a")).active and "Hz" in (
                summary := status.active[0].alarm.summary
            ):
                break
    said = re.search(r"that is (\S+) (k?)Hz at the stream's (\S+) (k|M)bit/s", summary)
    frequency = float(said[1]) * (1e3 if said[2] else 1)
    rate = float(said[3]) * (1e3 if said[4] == "k" else 1e6)
    assert rate / frequency == pytest.approx(2000, rel=0.03)


async def test_the_log_names_a_cause_that_is_found_later(caplog):
    caplog.set_level("INFO")
    async with daemon_running() as running:
        await running.intake.connect("a").send(stream(faults.hum(0.05, 20_000), 2**21))
        await running.until("a")
    assert caplog.text.count("a tone with a period") in (1, 2)  # also if it escalates
    assert "swings back and forth" in caplog.text


def test_a_restored_tone_gets_one_frequency():
    health = Health("a", WatchSettings(), lambda event: None)
    health.pace.timer.totals.uptime, health.pace.timer.totals.timed_bits = 10, 10**7
    tone = quality_alarm([Cause("warning", "tone", 9, 0, "a tone", period_bits=20_000)])
    once = health._with_frequency(tone)
    assert "50 Hz" in once.summary
    assert health._with_frequency(once) == once
