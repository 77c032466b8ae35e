"""Serial ports, devices, files, pipes, commands and simulated devices."""

import asyncio
import os
import pty
import re
import termios
import time
from contextlib import aclosing
from itertools import pairwise
from types import SimpleNamespace

import psutil
import pytest

from rngwatch.simulation.catalogue import stream
from rngwatch.sources import reading, serial, stdin
from tests.deploy.shipped import ROOT
from tests.sources.recording import running, until

EVERY_BYTE = bytes(range(256))


class Stick:
    """A pseudo-terminal behind a link, as udev would make."""

    def __init__(self, link):
        self.link = link
        self.fd = None

    def plug(self):
        self.fd, port = pty.openpty()
        self.device = os.ttyname(port)
        os.close(port)
        self.link.symlink_to(self.device)

    def unplug(self):
        self.link.unlink()
        os.close(self.fd)
        self.fd = None


@pytest.fixture
def stick(tmp_path):
    made = Stick(tmp_path / "usb-Stick_0001")
    made.plug()
    yield made
    if made.fd:
        made.unplug()


@pytest.mark.parametrize("scheme", ["", "serial://"])
async def test_a_port_is_raw_and_gets_its_settings_and_start_command(stick, scheme):
    async with running(rf"{scheme}{stick.link}?baud=9600&stop_bits=2&start=cmdO\n") as intake:
        assert await asyncio.to_thread(os.read, stick.fd, 100) == b"cmdO\n"
        os.write(stick.fd, EVERY_BYTE)
        await intake.holds({str(stick.link): EVERY_BYTE})
        _, _, control, _, speed, _, _ = termios.tcgetattr(stick.fd)
        assert speed == termios.B9600 and control & termios.CSTOPB


@pytest.mark.parametrize("page", ["docs/recipes.md", "config/usb-stick.yaml"])
async def test_the_onerng_recipe_turns_on_the_noise_and_then_the_output(stick, page):
    start = re.search(r"start(?:=|: ')(.*?)'", (ROOT / page).read_text())[1]
    async with running(f"{stick.link}?start={start}"):
        assert await asyncio.to_thread(os.read, stick.fd, 100) == b"cmd0\ncmdO\n"


async def test_a_replugged_port_is_the_same_stream_named_by_its_id(stick, monkeypatch):
    monkeypatch.setattr(serial, "BY_ID", stick.link.parent)
    async with running(stick.device) as intake:
        os.write(stick.fd, b"1")
        await intake.holds({str(stick.link): b"1"})
        stick.unplug()
        await until(lambda: not intake.up)
        stick.plug()
        await until(lambda: intake.up)
        os.write(stick.fd, b"2")
        await intake.holds({str(stick.link): b"12"})
        assert intake.expected == intake.closed == [str(stick.link)]


@pytest.mark.parametrize("scheme", ["", "serial://"])
async def test_a_port_has_one_reader(stick, scheme):
    async with running(stick.link), running(f"{scheme}{stick.link}") as second:
        assert second.failures[0] == "another program has the port open"
    async with running(stick.link) as later:
        assert later.up


async def test_what_is_no_serial_port_says_so():
    async with running("serial:///dev/null") as intake:
        assert "no serial port" in intake.failures[0]


async def test_a_device_is_read_no_faster_than_its_rate():
    started = time.monotonic()
    async with running("/dev/urandom?rate=20kB/s") as intake:
        await until(lambda: len(intake.data["/dev/urandom"]) >= 5000)
    assert len(intake.data["/dev/urandom"]) <= 20_000 * (time.monotonic() - started) + 1000


async def test_a_read_that_hangs_stalls_neither_the_loop_nor_cancelling():
    hanging, other_end = os.pipe()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(anext(reading.threaded(hanging)), 0.05)
    os.close(hanging)
    os.close(other_end)


async def test_a_file_is_read_once_when_it_appears(tmp_path):
    path, data = tmp_path / "bits", os.urandom(1_000_000)
    async with running(path) as intake:
        assert intake.failures[0] == "No such file or directory"
        path.write_bytes(data)
        await intake.task
        assert intake.data == {str(path): data}


async def test_a_followed_file_may_grow_and_be_replaced(tmp_path):
    path = tmp_path / "log"
    path.write_bytes(b"1")
    async with running(f"{path}?follow&name=log") as intake:
        await intake.holds({"log": b"1"})
        with path.open("ab") as file:
            file.write(b"2")
        await intake.holds({"log": b"12"})
        path.unlink()
        path.write_bytes(b"345")
        await intake.holds({"log": b"12345"})


@pytest.mark.parametrize("meanwhile", [b"", b"other"])
async def test_a_followed_file_that_is_renamed_away_and_back_is_not_read_again(tmp_path, meanwhile):
    path, away = tmp_path / "log", tmp_path / "away"
    path.write_bytes(b"1")
    async with running(f"{path}?follow&name=log") as intake:
        await intake.holds({"log": b"1"})
        path.rename(away)
        await until(lambda: not intake.up)
        if meanwhile:
            path.write_bytes(meanwhile)
            await intake.holds({"log": b"1" + meanwhile})
        away.rename(path)
        with path.open("ab") as file:
            file.write(b"2")
        await intake.holds({"log": b"1" + meanwhile + b"2"})
        await until(lambda: intake.up)


