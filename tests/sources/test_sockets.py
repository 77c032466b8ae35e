import asyncio
import os
import socket
import ssl
import struct
from contextlib import suppress

import pytest

from rngwatch.sources import handover
from rngwatch.support.errors import UserError
from tests.programs import free_port
from tests.sources.recording import running, until

HOST = "127.0.0.1"
TCP_REPAIR = 19


@pytest.fixture
def port():
    return free_port()


def sender(port, data=b""):
    connection = socket.create_connection((HOST, port))
    connection.sendall(data)
    return connection


def send_with_tls(port, context, data):
    with context.wrap_socket(sender(port), server_hostname=HOST) as connection:
        connection.sendall(data)


async def test_a_sender_that_reconnects_at_once_keeps_its_stream(port):
    parts = [os.urandom(50_000) for _ in range(10)]
    async with running(f"tcp://:{port}") as intake:
        intake.flowing.clear()
        sender(port).close()  # a health check
        for part in parts:
            sender(port, part).close()
        await asyncio.sleep(0.1)
        intake.flowing.set()
        await intake.holds({HOST: b"".join(parts)})
        await until(lambda: intake.closed == [HOST] * 10)


async def test_two_live_senders_are_not_merged(port, monkeypatch):
    monkeypatch.setattr(handover, "HANDOVER_SECONDS", 0.05)
    async with running(f"tcp://{HOST}:{port}?name=tray") as intake:
        with sender(port, b"a") as first, sender(port, b"b") as second:
            await intake.holds({"tray": b"a", "tray#2": b"b"})
            first.send(b"a"), second.send(b"b")
            await intake.holds({"tray": b"aa", "tray#2": b"bb"})
        assert intake.expected == ["tray"]


async def test_a_second_sender_stays_apart_when_the_first_leaves(port, monkeypatch):
    monkeypatch.setattr(handover, "_IDLE_SECONDS", 60)
    async with running(f"tcp://{HOST}:{port}") as intake:
        with sender(port, b"a") as first:
            await intake.holds({HOST: b"a"})
            with sender(port) as second:
                await asyncio.sleep(0.1)
                first.close()
                await until(lambda: intake.closed)
                second.send(b"b")
                await intake.holds({HOST: b"a", f"{HOST}#2": b"b"})


async def test_a_device_that_reboots_gets_its_name_back(port):
    async with running(f"tcp://{HOST}:{port}") as intake:
        with sender(port, b"before") as device:
            await intake.holds({HOST: b"before"})
            await asyncio.sleep(1.1)  # the least idle time at which the kernel will probe
            try:
                device.setsockopt(socket.IPPROTO_TCP, TCP_REPAIR, 1)  # closes without a word
            except OSError:
                # Without the privilege for that, a reset is the nearest thing.
                device.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        with sender(port, b"after"):
            await intake.holds({HOST: b"beforeafter"})


async def test_a_full_buffer_holds_the_sender_back_and_loses_nothing(port):
    data = os.urandom(32_000_000)
    async with running(f"tcp://{HOST}:{port}") as intake:
        intake.flowing.clear()
        sending = asyncio.create_task(asyncio.to_thread(lambda: sender(port, data).close()))
        await asyncio.sleep(0.3)
        assert not sending.done()
        intake.flowing.set()
        await intake.holds({HOST: data})


async def test_connections_past_the_limit_are_closed_and_counted(port):
    async with running(f"tcp://{HOST}:{port}", max_connections=1) as intake:
        with sender(port, b"a") as first, sender(port) as second:
            await until(lambda: intake.refused == ["too_many_connections"])
            assert second.recv(1) == b""
            first.send(b"b")
            await intake.holds({HOST: b"ab"})


@pytest.mark.parametrize("scheme", ["tcp", "udp"])
async def test_a_port_in_use_is_a_clear_error(port, scheme):
    url = f"{scheme}://{HOST}:{port}"
    async with running(url):
        with pytest.raises(UserError, match=f"cannot listen on {url}: Address already in use"):
            async with running(url):
                pass


async def test_tls_with_client_certificates(port, certificates):
    data = os.urandom(2_000_000)
    files = {"cert_file": certificates.server, "ca_file": certificates.authority}
    async with running(f"tls://{HOST}:{port}", **files) as intake:
        sender(port, b"plain text\r\n").close()
        with suppress(ssl.SSLError, ConnectionError):
            await asyncio.to_thread(send_with_tls, port, certificates.client_tls(), b"stranger")
        await until(lambda: intake.refused == ["handshake_failed"] * 2)
        await asyncio.to_thread(send_with_tls, port, certificates.client_tls(True), data)
        await intake.holds({HOST: data})


async def test_tls_loses_no_tail_when_the_sender_closes_during_back_pressure(port, certificates):
    data = os.urandom(1_200_000)
    async with running(f"tls://{HOST}:{port}", cert_file=certificates.server) as intake:
        intake.flowing.clear()
        arguments = (port, certificates.client_tls(), data)
        sending = asyncio.create_task(asyncio.to_thread(send_with_tls, *arguments))
        await asyncio.wait([sending], timeout=0.3)
        await asyncio.sleep(0.1)
        intake.flowing.set()
        await intake.holds({HOST: data})


async def test_a_missing_certificate_is_a_clear_error(port):
    with pytest.raises(UserError, match=r"cert_file none\.pem"):
        async with running(f"tls://{HOST}:{port}?cert_file=none.pem"):
            pass


def greet(_, writer):
    writer.write(b"hello")
    writer.close()


@pytest.mark.parametrize("scheme", ["tcp", "tls"])
async def test_connecting_waits_for_the_server_and_returns_to_it(port, certificates, scheme):
    tls = certificates.server_tls() if scheme == "tls" else None
    options = {"ca_file": certificates.authority} if tls else {}
    async with running(f"{scheme}+connect://{HOST}:{port}", **options) as intake:
        assert (intake.expected, intake.failures[0]) == ([f"{HOST}:{port}"], "Connection refused")
        async with await asyncio.start_server(greet, HOST, port, ssl=tls):
            await until(lambda: len(intake.closed) >= 2)
        assert intake.data[f"{HOST}:{port}"].startswith(b"hellohello")


async def test_connecting_checks_the_certificate(port, certificates):
    async with (
        await asyncio.start_server(greet, HOST, port, ssl=certificates.server_tls()),
        running(f"tls+connect://{HOST}:{port}") as intake,
    ):
        assert "certificate is not trusted" in intake.failures[0]
        assert not intake.data


async def test_a_unix_listener_is_private_and_replaces_only_an_abandoned_socket(tmp_path):
    path = tmp_path / "s"
    with socket.socket(socket.AF_UNIX) as killed:
        killed.bind(str(path))
    async with running(f"unix://{path}") as intake:
        assert path.stat().st_mode & 0o777 == 0o600
        with pytest.raises(UserError, match="already in use"):
            async with running(f"unix://{path}"):
                pass
        with socket.socket(socket.AF_UNIX) as device:
            device.connect(str(path))
            device.send(b"bits")
        await intake.holds({str(path): b"bits"})
    assert not path.exists()
    path.write_text("precious")
    with pytest.raises(UserError, match="already in use"):
        async with running(f"unix://{path}"):
            pass
    assert path.read_text() == "precious"


async def test_connecting_to_a_unix_socket(tmp_path):
    async with (
        await asyncio.start_unix_server(greet, tmp_path / "s"),
        running(f"unix+connect://{tmp_path}/s?name=a") as intake,
    ):
        await until(lambda: intake.data["a"].startswith(b"hello"))
