"""From a fault in the daemon to a real webhook or broker."""

import json
import logging
import re
import sqlite3
import ssl
from contextlib import closing
from pathlib import Path

import aiomqtt
import pytest
import trustme

from rngwatch.outputs.notifications import outbox
from tests.programs import free_port
from tests.receivers import webhook
from tests.running import daemon_running, eventually
from tests.servers import mosquitto

STUCK = bytes(64)
MANUAL = Path(__file__).parents[3] / "docs" / "notifications.md"
FIRST_STATE = Path(__file__).parents[2] / "daemon" / "state" / "version-1.sql"


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(outbox, "FIRST_DELAY", 0.01)
    monkeypatch.setattr(outbox, "LONGEST_DELAY", 0.05)
    monkeypatch.setenv("no_proxy", "*")


def config(notify, **more):
    return json.dumps({"defaults": {"format": "binary"}, "notify": notify, **more})


async def fail(running, *streams):
    for stream in streams:
        running.intake.deliver(stream, STUCK)
        await running.until(stream, lambda status: status.active)


async def test_an_alarm_reaches_a_webhook_in_the_documented_form(tmp_path):
    (tmp_path / "token").write_text("\ufeffs3cret\r\n")
    async with webhook() as hook:
        entry = {"url": f"{hook.url}/a?b=c", "token_file": "token", "headers": {"X-Site": "lab"}}
        async with daemon_running(config({"webhook": entry}), tmp_path) as running:
            await fail(running, "rng/1")
            (body,) = await hook.until(1)
    example = json.loads(re.search(r"```json\n(.*?)```", MANUAL.read_text(), re.S)[1])
    assert {k: type(v) for k, v in body.items()} == {k: type(v) for k, v in example.items()}
    assert (body["event"], body["stream"], body["severity"]) == ("opened", "rng/1", "critical")
    (request,) = hook.requests
    assert (request.method, request.path_qs) == ("POST", "/a?b=c")
    assert (request.headers["Authorization"], request.headers["X-Site"]) == ("Bearer s3cret", "lab")
    assert request.content_type == "application/json"


async def test_stalled_and_dead_receivers_hold_up_nothing_and_catch_up_in_order():
    port, streams = free_port(), list("abcde")
    async with webhook() as stalled, webhook() as good:
        stalled.status = None
        urls = [{"url": stalled.url, "timeout": 0.2}, f"http://127.0.0.1:{port}", good.url]
        async with daemon_running(config({"webhook": urls})) as running:
            await fail(running, *streams)
            await good.until(5)
            scrape = await running.scrape()
            assert scrape.total("notifications_queued") >= 10
            assert scrape.total("receiver_up", receiver="webhook-2") == 0
            assert scrape.total("notification_failures_total", receiver="webhook-2") > 0
            stalled.status, stalled.answers = 200, [500, 429, 401]
            async with webhook(port) as revived:
                for hook in stalled, revived, good:
                    assert [body["stream"] for body in await hook.until(5)] == streams


async def test_a_webhook_that_asks_for_a_pause_gets_it():
    async with webhook() as hook, daemon_running(config({"webhook": hook.url})) as running:
        hook.answers, hook.headers = [429], {"Retry-After": "1"}
        await fail(running, "a", "b")
        await running.daemon.reload(running.config(config({"webhook": hook.url})))
        assert [body["stream"] for body in await hook.until(2)] == ["a", "b"]
    assert hook.times[1] - hook.times[0] >= 1


@pytest.mark.parametrize("sort", ["webhook", "apprise"])
async def test_what_the_first_release_left_undelivered_is_sent(tmp_path, sort):
    with closing(sqlite3.connect(tmp_path / "state.sqlite")) as database:
        database.executescript(FIRST_STATE.read_text())
        (stored,) = database.execute("SELECT body FROM outbox").fetchone()
    stored = json.loads(stored)
    async with webhook() as hook:
        entry = {"name": "webhook", "url": hook.url}
        if sort == "apprise":
            entry |= {"url": hook.url.replace("http", "json"), "gather": 0.01}
        async with daemon_running(config({sort: entry}, state="."), tmp_path):
            body, *_ = await hook.until(1)
    assert body == stored if sort == "webhook" else stored["summary"] in body["message"]


async def test_a_redirect_is_not_followed_and_no_secret_gets_out(tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    async with webhook() as hook:
        hook.status = 307
        secret = "/hunter2?key=hunter2"
        entries = [
            {"url": hook.url + secret, "headers": {"X-Key": "hunter2"}},
            f"http://me:hunter2@127.0.0.1:{free_port()}{secret}",
            hook.url.replace("http", "https") + secret,
        ]
        async with daemon_running(config({"webhook": entries}, state="s"), tmp_path) as running:
            await fail(running, "a")
            await eventually(lambda: caplog.text.count("delivery failed") >= 3)
            scrape = await running.scrape()
    own = "".join(r.getMessage() for r in caplog.records if r.name != "aiohttp.server")
    assert {request.path for request in hook.requests} == {"/hunter2"}
    assert "redirects are not followed" in own
    stored = (tmp_path / "s" / "state.sqlite").read_bytes()
    assert b"webhook-3" in stored
    assert b"hunter2" not in (own + scrape.text + repr(running.daemon.config)).encode() + stored


async def test_a_certificate_must_be_trusted(tmp_path, caplog):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    async with webhook(tls=tls) as hook:
        entries = [f"{hook.url}/doubting", {"url": f"{hook.url}/trusting", "ca_file": "ca.pem"}]
        async with daemon_running(config({"webhook": entries}), tmp_path) as running:
            await fail(running, "a")
            await eventually(lambda: hook.taken and "certificate is not trusted" in caplog.text)
    assert [request.path for request in hook.requests] == ["/trusting"]


async def test_a_reload_hands_the_queue_to_the_corrected_url():
    wrong = config({"webhook": f"http://127.0.0.1:{free_port()}"})
    async with webhook() as hook, daemon_running(wrong) as running:
        await fail(running, "a")
        await running.daemon.reload(running.config(config({"webhook": hook.url})))
        await hook.until(1)
        await running.daemon.reload(running.config(config({})))
        await fail(running, "b")
        assert "receiver=" not in (await running.scrape()).text
    assert [body["stream"] for body in hook.taken] == ["a"]


async def test_mqtt_outlasts_a_restart_of_the_broker_and_is_not_judged(tmp_path):
    (tmp_path / "password").write_text("word\n")
    login = {"username": "me", "password": "word"}
    with mosquitto("persistence false", passwords={"me": "word"}) as broker:
        entry = {"url": f"{broker.url}/rng/alarms", "username": "me", "password_file": "password"}
        text = config({"mqtt": entry}, sources=[{**entry, "url": f"{broker.url}/#"}])
        async with daemon_running(text, tmp_path) as running:
            async with aiomqtt.Client("127.0.0.1", broker.port, **login) as client:
                await client.subscribe("rng/alarms", 1)
                await client.publish("rng/1", STUCK, 1)
                body = json.loads((await anext(client.messages)).payload)
                await client.publish("rng/2", b"x", 1)
                await running.until("rng/2")
            assert (body["event"], body["stream"]) == ("opened", "rng/1")
            assert running.daemon.status("rng/alarms") is None

            broker.stop()
            await fail(running, "a")
            while not (await running.scrape()).total("notification_failures_total"):
                pass
            broker.start()
            while (await running.scrape()).total("notifications_queued"):
                pass
            assert (await running.scrape()).total("notifications_sent_total") >= 2
