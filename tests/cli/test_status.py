"""`status`, `reset` and `retire` against a running daemon."""

import asyncio
import json

import pytest
import trustme
from typer.testing import CliRunner

from rngwatch.cli.app import app
from rngwatch.support.errors import UserError
from tests.outputs.web.fleet import HOSTILE_NAMES, WORST_FIRST, dead_port, mixed_fleet, named_fleet
from tests.programs import free_port, rngwatch
from tests.running import daemon_running


async def command(*arguments):
    line = list(map(str, arguments))
    return await asyncio.to_thread(CliRunner().invoke, app, line, catch_exceptions=False)


async def test_status_shows_the_fleet_and_its_exit_status_follows_the_worst():
    async with mixed_fleet() as running:
        at = ("--url", running.url)
        text = await command("status", *at)
        assert text.exit_code == 1
        assert "2 alarm, 1 silent, 1 unchecked, 1 learning, 1 healthy" in text.stdout
        assert [line.split()[1] for line in text.stdout.splitlines()[3:]] == WORST_FIRST
        assert "critical quality: each bit repeats the bit 7 before" in text.stdout
        for name, expected in (("echo", 1), ("mute", 1), ("pupil", 3), ("good", 0)):
            one = await command("status", name, *at)
            assert (one.exit_code, one.stdout.split(":")[0]) == (expected, name)

        assert "echo: reset" in (await command("reset", "echo", *at)).stdout
        assert "past alarm" in (await command("status", "echo", *at)).stdout
        for name in ("lane", "mute"):
            await command("retire", name, *at)
        assert (await command("status", *at)).exit_code == 3
        for name in ("echo", "brief", "pupil"):
            await command("retire", name, *at)
        healthy = await command("status", "--json", *at)
        assert (healthy.exit_code, json.loads(healthy.stdout)["matching"]) == (0, 1)

        running.intake.set_up(False, "unplugged")
        await asyncio.sleep(0.01)
        down = await command("status", *at)
        assert down.exit_code == 3 and "Source down: by-hand://: unplugged" in down.stdout
        with pytest.raises(UserError, match="there is no stream 'lane'"):
            await command("reset", "lane", *at)


async def test_status_shows_a_gate(tmp_path):
    config = f"streams: {{a: {{forward: {tmp_path / 'pipe'}}}}}"
    async with named_fleet(["a"], config, size=4096) as running:
        assert (
            "gate shut, as nothing reads" in (await command("status", "--url", running.url)).stdout
        )
        running.intake.deliver("a", bytes(1000))
        await running.until("a")
        line = "status", "a", "--url", running.url
        text = (await command(*line)).stdout
        assert "shut, as a critical quality alarm is active; 5,096 bytes withheld" in text
        assert json.loads((await command(*line, "--json")).stdout)["gate"] == {
            "open": False,
            "reason": "alarm",
            "why": "a critical quality alarm is active",
            "withheld_bytes": 5096,
            "withheld_by_reason": {"alarm": 5096},
            "waiting_bytes": 0,
        }


async def test_hostile_names_stay_on_their_line_and_can_be_typed():
    async with named_fleet(HOSTILE_NAMES) as running:
        at = ("--url", running.url)
        text = (await command("status", *at)).stdout
        assert len(text.splitlines()) == 3 + len(HOSTILE_NAMES)
        assert r"line\nbreak\x1b[2J\u202e" in text
        for name in HOSTILE_NAMES:
            assert (await command("status", name, *at)).exit_code == 3
            assert (await command("retire", name, *at)).exit_code == 0
        empty = await command("status", *at)
        assert (empty.exit_code, empty.stdout) == (3, "Streams: none yet\n")


async def test_tls_and_a_password(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    for name in ("own", "sibling"):
        authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(
            f"{name}.pem"
        )
    (tmp_path / "password").write_bytes("\ufeffsésame\r\n".encode())
    (tmp_path / "wrong").write_text("barley")
    port = free_port()
    config = f"listen: 127.0.0.1:{port}\ntls_cert: own.pem\npassword_file: password\n"
    (tmp_path / "config.yaml").write_text(config)
    at, password = f"--url 127.0.0.1:{port}", "--password-file password"
    async with daemon_running(config, tmp_path):
        for options in (
            "--config config.yaml",
            f"{at} --tls-cert own.pem {password}",
            f"--url https://localhost:{port}/ --ca-cert ca.pem {password}",
        ):
            assert "none yet" in (await command("status", *options.split())).stdout
        for options, problem in (
            (f"{at} {password}", "use https://"),
            (f"{at} --tls-cert own.pem", "needs --password-file"),
            ("--config config.yaml --password-file wrong", "refused the password"),
            (f"--url https://localhost:{port} {password}", "cannot trust"),
            (f"{at} --tls-cert sibling.pem {password}", "cannot trust"),
            (f"{at} --ca-cert ca.pem {password}", "cannot trust"),
            (f"{at} --tls-cert wrong", "expected a PEM certificate"),
            (f"--url https://me:barley@localhost:{port}", "may hold no password"),
        ):
            with pytest.raises(UserError, match=problem):
                await command("status", *options.split())


async def test_a_wrong_scheme_or_path_is_named():
    async with daemon_running() as running:
        with pytest.raises(UserError, match="use http://"):
            await command("status", "--url", running.url.replace("http", "https"))
        with pytest.raises(UserError, match="does not answer as rngwatch does"):
            await command("status", "--url", f"{running.url}/elsewhere")


async def test_without_a_daemon_it_says_so():
    async with dead_port() as port:
        done = rngwatch("status", "--url", f"127.0.0.1:{port}")
    assert (done.returncode, done.stdout) == (2, "")
    assert f"no daemon answers at http://127.0.0.1:{port} (Connection refused)" in done.stderr
