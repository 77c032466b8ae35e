import time
from dataclasses import replace

import pytest

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.daemon.incidents import REOPEN_WITHIN, Incidents

BIAS = Alarm("quality", "warning", "sign", 2000, 1000, "too many ones")


@pytest.fixture
def events():
    return []


@pytest.fixture
def incidents(events):
    return Incidents("a", 30, events.append)


def come_and_go(incidents, now, hold=30):
    incidents.present(BIAS, 0, now)
    incidents.absent("quality")
    incidents.tick(now + hold - 1)
    assert incidents.active("quality")
    incidents.tick(now + hold)
    assert not incidents.active("quality")


def test_a_fault_that_soon_returns_is_the_same_incident_held_longer(incidents, events):
    come_and_go(incidents, 0)
    come_and_go(incidents, 100, hold=60)
    assert [event.change for event in events] == ["opened", "cleared", "reopened", "cleared"]
    assert len({event.incident.id for event in events}) == incidents.counts["quality"] == 1
    assert incidents.reopenings == {"quality": 1}


def test_a_fault_that_returns_much_later_is_a_new_incident(incidents, events):
    come_and_go(incidents, 0)
    come_and_go(incidents, 31 + REOPEN_WITHIN)
    assert len({event.incident.id for event in events}) == incidents.counts["quality"] == 2


def test_an_incident_escalates_and_never_softens(incidents, events):
    for severity in ("warning", "warning", "critical", "warning"):
        incidents.present(replace(BIAS, severity=severity), 0, 0)
    incidents.tick(1000)
    assert [event.change for event in events] == ["opened", "escalated"]
    assert incidents.active("quality").alarm.severity == "critical"


def test_the_hold_grows_to_an_hour_and_begins_anew_after_a_restart(incidents):
    now = 0
    for hold in 30, 60, 120, 240, 480, 960, 1920, 3600, 3600:
        come_and_go(incidents, now, hold)
        now += hold
    restarted = Incidents("a", 30, lambda event: None)
    restarted.restore(replace(incidents.latest()[0], cleared=None), 0)
    come_and_go(restarted, 0)


def test_a_reset_ends_the_hold_and_the_next_fault_is_a_new_incident(incidents, events):
    come_and_go(incidents, 0)
    incidents.present(BIAS, 0, 40)
    incidents.end_all("reset")
    incidents.tick(200)
    come_and_go(incidents, 200)
    assert [event.change for event in events][2:] == ["reopened", "reset", "opened", "cleared"]


def test_the_onset_of_a_low_rate_stays_while_its_bits_go_on(incidents, events):
    for second in range(3):
        bits = 100 * second
        incidents.present(Alarm("silence", "warning", "rate", bits, bits, "slow"), second, second)
    assert [(event.change, event.incident.onset) for event in events] == [("opened", 0)]


def test_an_incident_knows_when_it_was_active_and_when_it_is_only_held(incidents, events):
    come_and_go(incidents, 0)
    incidents.present(BIAS, 0, 100)
    cleared, returned = events[1].incident, events[2].incident
    assert returned.earlier_spans == ((cleared.opened, cleared.cleared),)
    assert returned.reopened >= cleared.cleared and not incidents.held()
    incidents.absent("quality")
    assert incidents.held() == (returned.id,)


@pytest.mark.parametrize(("stopped", "onset"), [(-1, -1), (60, -3)])
def test_a_stop_that_first_showed_as_a_low_rate_begins_at_the_last_data(stopped, onset):
    incidents, now = Incidents("a", 0, lambda event: None), time.time()
    incidents.present(Alarm("silence", "warning", "rate", 8, 8, "slow"), now - 3, 0)
    incidents.present(Alarm("silence", "critical", "timeout", 8, 8, "none"), now + stopped, 2)
    assert incidents.active("silence").onset == now + onset
