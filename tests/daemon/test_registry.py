"""Which streams a daemon watches: across its restarts, and at the word of its operator."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest

from rngwatch.daemon.state.roster import Member, Roster
from rngwatch.outputs.web.documents import stream_summary
from tests.judging import fair_bytes
from tests.running import daemon_running, eventually


def config(streams=None, **defaults):
    return json.dumps({"state": "state", "defaults": defaults, "streams": streams})


def send(running, channel, device, seed=0, size=4096):
    data = fair_bytes(size, f"{device or channel} {seed}")
    record = json.dumps({"device": device, "data": data.hex()}).encode()
    running.intake.deliver(channel, record if device else data)
    return running.until(device or channel)


async def states(running):
    return {stream.name: stream.state for stream in (await running.daemon.snapshot()).streams}


@asynccontextmanager
async def with_a_port(text, folder):
    """A daemon whose source opens as a serial port does, before any data."""
    async with daemon_running(text, folder) as running:
        running.intake.expect("stick")
        running.intake.connect("stick")
        yield running


@pytest.mark.parametrize("device", [None, "unit-7"])
async def test_a_device_that_dies_during_a_restart_is_missed_by_its_own_timeout(tmp_path, device):
    text = config({"rng/d*": {"silence_timeout": 0.2}})
    async with daemon_running(config(), tmp_path) as running:
        await send(running, "rng/dead", device)
        await send(running, "rng/alive", None)
    dead = device or "rng/dead"
    async with daemon_running(text, tmp_path) as running:
        assert (await states(running))["rng/alive"] == "unchecked"
        await send(running, "rng/alive", None, seed=1)
        status = await running.until(dead, lambda status: status.active)
        assert await states(running) == {dead: "silent", "rng/alive": "healthy"}
        assert status.source == "by-hand://"


async def test_a_stream_that_was_forgotten_or_lost_its_source_is_not_missed(tmp_path):
    (tmp_path / "capture").write_bytes(fair_bytes(100))
    text = json.loads(config({"left*": {"silence_timeout": 0.1, "forget_after": 0.1}}))
    text["sources"] = [{"url": "capture", "name": "file"}]
    async with daemon_running(json.dumps(text), tmp_path) as running:
        running.intake.deliver("left", fair_bytes(100, 1))
        await eventually(lambda: not running.daemon.status("left"))
        assert running.daemon.status("file")
    async with daemon_running(config(), tmp_path) as running:
        assert not await states(running)


async def test_a_ports_dead_device_is_one_silence_and_is_never_forgotten(tmp_path):
    async with with_a_port(config(), tmp_path) as running:
        await send(running, "stick", "unit-7")
    async with with_a_port(config(silence_timeout=0.3, forget_after=0.3), tmp_path) as running:
        await running.until("unit-7", lambda status: status.active)
        running.daemon._tick()
        assert await states(running) == {"unit-7": "silent"}


@pytest.mark.parametrize("banner", [b"", b"ready\r\n"])
async def test_a_device_with_its_sources_name_keeps_its_alarm_and_its_boots(tmp_path, banner):
    async def boot():
        async with with_a_port(config(), tmp_path) as running:
            running.intake.deliver("stick", banner)
            status = await send(running, "stick", "stick")
            assert list(await states(running)) == ["stick"]
        assert "retired" not in {event.change for event in running.events}
        return [(each.id, each.alarm.predictor) for each in status.active]

    first, second, third = await boot(), await boot(), await boot()
    assert (first, second[0][1], third) == ([], "boot", second)


async def test_a_device_id_ends_no_alarm_of_the_stream_that_had_its_channel(tmp_path):
    async with with_a_port(config(), tmp_path) as running:
        running.intake.deliver("stick", bytes(1000))
    async with with_a_port(config(), tmp_path) as running:
        await send(running, "stick", "unit-7")
        assert await states(running) == {"stick": "alarm", "unit-7": "healthy"}


@pytest.mark.parametrize(
    ("device", "streams"), [(None, None), (None, ["stick"]), ("stick", None), ("unit-7", None)]
)
async def test_a_retired_stream_stays_retired_until_it_sends(tmp_path, device, streams):
    name = device or "stick"
    async with with_a_port(config(streams), tmp_path) as running:
        await send(running, "stick", device)
        running.daemon.retire(name)
        running.intake.connected["stick"].close()
        running.intake.connect("stick")
        assert not await states(running)
    async with with_a_port(config(streams, silence_timeout=0.01), tmp_path) as running:
        await asyncio.sleep(0.02)
        running.daemon._tick()
        assert not await states(running)
        await running.daemon.reload(running.config(config(streams)))
        await send(running, "stick", device)
        assert await states(running) == {name: "healthy"}
    assert not running.events
    async with daemon_running(config(), tmp_path) as running:
        assert await states(running) == {name: "unchecked"}


async def test_a_retired_stream_is_expected_again_once_it_is_newly_named(tmp_path):
    async with daemon_running(config(["a"]), tmp_path) as running:
        running.daemon.retire("a")
    for streams, expected in (["a"], []), ([], []), (["a"], ["a"]):
        async with daemon_running(config(streams), tmp_path) as running:
            assert list(await states(running)) == expected


def test_the_retired_are_bounded_and_push_out_no_one_else():
    saved = {}
    roster = Roster({"live": Member("source", "topic")}, saved.__setitem__)
    for name in "abc":
        roster.put(name, Member("source", name, name, retired=True))
    roster.trim(2)
    assert (list(roster.members), saved["a"]) == (["live", "b", "c"], None)
    assert [roster.has_devices("source", name) for name in roster.members] == [False, True, True]
    assert not roster.has_devices("source", "a")


async def test_only_listed_devices_are_accepted_and_the_others_counted(tmp_path):
    text = config(["unit-7", "lab-*"], only_listed_devices=True)
    async with daemon_running(text, tmp_path) as running:
        for device in "unit-7", "lab-1":
            await send(running, "topic", device)
        for _ in range(3):
            running.intake.deliver("topic", b'{"device": "unit-8", "data": "00ff"}')
        assert await states(running) == {"lab-1": "healthy", "unit-7": "healthy"}
        assert (await running.scrape()).total("refused_total", reason="unlisted_device") == 3
        await running.daemon.reload(running.config(config(["unit-7"], only_listed_devices=True)))
        assert list(await states(running)) == ["unit-7"]
    async with daemon_running(config(only_listed_devices=True), tmp_path) as running:
        assert not await states(running)


async def test_a_refused_device_leaves_its_source_expected(tmp_path):
    async with daemon_running(config(["unit-*"], only_listed_devices=True), tmp_path) as running:
        running.intake.expect("port")
        running.intake.deliver("port", json.dumps({"device": "stranger", "data": "00"}).encode())
        assert (await running.daemon.snapshot()).sources[0].refused == {"unlisted_device": 1}
        assert await states(running) == {"port": "unchecked"}


async def test_the_streams_of_a_source_that_is_down_are_unchecked():
    async with daemon_running() as running:
        running.intake.deliver("failed", bytes(1000))
        await running.until("failed")
        await send(running, "a", None)
        running.intake.set_up(False, "unplugged")
        assert await states(running) == {"a": "unchecked", "failed": "alarm"}
        assert stream_summary(running.daemon.status("a"))["summary"] == "its source is down"
        running.intake.set_up(True)
        assert running.daemon.status("a").state == "healthy"


async def test_an_alarm_that_comes_and_goes_between_two_scrapes_is_counted():
    async with daemon_running("defaults: {silence_timeout: 0.4, hold: 0}") as running:
        await send(running, "a", None)
        for seed in 1, 2:
            await running.until("a", lambda status: status.active)
            await send(running, "a", None, seed)
            await running.until("a", lambda status: not status.active)
        await running.daemon.reload(running.config(""))
        scrape = await running.scrape()
    names = "alarm_active", "alarms_total", "alarm_reopenings_total"
    assert [scrape.total(name, kind="silence") for name in names] == [0, 1, 1]


async def in_transport_alarm(running, *names):
    for name in names:
        await running.until(name, lambda status: status.active)
    streams = (await running.daemon.snapshot()).streams
    return {each.name for each in streams if "lost" in each.transport_events}


async def test_a_loss_concerns_every_device_on_its_topic_and_no_other(tmp_path):
    async with daemon_running(config(), tmp_path) as running:
        for channel, device in ("rack", "a"), ("rack", "b"), ("shelf", "c"):
            await send(running, channel, device)
        running.intake.lost("rack", "the broker dropped some")
        assert await in_transport_alarm(running, "a", "b") == {"a", "b"}


async def test_a_loss_during_a_restart_concerns_the_streams_of_the_last_run(tmp_path):
    async with daemon_running(config(), tmp_path) as running:
        await send(running, "rack", "a")
        await send(running, "plain", None)
    async with daemon_running(config(), tmp_path) as running:
        running.intake.lost(None, "the broker kept nothing")
        assert await in_transport_alarm(running, "a", "plain") == {"a", "plain"}
