"""Two replicas as programs of their own, against a real NATS server."""

import asyncio
import os
import signal
import threading
from collections import Counter
from contextlib import ExitStack

import nats
import numpy as np

from rngwatch.simulation.catalogue import stream
from tests.load import fair_bytes, in_background
from tests.running import daemon_process, wait_for
from tests.servers import nats_server

SIZE = 2048
SUBJECTS = [f"rng.{half}.{number}" for half in ("east", "west") for number in range(2)]
NUMBERED = ["--sequence-bytes", "4", "--byte-order", "big", "--format", "binary"]


def publish(server, numbers, faulty=None):
    """The daemon would report a gap, a duplicate or a change of order in the numbers."""

    async def send():
        async with await nats.connect(server.url) as client:
            for number in numbers:
                for subject in SUBJECTS:
                    is_faulty = subject == faulty
                    data = stream("bias-5e-2", 8 * SIZE, seed=number) if is_faulty else None
                    payload = number.to_bytes(4) + (data or os.urandom(SIZE))
                    await client.jetstream().publish(subject, payload)

    asyncio.run(send())


def consumers_of(server):
    async def ask():
        async with await nats.connect(server.url) as client:
            streams = client.jetstream()
            names = [each.config.name for each in await streams.streams_info()]
            return [each for name in names for each in await streams.consumers_info(name)]

    return asyncio.run(ask())


def unacknowledged(server):
    return sum(each.num_pending + each.num_ack_pending for each in consumers_of(server))


def freeze_while_pulling(east, server):
    east.process.send_signal(signal.SIGSTOP)
    is_pulling = any(each.num_waiting for each in consumers_of(server) if "east" in each.name)
    if not is_pulling:
        east.process.send_signal(signal.SIGCONT)
    return is_pulling


def freeze_with_a_batch(replica, server):
    replica.process.send_signal(signal.SIGSTOP)
    has_batch = any(each.num_ack_pending for each in consumers_of(server))
    if not has_batch:
        replica.process.send_signal(signal.SIGCONT)
    return has_batch


def sampled_words(data):
    """One in 256 of the 64-bit words, chosen by value so that a repeat is chosen again."""
    words = np.frombuffer(data, np.uint64, len(data) // 8)
    return words[words < 2**56].tolist()


def judged(replica, was_killed=False):
    """A kill costs each stream the judgment of its open block, which is its only fault."""
    scrape = replica.scrape()
    lost = scrape.total("transport_events_total", reason="lost")
    assert scrape.total("transport_events_total") == lost == 2 * was_killed
    assert not scrape.total("dropped_bytes_total")
    return [scrape.total("decoded_bytes_total", stream=name) / SIZE for name in SUBJECTS]


def test_a_killed_replica_resumes_with_no_gap_and_judges_nothing_twice(tmp_path):
    with nats_server() as server, ExitStack() as replicas:

        def start(half):
            arguments = f"{server.url}/rng.{half}.>", "--state", tmp_path / half, *NUMBERED
            replica = replicas.enter_context(daemon_process(*arguments))
            wait_for(lambda: replica.scrape().total("source_up"))
            return replica

        east, west = start("east"), start("west")
        publish(server, range(30))
        wait_for(lambda: not unacknowledged(server))
        assert (judged(east), judged(west)) == ([30, 30, 0, 0], [0, 0, 30, 30])

        east.process.kill()
        publish(server, range(30, 70), faulty="rng.east.1")
        east = start("east")
        publish(server, range(70, 90))
        wait_for(lambda: not unacknowledged(server))
        assert (judged(east, True), judged(west)) == ([60, 60, 0, 0], [0, 0, 90, 90])
        alarms = east.scrape()
        assert alarms.total("alarms_total", kind="quality", stream="rng.east.1") == 1
        assert alarms.total("alarms_total") == 1 + 2  # and the kill's

        # Killed with a batch on its way, it gets that batch again, and then the rest in order.
        wait_for(lambda: freeze_while_pulling(east, server))
        publish(server, range(90, 100))
        east.process.kill()
        publish(server, range(100, 110))
        east = start("east")
        wait_for(lambda: not unacknowledged(server))
        assert judged(east, True) == [20, 20, 0, 0]
        assert east.scrape().total("alarms_total", stream="rng.east.0") == 1  # the kill's
        assert judged(west) == [0, 0, 110, 110] and not west.scrape().total("alarms_total")


def test_two_replicas_on_one_consumer_pass_no_message_twice_even_when_killed():
    size, noise, sent = 50_000, fair_bytes(), []

    def flood(stop):
        async def send():
            async with await nats.connect(server.url) as client:
                while not stop.is_set():  # up to 5 MB/s
                    sent.append(noise(size))
                    await asyncio.gather(client.publish("rng.a", sent[-1]), asyncio.sleep(0.01))

        asyncio.run(send())

    def start():
        arguments = f"{server.url}/rng.a", "--format", "binary", "--forward", "-"
        gates.append(gate := bytearray())
        out, into = os.pipe()
        readers.append(threading.Thread(target=collect, args=(out, gate), daemon=True))
        readers[-1].start()
        with os.fdopen(into, "wb") as pipe:
            return replicas.enter_context(daemon_process(*arguments, stdout=pipe))

    def collect(out, gate):
        with os.fdopen(out, "rb", buffering=0) as pipe:
            while data := pipe.read(2**16):
                gate += data

    def is_up(replica):
        return replica.scrape().total("source_up")

    def has_passed(gate):
        return len(gate) > 40 * size

    gates, readers = [], []
    with nats_server() as server, ExitStack() as replicas:
        first = start()
        wait_for(lambda: is_up(first))
        with in_background(flood):
            second = start()
            wait_for(lambda: has_passed(gates[0]) and "another replica" in str(second.log))
            assert is_up(first) and not is_up(second)
            assert not second.scrape().total("received_bytes_total")

            wait_for(lambda: freeze_with_a_batch(first, server))
            first.process.kill()
            wait_for(lambda: has_passed(gates[1]))
        wait_for(lambda: not unacknowledged(server))
        assert not second.scrape().total("alarms_total", kind="quality")
        assert second.scrape().total("received_bytes_total") == second.scrape().total(
            "analysed_bytes_total"
        )
    for reader in readers:
        reader.join()
    passed = Counter(word for gate in gates for word in sampled_words(gate))
    assert set(passed.values()) == {1} and passed.keys() <= set(sampled_words(b"".join(sent)))
