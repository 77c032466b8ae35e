"""The daemon as users start it, between real programs."""

import json
import re
import signal
import socket
import ssl
import subprocess
import time
from base64 import b64encode
from contextlib import contextmanager
from functools import partial
from urllib.parse import quote

import pytest
import trustme
from paho.mqtt import publish

from rngwatch.daemon import outlet
from rngwatch.simulation.catalogue import stream
from tests.forking import run_forked
from tests.judging import fair_bytes
from tests.programs import RNGWATCH, find_program, free_port
from tests.running import daemon_process, fetch, wait_for
from tests.servers import Server, mosquitto


@contextmanager
def prometheus_scraping(target_port, folder):
    """Gives a function from a query to its values by stream."""
    port, config = free_port(), folder / "prometheus.yml"
    job = {"job_name": "rngwatch", "static_configs": [{"targets": [f"127.0.0.1:{target_port}"]}]}
    config.write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}))
    command = [
        find_program("prometheus", "prometheus"),
        f"--config.file={config}",
        f"--storage.tsdb.path={folder / 'data'}",
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    server = Server(command, "http", port, folder / "prometheus.log")

    def query(text):
        answer = json.loads(fetch(f"{server.url}/api/v1/query?query={quote(text)}"))
        return {row["metric"]["stream"]: float(row["value"][1]) for row in answer["data"]["result"]}

    server.start()
    try:
        yield query
    finally:
        server.stop()


@pytest.fixture(params=["simulated", "infnoise"])
def good_then_bad(request):
    """A pair for each of two streams, which must not be clones of each other."""
    if request.param == "simulated":
        return [(stream("fair", 400_000, seed=n), stream("stuck", 8000)) for n in range(2)]
    folder = request.getfixturevalue("captures")
    good, bad = ((folder / f"infnoise_{n}.bin").read_bytes() for n in ("whitened", "raw"))
    return [
        (good[half * (len(good) // 2) :][: len(good) // 2], bad[half * (len(bad) // 2) :][:20_000])
        for half in range(2)
    ]


def test_prometheus_sees_a_fault_over_mqtt_and_tcp(good_then_bad, tmp_path):
    port, names = free_port(), ("rng/a", "127.0.0.1")
    with (
        mosquitto() as broker,
        daemon_process(f"{broker.url}/rng/#", f"tcp://127.0.0.1:{port}") as daemon,
        prometheus_scraping(daemon.port, tmp_path) as query,
        socket.create_connection(("127.0.0.1", port)) as sender,
    ):
        sent = dict.fromkeys(names, 0)
        for alarms, (by_mqtt, by_tcp) in enumerate(zip(*good_then_bad, strict=True)):
            pieces = [by_mqtt[at : at + 4096] for at in range(0, len(by_mqtt), 4096)]
            publish.multiple([("rng/a", piece, 1) for piece in pieces], "127.0.0.1", broker.port)
            sender.sendall(by_tcp)
            sent["rng/a"] += len(by_mqtt)
            sent["127.0.0.1"] += len(by_tcp)
            wait_for(lambda: query("rngwatch_analysed_bytes_total") == sent)
            for metric in ("rngwatch_alarm_active", "rngwatch_alarms_total"):
                assert query(f"sum by (stream) ({metric})") == dict.fromkeys(names, alarms)
        onsets = query('rngwatch_alarm_onset_position{kind="quality"}')
        for name, (good, _) in zip(names, good_then_bad, strict=True):
            assert abs(onsets[name] - 8 * len(good)) < 2000
        assert daemon.stop() == 0


def test_sighup_takes_a_good_file_and_refuses_a_bad_one(tmp_path):
    config, text = tmp_path / "config.yaml", "sources: ['simulate://fair?name=a']\n"
    config.write_text(text)
    assert run_forked("check-config", config).returncode == 0
    with daemon_process("--config", config) as daemon:
        config.write_text(text + "budgett: 1")
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: not daemon.scrape().total("config_last_reload_successful"))
        assert "budgett: unknown key" in daemon.log
        config.write_text("sources: ['simulate://fair?name=b']\n")
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: daemon.scrape().total("analysed_bytes_total", stream="b"))
        assert daemon.scrape().total("streams") == 1
        assert daemon.stop() == 0


def test_sighup_is_refused_whole_if_a_file_or_a_port_cannot_be_had(tmp_path):
    config, port = tmp_path / "config.yaml", free_port()
    config.write_text(f"sources: ['tcp://127.0.0.1:{port}?name=a']")
    with daemon_process("--config", config) as daemon:
        for source, reason in {
            f"tcp://127.0.0.1:{daemon.port}": "cannot listen",
            f"mqtt://127.0.0.1:{free_port()}/a?username=me&password_file=missing": "password_file",
        }.items():
            config.write_text(f"sources: ['{source}']")
            daemon.process.send_signal(signal.SIGHUP)
            wait_for(
                partial(lambda text: re.search(f"reload failed.*{text}", daemon.log), reason), 30
            )
        with socket.create_connection(("127.0.0.1", port)) as sender:
            sender.sendall(bytes(100))
        wait_for(lambda: daemon.scrape().total("alarm_active", stream="a"))
        assert not daemon.scrape().total("config_last_reload_successful")


def test_a_paused_daemon_blames_no_device_but_a_restarted_one_misses_the_dead(tmp_path):
    port, noise = free_port(), stream("fair", 800_000)
    arguments = f"tcp://127.0.0.1:{port}", "--state", tmp_path, "--silence-timeout", "1.5s"
    with (
        daemon_process(*arguments) as daemon,
        socket.create_connection(("127.0.0.1", port)) as sender,
    ):
        for at in range(0, len(noise), 10_000):
            sender.sendall(noise[at : at + 10_000])
            time.sleep(0.1)
            if at == 50_000:
                daemon.process.send_signal(signal.SIGSTOP)
                time.sleep(2)
                daemon.process.send_signal(signal.SIGCONT)
                time.sleep(0.3)
        assert not daemon.scrape().total("alarms_total")
    with daemon_process(*arguments) as daemon:
        wait_for(lambda: daemon.scrape().total("alarm_active", stream="127.0.0.1", kind="silence"))
        assert run_forked("status", "--url", daemon.url).returncode == 1


def test_sighup_swaps_the_certificate_and_the_password(tmp_path):
    def issue(password):
        authority, trust = trustme.CA(), ssl.create_default_context()
        authority.configure_trust(trust)
        certificate = authority.issue_cert("127.0.0.1", "localhost")
        certificate.private_key_and_cert_chain_pem.write_to_path(tmp_path / "tls.pem")
        (tmp_path / "password").write_text(password)
        return {"Authorization": "Basic " + b64encode(f":{password}".encode()).decode()}, trust

    port, (old_login, old_trust) = free_port(), issue("old")
    command = [*RNGWATCH, "run", "simulate://fair", "--listen", f"127.0.0.1:{port}"]
    command += ["--tls-cert", tmp_path / "tls.pem", "--password-file", tmp_path / "password"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as daemon:
        try:
            wait_for(lambda: fetch(f"https://127.0.0.1:{port}/-/ready", old_login, old_trust))
            login, trust = issue("new")
            daemon.send_signal(signal.SIGHUP)
            for url in (f"https://{host}:{port}/metrics" for host in ("127.0.0.1", "localhost")):
                wait_for(partial(fetch, url, login, trust), 30)
                with pytest.raises(OSError, match="401"):
                    fetch(url, old_login, trust)
                with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):
                    fetch(url, login, old_trust)
        finally:
            daemon.kill()


def test_as_a_filter_it_passes_good_bytes_on_and_ends_with_its_input():
    good = stream("fair", 8 * 300_001)
    command = [*RNGWATCH, "run", "-", "--forward", "-", "--listen", "127.0.0.1:0"]
    done = subprocess.run(command, input=good, capture_output=True)
    assert (done.returncode, done.stdout) == (0, good)


def test_as_a_filter_it_gives_a_slow_reader_every_byte(tmp_path):
    (file := tmp_path / "bits").write_bytes(good := fair_bytes(outlet.BACKLOG_BYTES + 4 * 2**20))
    with daemon_process(file, "--forward", "-", stdout=subprocess.PIPE) as running:
        output = running.process.stdout
        wait_for(lambda: running.scrape().total("gate_waiting_bytes") > outlet.HOLD_BYTES)
        taken = output.read(len(good) - 2**20)
        time.sleep(outlet.FLUSH_SECONDS + 1)  # The input has ended, and the last bytes must wait.
        taken += output.read()
        assert (running.process.wait(60), len(taken), taken == good) == (0, len(good), True)


@pytest.mark.scouts
def test_the_demo_shows_a_fault_beside_healthy_devices():
    with daemon_process(command="demo") as demo:
        wait_for(lambda: demo.scrape().total("alarm_active", stream="goes-biased"))
        assert demo.scrape().total("stream_state", stream="healthy-1", state="healthy") == 1


def test_a_burst_just_before_sigterm_is_judged():
    port = free_port()
    with daemon_process(f"tcp://127.0.0.1:{port}") as running:
        running.process.send_signal(signal.SIGSTOP)  # so that it finds both at once
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(bytes(100))
        running.process.terminate()
        running.process.send_signal(signal.SIGCONT)
        assert running.process.wait(60) == 0
        assert "quality alarm opened" in running.log
