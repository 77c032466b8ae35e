"""The daemon in this process, fed by hand."""

import json

import numpy as np
import pytest

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.analysis.stream import Analysis
from rngwatch.daemon.events import Sink
from rngwatch.daemon.history import AlarmHistory
from rngwatch.simulation.catalogue import stream
from rngwatch.status import Incident
from rngwatch.support.errors import UserError
from tests.running import daemon_running, eventually

noise = np.random.default_rng(1).bytes


def kinds(status):
    return {incident.alarm.kind: incident.alarm for incident in status.active}


def record(sequence, data, device="unit-7"):
    return json.dumps({"device": device, "seq": sequence, "data": data.hex()}).encode()


async def test_a_fault_is_one_incident_and_every_byte_is_counted():
    async with daemon_running() as running:
        connection = running.intake.connect("a")
        await connection.send(noise(100_000))
        assert (await running.until("a")).state == "healthy"
        await connection.send(stream("bias-5e-2", 400_000))
        status = await running.until("a")
        assert status.state == "alarm"
        assert abs(kinds(status)["quality"].onset_bit - 800_000) < 5000
        assert status.received_bytes == status.analysed_bytes == 150_000
        assert status.alarm_counts == {"quality": 1}
        assert status.progress.coverage == pytest.approx(1, abs=0.01)
        status = await running.until("a", lambda status: status.entropy)
        assert 0.9 < status.entropy.ctw.value < 1.01


async def test_two_live_senders_are_never_merged():
    async with daemon_running() as running:
        first, second = running.intake.connect("a"), running.intake.connect("a")
        await first.send(noise(100))
        await second.send(noise(200))
        first.close()
        await running.intake.connect("a").send(noise(1))
        assert running.daemon.status("a").received_bytes == 101
        assert running.daemon.status("a#2").received_bytes == 200


async def test_both_of_two_clones_fail():
    async with daemon_running() as running:
        same = noise(20_000)
        running.intake.deliver("a", same)
        await running.until("a")
        running.intake.deliver("b", same)
        for name in "ab":
            await running.until(name, lambda status: status.state == "alarm")


async def test_a_flood_is_dropped_counted_and_blamed_on_the_transport():
    async with daemon_running("limits: {total_buffer: 1MiB}") as running:
        for _ in range(50):
            running.intake.deliver("flood", noise(2**16))
            s = running.daemon.status("flood")
            assert s.received_bytes == s.analysed_bytes + s.dropped_bytes + s.buffered_bytes
            assert s.buffered_bytes <= 2**20
        running.intake.deliver("slow", noise(4096))
        status = await running.until("flood")
        assert status.dropped_bytes == status.received_bytes - status.analysed_bytes > 0
        assert list(kinds(status)) == ["transport"]
        assert (await running.until("slow")).analysed_bytes == 4096


async def test_a_connection_is_held_back_and_loses_nothing():
    async with daemon_running("limits: {stream_buffer: 256KiB}") as running:
        connection = running.intake.connect("a")
        for _ in range(16):
            await connection.send(noise(2**16))
            assert running.daemon.status("a").buffered_bytes <= 2**18
        assert (await running.until("a")).analysed_bytes == 16 * 2**16


async def test_a_named_stream_that_never_speaks_is_silent_until_it_does():
    async with daemon_running("streams: {a: {silence_timeout: 0.3s, hold: 0}}") as running:
        await running.until("a", lambda status: status.state == "silent")
        await eventually(lambda: running.intake.deliver("a", noise(64)) or len(running.events) > 1)
        assert [event.change for event in running.events[:2]] == ["opened", "cleared"]


async def test_only_strangers_that_merely_left_are_forgotten():
    config = "{defaults: {silence_timeout: 0.2s, forget_after: 0.6s}, streams: [named]}"
    async with daemon_running(config) as running:
        for name, data in {"named": noise(99), "failed": bytes(999), "left": noise(99)}.items():
            running.intake.deliver(name, data)
        await eventually(lambda: not running.daemon.status("left"))
        snapshot = await running.daemon.snapshot()
        assert [status.name for status in snapshot.streams] == ["failed", "named"]
        await eventually(lambda: any(event.change == "forgotten" for event in running.events))


