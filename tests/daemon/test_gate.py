import os
from contextlib import suppress

import numpy as np
import pytest

from rngwatch.daemon import outlet
from rngwatch.simulation.catalogue import stream
from rngwatch.support.errors import UserError
from tests.running import daemon_running, eventually

noise = np.random.default_rng(2).bytes
GATED = "streams: {a: {forward: pipe}}"


def read_all(reader):
    data = b""
    with suppress(BlockingIOError):
        while more := os.read(reader, 2**20):
            data += more
    return data


def open_reader(folder):
    return os.open(folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)


@pytest.mark.parametrize("encode", [bytes, lambda data: data.hex("\n", 32).encode() + b"\n"])
async def test_only_judged_bytes_pass_and_none_after_a_critical_alarm(tmp_path, encode):
    async with daemon_running(GATED, tmp_path) as running:
        reader, connection, good = open_reader(tmp_path), running.intake.connect("a"), noise(9600)
        await connection.send(encode(good))
        await running.until("a")
        assert read_all(reader) == good[:8192]
        for more in (bytes(6400), noise(64_000)):
            await connection.send(encode(more))
            assert (await running.until("a")).state == "alarm"
    assert read_all(reader) == b""


async def test_what_waits_for_a_slow_reader_is_taken_back(tmp_path):
    async with daemon_running(GATED, tmp_path) as running:
        reader, same = open_reader(tmp_path), noise(200_000)
        running.intake.deliver("a", same)
        await running.until("a", lambda status: status.forwarded_bytes)
        running.intake.deliver("clone", same)
        await running.until("a", lambda status: status.state == "alarm")
        assert read_all(reader) == b""


async def test_without_a_reader_the_backlog_is_bounded_and_the_watch_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(outlet, "BACKLOG_BYTES", 10_000)
    async with daemon_running(GATED, tmp_path) as running:
        good = noise(100_000)
        running.intake.deliver("a", good)
        assert (await running.until("a")).analysed_bytes == len(good)
        reader = open_reader(tmp_path)
        assert await eventually(lambda: read_all(reader)) == good[:10_000]


async def test_nothing_passes_until_a_baseline_is_learned(tmp_path):
    async with daemon_running("streams: {a: {forward: pipe, learn: 1e6}}", tmp_path) as running:
        reader, raw = open_reader(tmp_path), stream("bias-5e-2", 8 * 160_000)
        for part, state in [(raw[:100_000], "learning"), (raw[100_000:131_072], "healthy")]:
            running.intake.deliver("a", part)
            assert (await running.until("a")).state == state
            assert read_all(reader) == b""
        running.intake.deliver("a", raw[131_072:])
        await running.until("a")
        assert read_all(reader) == raw[131_072:159_744]


async def test_bits_are_never_forwarded_into_a_file(tmp_path):
    (tmp_path / "pipe").touch()
    with pytest.raises(UserError, match="not a named pipe"):
        async with daemon_running(GATED, tmp_path):
            pass
