import asyncio
import json
import os
from contextlib import asynccontextmanager

import nats
import pytest

from rngwatch.sources.nats import api, consumer, jetstream, pulling, reader
from tests.running import daemon_running
from tests.servers import nats_server
from tests.sources.recording import running, until


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(pulling, "_PULL_SECONDS", 0.02)
    monkeypatch.setattr(jetstream, "_SURVEY_SECONDS", 0.05)
    monkeypatch.setattr(reader, "_SETTLE_SECONDS", 0.02)
    monkeypatch.setattr(api, "ANSWER_SECONDS", 1)
    monkeypatch.setattr(consumer, "_PROBE_SECONDS", 0.5)


@pytest.fixture
def server():
    with nats_server() as started:
        yield started


@asynccontextmanager
async def manager(server):
    async with await nats.connect(server.url) as client:
        yield client.jetstream()


async def publish(server, *messages):
    async with manager(server) as streams:
        for subject, payload in messages:
            await streams.publish(subject, payload)


async def shared_stream(server, **config):
    async with manager(server) as streams:
        await streams.add_stream(name="RNG", subjects=["rng.>"], **config)


async def test_it_makes_a_brief_stream_in_memory_and_reads_each_subject_in_order(server):
    large = [os.urandom(1_000_000) for _ in range(6)]
    async with running(f"{server.url}/rng.>") as intake:
        await publish(server, *[(f"rng.{n % 2}", bytes([n])) for n in range(100)])
        await publish(server, *[("rng.large", part) for part in large])
        evens, odds = bytes(range(0, 100, 2)), bytes(range(1, 100, 2))
        await intake.holds({"rng.0": evens, "rng.1": odds, "rng.large": b"".join(large)})
        assert not intake.losses and not intake.failures
    async with manager(server) as streams:
        (stream,) = await streams.streams_info()
    assert (stream.config.storage, stream.config.max_age) == ("memory", 120)


async def test_two_replicas_divide_one_stream_and_see_no_gap(server):
    await shared_stream(server, max_age=1)
    async with (
        running(f"{server.url}/rng.a.>") as first,
        running(f"{server.url}/rng.b.>") as second,
    ):
        await publish(server, *[(f"rng.{half}.1", half.encode()) for half in "abbaabbb"])
        await asyncio.sleep(1.3)  # until all have expired
        await publish(server, ("rng.a.1", b"!"))
        await first.holds({"rng.a.1": b"aaa!"})
        await second.holds({"rng.b.1": b"bbbbb"})
        assert not first.losses and not second.losses


async def test_a_stopped_replica_acknowledges_what_it_held_and_resumes_after_it(server):
    async with running(f"{server.url}/rng.a") as intake:
        intake.flowing.clear()
        await publish(server, ("rng.a", b"1"))
        await intake.holds({"rng.a": b"1"})
        asyncio.get_running_loop().call_later(0.05, intake.flowing.set)
    await publish(server, ("rng.a", b"2"))
    async with running(f"{server.url}/rng.a") as intake:
        await intake.holds({"rng.a": b"2"})
        assert not intake.losses and not intake.resent


async def test_what_was_not_judged_comes_again_before_anything_newer(server, monkeypatch):
    async with running(f"{server.url}/rng.a") as intake:
        await publish(server, ("rng.a", b"1"))
        await intake.holds({"rng.a": b"1"})
    monkeypatch.setattr(reader, "_PARTING_SECONDS", 0)
    await publish(server, ("rng.a", b"2"), ("rng.a", b"3"))
    for resent in (b"", b"23", b"23"):
        async with running(f"{server.url}/rng.a", flowing=False) as intake:
            await intake.holds({"rng.a": b"23"})
            assert intake.resent == resent
    await publish(server, ("rng.a", b"4"))
    async with running(f"{server.url}/rng.a") as intake:
        await intake.holds({"rng.a": b"234"})
        assert intake.resent == b"23" and not intake.losses


async def test_messages_that_expired_unread_are_a_loss(server):
    await shared_stream(server, max_msgs=2)
    async with running(f"{server.url}/rng.*") as intake:
        await publish(server, ("rng.a", b"1"))
        await intake.holds({"rng.a": b"1"})
    await publish(server, *[("rng.a", digit) for digit in (b"2", b"3", b"4")])
    async with running(f"{server.url}/rng.*") as intake:
        await intake.holds({"rng.a": b"34"})
        assert "rng.a" in dict(intake.losses)