async def test_limits_refuse_and_count_while_other_streams_go_on():
    limits = "limits: {streams: 2, name_length: 20, message_size: 1000}"
    async with daemon_running(limits) as running:
        odd = 'a"\n\\\udcff'
        for name, size in [("x" * 21, 1), (odd, 100), ("b", 1001), ("c", 1), (odd, 100)]:
            running.intake.deliver(name, noise(size))
        scrape = await running.scrape()
        for reason in ("name_too_long", "message_too_large", "too_many_streams"):
            assert scrape.total("refused_total", reason=reason) == 1
        assert scrape.total("received_bytes_total", stream='a"\n\\\\udcff') == 200
        assert scrape.total("dropped_bytes_total", stream="b") == 1001


async def test_a_redelivered_burst_is_transport_and_a_lasting_repeat_is_quality():
    async with daemon_running() as running:
        messages = [noise(64) for _ in range(50)]
        for message in messages + messages[-20:]:
            running.intake.deliver("a", message)
        status = await running.until("a")
        assert (status.dropped_bytes, list(kinds(status))) == (20 * 64, ["transport"])
        for _ in range(20):
            running.intake.deliver("a", messages[-1])
        assert "quality" in kinds(await running.until("a"))


@pytest.mark.parametrize(("config", "size"), [("", 1), ("defaults: {min_entropy: 0.1}", 16)])
async def test_messages_that_can_repeat_by_chance_are_never_skipped(config, size):
    async with daemon_running(config) as running:
        messages = [noise(size) for _ in range(2000)]
        for message in [*messages, messages[-1]]:
            running.intake.deliver("a", message)
        status = await running.until("a")
        assert (status.dropped_bytes, status.active) == (0, [])


@pytest.mark.parametrize("as_lines", [False, True])
async def test_sequence_faults_are_told_apart_under_the_devices_name(as_lines):
    async with daemon_running() as running:
        data = {number: noise(32) for number in range(300)}
        numbers = [100, 101, 101, 103, 102, 107, 108, 0, 1]
        records = [record(number, data[number]) for number in numbers]
        running.intake.expect("topic")
        if as_lines:
            await running.intake.connect("topic").send(b"\n".join(records) + b"\n")
        else:
            for each in records:
                running.intake.deliver("topic", each)
        status = await running.until("unit-7", lambda status: "gap" in status.transport_events)
        events = {"gap": 3, "duplicate": 1, "reordered": 1, "restart": 1}
        assert status.transport_events == events
        assert status.progress.bits == 8 * 32 * 8
        assert list(kinds(status)) == ["transport"]
        assert not running.daemon.status("topic")


async def test_a_device_that_keeps_rebooting_into_the_same_few_messages_is_a_replay():
    async with daemon_running() as running:
        boot = [record(number, noise(32)) for number in range(10)]
        for each in boot * 2:
            running.intake.deliver("topic", each)
        assert list(kinds(await running.until("unit-7"))) == ["transport"]
        for each in boot * 3:
            running.intake.deliver("topic", each)
        assert kinds(await running.until("unit-7"))["quality"].predictor == "boot"


@pytest.mark.parametrize(("config", "advised"), [("", True), ("defaults: {format: binary}", False)])
async def test_garbage_that_was_only_taken_for_binary_points_to_the_baud_rate(config, advised):
    async with daemon_running(config) as running:
        await running.intake.connect("a").send(bytes(byte | 0x98 for byte in noise(5000)))
        assert ("baud rate" in kinds(await running.until("a"))["quality"].summary) == advised


async def test_input_that_does_not_decode_is_transport_with_the_sources_advice():
    async with daemon_running("defaults: {format: hex, hold: 0}") as running:
        connection = running.intake.connect("a")
        await connection.send(noise(30_000))
        status = await running.until("a")
        assert status.state == "unchecked"
        assert "baud rate" in kinds(status)["transport"].summary
        for _ in range(3):
            await connection.send(noise(20_000).hex("\n", 16).encode() + b"\n")
            await running.until("a")
        await running.until("a", lambda status: status.state == "healthy")


