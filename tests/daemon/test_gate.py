import asyncio
import os
import socket
from contextlib import suppress

import numpy as np
import pytest

from rngwatch.analysis.cusum.group import PredictorGroup
from rngwatch.analysis.models.claim.claim import Claim
from rngwatch.analysis.models.fair import Fair
from rngwatch.analysis.predictors.adaptive_proportion import AdaptiveProportion
from rngwatch.analysis.stream import Analysis
from rngwatch.batch.burnin.analysis import SavedAnalysis, UnitAnalysis
from rngwatch.batch.burnin.plan import Plan
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.config.burnin import PlanSettings
from rngwatch.daemon import outlet
from rngwatch.daemon.judged import JudgedBytes
from rngwatch.simulation.catalogue import stream
from rngwatch.sources import handover
from rngwatch.status import GateStatus
from rngwatch.support.errors import UserError
from tests.formats.forms import groups
from tests.programs import free_port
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
        status = await running.until("a")
        assert status.analysed_bytes == len(good)
        assert status.gate == GateStatus("no_reader", {"no_reader": 88_304}, 10_000 + 1696)
        reader = open_reader(tmp_path)
        assert await eventually(lambda: read_all(reader)) == good[:10_000]


@pytest.mark.parametrize("step", [100_000, 160_000])
async def test_nothing_that_a_baseline_is_learned_from_passes(tmp_path, step):
    async with daemon_running("streams: {a: {forward: pipe, learn: 1e6}}", tmp_path) as running:
        reader, raw = open_reader(tmp_path), stream("bias-5e-2", 8 * 160_000)
        for part in groups(raw, step):
            assert read_all(reader) == b""
            running.intake.deliver("a", part)
            status = await running.until("a")
            assert status.gate.shut_for == ("learning" if status.state == "learning" else None)
        assert read_all(reader) == raw[124_928:159_744]
        assert status.gate == GateStatus(None, {"learning": 124_928}, 256)