@pytest.mark.parametrize("storage", ["memory", "file"])
async def test_it_recovers_from_a_restart_of_the_server(server, storage):
    if storage == "file":
        await shared_stream(server, storage="file")
    async with running(f"{server.url}/rng.>") as intake:
        await publish(server, ("rng.a", b"1"), ("rng.a", b"2"))
        await intake.holds({"rng.a": b"12"})
        server.process.terminate()
        server.process.wait()
        await until(lambda: not intake.up)
        server.start()
        await until(lambda: intake.up)
        await publish(server, ("rng.a", b"3"))
        await intake.holds({"rng.a": b"123"})
        assert bool(intake.losses) == (storage == "memory")


async def test_a_second_replica_on_the_same_or_overlapping_subjects_stays_down(server):
    async with running(f"{server.url}/rng.>"):
        async with running(f"{server.url}/rng.a") as overlapping:
            assert "overlaps" in overlapping.failures[0]
        async with running(f"{server.url}/rng.>") as same:
            await until(lambda: any("another replica" in reason for reason in same.failures))


async def test_failures_are_named(server):
    async with running(f"{server.url}/rng.>?create=false") as intake:
        assert intake.failures[0] == "no JetStream stream holds these subjects"
    await shared_stream(server, retention="workqueue")
    async with running(f"{server.url}/rng.>") as intake:
        assert "retention" in intake.failures[0]
    server.stop()
    async with running(f"{server.url}/rng.>") as intake:
        assert intake.failures[0] == "Connection refused"


async def test_password_and_tls(certificates):
    tls = ["--tls", "--tlscert", certificates.server, "--tlskey", certificates.server]
    with nats_server("--user", "ann", "--pass", "s3cret", *tls) as server:
        address, trust = f"127.0.0.1:{server.port}/a", {"ca_file": certificates.authority}
        async with running(f"nats://ann:s3cret@{address}", **trust) as intake:
            assert intake.up
        async with running(f"nats://ann:wr0ng@{address}", **trust) as intake:
            assert intake.failures[0] == "the server said: authorization violation"
        async with running(f"nats+tls://ann:s3cret@{address}") as intake:
            assert "certificate is not trusted" in intake.failures[0]


async def configure(server, **config):
    """Make or change the consumer `watch`, as an operator would."""
    async with await nats.connect(server.url) as client:
        found = await client.request("$JS.API.CONSUMER.INFO.RNG.watch")
        usual = {"durable_name": "watch", "filter_subject": "rng.>", "ack_policy": "explicit"}
        body = {
            "stream_name": "RNG",
            "config": json.loads(found.data).get("config", usual) | config,
        }
        subject = "$JS.API.CONSUMER.DURABLE.CREATE.RNG.watch"
        assert "error" not in json.loads(
            (await client.request(subject, json.dumps(body).encode())).data
        )


async def all_acknowledged(server):
    async with manager(server) as streams, asyncio.timeout(20):
        while True:
            if not (info := await streams.consumer_info("RNG", "watch")).num_ack_pending:
                return info


def counting(count):
    return [("rng.a", bytes([n])) for n in range(count)]


@pytest.mark.parametrize("subjects", ["rng.>", "rng.*.1"])
async def test_a_filter_is_read_in_every_stream_that_it_spans(server, subjects):
    async def add(half, **config):
        async with manager(server) as streams:
            await streams.add_stream(name=half, subjects=[f"rng.{half}.*"], **config)
        await publish(server, (f"rng.{half}.1", half.encode()))

    await add("a")
    await add("b")
    async with running(f"{server.url}/{subjects}") as intake:
        await add("c")
        if subjects == "rng.*.1":
            await publish(server, ("rng.a.2", b"not ours"))
        await intake.holds({"rng.a.1": b"a", "rng.b.1": b"b", "rng.c.1": b"c"})
        assert not intake.losses and not intake.failures

        await add("d", retention="workqueue")
        await until(lambda: not intake.up)
        await publish(server, ("rng.a.1", b"!"))
        await intake.holds({"rng.a.1": b"a!", "rng.b.1": b"b", "rng.c.1": b"c"})
        assert not intake.up and "stream d must have the retention" in intake.failures[-1]

        async with manager(server) as streams:
            await streams.delete_stream("d")
            await until(lambda: intake.up)
            assert not intake.losses
            await streams.delete_stream("b")
            await until(lambda: intake.losses)


@pytest.mark.parametrize("limit", [{"max_batch": 3}, {"max_bytes": 300}, {"max_expires": 10**7}])
async def test_a_limit_that_is_lowered_meanwhile_loses_nothing(server, limit):
    await shared_stream(server)
    async with running(f"{server.url}/rng.>", durable="watch", flowing=False) as intake:
        await publish(server, ("rng.b", b"!"))
        await intake.holds({"rng.b": b"!"})
        await configure(server, **limit)
        await publish(server, *counting(20))
        intake.flowing.set()
        await intake.holds({"rng.b": b"!", "rng.a": bytes(range(20))})
        assert "409 Exceeded Max" in intake.failures[0]
        assert intake.up and not intake.losses and not intake.resent


