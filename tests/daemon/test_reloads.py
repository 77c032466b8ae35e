"""A reload applies whole or not at all."""

import asyncio
import json
import socket

import pytest

from rngwatch.support.errors import UserError
from tests.programs import free_port
from tests.running import daemon_running, eventually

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


async def connected(port):
    async with asyncio.timeout(30):
        while True:
            try:
                return (await asyncio.open_connection(HOST, port))[1]
            except ConnectionRefusedError:
                await asyncio.sleep(0.01)