async def test_a_followed_file_that_is_cut_short_is_read_from_its_start(tmp_path):
    path = tmp_path / "log"
    path.write_bytes(b"123")
    async with running(f"{path}?follow&name=log") as intake:
        await intake.holds({"log": b"123"})
        path.write_bytes(b"4")
        await intake.holds({"log": b"1234"})


@pytest.mark.parametrize("rates", [[20], [2000], [10**9], [10**4, 1000]])
def test_a_device_that_fills_each_read_is_asked_for_what_it_can_give_soon(monkeypatch, rates):
    """As /dev/hwrng does, at so many bytes a second, on a clock of the test's own."""
    clock = [0.0]

    def read(_, size):
        clock.append(clock[-1] + size / rate)
        return bytes(size)

    monkeypatch.setattr(reading, "os", SimpleNamespace(read=read, fstat=os.fstat))
    monkeypatch.setattr(reading, "time", SimpleNamespace(monotonic=lambda: clock[-1]))
    with open("/dev/zero", "rb") as device:  # noqa: PTH123
        reads = reading._reads(device.fileno(), reading.READ_SIZE)
        for rate in rates:
            sizes = [len(next(reads)) for _ in range(20)]
            assert min(rate / 20, reading.READ_SIZE) <= sizes[-1] <= max(rate / 10, 32)
    assert max(later - earlier for earlier, later in pairwise(clock)) < 2


async def test_a_device_that_does_not_block_is_waited_for():
    reader, writer = os.pipe2(os.O_NONBLOCK)
    asyncio.get_running_loop().call_later(0.05, os.write, writer, b"late")
    async with aclosing(reading.threaded(reader)) as chunks:
        assert await anext(chunks) == b"late"
    os.close(reader)
    os.close(writer)


async def test_a_named_pipe_outlives_its_writers_and_its_replacement(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_IDLE_CHECK_SECONDS", 0.02)
    path = tmp_path / "pipe"
    os.mkfifo(path)
    async with running(path, name="pipe") as intake:
        for sent in (b"x", b"xx"):
            path.write_bytes(b"x")
            await intake.holds({"pipe": sent})
        assert not intake.failures
        path.unlink()
        os.mkfifo(path)
        await asyncio.to_thread(path.write_bytes, b"y")
        await intake.holds({"pipe": b"xxy"})


async def test_a_process_substitution_ends():
    readable, writable = os.pipe()
    async with running(f"/dev/fd/{readable}", name="a") as intake:
        os.write(writable, b"bits")
        os.close(writable)
        await intake.task
        assert intake.data == {"a": b"bits"}
    os.close(readable)


async def test_standard_input_from_a_pipe_or_a_file(tmp_path, monkeypatch):
    readable, writable = os.pipe()
    os.write(writable, EVERY_BYTE)
    os.close(writable)
    (tmp_path / "bits").write_bytes(EVERY_BYTE)
    for fd in (readable, os.open(tmp_path / "bits", os.O_RDONLY)):
        monkeypatch.setattr(stdin, "_FD", fd)
        async with running("-") as intake:
            await intake.task
            assert intake.data == {"stdin": EVERY_BYTE}
        os.close(fd)


async def test_a_command_has_no_shell_unless_asked():
    for url, output in [
        ("printf '%s?' $HOME '|'", b"$HOME?|?"),
        ("printf a | tr a b?shell=1", b"b"),
    ]:
        async with running(f"exec:{url}", once=True) as intake:
            await intake.task
            assert intake.data == {"exec:printf": output}


async def test_a_command_is_run_again_when_it_ends_or_fails():
    async with running("exec:printf a") as intake:
        await until(lambda: len(intake.closed) >= 2)
        assert not intake.failures
    async with running("exec:printf a; exit 3", shell=True) as intake:
        await until(lambda: intake.failures[:2] == ["the command exited with status 3"] * 2)
    async with running("exec:/no/such/program") as intake:
        assert intake.failures[0] == "No such file or directory"


async def test_stopping_ends_all_that_a_command_started():
    async with running("exec:sleep 100 & echo $!; wait", shell=True, name="pid") as intake:
        await until(lambda: intake.data["pid"])
        child = psutil.Process(int(intake.data["pid"]))

    def is_dead():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    await until(is_dead)


async def test_simulated_devices_share_bytes_only_with_one_seed():
    outputs = []
    for seed in ("&seed=5", "", ""):
        async with running(f"simulate://stuck?rate=1e9&onset=800&length=1e5{seed}") as intake:
            await intake.task
            outputs.append(bytes(intake.data["stuck"]))
    assert outputs[0] == stream("stuck", 100_000, onset=800, seed=5)
    assert len(set(outputs)) == 3
