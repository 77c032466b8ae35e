import random
import socket

from rngwatch.sources.udp_senders import UdpSenders
from tests.programs import free_port
from tests.sources.recording import running, until

HOST = "127.0.0.1"


def streams_of(ports, waiting=True):
    """Without `waiting`, as if each datagram came after the wait for the one before."""
    streams = []
    senders = UdpSenders(lambda stream, _: streams.append(stream))
    for tick, port in enumerate(ports):
        senders.take((HOST, port), b"x", tick / 1000)
        if not waiting:
            senders.flush()
    senders.flush()
    return streams


async def test_datagrams_of_any_size_from_changing_ports_are_one_stream():
    port = free_port()
    async with running(f"udp://:{port}") as intake:
        for payload in (b"a", b"", bytes(65_507), b"z"):
            with socket.socket(type=socket.SOCK_DGRAM) as device:
                device.sendto(payload, (HOST, port))
        await intake.holds({HOST: b"a" + bytes(65_507) + b"z"})
        assert not intake.losses


async def test_an_overflow_of_the_kernels_buffer_is_reported():
    port = free_port()
    async with running(f"udp://:{port}?receive_buffer=4KiB") as intake:
        with socket.socket(type=socket.SOCK_DGRAM) as device:
            for _ in range(100):
                device.sendto(bytes(1000), (HOST, port))
        await until(lambda: intake.losses)
        assert len(intake.data[HOST]) < 100_000


async def test_no_datagram_of_a_live_sender_goes_to_anothers_stream():
    for count in (2, 3, 64):
        rounds = streams_of(list(range(count)) * 8)
        assert rounds == [HOST, *(f"{HOST}#{n + 1}" for n in range(1, count))] * 8


async def test_slow_senders_at_one_address_end_up_with_a_stream_each():
    for count in (2, 3, 64):
        rounds = streams_of(list(range(count)) * 8, waiting=False)
        assert len(set(rounds)) == len(set(rounds[-count:])) == count
        assert rounds[-count:] == rounds[-2 * count : -count]


async def test_a_sender_that_restarts_beside_another_takes_its_own_place():
    streams = streams_of([1, 2] * 5 + [1, 1] + [3, 1] * 5)
    assert streams[-2:] == [f"{HOST}#2", HOST]


async def test_a_socket_for_each_datagram_stays_one_stream():
    rng = random.Random(0)
    assert set(streams_of(rng.randrange(32_768, 61_000) for _ in range(200_000))) == {HOST}