@pytest.mark.parametrize(
    "expect", [Fair(), Fair(5), Fair(12), Fair(16), Claim(0.5), Claim(3, 7), Claim(6, 12)], ids=str
)
def test_the_judged_bytes_end_where_the_hindmost_detector_stands(expect):
    analysis = Analysis("a", AnalysisSettings(), expect)
    judged = JudgedBytes(analysis)
    in_blocks = [
        d for d in analysis._detectors if isinstance(d, PredictorGroup | AdaptiveProportion)
    ]
    for size in (100, 1948, 1, 6200, 2000, 125_000):
        analysis.feed(noise(size), exact=False)
        hindmost = min(analysis.judged_bits // 8, *(each._position for each in in_blocks))
        assert judged.positions(had_last_look=False) == range(hindmost)
    assert judged.positions(had_last_look=True) == range(analysis.bits // 8)


async def test_wide_samples_wait_for_their_longer_block(tmp_path):
    config = "streams: {a: {forward: pipe, format: binary, bits: 16}}"
    async with daemon_running(config, tmp_path) as running:
        reader = open_reader(tmp_path)
        running.intake.deliver("a", noise(100_000))
        assert (await running.until("a")).gate == GateStatus("unjudged", {}, 100_000)
        assert read_all(reader) == b""
        running.intake.deliver("a", noise(40_000))
        assert (await running.until("a")).gate.shut_for is None


@pytest.mark.parametrize(("sent", "passed"), [(50_000, 5000), (4500, 4096)])
async def test_a_burn_in_passes_nothing_after_its_bits_or_without_a_last_look(
    tmp_path, sent, passed
):
    def examine(name, settings, repeats, record):
        plan = Plan(PlanSettings(for_bits=40_000))
        earlier = SavedAnalysis()
        return UnitAnalysis(name, settings, repeats, plan, record.boots, earlier, lambda: True)

    async with daemon_running(GATED, tmp_path, analyst=examine) as running:
        reader, good = open_reader(tmp_path), noise(sent)
        for part in groups(good, 3000):
            running.intake.deliver("a", part)
            await running.until("a")
    assert read_all(reader) == good[:passed]
    assert running.daemon.status("a").gate.withheld == {"unjudged": sent - passed}


@pytest.mark.parametrize("shuts", [False, True])
async def test_a_warning_shuts_it_only_if_asked_to(tmp_path, shuts):
    config = f"streams: {{a: {{forward: pipe, shut_on_warning: {shuts}}}}}"
    async with daemon_running(config, tmp_path) as running:
        reader, faulty = open_reader(tmp_path), stream("lane32", 2**19, seed=1)
        running.intake.deliver("a", faulty)
        status = await running.until("a")
        assert [each.alarm.severity for each in status.active] == ["warning"]
        assert read_all(reader) == (b"" if shuts else faulty)
        scrape = await running.scrape()
        assert scrape.total("gate_open") == (not shuts)
        assert scrape.total("gate_shut") == scrape.total("gate_shut", reason="warning") == shuts
        assert scrape.total("withheld_bytes_total", reason="warning") == shuts * len(faulty)


async def test_every_decoded_byte_is_forwarded_withheld_or_waiting(tmp_path):
    async with daemon_running(GATED, tmp_path) as running:
        reader, same = open_reader(tmp_path), noise(200_000)
        messages = [("a", same, False), ("a", noise(3000), True), ("clone", same, False)]
        for name, data, resent in [*messages, ("a", noise(5000), False)]:
            running.intake.deliver(name, data, resent)
            await running.intake.drained()
        status = await running.until("a", lambda status: status.gate.shut_for == "alarm")
        withheld = dict(status.gate.withheld)
        assert withheld.pop("recalled") == status.forwarded_bytes > 0
        assert withheld == {"repeat": 3000, "alarm": 205_000 - status.forwarded_bytes}
        assert (status.gate.waiting_bytes, read_all(reader)) == (0, b"")


async def test_a_pipe_goes_to_another_stream_only_when_its_own_is_retired(tmp_path):
    async with daemon_running("defaults: {forward: pipe}", tmp_path) as running:
        reader, parts = open_reader(tmp_path), [noise(4096) for _ in range(3)]
        running.intake.deliver("a", parts[0])
        running.intake.deliver("b", parts[1])
        await running.intake.drained()
        assert running.daemon.status("b").gate == GateStatus("taken", {"taken": 4096})
        running.daemon.retire("a")
        running.intake.expect("a")  # as its source does when it opens again
        running.intake.deliver("b", parts[2])
        assert (await running.until("b")).gate.shut_for is None
        assert running.daemon.status("a") is None
        assert read_all(reader) == parts[0] + parts[2]


async def test_a_retired_stream_whose_source_reopens_takes_no_pipe(tmp_path):
    async with daemon_running("defaults: {forward: pipe}", tmp_path) as running:
        reader, good = open_reader(tmp_path), noise(4096)
        running.intake.expect("a")
        running.daemon.retire("a")
        running.intake.connect("a")
        running.intake.deliver("b", good)
        await running.until("b")
        assert read_all(reader) == good


@pytest.mark.parametrize("device", [None, "unit-7"])
async def test_a_device_that_connects_anew_before_it_hangs_up_keeps_the_pipe(
    tmp_path, monkeypatch, device
):
    def encode(data):
        return f'{{"device": "{device}", "data": "{data.hex()}"}}\n'.encode() if device else data

    monkeypatch.setattr(handover, "HANDOVER_SECONDS", 0.05)
    port, name, parts = free_port(), device or "127.0.0.1", [noise(4096) for _ in range(3)]
    config = f"{{sources: ['tcp://127.0.0.1:{port}'], streams: {{{name}: {{forward: pipe}}}}}}"
    async with daemon_running(config, tmp_path) as running:
        reader = open_reader(tmp_path)
        with socket.create_connection(("127.0.0.1", port)) as old:
            old.sendall(encode(parts[0]))
            await running.until(name, lambda status: status.forwarded_bytes)
            new = socket.create_connection(("127.0.0.1", port))
            new.sendall(encode(parts[2]))
            await asyncio.sleep(0.3)
            old.sendall(encode(parts[1]))
        with new:
            await running.until(name, lambda status: status.forwarded_bytes == 3 * 4096)
        assert [each.name for each in (await running.daemon.snapshot()).streams] == [name]
        assert read_all(reader) == b"".join(parts)


@pytest.fixture
def small_backlog(monkeypatch):
    sizes = {"BACKLOG_BYTES": 6 * 2**20, "HOLD_BYTES": 2**18, "STEP_BYTES": 2**16}
    for name, value in {**sizes, "PATIENCE_SECONDS": 0.2}.items():
        monkeypatch.setattr(outlet, name, value)


async def test_a_file_waits_for_its_reader_and_is_not_called_silent(tmp_path, small_backlog):
    (tmp_path / "bits").write_bytes(good := noise(10 * 2**20))
    os.mkfifo(tmp_path / "pipe")
    reader, taken = open_reader(tmp_path), bytearray()
    config = "{sources: [{url: bits, name: a, forward: pipe}], defaults: {silence_timeout: 0.75}}"
    async with daemon_running(config, tmp_path) as running:
        await running.until(
            "a", lambda status: status.forwarded_bytes and not status.buffered_bytes
        )
        await asyncio.sleep(1.25)
        status = running.daemon.status("a")
        assert status.received_bytes < len(good) / 2 and not status.incidents
        async with asyncio.timeout(60):
            while len(taken) < len(good):
                taken += read_all(reader)
                await asyncio.sleep(0)
        assert taken == good and not running.daemon.status("a").gate.withheld


async def test_a_reader_that_lags_does_not_stop_the_watch_of_a_live_sender(tmp_path, small_backlog):
    config = "sources: [{url: 'exec:head -c 10485760 /dev/urandom', once: true, name: a}]"
    async with daemon_running(f"{config}\n{GATED}", tmp_path) as running:
        open_reader(tmp_path)
        status = await running.until("a", lambda status: status.analysed_bytes == 10 * 2**20)
        assert status.gate.shut_for is None and status.gate.withheld["unread"] > 3 * 2**20


async def test_bits_are_never_forwarded_into_a_file(tmp_path):
    (tmp_path / "pipe").touch()
    with pytest.raises(UserError, match="not a named pipe"):
        async with daemon_running(GATED, tmp_path):
            pass
