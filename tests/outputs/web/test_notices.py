from rngwatch.outputs.web.notices import notices
from rngwatch.status import ReceiverStatus, Snapshot, SourceStatus, WriterStatus


def snapshot(well):
    source = SourceStatus("tcp://a", well, "no route", {} if well else {"name_too_long": 1200})
    receiver, writer = ReceiverStatus("pager", well, queued=3), WriterStatus("database", well, 0, 0)
    return Snapshot(0, (), (source,), well, 0, 0, (receiver,), (writer,), "hold: too long")


def test_each_trouble_of_the_daemon_is_told():
    assert not list(notices(snapshot(well=True)))
    assert [f"{notice.title}: {notice.text}" for notice in notices(snapshot(well=False))] == [
        "State not saved: database: the log says why",
        "Receiver down: pager: 3 queued",
        "Reload refused: the old config runs on: hold: too long",
        "Source down: tcp://a: no route",
        "Input refused: tcp://a: name too long (1,200 so far)",
    ]
