"""What each use of paho's private names saves, in the event loop's CPU time for a message.

Each row reads a burst through a real broker, with one override or all of them taken out.
"""

import asyncio
import multiprocessing
import time
from unittest.mock import patch

import paho.mqtt.client as paho

from rngwatch.sources.mqtt import client
from rngwatch.sources.mqtt.internals import FastPaho, Message
from tests.benchmarks.timing import print_table
from tests.servers import mosquitto
from tests.sources.mqtt.wire import Publisher
from tests.sources.recording import running, until

ROUNDS = 3
BURSTS = {"1 byte": (1, 10_000), "64 KiB": (2**16, 1000)}


class PahosReading(FastPaho):
    """paho reads, parses and acknowledges each message."""

    def __init__(self, take, *arguments, **options):
        super().__init__(take, *arguments, **options)
        self.on_message = lambda _, __, m: take(Message(m.topic, m.payload, 0, m.mid, False, False))

    def _packet_read(self):
        for _ in range(100):
            if code := paho.Client._packet_read(self):
                break
        return code


class SingleAcknowledgements(FastPaho):
    def acknowledge(self):
        self.manual_ack_set(True)
        for at in range(2, len(self._acknowledgements), 4):
            self.ack(int.from_bytes(self._acknowledgements[at : at + 2]), 1)
        self._acknowledgements.clear()


CLIENTS = {
    "as it is": FastPaho,
    "without `_packet_queue`": SingleAcknowledgements,
    "without `_packet_read` too": PahosReading,
}


def send(port, size, count):
    with Publisher(port) as publisher:
        for _ in range(count // 100):
            publisher.publish([("a", bytes(size))] * 100)


async def microseconds(broker, size, count):
    sizes = []
    async with running(f"{broker.url}/a") as intake:
        intake.deliver = lambda stream, payload, resent: sizes.append(len(payload))
        sender = multiprocessing.Process(target=send, args=(broker.port, size, count))
        sender.start()
        started = time.thread_time()
        await until(lambda: len(sizes) == count)
        used = time.thread_time() - started
    sender.join()
    return 1e6 * used / count


def main():
    best = {}
    with mosquitto() as broker:
        for _ in range(ROUNDS):
            for label, kind in CLIENTS.items():
                for burst, shape in BURSTS.items():
                    with patch.object(client, "FastPaho", kind):
                        cost = asyncio.run(microseconds(broker, *shape))
                    best[label, burst] = min(cost, best.get((label, burst), cost))
    rows = [[label, *(f"{best[label, burst]:.1f}" for burst in BURSTS)] for label in CLIENTS]
    print_table(["paho", *(f"µs for {burst}" for burst in BURSTS)], rows)


if __name__ == "__main__":
    main()
