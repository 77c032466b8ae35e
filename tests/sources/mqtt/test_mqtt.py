import asyncio
import os
import signal
import socket
import threading
import tracemalloc
from contextlib import closing

import aiomqtt
import pytest
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from rngwatch.sources.mqtt.flow import PacketIds
from tests.daemon.rig import Relay
from tests.load import in_background
from tests.servers import mosquitto
from tests.sources.mqtt.wire import Publisher, mqtt_connection, publish_packet
from tests.sources.recording import RecordingIntake, running, source, until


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


async def test_a_topic_that_begins_with_a_dollar_needs_a_filter_of_its_own(broker):
    async with running(f"{broker.url}/#") as wide, running(f"{broker.url}/$dev/#") as own:
        await publish(broker, ("$dev/a", b"1"), ("a", b"2"))
        await wide.holds({"a": b"2"})
        await own.holds({"$dev/a": b"1"})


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


async def test_a_broker_that_knows_only_version_3_is_read_too():
    async def refuse_version_5(reader, writer):
        packet = await reader.read(1024)
        if packet[8] == 5:
            writer.write(b"\x20\2\0\1")
        else:
            writer.write(b"\x20\2\0\0")
            packet_id = (await reader.read(1024))[2:4]
            writer.write(b"\x90\3" + packet_id + b"\1" + publish_packet("a", b"bits"))
            await reader.read()
        writer.close()

    old = await asyncio.start_server(refuse_version_5, "127.0.0.1")
    async with old, running(f"mqtt://127.0.0.1:{old.sockets[0].getsockname()[1]}/a") as intake:
        await intake.holds({"a": b"bits"})
        assert not intake.failures


@pytest.mark.parametrize(
    ("query", "to_version_5", "to_version_3", "reason"),
    [
        ("", b"\x20\3\0\x8a\0", b"", "the broker said: Banned"),
        ("", b"\x20\2\0\5", b"", "the broker said: Not authorized"),
        ("", b"\x20\2\0\1", b"\x20\2\0\2", "the broker said: Client identifier not valid"),
        ("?client_id=a", b"", b"\x20\2\0\1", "the broker said: Unsupported protocol version"),
        ("", None, None, "closed the connection without accepting it"),
        ("", b"HTTP/1.1 400 Bad Request\r\n", b"HTTP/1.1 400 Bad Request\r\n", "is not MQTT"),
        ("?qos=2", b"\x20\3\0\0\0", b"", "ignored the subscription; try qos=1"),
        ("", b"", b"", "the broker did not answer"),
    ],
)
async def test_a_refusal_is_told_as_one(monkeypatch, query, to_version_5, to_version_3, reason):
    monkeypatch.setattr("rngwatch.sources.mqtt.client.CONNECT_SECONDS", 0.3)

    async def refuse(reader, writer):
        with closing(writer):
            answer = to_version_5 if (await reader.read(1024))[8] == 5 else to_version_3
            if answer is not None:
                writer.write(answer)
                await reader.read()

    server = await asyncio.start_server(refuse, "127.0.0.1")
    url = f"mqtt://127.0.0.1:{server.sockets[0].getsockname()[1]}/a{query}"
    async with server, running(url) as intake:
        assert reason in intake.failures[0]


async def test_a_publishers_properties_are_no_part_of_the_payload(broker):
    properties = Properties(PacketTypes.PUBLISH)
    properties.UserProperty = ("note", "x" * 300)
    sender = aiomqtt.Client("127.0.0.1", broker.port, protocol=aiomqtt.ProtocolVersion.V5)
    async with running(f"{broker.url}/a?qos=2") as intake, sender:
        for qos in range(3):
            await sender.publish("a", b"%d" % qos, qos, properties=properties)
        await intake.holds({"a": b"012"})


@pytest.mark.parametrize("step", [1, 7, 1000, 2**17])
async def test_packets_are_read_alike_however_their_bytes_are_cut(monkeypatch, broker, step):
    monkeypatch.setattr("rngwatch.sources.mqtt.internals.READ_SIZE", step)
    monkeypatch.setattr("rngwatch.sources.mqtt.internals._LONGEST_HEADER", 16)
    payloads = [os.urandom(size) for size in (1, 127, 3000, 200, 1000, 2)]
    async with running(f"{broker.url}/a?max_message=1000") as intake:
        with Publisher(broker.port) as publisher:
            publisher.publish([("a", payload) for payload in payloads])
        await intake.holds({"a": b"".join(each for each in payloads if len(each) <= 1000)})
        assert not intake.failures


