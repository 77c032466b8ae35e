"""A reload applies whole or not at all, and a stream outlasts a change of its source."""

import asyncio
import json
import os
import socket

import pytest

from rngwatch.cli.serving import reload
from rngwatch.daemon.senders import Sender, successors
from rngwatch.outputs.web.access import Access
from rngwatch.outputs.web.notices import notices
from rngwatch.support.errors import UserError
from tests.daemon.test_gate import read_all
from tests.judging import fair_bytes
from tests.programs import free_port
from tests.running import daemon_running, eventually
from tests.sources.recording import source

HOST = "127.0.0.1"


def config(*sources, **more):
    return json.dumps({"sources": [{"url": url, "name": "a"} for url in sources], **more})


async def sources_up(running):
    return {source.name: source.up for source in (await running.daemon.snapshot()).sources}


async def send(running, writer):
    before = running.daemon.status("a").analysed_bytes
    writer.write(bytes(100))
    return await running.until("a", lambda status: status.analysed_bytes > before)


@pytest.mark.parametrize("obstacle", ["tcp", "udp", "unix", "folder", "certificate", "pipe"])
async def test_what_cannot_start_disturbs_no_connection_and_ends_no_alarm(tmp_path, obstacle):
    port = free_port()
    (tmp_path / "file").touch()
    with socket.create_server((HOST, 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind((HOST, 0))
        text = {
            "tcp": config(f"tcp://{HOST}:{tcp.getsockname()[1]}"),
            "udp": config(f"udp://{HOST}:{udp.getsockname()[1]}"),
            "unix": config(f"unix://{tmp_path}/file"),
            "folder": config(f"unix://{tmp_path}/none/socket"),
            "certificate": config(f"tls://{HOST}:{free_port()}?cert_file=file"),
            "pipe": config(streams={"b": {"forward": "pipe"}, "c": {"forward": "file"}}),
        }[obstacle]
        async with daemon_running(config(f"tcp://{HOST}:{port}"), tmp_path) as running:
            _, writer = await asyncio.open_connection(HOST, port)
            (incident,) = (await send(running, writer)).active
            before, new = (running.daemon.config, await sources_up(running)), running.config(text)
            with pytest.raises(UserError):
                await running.daemon.reload(new)
            assert (running.daemon.config, await sources_up(running)) == before
            assert not running.daemon._registry.outlets
            assert [each.id for each in (await send(running, writer)).active] == [incident.id]
            writer.close()


async def test_a_listener_that_made_way_in_vain_listens_again(tmp_path):
    port = free_port()
    async with daemon_running(config(f"tcp://{HOST}:{port}"), tmp_path) as running:
        new = running.config(config(f"tls://{HOST}:{port}?cert_file=missing"))
        with pytest.raises(UserError, match="missing"):
            await running.daemon.reload(new)
        writer = await connected(port)
        assert (await send(running, writer)).source == f"tcp://{HOST}:{port}"
        writer.close()


@pytest.mark.parametrize("url", ["tcp://localhost:{}", "tcp://127.0.0.1:{}?max_connections=5"])
async def test_a_listener_may_take_the_port_of_one_that_leaves(url):
    port = free_port()
    async with daemon_running(config(f"tcp://{HOST}:{port}")) as running:
        await running.daemon.reload(running.config(config(url.format(port))))
        writer = await connected(port)
        await eventually(lambda: running.daemon.status("a"))
        assert url.format(port).startswith((await send(running, writer)).source)
        writer.close()


def listeners(**ports):
    sources = [
        {"url": f"tcp://{HOST}:{port}", "name": name, "forward": name}
        for name, port in ports.items()
    ]
    return json.dumps({"state": "state", "sources": sources})


def open_pipe(path):
    return os.open(path, os.O_RDONLY | os.O_NONBLOCK)


async def judged(running, name, port, data):
    """Send on a new connection, and return the stream's status and the open connection."""
    total = running.daemon.status(name).analysed_bytes + len(data)
    writer = await connected(port)
    writer.write(data)
    return await running.until(name, lambda status: status.analysed_bytes == total), writer


def quality(status):
    return [each.id for each in status.active if each.alarm.kind == "quality"]


@pytest.mark.parametrize("change", ["move", "swap"])
@pytest.mark.parametrize("by", ["reload", "restart"])
async def test_named_listeners_keep_their_alarms_and_pipes_on_other_ports(tmp_path, change, by):
    old = {"bad": free_port(), "good": free_port()}
    new = {"bad": old["good"], "good": old["bad"] if change == "swap" else free_port()}

    async def goes_on(running):
        pipes = {name: open_pipe(tmp_path / name) for name in new}
        for name, port in new.items():
            status, writer = await judged(running, name, port, data := fair_bytes(4096, name))
            writer.close()
            assert status.source == f"tcp://{HOST}:{port}" and status.transport_events["lost"]
            assert quality(status) == (alarm if name == "bad" else [])
            assert read_all(pipes[name])[-4096:] == (b"" if name == "bad" else data)
        assert [each.name for each in (await running.daemon.snapshot()).streams] == [*new]

    async with daemon_running(listeners(**old), tmp_path) as running:
        bad, first = await judged(running, "bad", old["bad"], bytes(4096))
        _, second = await judged(running, "good", old["good"], fair_bytes(4096))
        assert (alarm := quality(bad))
        if by == "reload":
            await running.daemon.reload(running.config(listeners(**new)))
            await goes_on(running)
        first.close()
        second.close()
    if by == "restart":
        async with daemon_running(listeners(**new), tmp_path) as running:
            await goes_on(running)


@pytest.mark.parametrize("device", [None, "a", "unit-7"])
async def test_a_boot_is_remembered_across_a_change_of_the_kind_of_source(tmp_path, device):
    name, port, data = device or "a", free_port(), fair_bytes(4096)
    record = json.dumps({"device": device, "data": data.hex()}).encode() + b"\n"
    async with daemon_running(config(f"unix://{tmp_path}/socket"), tmp_path) as running:
        _, first = await asyncio.open_unix_connection(tmp_path / "socket")
        first.write(record + record[:5] if device else data)
        await running.until(name, lambda status: status.progress.bits)
        await running.daemon.reload(running.config(config(f"tcp://{HOST}:{port}")))
        second = await connected(port)
        other = json.dumps({"device": device, "data": data[:2048].hex()}).encode() + b"\n"
        second.write(other if device else data)
        await running.until(name, quality)
        assert [each.name for each in (await running.daemon.snapshot()).streams] == [name]
        first.close()
        second.close()


async def test_a_renamed_source_takes_its_pipe_along(tmp_path):
    port, defaults = free_port(), {"forward": "pipe"}
    text = config(f"tcp://{HOST}:{port}", defaults=defaults)
    async with daemon_running(text, tmp_path) as running:
        await running.daemon.reload(running.config(text.replace('"a"', '"b"')))
        assert (await running.until("b")).gate.shut_for != "taken"
        assert not running.daemon.status("a")


@pytest.mark.parametrize(
    ("before", "after", "channel", "device", "heir"),
    [
        (["mqtt://a/rng/#"], ["mqtt://b/rng/#"], "rng/1", None, ("mqtt://b/rng/#", "rng/1")),
        (["mqtt://a/rng/1"], ["mqtt://a/rng/+"], "rng/1", "7", ("mqtt://a/rng/+", "rng/1")),
        (["mqtt://a/rng/#"], ["mqtt://b/other/#"], "rng/1", None, None),
        (["nats://a/x"], ["/dev/stick?name=x"], "x", None, ("/dev/stick", "x")),
        (["tcp://a:1"], ["udp://a:2"], "::1#2", None, ("udp://a:2", "::1#2")),
        (["tcp://a:1", "tcp://a:2"], ["tcp://a:2"], "::1", None, None),
        (
            ["tcp://a:1?name=x"],
            ["tcp://a:1", "tcp://a:2?name=x"],
            "x#2",
            None,
            ("tcp://a:2", "x#2"),
        ),
        (["tcp://a:1?name=x"], ["tcp://a:1"], "x", None, None),
        (["tcp://a:1?name=x"], ["tcp://a:1?name=y"], "x", "7", ("tcp://a:1", "y")),
        (["/dev/stick"], ["/dev/stick"], "/by-id/gone", "7", ("/dev/stick", "/by-id/gone")),
    ],
)
def test_a_stream_goes_to_the_source_that_has_its_channel(before, after, channel, device, heir):
    earlier, sources = ({each.name: each for each in map(source, urls)} for urls in (before, after))
    sender = Sender(next(iter(earlier)), channel, device)
    successor = successors({"stream": sender}, sources, earlier).get("stream", sender)
    assert successor == (heir and Sender(*heir, device))


async def test_a_stream_keeps_its_gates_totals_with_another_pipe_or_none(tmp_path, caplog):
    def pipes(**names):
        return json.dumps({"streams": {name: {"forward": pipe} for name, pipe in names.items()}})

    async with daemon_running(pipes(a="read", b="unread"), tmp_path) as running:
        first = open_pipe(tmp_path / "read")
        for name in "ab":
            running.intake.deliver(name, fair_bytes(5000, name))
            await running.until(name)
        await running.daemon.reload(running.config(pipes(a="unread", b="read")))
        a, b = map(running.daemon.status, "ab")
        assert (a.forwarded_bytes, a.gate.withheld) == (4096, {"unjudged": 904})
        assert (b.forwarded_bytes, b.gate.withheld) == (0, {"unjudged": 904, "no_reader": 4096})
        second = open_pipe(tmp_path / "unread")
        running.daemon._tick()
        assert (read_all(first), read_all(second)) == (fair_bytes(5000, "a")[:4096], b"")
        await running.daemon.reload(running.config(""))
    assert "bytes not forwarded: no_reader 4,096, unjudged 904" in caplog.text
    assert "takes" not in caplog.text


async def test_a_gate_is_shut_while_its_source_is_down(tmp_path):
    async with daemon_running("defaults: {forward: pipe}", tmp_path) as running:
        reader = open_pipe(tmp_path / "pipe")
        running.intake.deliver("a", fair_bytes(4096))
        await running.until("a", lambda status: not status.gate.shut_for)
        running.intake.set_up(False, "another replica is reading")
        assert (await running.scrape()).total("gate_shut", reason="source_down") == 1
        running.intake.set_up(True)
        assert not running.daemon.status("a").gate.shut_for
        os.close(reader)


async def test_a_refusal_gives_its_reason_and_no_secret():
    async def told(load):
        await reload(running.daemon, Access(running.daemon.config.daemon), load)
        return [notice.text for notice in notices(await running.daemon.snapshot())]

    async with daemon_running() as running:
        (text,) = await told(lambda: running.config(config("mqtt://ann:s3cret@host:1")))
        assert "expected a topic" in text and "s3cret" not in text
        (text,) = await told(lambda: int("s3cret"))
        assert "a bug" in text and "s3cret" not in text
        assert not await told(lambda: running.config(""))


async def connected(port):
    async with asyncio.timeout(30):
        while True:
            try:
                return (await asyncio.open_connection(HOST, port))[1]
            except ConnectionRefusedError:
                await asyncio.sleep(0.01)
