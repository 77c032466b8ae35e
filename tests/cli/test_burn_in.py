import asyncio
import json
import signal
import socket
import tempfile
import time
from contextlib import ExitStack, contextmanager
from zlib import crc32

import nats
import pytest

from rngwatch.simulation.catalogue import stream
from tests.batch.burnin.tray import NAMES, RIGHT, publishing, sending, serial_port
from tests.forking import run_forked
from tests.programs import free_port, rngwatch
from tests.running import PATIENCE, daemon_process, fetch, wait_for
from tests.servers import mosquitto, nats_server
from tests.sources.mqtt.wire import Publisher


@contextmanager
def burn_in(*arguments):
    """Its verdicts go to a file, as a pipe that nobody reads would fill and stop it."""
    with (
        tempfile.TemporaryFile() as output,
        daemon_process(*arguments, "--json", command="burn-in", stdout=output) as running,
    ):
        running.output = output
        yield running


def outcome(running):
    status = running.process.wait(PATIENCE)
    running.output.seek(0)
    return status, {unit["stream"]: unit for unit in map(json.loads, running.output)}


def verdicts(units):
    return {name: unit["verdict"] for name, unit in units.items()}


def saved(folder):
    return json.loads((folder / "checkpoint.json").read_text())


def has_saved_an_alarm(folder, unit):
    """A kill loses what waits unjudged, and a fault that has recovered would not show again."""
    return saved(folder)["units"][unit]["findings"]["alarms"]


def shorten(folder, seconds_left):
    """Give a stored run a near end, and return its length."""
    checkpoint = saved(folder)
    seconds = round(checkpoint["elapsed"]) + seconds_left
    checkpoint["terms"]["for"] = str(seconds)
    (folder / "checkpoint.json").write_text(json.dumps(checkpoint))
    return seconds


def test_64_units_each_get_the_right_verdict_across_a_kill(tmp_path):
    listing, folder = tmp_path / "units.csv", tmp_path / "report"
    listing.write_text("Unit;Serial\n" + "".join(f"{name};SN-{name[6:]}\n" for name in NAMES))
    with mosquitto() as broker:
        command = [f"{broker.url}/tray/+", "--report", folder, "--units", listing]
        command += ["--silence-timeout", "4s", "--exact-rate", "1e5"]  # for a loaded machine
        # The first sitting is too long to end by itself, however late a busy machine saves it.
        with burn_in(*command, "--for", 120) as running, publishing(broker.port):
            wait_for(lambda: running.scrape().total("alarm_active", stream="tray/u31"))
            wait_for(lambda: has_saved_an_alarm(folder, "tray/u61"))
            running.process.kill()
            running.process.wait()
            seconds = shorten(folder, 7)
            with burn_in(*command, "--for", seconds) as resumed:
                status, units = outcome(resumed)
                assert "a pass takes" in resumed.log
    assert (status, verdicts(units)) == (1, RIGHT)
    assert units["tray/u9"]["serial"] == "SN-9"
    assert [alarm["predictor"] for alarm in units["tray/u9"]["alarms"]] == ["lag 7"]
    report = json.loads((folder / "report.json").read_text())
    assert (report["finished"], len(report["gaps"])) == (True, 1)
    assert report["units"] == list(units.values())
    assert report["watched_seconds"] == pytest.approx(seconds, abs=1)
    assert not (folder / "checkpoint.json").exists()


@pytest.mark.scouts
def test_a_tray_over_mqtt_nats_and_serial_gets_the_right_verdicts(tmp_path):
    faults = {"good": "fair", "biased": "bias-5e-2", "clone": "fair"}
    right = {
        f"{way}-{kind}": "pass" if kind == "good" else "fail"
        for way in ("mqtt", "nats", "serial")
        for kind in faults
    }

    def bits(way, kind):
        return stream(
            faults[kind], 2**19, seed=0 if kind == "clone" else crc32(f"{way}{kind}".encode())
        )

    async def publish_to(server):
        async with await nats.connect(server.url) as client:
            for kind in faults:
                await client.jetstream().publish(f"tray.nats-{kind}", bits("nats", kind))

    with mosquitto() as broker, nats_server() as server, ExitStack() as stack:
        ports = {kind: stack.enter_context(serial_port()) for kind in faults}
        command = [f"{broker.url}/tray/+", f"{server.url}/tray.*"]
        command += [f"serial://{path}?name=serial-{kind}" for kind, (_, path) in ports.items()]
        command += [f"--unit={name}={name}" for name in right]
        with burn_in(*command, "--for-bits", 2**19, "--report", tmp_path) as running:
            wait_for(lambda: running.scrape().total("source_up") == 5)
            with Publisher(broker.port) as publisher:
                publisher.publish([(f"tray/mqtt-{kind}", bits("mqtt", kind)) for kind in faults])
            asyncio.run(publish_to(server))
            for kind in "good", "clone", "biased":
                ports[kind][0].write(bits("serial", kind))
                ports[kind][0].flush()
            status, units = outcome(running)
    assert (status, {unit["serial"]: unit["verdict"] for unit in units.values()}) == (1, right)
    assert json.loads((tmp_path / "report.json").read_text())["gaps"] == []


