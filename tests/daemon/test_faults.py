"""Faults under load. Around each: the bytes add up, only the faulty device fails, all recover."""

import resource
import signal
import socket
import time

import pytest

from tests.daemon.rig import SENDER, TOPICS, reset, rigged
from tests.load import HOST, fair_bytes
from tests.running import wait_for
from tests.sources.mqtt.wire import Publisher


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with rigged(tmp_path_factory.mktemp("rig")) as rig:
        rig.wait_until_recovered()
        yield rig


def caught(rig):
    name = rig.add_faulty()
    rig.wait_for("alarm_active", stream=name, kind="quality")
    return name


def is_notified(rig, name):
    return any(f'"{name}"' in text and '"quality"' in text for text in rig.notified)


def survived(rig, name):
    rig.wait_until_recovered()
    assert rig.scrape().total("alarm_active", stream=name, kind="quality")
    wait_for(lambda: is_notified(rig, name))


def events(rig, name, reason):
    return rig.scrape().total("transport_events_total", stream=name, reason=reason)


def test_a_broker_restarts(rig):
    losses = {name: events(rig, name, "lost") for name in (TOPICS[0], TOPICS[-1])}
    rig.broker.restart()
    for name, before in losses.items():
        rig.wait_for("transport_events_total", before, stream=name, reason="lost")
    survived(rig, caught(rig))


@pytest.mark.parametrize("how", [socket.SHUT_RDWR, socket.SHUT_WR], ids=["cut", "half-closed"])
def test_connections_end(rig, how):
    def half_close(sender):
        sender.shutdown(socket.SHUT_WR)
        sender.recv(1)

    clean, kept = (events(rig, name, "lost") for name in (TOPICS[0], TOPICS[-1]))
    repeats = rig.scrape().total("transport_events_total", reason="repeat")
    rig.hang_up = half_close if how == socket.SHUT_WR else reset
    rig.relay.swallowing = True  # so the broker will send again what was not acknowledged
    time.sleep(0.3)
    rig.relay.shut(how)
    rig.relay.swallowing = False
    rig.wait_for("transport_events_total", repeats, reason="repeat")
    survived(rig, caught(rig))
    assert events(rig, TOPICS[0], "lost") > clean
    assert events(rig, TOPICS[-1], "lost") == kept
    assert not rig.scrape().total("received_bytes_total", stream=f"{SENDER}#2")


def test_a_scraper_and_the_webhook_stall(rig):
    rig.webhook_answers.clear()
    with socket.socket() as scraper:
        scraper.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        scraper.connect((HOST, rig.daemon.port))
        scraper.sendall(b"GET /metrics HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n" * 300)
        first, second = caught(rig), caught(rig)
        rig.wait_until_recovered()
    rig.webhook_answers.set()
    survived(rig, first)
    survived(rig, second)


def test_a_flood_beyond_capacity(rig):
    noise, dropped = fair_bytes(), rig.scrape().total("dropped_bytes_total")
    with Publisher(rig.broker.port) as publisher:
        publisher.publish([("flood", noise(2**16)) for _ in range(256)])
    name = caught(rig)
    rig.wait_for("alarms_total", stream="flood", kind="transport")
    rig.wait_for("stream_state", stream="flood", state="healthy")
    survived(rig, name)
    scrape = rig.scrape()
    its_own = scrape.total("dropped_bytes_total", stream="flood")
    assert scrape.total("dropped_bytes_total") - dropped == its_own > 0


def test_the_clock_steps_forwards_and_back(rig):
    for step, ahead in (signal.SIGUSR1, 86_400), (signal.SIGUSR2, 0):
        rig.daemon.process.send_signal(step)
        survived(rig, name := caught(rig))
        scrape = rig.scrape()
        onset = scrape.total("alarm_onset_timestamp_seconds", stream=name, kind="quality")
        assert onset == pytest.approx(time.time() + ahead, abs=120)
        assert not scrape.total("alarms_total", stream=SENDER, kind="silence")
        assert not scrape.total("streams_forgotten_total")


def test_the_disk_fills(rig):
    pid, unlimited = rig.daemon.process.pid, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, unlimited[1]))  # The log is cut off too.
    try:
        name = caught(rig)
        rig.wait_for("state_write_failures_total")
        survived(rig, name)
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, unlimited)
    rig.wait_for("state_up", part="database")


def test_a_reload(rig):
    before, name = rig.scrape(), rig.add_faulty()
    rig.config.write_text(rig.config.read_text() + "streams: [newly-named]\n")
    rig.daemon.process.send_signal(signal.SIGHUP)
    rig.wait_for("stream_state", stream="newly-named")
    rig.wait_for("alarm_active", stream=name, kind="quality")
    survived(rig, name)
    after = rig.scrape()
    assert after.total("transport_events_total") == before.total("transport_events_total")
    assert after.total("decoded_bytes_total") > before.total("decoded_bytes_total")


def test_the_daemon_is_killed(rig):
    earlier = caught(rig)
    wait_for(lambda: is_notified(rig, earlier) and not rig.scrape().total("state_unsaved_changes"))
    rig.kill_and_start()
    survived(rig, caught(rig))
    survived(rig, earlier)
