"""The state file: its format, its limits, and what is never done to it."""

import errno
import json
import random
import sqlite3
import stat
import threading
from contextlib import closing
from pathlib import Path

import pytest

from rngwatch.analysis.alarms.alarm import Alarm, Cause
from rngwatch.analysis.models.baseline.file import from_text
from rngwatch.analysis.models.fair import Fair
from rngwatch.config.daemon import Limits
from rngwatch.config.state import StateSettings
from rngwatch.daemon.config import Config
from rngwatch.daemon.state import database, schema, store, writer
from rngwatch.daemon.state import record as record_module
from rngwatch.daemon.state.record import Record
from rngwatch.daemon.state.roster import Member
from rngwatch.daemon.state.store import Store
from rngwatch.status import Incident, IncidentEvent
from rngwatch.support.errors import UserError
from tests.running import ByHand, eventually

VERSIONS = range(1, len(schema.MIGRATIONS) + 1)


def run_sql(folder, script):
    with closing(sqlite3.connect(folder / "state.sqlite")) as connection:
        connection.executescript(f"PRAGMA synchronous = OFF; {script}")


def open_store(folder, **limits):
    return Store(Config(state=StateSettings(folder), limits=Limits(**limits)))


async def read(folder):
    opened = open_store(folder)
    await opened.close()
    return opened


def content(opened):
    records = [opened.open_record(name) for name in ("rng/1", "rng/2")]
    return opened.events, opened.undelivered, [(r.baseline, r.boots.starts) for r in records]


def database_status(opened):
    return next(opened.writers())


def boot(record, data=bytes(16)):
    record.boots.begin(0, Fair().surprise, 1e18)
    return record.boots.feed(data)


def event(id, cleared=None):
    alarm = Alarm("quality", "critical", "sign", 2, 1, "a sentence")
    incident = Incident(id, "'); DROP TABLE incidents; --\0\n", alarm, 1.0, 2.0, cleared)
    return IncidentEvent("cleared" if cleared else "opened", incident, 3.0)


def write_sample(folder, version):
    run_sql(folder, Path(__file__).with_name(f"version-{version}.sql").read_text())
    return folder


def layout(folder):
    with closing(sqlite3.connect(folder / "state.sqlite")) as connection:
        names = connection.execute("SELECT name FROM sqlite_schema ORDER BY name").fetchall()
        columns = [connection.execute(f"PRAGMA table_info({n})").fetchall() for (n,) in names]
        return connection.execute("PRAGMA user_version").fetchone(), names, columns


@pytest.fixture
def sample(tmp_path):
    return write_sample(tmp_path, 1)


@pytest.mark.parametrize("version", VERSIONS)
async def test_a_file_of_any_version_becomes_like_a_new_one_and_keeps_its_rows(tmp_path, version):
    before = content(await read(write_sample(tmp_path, version)))
    await read(tmp_path / "new")
    assert layout(tmp_path) == layout(tmp_path / "new")
    assert layout(tmp_path)[0] == (VERSIONS[-1],)
    assert before[0] and content(await read(tmp_path)) == before


async def test_alarms_that_ended_make_room_only_for_their_own_kind(sample, monkeypatch):
    monkeypatch.setattr(store, "KEPT", 1)
    opened = open_store(sample)
    for id in "ab":
        opened.notify(event(id, cleared=4.0))
    await opened.close()
    ended = [e.incident for e in (await read(sample)).events if e.incident.cleared]
    assert {(each.alarm.kind, each.id[0]) for each in ended} == {("silence", "1"), ("quality", "b")}


async def test_a_file_of_version_2_opens(tmp_path):
    saved = await read(write_sample(tmp_path, 2))
    assert saved.events[0].incident.alarm.causes == (
        Cause("critical", "repetition count", 1560, 1000, "stuck", 1.0, 9000),
        Cause("warning", "tone", 90000, 20000, "a tone", 0.01, None, 40.5),
    )
    assert saved.roster.members == {
        "rng/1": Member("mqtt://broker/rng/#", "rng/1"),
        "unit-7": Member("/dev/ttyACM0", "stick", "unit-7", retired=True, named=True),
    }


async def test_a_file_of_version_1_opens(sample):
    saved = await read(sample)
    assert [(e.change, e.incident.stream, e.incident.alarm.kind) for e in saved.events] == [
        ("cleared", "rng/1", "silence"),
        ("opened", "rng/2", "quality"),
    ]
    assert from_text(saved.open_record("rng/2").baseline).bits
    assert [each.receiver for each in saved.undelivered] == ["webhook"]
    assert boot(saved.open_record("rng/1"), bytes(range(16)))