async def test_a_learning_stream_says_so():
    async with daemon_running("defaults: {learn: 1e6}") as running:
        running.intake.deliver("a", noise(20_000))
        assert (await running.until("a")).state == "learning"
        assert 0.1 < (await running.scrape()).total("learning_progress_ratio") < 0.2


async def test_a_marker_in_good_malformed_and_crashing_input_is_in_no_output(caplog):
    marker = b"SECRETc0ffee1234"

    class Crashing(Analysis):
        def feed(self, packed, **_):
            raise ValueError(bytes(packed))

    def crash_on_c(name, settings, repeats, _):
        kind = Crashing if name == "c" else Analysis
        return kind(name, settings.analysis, settings.expect, repeats)

    caplog.set_level("DEBUG", "rngwatch")
    async with daemon_running(analyst=crash_on_c) as running:
        running.intake.deliver("good", noise(5000) + marker + noise(5000))
        running.intake.deliver("replayed", (marker + noise(48)) * 100)
        running.intake.deliver("c", noise(5000) + marker)
        for _ in range(600):
            running.intake.deliver("malformed", b'{"data": ' + marker + noise(2).hex().encode())
        await running.intake.drained()
        assert kinds(running.daemon.status("c"))["transport"].predictor == "crash"
        assert "transport" in kinds(running.daemon.status("malformed"))
        assert running.daemon.status("good").state == "healthy"
        output = (await running.scrape()).text + repr(await running.daemon.snapshot())
    output += caplog.text + repr(running.events)
    assert "ValueError" in output
    assert not any(form in output for form in ("SECRET", "c0ffee", marker.hex()[:12]))


async def test_reset_and_retire_end_incidents():
    async with daemon_running() as running:
        for name in "ab":
            running.intake.deliver(name, bytes(1000))
            await running.until(name, lambda status: status.active)
        running.daemon.reset("a")
        running.daemon.retire("b")
        running.intake.deliver("a", noise(10_000))
        assert (await running.until("a")).state == "healthy"
        assert not running.daemon.status("b")
        assert [event.change for event in running.events[-2:]] == ["reset", "retired"]
        with pytest.raises(UserError, match="no stream"):
            running.daemon.reset("b")


async def test_a_reload_keeps_the_evidence_of_streams_that_are_judged_as_before():
    async with daemon_running("streams: [gone]") as running:
        for name in "ab":
            running.intake.deliver(name, noise(10_000))
            await running.until(name)
        await running.daemon.reload(running.config("streams: {a: {hold: 1}, b: {depth: 4}, c:  }"))
        bits = {s.name: s.progress.bits for s in (await running.daemon.snapshot()).streams}
        assert bits == {"a": 80_000, "b": 0, "c": 0}


async def test_a_restored_incident_lasts_until_the_bits_are_good_again():
    incident = Incident("id", "a", Alarm("quality", "critical", "sign", 9, 1, "biased"), 1.0, 2.0)
    async with daemon_running("defaults: {hold: 0}", restore=[incident]) as running:
        running.intake.deliver("a", noise(10_000))
        assert (await running.until("a")).active == [incident]
        running.intake.deliver("a", noise(2**20))
        await eventually(lambda: running.events)
        assert [(event.change, event.incident.id) for event in running.events] == [
            ("cleared", "id")
        ]


async def test_a_sink_that_crashes_is_counted_and_costs_the_others_nothing(caplog):
    secret = "hunter2"

    class Crashing(Sink):
        def notify(self, event):
            raise RuntimeError(secret)

    async with daemon_running() as running:
        running.daemon.subscribe(Crashing())
        running.daemon.subscribe(later := AlarmHistory([]))
        for name in "ab":
            running.intake.deliver(name, bytes(1000))
        await eventually(lambda: {event.incident.stream for event in later.latest()} == {"a", "b"})
        assert (await running.daemon.snapshot()).lost_events == len(running.events)
    assert "RuntimeError" in caplog.text and secret not in caplog.text