async def test_a_full_buffer_makes_the_broker_wait(broker):
    async with running(f"{broker.url}/a", flowing=False) as intake:
        await publish(broker, ("a", b"1"), ("a", b"2"), ("a", b"3"))
        await intake.holds({"a": b"1"})
        await asyncio.sleep(0.1)
        await intake.holds({"a": b"1"})
        intake.flowing.set()
        await intake.holds({"a": b"123"})


async def test_what_the_broker_dropped_is_a_loss():
    with mosquitto("max_queued_messages 200") as broker:
        async with running(f"{broker.url}/a", client_id="watch") as intake:
            intake.losses.clear()
            with Publisher(broker.port) as publisher:  # which stalls the reader
                publisher.publish([("a", b"1")] * 500)
            await until(lambda: len(intake.data["a"]) >= 200)
            assert not intake.losses
            await publish(broker, ("a", b"2"))
            await until(lambda: intake.losses)
            assert "max_queued_messages" in intake.losses[0][1]


@pytest.mark.parametrize(
    ("ids", "drops"),
    [
        ([*range(65_000, 65_536), 1, 2], 0),
        ([*range(65_000, 65_534), 3, 4, 9], 2),
        ([1, 2, 3, 1, 4, 2, 9], 0),
        ([*range(1, 500), 1, 3, 7], 0),
    ],
)
def test_a_jump_in_packet_ids_is_a_drop_only_at_a_broker_that_counts_them_up(ids, drops):
    assert sum(map(PacketIds().skipped, ids)) == drops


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
        assert not intake.losses


async def test_an_oversized_message_is_refused_and_the_rest_goes_on(broker):
    async with running(f"{broker.url}/#?max_message=1KiB") as intake:
        await publish(broker, ("a", bytes(1025)), ("a", bytes(3_000_000)), ("b", bytes(1024)))
        await intake.holds({"b": bytes(1024)})
        assert intake.refused == ["message_too_large"] * 2
        assert [stream for stream, _ in intake.losses if stream] == ["a", "a"]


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


async def test_stopping_during_the_connection_leaves_no_socket_open(monkeypatch):
    dialling, may_connect, connect = threading.Event(), threading.Event(), socket.create_connection

    def slow(*arguments, **options):
        dialling.set()
        may_connect.wait()
        return connect(*arguments, **options)

    async def read_to_the_end(reader, writer):
        heard.append(await reader.read())
        writer.close()

    heard = []
    monkeypatch.setattr(socket, "create_connection", slow)
    async with await asyncio.start_server(read_to_the_end, "127.0.0.1") as server:
        url = f"mqtt://127.0.0.1:{server.sockets[0].getsockname()[1]}/a"
        task = asyncio.create_task(source(url).run(RecordingIntake()))
        await until(dialling.is_set)
        task.cancel()
        await asyncio.wait([task])
        may_connect.set()
        await until(lambda: heard)
    assert heard[0].endswith(b"\xe0\0")  # DISCONNECT


async def test_a_malformed_message_ends_the_connection():
    async def send_nonsense(reader, writer):
        await reader.read(1024)
        writer.write(b"\x20\3\0\0\0" + b"\x30\7\0\1a\xff\xff\xff\xff")
        await reader.read()
        writer.close()

    bad = await asyncio.start_server(send_nonsense, "127.0.0.1")
    async with bad, running(f"mqtt://127.0.0.1:{bad.sockets[0].getsockname()[1]}/a") as intake:
        assert intake.failures[0] == "the broker sent a malformed message"
        assert not intake.data


@pytest.fixture
def relay(broker):
    made = Relay(broker.port)
    made.url = f"mqtt://127.0.0.1:{made.port}"
    with made.listening, in_background(made.accept):
        yield made


async def cut(relay, intake):
    failures = len(intake.failures)
    relay.shut(socket.SHUT_RDWR)
    await until(lambda: len(intake.failures) > failures)
    relay.swallowing = False


def named_losses(intake):
    return [stream for stream, _ in intake.losses if stream]


async def test_a_cut_is_a_loss_for_the_topics_at_qos_0_alone(broker, relay):
    async with running(f"{relay.url}/#", client_id="watch") as intake:
        await publish(broker, ("a", b"1"), qos=0)
        await publish(broker, ("b", b"1"))
        await intake.holds({"a": b"1", "b": b"1"})
        intake.losses.clear()
        await cut(relay, intake)
        await until(lambda: intake.up)
        assert [stream for stream, _ in intake.losses] == ["a"]


