from dataclasses import replace

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.daemon.history import AlarmHistory
from rngwatch.status import Incident, IncidentEvent


def opened(number, stream="a"):
    alarm = Alarm("quality", "warning", "sign", 10, 0, "biased")
    return IncidentEvent("opened", Incident(str(number), stream, alarm, number, number), number)


def test_an_incident_is_listed_once_with_its_last_change():
    history = AlarmHistory([opened(1), opened(2, "b")])
    history.notify(replace(opened(1), change="reset"))
    assert [(e.incident.id, e.change) for e in history.latest()] == [
        ("2", "opened"),
        ("1", "reset"),
    ]
    assert history.latest("b") == [opened(2, "b")]


def test_the_incident_longest_unchanged_makes_room():
    history = AlarmHistory([opened(1), opened(2), opened(1), opened(3)], kept=2)
    assert [event.incident.id for event in history.latest()] == ["3", "1"]


def test_an_outage_does_not_push_out_a_quality_alarm():
    silence = Alarm("silence", "critical", "timeout", 0, 0, "no data")
    outage = [IncidentEvent("opened", Incident(id, id, silence, 2, 2), 2) for id in "abc"]
    history = AlarmHistory([opened(1), *outage], kept=2)
    assert [event.incident.id for event in history.latest()] == ["b", "c", "1"]
