"""Byte streams in a running daemon: banners, lost bytes and damaged records."""

import json

import numpy as np
import pytest

from tests.daemon.test_gate import open_reader, read_all
from tests.daemon.test_screen import alarms
from tests.formats.forms import fair, groups
from tests.formats.test_banner import ODD_BANNERS
from tests.running import daemon_running


async def visit(running, data, step=4096):
    connection = running.intake.connect("a")
    for chunk in groups(data, step):
        await connection.send(chunk)
    connection.close()


async def names(running):
    await running.intake.drained()
    return [stream.name for stream in (await running.daemon.snapshot()).streams]


def record(number, device="unit-7", size=16):
    data = fair(size, seed=number).hex()
    return json.dumps({"device": device, "seq": number, "data": data}).encode() + b"\n"


@pytest.mark.parametrize("form", ["binary", "auto"])
@pytest.mark.parametrize("banner", [b"OK\r\n", b"TRNG v1.2 ready to go\n", b"self-test ok\r\n" * 9])
async def test_no_banner_passes_the_gate_or_is_called_a_replay(tmp_path, form, banner):
    boots = [fair(2048, seed) for seed in range(12)]
    config = f"streams: {{a: {{forward: pipe, format: {form}}}}}"
    async with daemon_running(config, tmp_path) as running:
        reader = open_reader(tmp_path)
        for boot in boots:
            await visit(running, banner + boot, step=13)
        assert (await running.until("a")).state == "healthy"
        passed = read_all(reader)
    assert passed.startswith(b"".join(boots[:4])) and boots[10][16:] in passed
    assert banner[:4] not in passed


async def test_the_same_bytes_after_a_banner_are_a_repeated_boot():
    async with daemon_running("defaults: {format: binary}") as running:
        for number in range(2):
            await visit(running, f"boot number {number}\n".encode() + fair(300))
        assert alarms(await running.until("a"))["quality"].predictor == "boot"


@pytest.mark.parametrize("stays_open", [False, True])
@pytest.mark.parametrize("banner", ODD_BANNERS)
async def test_no_odd_banner_passes_or_is_called_a_replay(tmp_path, banner, stays_open):
    boots = [fair(3000, seed) for seed in range(3)]
    async with daemon_running("streams: {a: {forward: pipe, format: binary}}", tmp_path) as running:
        reader, sent = open_reader(tmp_path), [banner + boot for boot in boots]
        for data in [b"".join(sent)] if stays_open else sent:
            await visit(running, data)
        assert [*alarms(await running.until("a"))] == ["transport"] * stays_open
        passed = read_all(reader)
    assert b"Stick" not in passed and all(boot[32:2000] in passed for boot in boots)


@pytest.mark.parametrize("settings", ["", "min_entropy: 4, bits: 8", "bits: 12"])
async def test_a_generator_that_turns_to_text_alarms(settings):
    start = (np.frombuffer(fair(4000), "<u2") >> 4 * ("12" in settings)).tobytes()
    async with daemon_running(f"defaults: {{format: binary, {settings}}}") as running:
        await visit(running, start + b"error: the noise source has failed\r\n" * 600)
        assert (await running.until("a")).state != "healthy"


async def test_a_long_banner_before_raw_noise_is_no_fixed_seed():
    async with daemon_running("defaults: {format: binary, bits: 8, min_entropy: 6}") as running:
        for seed in range(2):
            await visit(running, b"Stick v1.2 booting\r\nself-test ok\r\n" * 3 + fair(3000, seed))
        assert (await running.until("a")).state == "healthy"


@pytest.mark.parametrize("reconnects", [False, True])
async def test_samples_realign_as_transport(reconnects):
    data = (np.frombuffer(fair(80_000), "<u2") >> 4).tobytes()
    async with daemon_running("defaults: {format: binary, bits: 12}") as running:
        for part in (data[:40_001], data[40_001:]) if reconnects else [data[:999] + data[1000:]]:
            await visit(running, part)
        status = await running.until("a")
        assert (list(alarms(status)), status.transport_events) == (["transport"], {"lost": 1})
        assert status.progress.bits > 12 * 39_970


@pytest.mark.parametrize(
    ("settings", "state"),
    [
        ("bits: 12, mask: true", "unchecked"),
        ("bits: 16, min_entropy: 8", "unchecked"),
        ("bits: 16", "healthy"),
    ],
)
async def test_a_cut_sample_that_cannot_be_realigned_is_a_doubt(settings, state):
    async with daemon_running(f"defaults: {{format: binary, {settings}}}") as running:
        await visit(running, fair(5001))
        await visit(running, fair(5000, seed=1))
        assert (await running.until("a")).state == state


@pytest.mark.parametrize("run", [1, 12, 30, 70])
async def test_a_line_that_loses_characters_has_no_phantom_devices(run):
    text = np.frombuffer(b"".join(map(record, range(4000))), np.uint8)
    starts = np.random.default_rng(run).random(len(text)) < 0.001
    lost = np.convolve(starts, np.ones(run))[: len(text)] > 0
    async with daemon_running() as running:
        await visit(running, text[~lost].tobytes())
        assert await names(running) == ["unit-7"]
        assert list(alarms(running.daemon.status("unit-7"))) == ["transport"]