@pytest.mark.parametrize("is_forgotten", [True, False])
async def test_a_lost_session_shows_even_if_the_answer_that_said_so_was_lost(
    broker, relay, is_forgotten
):
    async with running(f"{relay.url}/#", client_id="watch") as intake:
        await publish(broker, ("a", b"1"), ("a", b"2"))
        await intake.holds({"a": b"12"})
        intake.losses.clear()
        relay.deaf = True
        await asyncio.to_thread(
            broker.restart if is_forgotten else lambda: relay.shut(socket.SHUT_RDWR)
        )
        await until(lambda: relay.unheard.startswith(b"\x20"))  # CONNACK
        relay.deaf = False
        await cut(relay, intake)
        await until(lambda: intake.up)
        await publish(broker, ("a", b"3"))
        await until(lambda: intake.data["a"].endswith(b"3"))
        assert bool(intake.losses) == is_forgotten


async def test_a_restart_is_a_loss_for_the_topics_at_qos_0_alone(broker):
    async with running(f"{broker.url}/#", client_id="watch") as intake:
        await publish(broker, ("a", b"1"), qos=0)
        await intake.holds({"a": b"1"})
        assert not named_losses(intake)
    async with running(f"{broker.url}/#", client_id="watch") as intake:
        await publish(broker, ("a", b"2"), ("a", b"3"), qos=0)
        await publish(broker, ("b", b"1"))
        await intake.holds({"a": b"23", "b": b"1"})
        assert [stream for stream, _ in intake.losses] == ["a"]


@pytest.mark.parametrize("qos", [1, 2])
async def test_what_was_unacknowledged_at_a_cut_comes_marked_as_resent(broker, relay, qos):
    async with running(f"{relay.url}/a", client_id="watch", qos=qos) as intake:
        intake.losses.clear()
        relay.swallowing = True
        await publish(broker, ("a", b"1"), ("a", b"2"), qos=qos)
        await intake.holds({"a": b"12"})
        await asyncio.sleep(0.1)  # for the last acknowledgement
        await cut(relay, intake)
        await publish(broker, ("a", b"3"), qos=qos)
        await intake.holds({"a": b"12123"})
        assert intake.resent == b"12" and not intake.losses


async def test_at_qos_2_a_cut_before_the_release_loses_nothing():
    async def serve(reader, writer):
        """The first connection ends once the broker has its PUBREC, and so drops the message."""
        await reader.read(1024)
        writer.write(b"\x20\2\1\0")
        writer.write(b"\x90\3" + (await reader.read(1024))[2:4] + b"\2")
        writer.write(b"\x62\2\0\7" if answers else b"\x34\x09\0\1a\0\7bits")
        answers.append(await reader.read(4))
        if len(answers) > 1:
            await reader.read()
        writer.close()

    answers = []
    async with await asyncio.start_server(serve, "127.0.0.1") as server:
        url = f"mqtt://127.0.0.1:{server.sockets[0].getsockname()[1]}/a"
        async with running(url, client_id="watch", qos=2) as intake:
            await until(lambda: len(answers) == 2)
            assert answers == [b"\x50\2\0\7", b"\x70\2\0\7"]  # PUBREC, PUBCOMP
            assert intake.data == {"a": b"bits"}


async def test_the_message_that_awaits_its_judgment_at_a_cut_comes_once(broker, relay):
    async with running(f"{relay.url}/a", client_id="watch") as intake:
        intake.drained = asyncio.Event().wait
        await publish(broker, ("a", b"1"))
        await intake.holds({"a": b"1"})
        await cut(relay, intake)
        await publish(broker, ("a", b"2"))
        await intake.holds({"a": b"12"})


@pytest.mark.parametrize("qos", [1, 2])
@pytest.mark.parametrize("is_judged", [True, False])
async def test_a_run_that_was_killed_with_unjudged_messages_is_a_loss_to_the_next(
    broker, relay, qos, is_judged
):
    async with running(f"{relay.url}/#", client_id="watch", qos=qos) as intake:
        if not is_judged:
            intake.drained = asyncio.Event().wait
        await publish(broker, ("a", b"1"), ("b", b"1"), qos=qos)
        await intake.holds({"a": b"1", "b": b"1"})
        await asyncio.sleep(0.2)
        relay.swallowing = True  # A killed run has no last words.
    async with running(f"{broker.url}/#", client_id="watch", qos=qos) as intake:
        await publish(broker, ("a", b"2"), qos=qos)
        await intake.holds({"a": b"2"} if is_judged else {"a": b"2", "b": b"1"})
        assert named_losses(intake) == ([] if is_judged else ["b", "a"])


@pytest.mark.parametrize(
    ("resent", "new", "drops"),
    [([], 200, 0), ([198, 199], 200, 0), ([199, 200], 201, 0), ([199], 205, 1), ([], 150, 1)],
)
def test_packet_ids_follow_on_in_a_resumed_session(resent, new, drops):
    ids = PacketIds()
    assert not any(map(ids.skipped, range(1, 200)))
    ids.has_resumed = True
    assert sum(ids.skipped(each, resent=True) for each in resent) + ids.skipped(new) == drops