async def test_the_servers_own_limits_are_kept(tmp_path):
    config = tmp_path / "nats.conf"
    config.write_text("jetstream {limits {max_request_batch: 7, max_ack_pending: 10}}")
    with nats_server("-c", config) as server:
        async with running(f"{server.url}/rng.>") as intake:
            await publish(server, *counting(50))
            await intake.holds({"rng.a": bytes(range(50))})
            assert not intake.failures and not intake.losses


async def test_a_message_that_no_pull_can_hold_is_waited_for_with_the_source_down(server):
    await shared_stream(server)
    await configure(server, max_bytes=500)
    async with running(f"{server.url}/rng.>", durable="watch") as intake:
        await publish(server, ("rng.a", bytes(1000)), ("rng.a", b"!"))
        await until(lambda: not intake.up)
        assert "max_bytes" in intake.failures[0] and not intake.data
        await configure(server, max_bytes=5000)
        await intake.holds({"rng.a": bytes(1000) + b"!"})


@pytest.mark.parametrize("policy", ["explicit", "all"])
async def test_a_consumer_that_others_made_is_read_with_its_settings(server, policy, monkeypatch):
    await shared_stream(server)
    settings = {"max_ack_pending": 5, "ack_wait": 10**7, "description": "ours"}
    await configure(server, ack_policy=policy, **settings)
    await publish(server, *counting(30))
    monkeypatch.setattr(reader, "_PARTING_SECONDS", 0)
    async with running(f"{server.url}/rng.>", durable="watch", flowing=False) as intake:
        await intake.holds({"rng.a": bytes(range(5))})
    async with running(f"{server.url}/rng.>", durable="watch") as intake:
        await intake.holds({"rng.a": bytes(range(30))})
        info = await all_acknowledged(server)
        assert intake.resent == bytes(range(5)) and not intake.losses
    assert (info.config.ack_policy, info.config.max_ack_pending) == (policy, 5)
    assert info.config.description.startswith("ours [rngwatch")


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"ack_policy": "none"}, "ack policy"),
        ({"headers_only": True}, "only headers"),
        ({"deliver_subject": "elsewhere"}, "pull consumer"),
        ({"replay_policy": "original"}, "replay policy"),
        (
            {"filter_subject": "rng.a"},
            "stream RNG has the filter rng.a, and so delivers other messages than rng.>",
        ),
    ],
)
async def test_a_consumer_that_cannot_serve_is_refused(server, settings, reason):
    await shared_stream(server)
    await configure(server, **settings)
    async with running(f"{server.url}/rng.>", durable="watch") as intake:
        assert not intake.up and reason in intake.failures[0]


@pytest.mark.parametrize(
    ("theirs", "ours", "serves"),
    [("", "rng.>", True), ("rng.a", "*.a", True), ("", "*.>", True), ("", "rng.a", False)],
)
async def test_another_filter_serves_if_it_delivers_the_same(server, theirs, ours, serves):
    await shared_stream(server)
    await configure(server, filter_subject=theirs)
    async with running(f"{server.url}/{ours}", durable="watch") as intake:
        assert intake.up == serves
        if serves:
            await publish(server, ("rng.a", b"1"))
            await intake.holds({"rng.a": b"1"})
        else:
            assert "has no filter" in intake.failures[0]


async def test_a_loss_concerns_only_the_subjects_of_its_stream(server):
    async with manager(server) as streams:
        for name in "ab":
            await streams.add_stream(name=name, subjects=[f"rng.{name}"])
    text = f"sources: ['{server.url}/rng.>']"
    async with daemon_running(text) as watching, manager(server) as streams:
        for name in "ab":
            await streams.publish(f"rng.{name}", name.encode())
            await watching.until(f"rng.{name}")
        await streams.delete_stream("b")
        await watching.until("rng.b", lambda status: "lost" in status.transport_events)
        assert "lost" not in watching.daemon.status("rng.a").transport_events


@pytest.mark.parametrize("is_pulling", [True, False])
async def test_a_deleted_consumer_is_made_again_at_its_place(server, is_pulling):
    await shared_stream(server)
    async with running(f"{server.url}/rng.>", is_pulling, durable="watch") as intake:
        await publish(server, ("rng.a", b"1"))
        await intake.holds({"rng.a": b"1"})
        async with manager(server) as streams:
            await streams.delete_consumer("RNG", "watch")
        await publish(server, ("rng.a", b"2"))
        intake.flowing.set()
        await intake.holds({"rng.a": b"12"})
        assert intake.failures and intake.up and not intake.losses


