"""The real program, killed and starved of disk."""

import asyncio
import json
import resource
import signal
import socket

from paho.mqtt.publish import single

from tests.judging import fair_bytes
from tests.programs import free_port
from tests.receivers import webhook
from tests.running import daemon_process, wait_for
from tests.servers import mosquitto


def send(port, data, sender="127.0.0.1"):
    with socket.create_connection(("127.0.0.1", port), source_address=(sender, 0)) as connection:
        connection.sendall(data)


def saved(process, **totals):
    scrape = process.scrape()
    done = not scrape.total("state_unsaved_changes") and scrape.total("state_up")
    return done and all(scrape.total(name) == value for name, value in totals.items())


async def test_alarms_notifications_and_boots_survive_kill_9(tmp_path):
    port, hook_port, start = free_port(), free_port(), fair_bytes(400, 1)
    with mosquitto() as broker:

        def publish(topic):
            data = start if topic == "plain" else start[::-1]
            single(topic, data, qos=1, hostname="127.0.0.1", port=broker.port)

        config = tmp_path / "config.yaml"
        urls = [f"tcp://127.0.0.1:{port}", f"{broker.url}/plain", f"{broker.url}/kept?client_id=me"]
        config.write_text(f"notify: {{webhook: 'http://127.0.0.1:{hook_port}'}}")
        arguments = *urls, "-c", config, "--state", tmp_path / "state", "--format", "binary"
        with daemon_process(*arguments) as process:
            send(port, bytes(100))
            publish("plain")
            publish("kept")
            wait_for(lambda: saved(process, alarm_active=1, analysed_bytes_total=900))
            process.process.send_signal(signal.SIGKILL)
        publish("kept")  # as a broker would that missed our acknowledgement
        async with webhook(hook_port) as hook:
            with daemon_process(*arguments, "--json-logs") as process:
                scrape = process.scrape()
                assert scrape.total("alarm_active", stream="127.0.0.1", kind="quality") == 1
                assert scrape.total("alarm_active", kind="transport") == 3  # Blocks were open.
                publish("plain")
                await hook.until(5)
                wait_for(lambda: saved(process, alarm_active=5, analysed_bytes_total=800))
                config.write_text(f"notify: {{webhook: '{hook.url}/new'}}")
                process.process.send_signal(signal.SIGHUP)
                wait_for(lambda: "config reloaded" in process.log)
                send(port, bytes(100), "127.0.0.2")
                await hook.until(6)
                assert await asyncio.to_thread(process.stop) == 0
                lines = [json.loads(line) for line in process.log.splitlines()]
    quality = [body for body in hook.taken if body["kind"] == "quality"]
    assert [body["stream"] for body in quality] == ["127.0.0.1", "plain", "127.0.0.2"]
    assert [request.path for request in hook.requests] == ["/"] * 5 + ["/new"]
    assert any(quality[1].items() <= line.items() for line in lines)
    assert quality[1]["predictor"] == "boot"


def test_a_full_disk_is_loud_and_monitoring_goes_on_until_it_recovers(tmp_path):
    port = free_port()
    arguments = f"tcp://127.0.0.1:{port}", "--state", tmp_path, "--format", "binary"
    with daemon_process(*arguments) as process:
        wait_for(lambda: saved(process))
        pid, unlimited = process.process.pid, resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (2000, unlimited[1]))  # enough for the log
        send(port, bytes(100))
        wait_for(lambda: process.scrape().total("state_write_failures_total"))
        send(port, bytes(100), "127.0.0.2")
        wait_for(lambda: process.scrape().total("alarm_active") == 2)
        assert process.scrape().total("state_up") == 0
        assert "cannot be saved" in process.log and "the disk may be full" in process.log
        resource.prlimit(pid, resource.RLIMIT_FSIZE, unlimited)
        wait_for(lambda: saved(process) and "saving again" in process.log)
    with daemon_process(*arguments) as process:
        assert process.scrape().total("alarm_active", kind="quality") == 2
