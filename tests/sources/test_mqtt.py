import asyncio
import os
import signal
import tracemalloc

import aiomqtt
import pytest

from tests.servers import mosquitto
from tests.sources.mqtt_wire import mqtt_connection, publish_packet
from tests.sources.recording import running, until


@pytest.fixture
def broker():
    with mosquitto() as server:
        yield server


async def publish(broker, *messages, qos=1, retain=False, **login):
    async with aiomqtt.Client("127.0.0.1", broker.port, **login) as client:
        for topic, payload in messages:
            await client.publish(topic, payload, qos, retain)


@pytest.mark.parametrize("qos", [0, 1, 2])
async def test_each_topic_is_a_stream_in_order(broker, qos):
    large = os.urandom(3_000_000)
    small = [(f"rng/{n % 2}", bytes([n])) for n in range(100)]
    async with running(f"{broker.url}/rng/#?qos={qos}") as intake:
        await publish(broker, *small, ("other", b"x"), ("rng/é", large), ("rng/0", b""), qos=qos)
        await intake.holds(
            {"rng/0": bytes(range(0, 100, 2)), "rng/1": bytes(range(1, 100, 2)), "rng/é": large}
        )
        assert not intake.expected


async def test_only_the_replay_of_a_retained_message_is_ignored(broker):
    await publish(broker, ("rng/a", b"old"), retain=True)
    async with running(f"{broker.url}/rng/a", name="stick") as intake:
        await publish(broker, ("rng/a", b"new"), retain=True)
        await intake.holds({"stick": b"new"})
        assert intake.expected == ["stick"]


async def test_it_subscribes_again_to_a_broker_that_starts_late_or_restarts(broker):
    broker.stop()
    async with running(f"{broker.url}/rng/+") as intake:
        assert intake.failures[0] == "Connection refused"
        for sent in (b"1", b"11"):
            broker.start()
            await until(lambda: intake.up)
            await publish(broker, ("rng/a", b"1"))
            await intake.holds({"rng/a": sent})
            broker.stop()
            await until(lambda: not intake.up)


async def test_a_frozen_broker_is_noticed_and_does_not_hold_up_stopping(broker):
    async with running(f"{broker.url}/a", keepalive=1) as noticing:
        async with asyncio.timeout(None) as limit, running(f"{broker.url}/b"):
            broker.process.send_signal(signal.SIGSTOP)
            limit.reschedule(asyncio.get_running_loop().time() + 8)
        await until(lambda: not noticing.up)


async def test_with_a_client_id_the_broker_keeps_messages_for_us(broker):
    async with running(f"{broker.url}/rng/a", client_id="watch") as intake:
        await publish(broker, ("rng/a", b"before"))
        await intake.holds({"rng/a": b"before"})
    await publish(broker, ("rng/a", b"meanwhile"))
    async with running(f"{broker.url}/rng/a", client_id="watch") as intake:
        await intake.holds({"rng/a": b"meanwhile"})


async def test_an_oversized_message_is_refused_and_the_rest_goes_on(broker):
    async with running(f"{broker.url}/#?max_message=1KiB") as intake:
        await publish(broker, ("a", bytes(1025)), ("a", bytes(3_000_000)), ("b", bytes(1024)))
        await intake.holds({"b": bytes(1024)})
        assert intake.refused == ["message_too_large"] * 2
        assert [stream for stream, _ in intake.losses] == ["a", "a"]


async def test_an_oversized_message_is_never_held_whole(broker):
    packet = publish_packet("a", bytes(30_000_000))
    async with running(f"{broker.url}/#?max_message=1KiB") as intake:
        tracemalloc.start()
        with mqtt_connection(broker.port) as publisher:
            await asyncio.to_thread(publisher.sendall, packet)
            await until(lambda: intake.refused)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < len(packet) / 3


async def test_passwords(tmp_path, monkeypatch):
    secret = tmp_path / "password"
    secret.write_bytes(b"\xef\xbb\xbfs3/cret\r\n")
    monkeypatch.setenv("BROKER_PASSWORD", "s3/cret")
    with mosquitto(passwords={"ann": "s3/cret"}) as broker:
        address = f"127.0.0.1:{broker.port}/a"
        for url in [
            f"mqtt://ann:s3%2Fcret@{address}",
            f"mqtt://ann@{address}?password_file={secret}",
            f"mqtt://{address}?username=ann&password_env=BROKER_PASSWORD",
        ]:
            async with running(url) as intake:
                assert intake.up
        async with running(f"mqtt://ann:wr0ng@{address}") as intake:
            assert intake.failures[0] == "the broker said: Not authorized"
        async with running(f"mqtt://ann@{address}", password_file=tmp_path / "none") as intake:
            assert "password_file" in intake.failures[0]


async def test_tls(certificates):
    data = os.urandom(200_000)
    with mosquitto(f"certfile {certificates.server}", f"keyfile {certificates.server}") as broker:
        url = f"mqtts://127.0.0.1:{broker.port}/a"
        async with running(url, ca_file=certificates.authority) as intake:
            await publish(broker, ("a", data), ("a", b"!"), tls_context=certificates.client_tls())
            await intake.holds({"a": data + b"!"})
        async with running(url) as intake:
            assert "certificate is not trusted" in intake.failures[0]