async def test_what_precedes_a_new_consumer_may_have_been_read_through_an_old_one(server):
    await shared_stream(server)
    await publish(server, ("rng.a", b"1"))
    async with running(f"{server.url}/rng.>") as intake:
        await publish(server, ("rng.a", b"2"))
        await intake.holds({"rng.a": b"12"})
        assert intake.resent == b"1"


async def test_a_replica_that_is_busy_judging_keeps_its_consumer(server):
    async with running(f"{server.url}/rng.>", flowing=False) as first:
        await publish(server, ("rng.a", b"1"))
        await first.holds({"rng.a": b"1"})
        async with running(f"{server.url}/rng.>") as second:
            await until(lambda: len(second.failures) > 1)
            assert "another replica" in second.failures[0] and not second.up and not second.data
            first.flowing.set()
            first.task.cancel()
            await until(lambda: second.up)
            await publish(server, ("rng.a", b"2"))
            await second.holds({"rng.a": b"2"})


async def test_a_replica_that_was_taken_for_dead_gives_way(server, monkeypatch):
    with monkeypatch.context() as mute:
        mute.setattr(jetstream, "answer_probes", lambda *_: asyncio.sleep(0))
        async with running(f"{server.url}/rng.>", flowing=False) as first:
            mute.undo()
            await publish(server, ("rng.a", b"1"))
            await first.holds({"rng.a": b"1"})
            async with running(f"{server.url}/rng.>", flowing=False) as second:
                await second.holds({"rng.a": b"1"})
                await publish(server, ("rng.a", b"2"))
                first.flowing.set()
                await until(lambda: not first.up)
                second.flowing.set()
                await second.holds({"rng.a": b"12"})
                assert first.data == {"rng.a": b"1"} and second.resent.startswith(b"1")


async def test_a_message_that_a_limit_on_its_subject_removed_is_a_loss(server):
    await shared_stream(server, max_msgs_per_subject=1)
    async with running(f"{server.url}/rng.>", flowing=False) as intake:
        await publish(server, ("rng.quiet", b"1"))
        await intake.holds({"rng.quiet": b"1"})
        await publish(server, ("rng.a", b"2"), ("rng.a", b"3"))
        intake.flowing.set()
        await intake.holds({"rng.quiet": b"1", "rng.a": b"3"})
        assert "rng.a" in dict(intake.losses)


@pytest.mark.parametrize("is_judged", [True, False])
async def test_a_purge_between_two_runs_is_a_loss_only_of_what_was_unread(server, is_judged):
    await shared_stream(server)
    async with running(f"{server.url}/rng.>") as intake:
        await publish(server, ("rng.a", b"1"))
        await intake.holds({"rng.a": b"1"})
    if not is_judged:
        await publish(server, ("rng.a", b"2"))
    async with manager(server) as streams:
        await streams.purge_stream("RNG")
    async with running(f"{server.url}/rng.>") as intake:
        await publish(server, ("rng.a", b"3"))
        await intake.holds({"rng.a": b"3"})
        assert ("rng.a" in dict(intake.losses)) != is_judged


async def test_no_bits_come_where_devices_hear_their_acknowledgements(server, monkeypatch):
    monkeypatch.setattr(reader, "_PARTING_SECONDS", 0)
    bits = bytes(10_000)
    await shared_stream(server)
    await publish(server, ("rng.a", bits))
    async with await nats.connect(server.url) as device:
        replies = await device.subscribe("_INBOX.*.*")
        for _ in ("pulled", "read again"):
            async with running(f"{server.url}/rng.>", flowing=False) as intake:
                await intake.holds({"rng.a": bits})
        await device.flush()
        heard = [await replies.next_msg() for _ in range(replies.pending_msgs)]
    assert 0 < max(len(each.data) for each in heard) < len(bits)


@pytest.mark.parametrize("is_remade", [False, True])
async def test_a_stream_that_is_remade_between_two_runs_is_a_loss(server, is_remade):
    await shared_stream(server)
    async with running(f"{server.url}/rng.>") as intake:
        await publish(server, ("rng.a", b"1"))
        await intake.holds({"rng.a": b"1"})
    if is_remade:
        async with manager(server) as streams:
            await streams.delete_stream("RNG")
        await shared_stream(server)
    async with running(f"{server.url}/rng.>") as intake:
        await publish(server, ("rng.a", b"2"))
        await intake.holds({"rng.a": b"2"})
        assert len(intake.losses_since_last_run) == is_remade
