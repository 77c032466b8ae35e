import asyncio
import os
from contextlib import asynccontextmanager

import nats
import pytest

from rngwatch.sources.nats import jetstream
from tests.servers import nats_server
from tests.sources.recording import running, until


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(jetstream, "_PULL_SECONDS", 0.02)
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
        assert not intake.losses


async def test_what_was_not_judged_comes_again_before_anything_newer(server, monkeypatch):
    async with running(f"{server.url}/rng.a") as intake:
        await publish(server, ("rng.a", b"1"))
        await intake.holds({"rng.a": b"1"})
    monkeypatch.setattr(jetstream, "_LAST_ACK_SECONDS", 0)
    for newer, unjudged in [(b"2", b"2"), (b"3", b"23"), (b"4", b"234")]:
        await publish(server, ("rng.a", newer))
        async with running(f"{server.url}/rng.a", flowing=False) as intake:
            await intake.holds({"rng.a": unjudged})
            assert not intake.losses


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
async def test_it_recovers_from_a_restart_of_the_server(server, storage, monkeypatch):
    monkeypatch.setattr(jetstream, "_ANSWER_SECONDS", 30)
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


async def test_a_second_replica_on_the_same_or_overlapping_subjects_stays_down(server, monkeypatch):
    monkeypatch.setattr(jetstream, "_PULL_SECONDS", 2)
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