async def test_stopping_judges_what_is_held_down_to_the_last_partial_block():
    async with daemon_running() as running:
        running.intake.deliver("a", noise(1000))
    assert running.daemon.status("a").progress.judged_bits == 8000


@pytest.mark.parametrize("start", [b"", b"rst:0x1 (POWERON_RESET)\r\nready\r\n", b'5ca3"}\n'])
async def test_json_lines_are_messages_after_a_banner_and_however_they_are_chunked(start):
    async with daemon_running() as running:
        lines = [record(number, noise(32)) + b"\n" for number in range(40)]
        text, connection = start + b"".join(lines[:30] + lines[20:]), running.intake.connect("port")
        for at in range(0, len(text), 7):
            await connection.send(text[at : at + 7])
        status = await running.until("unit-7")
        assert status.transport_events == {"duplicate": 10}
        assert status.progress.bits == 40 * 256
        assert not running.daemon.status("port")


async def test_bytes_that_only_look_like_the_start_of_a_record_are_all_judged():
    async with daemon_running() as running:
        connection = running.intake.connect("a")
        for chunk in noise(5000), b"{", bytes(100), b'\n{"':
            await connection.send(chunk)
        assert (await running.until("a")).state == "alarm"
        connection.close()
        assert (await running.until("a")).progress.bits == 8 * 5104


async def test_devices_behind_one_address_keep_their_streams_in_any_order_of_return():
    async with daemon_running() as running:
        for number, devices in enumerate(["ab", "ba", "aa"]):
            connections = [running.intake.connect("address") for _ in devices]
            for connection, device in zip(connections, devices, strict=True):
                await connection.send(record(number, noise(32), device) + b"\n")
            for connection in connections:
                connection.close()
        streams = (await running.daemon.snapshot()).streams
        assert {s.name: s.received_messages for s in streams} == {"a": 3, "a#2": 1, "b": 2}


async def test_a_greeting_leaves_no_silent_stream_under_the_topics_name():
    async with daemon_running() as running:
        running.intake.deliver("topic", b"online")
        running.intake.deliver("topic", record(0, noise(32)))
        assert [stream.name for stream in (await running.daemon.snapshot()).streams] == ["unit-7"]


async def test_messages_are_judged_although_their_number_never_moves():
    async with daemon_running() as running:
        same = noise(16)
        for _ in range(50):
            running.intake.deliver("a", record(0, noise(4), "healthy"))
            running.intake.deliver("b", record(5, same, "stuck"))
        healthy = await running.until("healthy")
        assert healthy.progress.bits == 47 * 32
        assert "quality" not in kinds(healthy)
        assert kinds(await running.until("stuck"))["quality"].severity == "critical"


@pytest.mark.parametrize("ending", ["\n", ""])
async def test_text_that_comes_one_line_a_connection_is_judged(ending):
    async with daemon_running() as running:
        for _ in range(100):
            connection = running.intake.connect("command")
            await connection.send((noise(32).hex() + ending).encode())
            connection.close()
        status = await running.until("command")
        assert status.state == "healthy"
        assert status.progress.bits >= 95 * 256


async def test_text_on_a_later_connection_is_not_judged_as_binary():
    banner = b"ets Jun  8 2016 00:22:57\r\nrst:0x1 (POWERON_RESET),boot:0x13\r\nTRNG ready\r\n"
    async with daemon_running() as running:
        for data in *(banner + noise(20_000) for _ in range(4)), noise(20_000).hex().encode():
            connection = running.intake.connect("a")
            await connection.send(data)
            connection.close()
        status = await running.until("a")
        assert status.state == "healthy"
        assert status.progress.bits == pytest.approx(800_000, abs=2000)


async def test_the_messages_that_showed_the_format_may_be_redelivered_too():
    async with daemon_running() as running:
        messages = [noise(32).hex().encode() for _ in range(10)]
        for each in messages * 2:
            running.intake.deliver("a", each)
        status = await running.until("a")
        assert (status.transport_events, list(kinds(status))) == ({"repeat": 10}, ["transport"])