def test_bits_that_pile_up_while_it_is_stopped_do_not_raise_a_rate(tmp_path):
    port = free_port()
    command = [f"tcp://127.0.0.1:{port}", "--for", "1h", "--min-rate", "1 Mbit/s"]
    with burn_in(*command, "--report", tmp_path) as running, sending(port, 200_000):
        wait_for(lambda: running.scrape().total("analysed_bytes_total"))
        running.process.send_signal(signal.SIGSTOP)
        time.sleep(2)
        running.process.send_signal(signal.SIGCONT)
        wait_for(lambda: "in doubt" in fetch(f"{running.url}/api/v1/burn-in"))
        running.process.send_signal(signal.SIGINT)
        status, units = outcome(running)
    (unit,) = units.values()
    assert (status, unit["reason"][:15]) == (3, "Too slow so far")
    assert unit["rate"] == pytest.approx(200_000, rel=0.5)


@pytest.mark.scouts
def test_ctrl_c_then_resume_and_the_finished_report_stays(tmp_path):
    command = ["simulate://fair?rate=2e6", "--for", "2s", "--report", tmp_path]
    command += ["--silence-timeout", "60s"]
    with burn_in(*command) as running:
        wait_for(lambda: running.scrape().total("analysed_bytes_total") > 10**5)
        running.process.send_signal(signal.SIGINT)
        status, units = outcome(running)
    assert (status, verdicts(units)) == (3, {"fair": "inconclusive"})
    assert "Unfinished" in (tmp_path / "report.html").read_text()
    with burn_in(*command) as running:
        status, units = outcome(running)
    assert (status, verdicts(units)) == (0, {"fair": "pass"})
    before = (tmp_path / "report.html").read_text()
    again = run_forked("burn-in", *command)
    assert (again.returncode, "never overwritten" in again.stderr) == (2, True)
    assert (tmp_path / "report.html").read_text() == before


def test_no_units_is_no_pass(tmp_path):
    source = f"tcp://127.0.0.1:{free_port()}"
    done = rngwatch("burn-in", source, "--for", 1, "--report", tmp_path, "--listen", ":0", "--json")
    assert (done.returncode, done.stdout) == (3, "")
    assert "no unit was heard" in done.stderr


def test_a_units_text_has_the_form_of_checks(tmp_path):
    (stuck := tmp_path / "stuck").write_bytes(bytes(100_000))
    options = "--for-bits", 800_000, "--format", "binary", "--listen", ":0"
    lines = run_forked(
        "burn-in", stuck, "--report", tmp_path / "report", *options
    ).stdout.splitlines()
    assert lines[0] == f"{stuck}: FAIL (800,000 bits)"
    assert lines[1].startswith("  critical quality alarm at bit ")
    assert lines[-1] == "0 pass, 1 fail, 0 inconclusive"


def test_a_reset_or_a_retirement_does_not_undo_a_failure(tmp_path):
    ports = {action: free_port() for action in ("reset", "retire")}
    urls = [f"tcp://127.0.0.1:{port}?name={action}" for action, port in ports.items()]
    with burn_in(*urls, "--for", "1h", "--report", tmp_path) as running:
        for port in ports.values():
            with socket.create_connection(("127.0.0.1", port)) as connection:
                connection.sendall(bytes(100))
        wait_for(lambda: running.scrape().total("alarm_active", kind="quality") == 2)
        wait_for(lambda: '"failed":2' in fetch(f"{running.url}/api/v1/burn-in").replace(" ", ""))
        for action in "reset", "retire":
            done = run_forked(action, action, "--url", running.url)
            assert (done.returncode, "verdict" in done.stdout) == (0, True)
        (shown,) = json.loads(fetch(f"{running.url}/api/v1/status"))["streams"]
        assert (shown["state"], shown["alarms"]) == ("alarm", [])
        assert shown["summary"].startswith("failed in the burn-in: ")
        running.process.send_signal(signal.SIGINT)
        status, units = outcome(running)
    assert (status, verdicts(units)) == (1, {"reset": "fail", "retire": "fail"})
