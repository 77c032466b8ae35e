"""The requests that Apprise makes for each service, at a receiver on loopback."""

import asyncio
import json
import logging
import socket
import threading
from urllib.parse import urlsplit

import pytest
from requests.adapters import HTTPAdapter

from rngwatch.outputs.notifications import outbox
from tests.outputs.notifications.test_delivery import config, fail
from tests.programs import free_port
from tests.receivers import webhook
from tests.running import daemon_running, eventually

DISCORD = "discord://1234567890/hunter2"
GOOGLE_CHAT = "gchat://space/key/hunter2"
PAGERDUTY = "pagerduty://hunter2@hunter2"
TEAMS = "workflows://teams.invalid/flow/hunter2"
HOSTILE = "@everyone <at>b</at> **c** [d](https://e.example)"


@pytest.fixture
async def hook(monkeypatch):
    """It gets every request, with the intended host in `Host`. No other name can be resolved."""
    resolve, send = socket.getaddrinfo, HTTPAdapter.send

    def only_loopback(host, *arguments, **options):
        assert host == "127.0.0.1"
        return resolve(host, *arguments, **options)

    def diverted(adapter, request, **options):
        request.headers["Host"] = urlsplit(request.url).netloc
        request.url = hook.url + request.path_url
        return send(adapter, request, **{**options, "proxies": {}})

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setattr(outbox, "FIRST_DELAY", 0.01)
    monkeypatch.setattr(outbox, "LONGEST_DELAY", 0.05)
    monkeypatch.setattr("apprise.NotifyBase.request_rate_per_sec", 0)
    monkeypatch.setattr(HTTPAdapter, "send", diverted)
    async with webhook() as hook:
        yield hook
    # An attempt can outlive its daemon, and must end while it is still diverted.
    for thread in threading.enumerate():
        if thread.name == "apprise":
            await asyncio.to_thread(thread.join)


def notifying(url, gather=0.01, **more):
    return config({"apprise": {"url": url, "gather": gather}}, **more)


def card_text(body):
    (card,) = body["attachments"]
    assert body["type"] == "message" and card["content"]["type"] == "AdaptiveCard"
    assert "entities" not in card["content"]["msteams"]
    return " ".join(block["text"] for block in card["content"]["body"])


@pytest.mark.parametrize(
    ("url", "address", "text_of"),
    [
        (DISCORD, "discord.com/api/webhooks/1234567890/hunter2", lambda body: body["content"]),
        (GOOGLE_CHAT, "chat.googleapis.com/v1/spaces/space/messages", lambda body: body["text"]),
        (PAGERDUTY, "events.pagerduty.com/v2/enqueue", lambda body: body["payload"]["summary"]),
        (TEAMS, "teams.invalid/workflows/flow/triggers/manual/paths/invoke", card_text),
    ],
)
async def test_each_service_gets_its_own_form_and_a_name_stays_text(hook, url, address, text_of):
    async with daemon_running(notifying(url)) as running:
        await fail(running, HOSTILE)
        (body,) = await hook.until(1)
    (request,) = hook.requests
    assert (request.method, request.host + request.path) == ("POST", address)
    text = text_of(body).replace("\\", "")
    assert "quality alarm opened (critical): " in text and "everyone" in text
    assert not [live for live in ("@", "<", "**", "](", "://", "e.example") if live in text]


async def test_a_pager_gets_each_incident_and_resolves_only_the_one_that_ended(hook):
    async with daemon_running(notifying(PAGERDUTY, gather=600)) as running:
        await fail(running, "a", "b")
        running.daemon._stream("a").health.incidents.end_all("reset")
        a, b, end = await hook.until(3)
    assert [each["event_action"] for each in (a, b, end)] == ["trigger", "trigger", "resolve"]
    assert a["dedup_key"] == end["dedup_key"] == running.events[0].incident.id != b["dedup_key"]
    assert (a["routing_key"], a["payload"]["severity"]) == ("hunter2", "critical")


async def test_hundreds_of_silent_streams_are_one_message_but_a_webhook_gets_each(hook):
    streams = {f"rack-1/slot-{n}": {"silence_timeout": 0.1} for n in range(200)}
    async with webhook() as plain:
        notify = {"apprise": {"url": TEAMS, "gather": 1}, "webhook": plain.url}
        async with daemon_running(config(notify, streams=streams)) as running:
            assert {body["stream"] for body in await plain.until(200)} == set(streams)
            await hook.until(1)
            while (scrape := await running.scrape()).total("notifications_queued"):
                pass
    (body,) = hook.taken
    assert "200 streams: silence alarm opened" in card_text(body)
    assert card_text(body).endswith(" more") and len(card_text(body)) <= 1000
    assert scrape.total("notifications_sent_total", receiver="apprise") == 200


@pytest.mark.parametrize(
    ("url", "retry_after"), [(GOOGLE_CHAT, "1"), (DISCORD, "Sun, 06 Nov 1994 08:49:01 GMT")]
)
async def test_a_service_that_asks_for_a_pause_gets_it(hook, caplog, url, retry_after):
    hook.answers = [429]
    hook.headers = {"Retry-After": retry_after, "Date": "Sun, 06 Nov 1994 08:49:00 GMT"}
    async with daemon_running(notifying(url)) as running:
        await fail(running, "a")
        await hook.until(1)
    first, second = hook.times
    assert second - first >= 1
    assert "is tried again in 1 s, as asked: HTTP status 429" in caplog.text


async def test_failures_are_told_without_the_url_and_a_critical_alarm_outlasts_them(
    hook, tmp_path, caplog
):
    caplog.set_level(logging.DEBUG)
    (tmp_path / "url").write_text(DISCORD + "\n")
    live, hook.url = hook.url, f"http://127.0.0.1:{free_port()}"
    hook.answers = [307, *[400] * 6, None]
    entry = {"url_file": "url", "gather": 0.01, "timeout": 0.5}
    async with daemon_running(config({"apprise": entry}, state="s"), tmp_path) as running:
        await fail(running, "a")
        await eventually(lambda: "Connection refused" in caplog.text)
        (tmp_path / "url").write_text(DISCORD + "-rotated")
        hook.url = live
        await hook.until(1)
        hook.status = 500
        await fail(running, "left in the state")
        await eventually(lambda: "HTTP status 500" in caplog.text)
        scrape = await running.scrape()
    assert hook.requests[-1].path.endswith("hunter2-rotated")
    assert "/elsewhere" not in {request.path for request in hook.requests}
    for reason in "redirects are not followed", "HTTP status 400", "timed out":
        assert reason in caplog.text
    own = "".join(r.getMessage() for r in caplog.records if r.name != "aiohttp.server")
    shown = own + scrape.text + repr(running.daemon.config) + json.dumps(hook.taken)
    stored = b"".join(file.read_bytes() for file in (tmp_path / "s").glob("state.*"))
    assert b"apprise" in stored and b"hunter2" not in shown.encode() + stored
