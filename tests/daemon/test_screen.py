"""Repeated messages in a running daemon: who is blamed, and what passes the gate."""

import json
import socket
from itertools import count

import numpy as np
import pytest

from tests.daemon.test_gate import GATED, open_reader, read_all
from tests.formats.forms import fair, groups
from tests.programs import free_port
from tests.running import daemon_running, eventually

BLOCKS = groups(fair(32 * 4000, seed=5), 32)
_clock = count()
WRITERS = {
    "bare": lambda n: BLOCKS[n],
    "numbered": lambda n: json.dumps({"seq": n, "data": BLOCKS[n].hex()}).encode(),
    "timed": lambda n: json.dumps({"time": next(_clock), "data": BLOCKS[n].hex()}).encode(),
}


def alarms(status):
    return {incident.alarm.kind: incident.alarm for incident in status.active}


def drain(reader, before):
    """Read on while the daemon refills the pipe."""
    before += read_all(reader)
    return bytes(before)


async def deliver(running, write, script):
    resent = False
    for step in script:
        if step == "reconnect":
            running.intake.set_up(False, "cut")
            running.intake.set_up(True)
        elif step in ("flag", "no flag"):
            resent = step == "flag"
        else:
            running.intake.deliver("a", write(step), resent)
    return await running.until("a")


def resend(sent, again, *before):
    return [*range(sent), *before, *range(sent - again, sent), "no flag", *range(sent, sent + 200)]


def with_duplicates(share):
    twice = np.random.default_rng(1).random(1500) < share
    return [m for n in range(1500) for m in [n] * (1 + int(twice[n]))]


RESENDS = {
    "257 numbered": ("numbered", resend(400, 257)),
    "thousands numbered": ("numbered", resend(3500, 3000)),
    "the first 40 numbered": ("numbered", resend(40, 40)),
    "the first 300 numbered": ("numbered", resend(300, 300)),
    "the first 40 amid new ones": (
        "numbered",
        [*range(100), *(m for n in range(40) for m in (n, 100 + n))],
    ),
    "the first 250, which looks like a wrap": ("numbered", resend(250, 250, "reconnect")),
    "the first thousands, flagged": ("numbered", resend(2000, 2000, "flag")),
    "65 unnumbered": ("bare", resend(200, 65)),
    "100 in flight": ("bare", resend(100, 100, "reconnect")),
    "thousands in flight": ("bare", resend(3000, 3000, "reconnect")),
    "thousands flagged": ("bare", resend(3000, 3000, "flag")),
    "5 with fresh timestamps": ("timed", resend(50, 5)),
    "1% duplicates": ("bare", with_duplicates(0.01)),
}


