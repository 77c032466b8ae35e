"""What a daemon in this process remembers: between boots of a device, and between its own runs."""

import json
import stat

import pytest

from rngwatch.daemon.state import database, excerpts
from rngwatch.daemon.state.starts import Arrivals
from rngwatch.support.errors import UserError
from tests.daemon.test_gate import open_reader, read_all
from tests.judging import fair_bytes
from tests.noise import biased
from tests.receivers import webhook
from tests.running import daemon_running, eventually

START = fair_bytes(400, "start")
LEARNED = 2**19


def fair(seed, size):
    return fair_bytes(size, seed)


def noise(seed, ones, bits=LEARNED):
    return biased(bits, ones, seed)


def config(top=None, **defaults):
    return json.dumps(
        {"state": "state", "defaults": {"format": "binary", **defaults}, **(top or {})}
    )


async def connect(running, *chunks):
    """One connection of the stream `a`, and its status afterwards."""
    connection = running.intake.connect("a")
    for chunk in chunks:
        await connection.send(chunk)
    connection.close()
    return await running.until("a")


def faults(status):
    return [each.alarm.predictor for each in status.active if each.alarm.kind == "quality"]


def stored(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


async def test_a_repeated_boot_is_seen_without_state_and_stays_an_alarm_until_a_reset():
    # Too short for the large table of repeats, and too far back for the small one.
    start = START[:20]
    async with daemon_running(config({"state": None}, hold=0)) as running:
        assert not faults(await connect(running, start, fair(1, 2**18)))
        status = await connect(running, start, fair(2, 2**19))
        assert faults(status) == ["boot"]
        assert status.active[0].alarm.onset_bit == 8 * (20 + 2**18)
        running.daemon._tick()
        assert faults(running.daemon.status("a"))
        await connect(running, fair(3, 2**19))
        running.daemon._tick()
        assert faults(running.daemon.status("a")) == ["boot"]
        running.daemon.reset("a")
        assert (await connect(running, fair(4, 2**17))).state == "healthy"
    assert [event.change for event in running.events] == ["opened", "reset"]


@pytest.mark.parametrize("same_run", [True, False])
async def test_a_fixed_seed_is_not_forgiven_when_its_replay_goes_on_after_a_cut(tmp_path, same_run):
    output, text = fair("fixed seed", 3 * 2**20), config(hold=0)
    async with daemon_running(text, tmp_path) as running:
        await connect(running, output[: 2**19 if same_run else 400])
        assert "boot" in faults(await connect(running, output[: 2**18]))
        if same_run:
            await connect(running, output[2**18 :])
            running.daemon._tick()
    async with daemon_running(text, tmp_path) as later:
        await connect(later, output[2**19 : 2**20])
        await connect(later, output[2**20 :])
        later.daemon._tick()
        assert "boot" in faults(later.daemon.status("a"))
    assert "cleared" not in {event.change for event in running.events + later.events}


async def test_a_source_that_begins_stuck_twice_is_called_stuck_and_can_recover():
    async with daemon_running(config({"state": None}, hold=0)) as running:
        await connect(running, bytes(400))
        await connect(running, bytes(400), fair(1, 2**19))
        await running.until("a", lambda status: not status.active)
    assert "boot" not in {event.incident.alarm.predictor for event in running.events}


async def test_a_restart_by_sequence_number_is_a_boot():
    async with daemon_running(config({"state": None}, sequence_bytes=2)) as running:
        for boot in range(2):
            assert not running.events
            for number in range(300):
                data = fair(f"{boot} {number}", 1000) if number else START[:20]
                running.intake.deliver("a", number.to_bytes(2) + data)
            status = await running.until("a")
        assert faults(status) == ["boot"]


async def test_a_silence_is_a_boot_but_a_redelivery_after_one_is_not():
    async with daemon_running(config({"state": None}, silence_timeout=0.05, hold=0)) as running:

        async def after_silence(*messages):
            await running.until("a", lambda status: status.state == "silent")
            for message in messages:
                running.intake.deliver("a", message)
            return await running.until("a")

        running.intake.deliver("a", START[:20])
        assert not faults(await after_silence(START[:20], *(fair(n, 2000) for n in range(100))))
        await eventually(lambda: running.daemon.status("a").state == "silent")
        assert faults(await after_silence(START[:20])) == ["boot"]


def test_only_an_unusual_pause_is_taken_for_a_boot():
    arrivals = Arrivals()
    steady = [arrivals.hear(now, 60) for now in range(100, 200, 5)]
    assert steady[0] is True and set(steady[5:]) == {None}
    assert [arrivals.hear(now, 60) for now in (205, 235, 300)] == [None, False, True]


@pytest.mark.parametrize("act", [None, "reset", "retire"])
async def test_a_boot_is_known_in_the_next_run_unless_the_operator_said_so(tmp_path, act):
    async with daemon_running(config(), tmp_path) as running:
        await connect(running, START)
        if act:
            getattr(running.daemon, act)("a")
    async with daemon_running(config(), tmp_path) as running:
        assert faults(await connect(running, START[3:])) == ([] if act else ["boot"])


async def test_alarms_and_their_history_are_back_before_a_stream_speaks(tmp_path):
    async with daemon_running(config(), tmp_path) as before:
        await connect(before, bytes(100))
        before.daemon.reset("a")
        await connect(before, bytes(100))
    async with daemon_running(config(hold=0), tmp_path) as after:
        after.daemon._tick()
        assert after.daemon.status("a").active == before.daemon.status("a").active != []
        assert after.daemon.history.latest() == before.daemon.history.latest()
    assert [event.change for event in after.daemon.history.latest()] == ["opened", "reset"]
    assert not after.events


async def test_an_event_and_its_notifications_are_one_transaction(tmp_path, monkeypatch):
    written, write = [], database.write

    def noting(connection, changes):
        written.append([table for (table, _), row in changes.items() if row])
        write(connection, changes)

    monkeypatch.setattr(database, "write", noting)
    async with webhook() as hook:
        hook.status = 500
        streams = [f"s{number}" for number in range(250)]
        text = config({"streams": streams, "notify": {"webhook": hook.url}}, silence_timeout=0.05)
        async with daemon_running(text, tmp_path) as running:
            await eventually(lambda: len(running.events) == len(streams))
    events = [tables.count("incidents") for tables in written]
    assert [tables.count("outbox") for tables in written] == events
    assert sum(events) == len(streams)


async def test_a_file_that_is_read_again_is_no_boot(tmp_path):
    (tmp_path / "capture").write_bytes(START)
    for _ in range(2):
        text = config({"sources": [{"url": "capture", "name": "a"}]})
        async with daemon_running(text, tmp_path) as running:
            await running.until("a", lambda status: status.analysed_bytes)
        assert not running.events


async def test_a_faulty_source_is_not_learned_as_normal_until_it_is_reset(tmp_path):
    text = config(learn=LEARNED)
    async with daemon_running(text, tmp_path) as running:
        assert (await connect(running, noise(1, 0.3), noise(2, 0.3))).state == "healthy"
    async with daemon_running(text, tmp_path) as running:
        status = await connect(running, noise(3, 0.3, 2**15))
        assert (status.state, status.progress.learning) == ("healthy", None)
        assert faults(await connect(running, noise(4, 0.1)))
        running.daemon.reset("a")
    async with daemon_running(text, tmp_path) as running:
        assert (await connect(running, noise(5, 0.1, 2**15))).state == "learning"


async def test_a_reload_does_not_learn_anew_even_without_state():
    async with daemon_running(config({"state": None}, learn=LEARNED)) as running:
        await connect(running, noise(1, 0.3))
        await running.daemon.reload(running.config(config({"state": None}, learn=LEARNED, depth=4)))
        assert faults(await connect(running, noise(2, 0.1, 2**16)))


async def test_a_reload_cannot_move_the_state(tmp_path):
    async with daemon_running(config(), tmp_path) as running:
        with pytest.raises(UserError, match="needs a restart"):
            await running.daemon.reload(running.config(config({"state": "other"})))


@pytest.mark.parametrize("keep_bytes", [None, 1000])
async def test_raw_bytes_are_stored_only_on_request(tmp_path, keep_bytes):
    marker = b"MARKER-0123456789-abcdef"
    async with webhook() as hook:
        text = config({"keep_bytes": keep_bytes, "notify": {"webhook": [hook.url, hook.url]}})
        hook.answers = [500] * 2
        async with daemon_running(text, tmp_path) as running:
            for _ in range(2):
                await connect(running, marker * 20)
            await hook.until(2)
    sent, kept = json.dumps(hook.taken).encode(), stored(tmp_path)
    assert (marker in kept) == bool(keep_bytes)
    for form in marker[:6], marker[:6].hex().encode(), b"TUFSS0VS":
        assert form not in sent and (keep_bytes or form not in kept)


async def test_the_bytes_on_each_side_of_an_alarm_are_kept_and_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(excerpts, "KEPT_FILES", 2)
    for seed in range(3):
        if seed:
            (tmp_path / "state" / "alarms" / ".cut-short.bin.draft").write_bytes(b"raw")
        data = fair(seed, 1500) + bytes(30) + fair(10 + seed, 1500)
        async with daemon_running(config({"keep_bytes": 1000}), tmp_path) as running:
            for at in range(0, len(data), 700):
                running.intake.deliver(f"s{seed}", data[at : at + 700])
                status = await running.until(f"s{seed}")
    (incident,) = status.active
    files = list((tmp_path / "state" / "alarms").iterdir())
    (file,) = [file for file in files if incident.id in file.name]
    first = incident.alarm.at_bit // 8 - 1000
    assert file.name.endswith(f"-from-bit-{8 * first}.bin")
    assert file.read_bytes() == data[first : first + 2000]
    assert (len(files), stat.S_IMODE(file.stat().st_mode)) == (2, 0o600)
    assert stat.S_IMODE(file.parent.stat().st_mode) == 0o700


async def test_a_reboot_on_an_open_link_is_known_in_the_next_run_and_does_not_pass(tmp_path):
    output, text = fair("stick", 30_000), config(forward="pipe")
    async with daemon_running(text, tmp_path) as running:
        await connect(running, output[:20_000])
    async with daemon_running(text, tmp_path) as running:
        reader = open_reader(tmp_path)
        assert faults(await connect(running, output[20_000:], output[:20_000])) == ["boot"]
        assert output[32:64] not in read_all(reader)