@pytest.mark.parametrize("at", [0, 1, 5])
@pytest.mark.parametrize(
    "damage",
    [(b"unit", b"unt"), (b"-7", b"-75ca3d7c32a005ca3"), (b"device", b"devce"), (b"data", b"dta")],
)
async def test_one_damaged_record_names_no_stream_and_costs_only_itself(damage, at):
    lines = [record(n, size=48) for n in range(60)]
    lines[at] = lines[at].replace(*damage)
    async with daemon_running() as running:
        await visit(running, b"".join(lines))
        assert await names(running) == ["unit-7"]
        assert running.daemon.status("unit-7").progress.bits >= 59 * 8 * 48


async def test_devices_with_like_names_share_a_line_and_lose_nothing():
    devices = ["unit-10", "unit-1", "unit-11", "unit-100", "hub"]
    async with daemon_running() as running:
        await visit(running, b"".join(record(n // 5, devices[n % 5]) for n in range(50)))
        assert await names(running) == sorted(devices)
        assert {running.daemon.status(each).received_messages for each in devices} == {10}


@pytest.mark.parametrize("cut", [5, 40, 400])
async def test_a_port_opened_in_mid_line_gives_the_pipe_to_the_device(tmp_path, cut):
    async with daemon_running("defaults: {forward: pipe}", tmp_path) as running:
        reader, connection = open_reader(tmp_path), running.intake.connect("a")
        await connection.send(record(0, size=512)[cut:-3])
        await running.intake.drained()
        await connection.send(b'"}\n' + b"".join(record(n, size=512) for n in range(1, 9)))
        assert await names(running) == ["unit-7"]
        assert read_all(reader) == b"".join(fair(512, n) for n in range(1, 9))


async def test_a_slow_device_is_not_taken_for_damage_to_a_fast_ones_id_on_a_clean_line():
    lines = [record(at, "unit-2" if at % 100 == 99 else "unit-1") for at in range(600)]
    async with daemon_running() as running:
        await visit(running, b"".join(lines))
        assert sorted(await names(running)) == ["unit-1", "unit-2"]
        assert (await running.until("unit-2")).progress.bits == 6 * 16 * 8


@pytest.mark.parametrize("envelope", [{}, {"device": "a"}])
async def test_one_record_that_is_not_judged_is_transport(envelope):
    blocks = ["0" if at == 100 else fair(50, at).hex() for at in range(130)]
    lines = [json.dumps(envelope | {"data": each}).encode() + b"\n" for each in blocks]
    async with daemon_running() as running:
        connection = running.intake.connect("a")
        await connection.send(b"".join(lines[:100]))
        assert (await running.until("a")).state == "healthy"
        await connection.send(b"".join(lines[100:]))
        assert alarms(await running.until("a"))["transport"].predictor == "undecodable"


async def test_damaged_numbers_invent_no_loss_and_no_restart():
    lines = [
        record(n).replace(b": 123,", b": 13,").replace(b": 150,", b": 50,") for n in range(200)
    ]
    async with daemon_running() as running:
        await visit(running, b"".join(lines))
        status = await running.until("unit-7")
        assert status.transport_events == {"undecodable": 1}
        assert "2 damaged numbers" in alarms(status)["transport"].summary
        assert status.progress.bits == 200 * 16 * 8


async def test_a_slow_device_that_is_taken_for_damage_on_a_noisy_line_shows():
    lines = [record(n, "unit-10") for n in range(100)]
    lines[10] = lines[10].replace(b",", b"", 1)
    lines.insert(50, record(0, "unit-1"))
    async with daemon_running() as running:
        await visit(running, b"".join(lines))
        assert await names(running) == ["unit-10"]
        summary = alarms(running.daemon.status("unit-10"))["transport"].summary
        assert "1 record had another id" in summary and "list it under streams" in summary


async def test_one_number_for_many_records_is_not_healthy():
    lines = [record(n).replace(b": %d," % n, b": %d," % (n // 16)) for n in range(160)]
    async with daemon_running() as running:
        await visit(running, b"".join(lines))
        assert (await running.until("unit-7")).state == "unchecked"


async def test_records_whose_data_field_lost_a_letter_invent_no_long_gap():
    lines = [record(n).replace(b"data", b"dta" if n % 100 == 50 else b"data") for n in range(300)]
    async with daemon_running() as running:
        await visit(running, b"".join(lines))
        status = await running.until("unit-7")
        assert status.transport_events.get("gap", 0) <= 3
        assert status.progress.bits == 300 * 16 * 8


@pytest.mark.parametrize("ending", [b"\r", b"\r\n"])
async def test_records_may_end_in_cr(ending):
    data = b"".join(record(n, ("left", "right")[n % 2]).replace(b"\n", ending) for n in range(40))
    async with daemon_running("") as running:
        await visit(running, data, step=7)
        assert sorted(await names(running)) == ["left", "right"]