@pytest.mark.parametrize("case", RESENDS)
async def test_a_resend_is_transport_and_passes_the_gate_once(tmp_path, case):
    writer, script = RESENDS[case]
    async with daemon_running(GATED, tmp_path) as running:
        reader, passed = open_reader(tmp_path), bytearray()
        status = await deliver(running, WRITERS[writer], script)
        once = b"".join(BLOCKS[: script[-1] + 1])
        assert (list(alarms(status)), status.progress.bits) == (["transport"], 8 * len(once))
        assert "either" in alarms(status)["transport"].summary
        judged = once[: status.progress.judged_bits // 8]
        await eventually(lambda: len(drain(reader, passed)) >= len(judged))
        assert passed == judged


@pytest.mark.parametrize(
    ("writer", "script"),
    [
        ("numbered", [*range(300)] * 3),
        ("numbered", [*range(40)] * 3),
        ("numbered", [*range(100), *range(150), *range(100)]),
        ("bare", [*range(300)] * 2),
        ("bare", with_duplicates(0.2)),
        ("timed", [*range(50), *[49] * 9]),
        ("bare", [*range(50), *["reconnect", 49, 49] * 9]),
    ],
)
async def test_a_generator_that_repeats_itself_fails(writer, script):
    async with daemon_running() as running:
        status = await deliver(running, WRITERS[writer], script)
        assert alarms(status)["quality"].severity == "critical"


@pytest.mark.parametrize("numbered", [False, True])
async def test_a_repeated_boot_is_named_although_its_start_was_skipped(numbered):
    def line(n):
        record = {"device": "d", "data": BLOCKS[n].hex()} | ({"seq": n} if numbered else {})
        return json.dumps(record).encode() + b"\n"

    async with daemon_running() as running:
        for _ in range(2):
            connection = running.intake.connect("port")
            await connection.send(b"".join(map(line, range(300))))
            connection.close()
        assert alarms(await running.until("d"))["quality"].predictor == "boot"


async def test_a_repeat_that_is_judged_but_too_short_to_be_caught_does_not_pass(tmp_path):
    blocks = groups(fair(9 * 900), 9)
    async with daemon_running(GATED, tmp_path) as running:
        reader = open_reader(tmp_path)
        script = [m for n in range(900) for m in ([n, 50] if n in range(60, 100, 8) else [n])]
        status = await deliver(running, blocks.__getitem__, script)
        passed = read_all(reader)
        assert (list(alarms(status)), status.progress.bits) == (["transport"], 72 * 902)
        assert len(passed) > 6000 and b"".join(blocks).startswith(passed)


async def test_what_an_earlier_run_may_have_passed_is_judged_and_withheld(tmp_path):
    async with daemon_running(GATED, tmp_path) as running:
        reader = open_reader(tmp_path)
        script = ["flag", *range(128), "no flag", *range(128, 256)]
        status = await deliver(running, WRITERS["bare"], script)
        assert (status.state, status.progress.bits) == ("healthy", 256 * 256)
        assert read_all(reader) == b"".join(BLOCKS[128:256])


async def test_flagged_messages_that_are_too_short_to_recognise_are_skipped():
    async with daemon_running() as running:
        status = await deliver(running, lambda n: BLOCKS[n][:4], resend(500, 400, "flag"))
        assert (list(alarms(status)), status.progress.bits) == (["transport"], 32 * 700)


@pytest.mark.parametrize(
    ("write", "repeats"),
    [*((each, 150) for each in WRITERS.values()), (lambda n: BLOCKS[n][:1], 0)],
)
async def test_one_stream_over_two_sources_is_judged_once(write, repeats):
    port = free_port()
    async with daemon_running(f"sources: ['udp://127.0.0.1:{port}?name=a']") as running:
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for n in range(150):
                sender.sendto(write(n), ("127.0.0.1", port))
                if n == 74:  # Each source is ahead for half of the time.
                    await running.until("a", lambda status: status.received_messages == 75)
                    for each in range(150):
                        running.intake.deliver("a", write(each))
        await running.until("a", lambda status: status.received_messages == 150)
        both = [await running.until(name) for name in ("a", "a#2")]
        assert sum(each.transport_events.get("repeat", 0) for each in both) == repeats
        if repeats:
            assert [list(alarms(each)) for each in both] == [["transport"]] * 2
            assert sum(each.progress.bits for each in both) == 150 * 256


async def test_a_resend_from_the_start_that_goes_on_with_other_data_is_a_boot():
    def write(step):
        return json.dumps({"seq": step % 1000, "data": BLOCKS[step].hex()}).encode()

    async with daemon_running() as running:
        status = await deliver(running, write, [*range(300), *range(200), *range(1200, 1210)])
        assert alarms(status)["quality"].predictor == "boot"


@pytest.mark.parametrize("duplicated", [True, False])
async def test_an_alarm_names_duplicates_that_are_too_short_to_skip(duplicated):
    words = groups(fair(4 * 1500), 4)
    if not duplicated:
        words = [bytes([0]) + word[1:] for word in words]
    async with daemon_running() as running:
        status = await deliver(running, words.__getitem__, with_duplicates(0.02 * duplicated))
        assert alarms(status)["quality"].summary.count("duplicated messages") == duplicated


async def test_short_messages_do_not_pass_again_after_a_restart(tmp_path):
    words = groups(fair(4 * 1500, seed=6), 4)
    config = "state: state\nstreams: {a: {forward: pipe, format: binary}}"
    for sent, new in (range(512), range(512)), (range(100, 1124), range(512, 1124)):
        async with daemon_running(config, tmp_path) as running:
            reader = open_reader(tmp_path)
            await deliver(running, words.__getitem__, sent)
            assert read_all(reader) == b"".join(words[n] for n in new)