async def test_a_migration_keeps_the_rows(sample):
    before = content(await read(sample))
    schema.MIGRATIONS.append("CREATE TABLE later (a);")
    try:
        assert content(await read(sample)) == before
    finally:
        schema.MIGRATIONS.pop()
    with pytest.raises(UserError, match=f"version {len(schema.MIGRATIONS) + 1}, from a newer"):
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
        lambda data: b"",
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


@pytest.mark.parametrize(
    "damage",
    [
        "DROP TABLE fleet",
        "UPDATE fleet SET retired = 'yes'",
        "UPDATE fleet SET channel = x'00'",
        "UPDATE incidents SET causes = '[{}]'",
    ],
)
async def test_damage_to_what_version_2_added_is_found(tmp_path, damage):
    run_sql(write_sample(tmp_path, 2), damage)
    with pytest.raises(UserError, match="is left as it is"):
        await read(tmp_path)


async def test_a_first_run_that_never_wrote_leaves_nothing_to_pass_for_damage(
    tmp_path, monkeypatch
):
    def interrupted(connection):
        connection.execute("CREATE TABLE secrets (half)")
        raise sqlite3.OperationalError

    with monkeypatch.context() as patch:
        patch.setattr(database, "migrate", interrupted)
        patch.setattr(writer, "RETRY_SECONDS", 0.2)
        patch.setattr(writer, "FLUSH_SECONDS", 0.2)
        await read(tmp_path)
    assert not (tmp_path / "state.sqlite").exists()
    await read(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["state.sqlite"]


@pytest.mark.parametrize("rest", [b"x" * 8192, b""], ids=["overwritten", "emptied"])
async def test_a_file_that_is_damaged_while_in_use_is_written_no_more(sample, caplog, rest):
    opened = open_store(sample)
    await eventually(lambda: not database_status(opened).pending)
    (sample / "state.sqlite").write_bytes(rest)
    opened.notify(event("a"))
    await eventually(lambda: not database_status(opened).up)
    assert "is damaged" in caplog.text
    assert (sample / "state.sqlite").read_bytes() == rest


async def test_two_cannot_share_a_folder(tmp_path):
    first = open_store(tmp_path)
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
        opened = open_store(tmp_path)
        if not opened.events:
            opened.notify(event("active"))
        for id in ids:
            opened.notify(event(id, cleared=4.0))
        await opened.close()
    assert (await read(tmp_path)).events == [event("active"), *(event(id, 4.0) for id in "def")]


async def test_the_records_of_absent_streams_are_bounded(tmp_path):
    opened = open_store(tmp_path, streams=2)
    for name in "abcd":
        boot(opened.open_record(name))
        opened.end_record(name, "forgotten")
    await opened.close()
    for each in opened, await read(tmp_path):
        assert [name for name in "abcd" if boot(each.open_record(name))] == ["c", "d"]


async def test_a_start_that_a_broker_may_send_again_is_saved_later(monkeypatch):
    monkeypatch.setattr(record_module, "ACKNOWLEDGED_WITHIN", 0.02)
    saves = []
    record = Record(b"key", put=lambda _, text: saves.append(len(json.loads(text))))
    for byte in b"ab":
        boot(record, bytes([byte] * 16))
        record.save(ByHand(outlives_daemon=True))
    assert not saves
    await eventually(lambda: saves == [1, 2])


@pytest.mark.parametrize("appears", [False, True])
async def test_a_disk_that_is_full_at_the_start_is_used_later(sample, monkeypatch, appears):
    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(writer, "RETRY_SECONDS", 0.01)
    folder = sample if appears else sample / "new"
    before = (await read(sample)).events
    with monkeypatch.context() as full:
        full.setattr(database, "lock", no_space)
        opened = open_store(folder)
        opened.notify(event("a"))
        await eventually(lambda: not database_status(opened).up)
    failures = database_status(opened).failures
    await eventually(lambda: (now := database_status(opened)).up or now.failures > failures + 1)
    monkeypatch.undo()
    await opened.close()
    assert (await read(folder)).events == (before if appears else [event("a")])


async def test_a_disk_that_hangs_does_not_keep_the_daemon_from_stopping(
    tmp_path, monkeypatch, caplog
):
    answers = threading.Event()
    monkeypatch.setattr(database, "write", lambda *_: answers.wait(30))
    monkeypatch.setattr(writer, "FLUSH_SECONDS", 0.01)
    monkeypatch.setattr(writer, "RETRY_SECONDS", 0.01)
    await open_store(tmp_path).close()
    answers.set()
    assert "stopping with changes unsaved: 1" in caplog.text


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
    await eventually(lambda: not waiting.status().pending)
    await waiting.close()
    assert disk == {"old": None, 19: "value"}
