import json
import signal
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.batch.burnin.tray import NAMES, RIGHT, publishing
from tests.programs import free_port, rngwatch
from tests.running import PATIENCE, daemon_process, wait_for
from tests.servers import mosquitto


@contextmanager
def burn_in(*arguments):
    with daemon_process(*arguments, "--json", command="burn-in", stdout=subprocess.PIPE) as running:
        yield running


def outcome(running):
    lines = running.process.communicate(timeout=PATIENCE)[0].splitlines()
    return running.process.returncode, {unit["stream"]: unit for unit in map(json.loads, lines)}


def verdicts(units):
    return {name: unit["verdict"] for name, unit in units.items()}


def elapsed(folder):
    return json.loads((folder / "checkpoint.json").read_text())["elapsed"]


def has_saved_an_alarm(folder, unit):
    """A kill loses what waits unjudged, and a fault that has recovered would not show again."""
    return json.loads((folder / "checkpoint.json").read_text())["units"][unit]["findings"]["alarms"]


@pytest.mark.parametrize("killed", [False, True])
def test_64_units_each_get_the_right_verdict(tmp_path, killed):
    listing, folder = tmp_path / "units.csv", tmp_path / "report"
    listing.write_text("Unit;Serial\n" + "".join(f"{name};SN-{name[6:]}\n" for name in NAMES))
    with mosquitto() as broker:
        command = [f"{broker.url}/tray/+", "--for", "14s", "--report", folder, "--units", listing]
        command += ["--silence-timeout", "4s", "--exact-rate", "1e5"]  # for a loaded machine
        with burn_in(*command) as running, publishing(broker.port):
            wait_for(lambda: running.scrape().total("alarm_active", stream="tray/u31"))
            if killed:
                wait_for(lambda: elapsed(folder) > 4 and has_saved_an_alarm(folder, "tray/u61"))
                running.process.kill()
                running.process.wait()
                with burn_in(*command) as resumed:
                    status, units = outcome(resumed)
            else:
                status, units = outcome(running)
            assert "a pass takes" in running.log
            assert "at these rates the time" in running.log
    assert (status, verdicts(units)) == (1, RIGHT)
    assert units["tray/u9"]["serial"] == "SN-9"
    assert [alarm["predictor"] for alarm in units["tray/u9"]["alarms"]] == ["lag 7"]
    report = json.loads((folder / "report.json").read_text())
    assert (report["finished"], len(report["gaps"])) == (True, killed)
    assert report["units"] == list(units.values())
    assert report["watched_seconds"] == pytest.approx(14, abs=1)
    assert not (folder / "checkpoint.json").exists()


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
    again = rngwatch("burn-in", *command)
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
    lines = rngwatch(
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
        for action in "reset", "retire":
            assert rngwatch(action, action, "--url", running.url).returncode == 0
        running.process.send_signal(signal.SIGINT)
        status, units = outcome(running)
    assert (status, verdicts(units)) == (1, {"reset": "fail", "retire": "fail"})
