import os
import pty
import subprocess

import pytest

from rngwatch.outputs.simulated import publish
from rngwatch.simulation.catalogue import FAULTS, chunks, stream
from rngwatch.support.errors import UserError
from tests.programs import RNGWATCH, free_port, rngwatch
from tests.servers import mosquitto, nats_server
from tests.sources.recording import running


def test_it_writes_the_catalogues_stream(tmp_path):
    options = ["--bits", "1kB", "--onset", "1e3", "--seed", 3, "--rate", "1Mbit/s"]
    assert rngwatch("simulate", "stuck", *options, "-o", tmp_path / "a").returncode == 0
    assert (tmp_path / "a").read_bytes() == stream("stuck", 8000, onset=1000, seed=3)


def test_it_lists_the_faults():
    lines = rngwatch("simulate", "--list").stdout.splitlines()
    assert [line.split()[0] for line in lines] == list(FAULTS)


def test_an_onset_past_the_end_is_refused():
    done = rngwatch("simulate", "stuck", "--onset", "1e9")
    assert (done.returncode, done.stdout) == (2, "")
    assert "--onset" in done.stderr


def test_a_closed_pipe_ends_it_quietly():
    command = [*RNGWATCH, "simulate", "fair", "--endless"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert len(process.stdout.read(2_000_000)) == 2_000_000
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_it_writes_nothing_to_a_terminal():
    screen, terminal = pty.openpty()
    done = subprocess.run(
        [*RNGWATCH, "simulate", "fair", "--bits", "8"], stdout=terminal, stderr=subprocess.PIPE
    )
    os.close(screen), os.close(terminal)
    assert done.returncode == 2
    assert b"binary" in done.stderr


async def assert_arrives(url, name, bits=2_000_000):
    async with running(url) as intake:
        await publish(url, chunks("fair", bits, seed=1), None, None)
        await intake.holds({name: stream("fair", bits, seed=1)})


async def test_it_publishes_to_sockets(tmp_path):
    await assert_arrives(f"tcp://:{free_port()}", "127.0.0.1")
    await assert_arrives(f"udp://:{free_port()}", "127.0.0.1", bits=100_000)
    await assert_arrives(f"unix://{tmp_path}/s?name=a", "a")


@pytest.mark.parametrize("server", [mosquitto, nats_server])
async def test_it_publishes_to_brokers(server):
    with server() as broker:
        await assert_arrives(f"{broker.url}/rng", "rng")


@pytest.mark.parametrize("url", ["tcp://:{}", "mqtt://ann:s3cret@:{}/a", "nats://s3cret@:{}/a"])
async def test_nobody_there_is_a_clear_error(url):
    with pytest.raises(UserError, match=r"cannot send to \w+://127\S+: Connection refused"):
        await publish(url.format(free_port()), chunks("fair", 8), None, None)
