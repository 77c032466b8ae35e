"""The state file: its format, its limits, and what is never done to it."""

import random
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.analysis.models.baseline.file import from_text
from rngwatch.analysis.models.fair import Fair
from rngwatch.analysis.predictors.boots import Boots
from rngwatch.daemon.state import records as records_module
from rngwatch.daemon.state import schema, store, writer
from rngwatch.daemon.state.records import Records
from rngwatch.daemon.state.store import Store
from rngwatch.status import Incident, IncidentEvent
from rngwatch.support.errors import UserError
from tests.running import eventually

SAMPLE = Path(__file__).with_name("version-1.sql")


def run_sql(folder, script):
    with closing(sqlite3.connect(folder / "state.sqlite")) as connection:
        connection.executescript(f"PRAGMA synchronous = OFF; {script}")


async def read(folder):
    opened = Store(folder)
    saved = opened.open()
    await opened.close()
    return saved


def event(id, cleared=None):
    alarm = Alarm("quality", "critical", "sign", 2, 1, "a sentence")
    incident = Incident(id, "'); DROP TABLE incidents; --\0\n", alarm, 1.0, 2.0, cleared)
    return IncidentEvent("cleared" if cleared else "opened", incident, 3.0)


@pytest.fixture
def sample(tmp_path):
    run_sql(tmp_path, SAMPLE.read_text())
    return tmp_path


async def test_a_file_of_version_1_opens(sample):
    saved = await read(sample)
    assert [(e.change, e.incident.stream, e.incident.alarm.kind) for e in saved.events] == [
        ("cleared", "rng/1", "silence"),
        ("opened", "rng/2", "quality"),
    ]
    assert from_text(saved.baselines["rng/2"]).bits
    assert [each.receiver for each in saved.undelivered] == ["webhook"]
    boots = Boots(saved.key, saved.starts["rng/1"])
    boots.begin(0, Fair().surprise, 1e18)
    assert boots.feed(bytes(range(16)))


async def test_a_migration_keeps_the_rows(sample):
    before = await read(sample)
    schema.MIGRATIONS.append("CREATE TABLE later (a);")
    try:
        assert await read(sample) == before
    finally:
        schema.MIGRATIONS.pop()
    with pytest.raises(UserError, match="format version 2, from a newer"):
        await read(sample)


async def test_a_migration_that_fails_changes_nothing(sample):
    before = (sample / "state.sqlite").read_bytes()
    schema.MIGRATIONS.append("DROP TABLE boots; DROP TABLE no_such_table;")
    try:
        with pytest.raises(UserError):
            await read(sample)
    finally:
        schema.MIGRATIONS.pop()
    assert (sample / "state.sqlite").read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"some notes\n",
        lambda data: data[: len(data) // 2],
        lambda data: data[:80],
        lambda data: data[:4096] + random.Random(1).randbytes(len(data) - 4096),
        "PRAGMA application_id = 0",
        "PRAGMA journal_mode = WAL; PRAGMA user_version = 99",
        "DROP TABLE outbox",
        "UPDATE incidents SET kind = 'other'",
        "UPDATE incidents SET onset = 'soon'",
        "UPDATE incidents SET summary = CAST(x'ff' AS TEXT)",
        "UPDATE baselines SET baseline = '{}'",
        "UPDATE boots SET starts = '[3]'",
        "UPDATE secrets SET value = x'00'",
    ],
)
async def test_a_damaged_foreign_or_newer_file_is_left_as_it_is(sample, damage):
    file = sample / "state.sqlite"
    if callable(damage):
        file.write_bytes(damage(file.read_bytes()))
    else:
        run_sql(sample, damage)
    before = {path: path.read_bytes() for path in sample.iterdir()}
    with pytest.raises(UserError, match="is left as it is"):
        await read(sample)
    assert {path: path.read_bytes() for path in sample.iterdir()} == before


async def test_a_file_that_is_damaged_while_in_use_is_written_no_more(sample, caplog):
    opened = Store(sample)
    opened.open()
    await eventually(lambda: not opened.writer.status().pending)
    (sample / "state.sqlite").write_bytes(b"x" * 8192)
    opened.save_event(event("a"))
    await eventually(lambda: not opened.writer.status().up)
    assert "is damaged" in caplog.text
    assert (sample / "state.sqlite").read_bytes() == b"x" * 8192


async def test_two_cannot_share_a_folder(tmp_path):
    first = Store(tmp_path)
    first.open()
    with pytest.raises(UserError, match="another rngwatch"):
        await read(tmp_path)
    await first.close()
    await read(tmp_path)


async def test_only_the_owner_can_read_it(sample):
    sample.chmod(0o755)
    for folder in sample, sample / "new" / "deeper":
        await read(folder)
        modes = [stat.S_IMODE(path.stat().st_mode) for path in (folder, folder / "state.sqlite")]
        assert modes == [0o700, 0o600]
    sample.chmod(0o755)
    await read(sample)
    assert stat.S_IMODE(sample.stat().st_mode) == 0o755  # it now holds something of another's


async def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="it is not a folder"):
        await read(tmp_path / "file")


async def test_history_is_bounded_but_an_active_alarm_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "KEPT", 3)
    for ids in "abcd", "ef":
        opened = Store(tmp_path)
        if not opened.open().events:
            opened.save_event(event("active"))
        for id in ids:
            opened.save_event(event(id, cleared=4.0))
        await opened.close()
    assert (await read(tmp_path)).events == [event("active"), *(event(id, 4.0) for id in "def")]


async def test_the_records_of_absent_streams_are_bounded(tmp_path):
    opened = Store(tmp_path)
    records = Records(opened, opened.open(), limit=2)
    for name in "abcd":
        boots = records.take(name).boots
        boots.begin(0, Fair().surprise, 1e18)
        boots.feed(bytes(16))
        records.leave(name)
    await opened.close()
    assert list((await read(tmp_path)).starts) == ["c", "d"]


async def test_a_start_that_a_broker_may_send_again_is_saved_later(monkeypatch):
    monkeypatch.setattr(records_module, "ACKNOWLEDGED_WITHIN", 0.02)
    opened, saves = Store(None), []
    opened.save_starts = lambda name, starts: saves.append(len(starts))
    records = Records(opened, opened.open(), limit=2)
    boots = records.take("a").boots
    for byte in b"ab":
        boots.begin(0, Fair().surprise, 1e18)
        boots.feed(bytes([byte] * 16))
        records.save("a", may_come_again=True)
    assert not saves
    await eventually(lambda: saves == [1, 2])


async def test_what_waits_for_a_full_disk_does_not_pile_up(monkeypatch):
    monkeypatch.setattr(writer, "RETRY_SECONDS", 0.001)
    disk, full = {"old": 0}, True

    def write(changes):
        if full:
            raise OSError(28, "No space left on device")
        disk.update(changes)

    waiting = writer.Writer("test", write, disk)
    waiting.delete("old")
    for number in range(20):
        waiting.put(number, "value")
        waiting.delete(number - 1)
        failures = waiting.status().failures
        await eventually(lambda: waiting.status().failures > failures)  # noqa: B023
    full = False
    await waiting.close()
    assert disk == {"old": None, 19: "value"}
