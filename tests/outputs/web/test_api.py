import base64
import json
import logging
from dataclasses import replace
from urllib.parse import quote

import aiohttp
import pytest
from yarl import URL

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.outputs.web.documents import stream_summary, worst_first
from rngwatch.status import Incident
from rngwatch.support.text import encodable
from tests.outputs.web.fleet import HOSTILE_NAMES, WORST_FIRST, dead_port, mixed_fleet, named_fleet
from tests.running import daemon_running, eventually


async def call(running, resource, method="GET", **more):
    url = URL(f"{running.url}/api/v1/{resource}", encoded=True)
    async with aiohttp.request(method, url, **more) as response:
        return response.status, await response.text()


async def get(running, resource):
    status, text = await call(running, resource)
    assert status == 200, text
    return json.loads(text, parse_constant=pytest.fail)


async def names(running, query=""):
    return [stream["name"] for stream in (await get(running, f"status?{query}"))["streams"]]


def beyond_margin(picture):
    bars = zip(picture["at"], picture["share"], picture["fair_margin"], strict=True)
    return [at for at, share, margin in bars if abs(share - 0.5) > 1.5 * margin]


async def test_the_overview_is_worst_first_and_can_be_narrowed():
    async with mixed_fleet() as running:
        fleet = await get(running, "status")
        assert [stream["name"] for stream in fleet["streams"]] == WORST_FIRST
        assert list(fleet["counts"].values()) == [2, 1, 1, 1, 1]
        summaries = [stream["summary"] for stream in fleet["streams"]]
        assert "the bit 7 before" in summaries[0]
        assert summaries[3:5] == ["too few bits to judge yet", "learning a baseline: 10% done"]
        assert await names(running, "search=E+u") == ["mute"]
        assert await names(running, "state=alarm") == ["echo", "lane"]
        assert await names(running, "search=critical") == ["echo", "mute"]
        assert await names(running, "search=warn+l") == ["lane"]
        first = await get(running, "status?limit=1")
        assert (len(first["streams"]), first["matching"]) == (1, 6)


async def test_the_overview_shows_a_source_that_is_down_and_no_healthy_stream_of_it():
    async with mixed_fleet() as running:
        running.intake.set_up(False, "unplugged")
        fleet = await get(running, "status")
        assert [(s["up"], s["reason"]) for s in fleet["sources"]] == [(False, "unplugged")]
        assert list(fleet["counts"].values()) == [2, 1, 3, 0, 0]


async def test_a_stream_ranks_by_its_gravest_alarm_whatever_its_kind():
    alarms = {
        "a": [("silence", "warning")],
        "b": [("quality", "warning")],
        "c": [("quality", "warning"), ("silence", "critical")],
        "d": [("quality", "critical")],
    }
    restore = [
        Incident(name + kind, name, Alarm(kind, severity, "", 0, 0, kind), 1.0, 2.0)
        for name, each in alarms.items()
        for kind, severity in each
    ]
    async with daemon_running(restore=restore) as running:
        streams = (await get(running, "status"))["streams"]
    assert [each["name"] for each in streams] == ["d", "c", "b", "a"]
    assert streams[1]["summary"] == "silence"


async def test_a_stream_has_pictures_that_show_its_fault_and_a_timeline():
    async with mixed_fleet() as running:
        await eventually(
            lambda: any(p.evidence >= 1 for p in running.daemon.timelines.points("echo"))
        )
        echo, lane, good, brief = [
            await get(running, f"stream?name={name}") for name in ("echo", "lane", "good", "brief")
        ]
    assert beyond_margin(echo["pictures"]["lags"]) == [7]
    assert beyond_margin(lane["pictures"]["lanes"]["32"]) == [0]
    assert not any(
        map(beyond_margin, [good["pictures"]["lags"], *good["pictures"]["lanes"].values()])
    )
    assert brief["pictures"] is None
    assert max(filter(None, echo["timeline"]["evidence"])) >= 1
    assert echo["timeline"]["time"] == pytest.approx(
        [echo["time"]] * len(echo["timeline"]["rate"]), abs=60
    )
    assert echo["history"] == [echo["alarms"][0] | {"ending": None}]


@pytest.mark.parametrize("action", ["reset", "retire"])
async def test_an_action_ends_the_alarm_and_is_logged(action, caplog):
    caplog.set_level(logging.INFO)
    async with mixed_fleet() as running:
        await names(running)
        assert (await call(running, action, "POST", json={"name": "echo"}))[0] == 200
        assert await names(running, "state=alarm") == ["lane"]
        assert ("echo" in await names(running)) == (action == "reset")
        [past] = (await get(running, "alarms?name=echo"))["alarms"]
    done = action.replace("retire", "retired")
    assert past["ending"] == done and past["cleared"] >= past["opened"]
    assert f"stream 'echo': {done} by the operator at 127.0.0.1" in caplog.text


async def test_another_site_cannot_act():
    rebound = {"Host": "rebound.test", "Origin": "http://rebound.test"}
    by_script = {"X-Requested-With": "rngwatch"}
    body = {"json": {"name": "a"}}
    async with named_fleet(["a"]) as running:
        for expected, method, more in [
            (403, "POST", {"headers": {"Origin": "http://other.test"}, **body}),
            (403, "POST", {"headers": {"Origin": "http://127.0.0.1:1"}, **body}),
            (403, "POST", {"headers": {"Origin": "null"}, **body}),
            (403, "POST", {"headers": {"Sec-Fetch-Site": "same-site"}, **body}),
            (403, "POST", {"headers": rebound, **body}),
            (403, "POST", {"headers": rebound | by_script, **body}),
            (403, "POST", {"headers": {"Origin": "http://rebound.test", **by_script}, **body}),
            (403, "POST", {"headers": {"Sec-Fetch-Site": "cross-site", **by_script}, **body}),
            (403, "POST", {"headers": {"Host": "127.0.0.1.rebound.test"}, **body}),
            (415, "POST", {"data": '{"name": "a"}'}),
            (405, "GET", body),
            (405, "OPTIONS", {"headers": {"Origin": "http://other.test"}}),
        ]:
            for action in ("reset", "retire"):
                assert (await call(running, action, method, **more))[0] == expected, more
        assert running.daemon.status("a").progress.bits == 128
        for host in ("localhost:1", "[::1]:1"):
            own = {"Host": host, "Origin": f"http://{host}"}
            assert (await call(running, "reset", "POST", headers=own, **body))[0] == 200


async def test_with_a_password_any_host_name_may_act_and_nothing_is_open(tmp_path):
    (tmp_path / "password").write_text("sesame")
    async with named_fleet(["a"], f"password_file: {tmp_path / 'password'}") as running:
        for resource in ("status", "stream?name=a", "alarms", "../../", "../../static/js/main.js"):
            assert (await call(running, resource))[0] == 401
        assert (await call(running, "retire", "POST", json={"name": "a"}))[0] == 401
        headers = {
            "Host": "rng.test",
            "Authorization": f"Basic {base64.b64encode(b':sesame').decode()}",
        }
        assert (await call(running, "retire", "POST", json={"name": "a"}, headers=headers))[
            0
        ] == 200


async def test_any_name_can_be_asked_for_and_retired():
    async with named_fleet(HOSTILE_NAMES) as running:
        for name in HOSTILE_NAMES:
            found = await get(running, f"stream?name={quote(name, '', errors='surrogateescape')}")
            assert found["name"] == encodable(name)
            assert (await call(running, "retire", "POST", json={"name": name}))[0] == 200
        assert await names(running) == []


async def test_a_mistake_is_named():
    as_json = {"method": "POST", "headers": {"Content-Type": "application/json"}}
    async with daemon_running() as running:
        for resource, more, expected, words in [
            ("stream?name=nobody", {}, 404, "no stream 'nobody'"),
            ("stream", {}, 400, "name"),
            ("status?limit=-1", {}, 400, "limit"),
            ("status?state=fine", {}, 400, "healthy"),
            ("alarms?kind=loud", {}, 400, "quality"),
            ("status?serach=a", {}, 400, "search"),
            ("reset", {"data": b"\xff{", **as_json}, 400, "JSON"),
            ("reset", {"data": "[" * 100_000, **as_json}, 400, "JSON"),
            ("reset", {"data": "[1]", **as_json}, 400, "name"),
            ("retire", {"data": '{"name": "nobody"}', **as_json}, 404, "no stream"),
        ]:
            status, text = await call(running, resource, **more)
            assert status == expected and words in json.loads(text)["error"]


async def test_neither_bits_nor_credentials_are_in_any_answer():
    marker = b"S3CR3T-K3Y-BYT3S"
    config = """
    sources:
      - mqtt://keeper:hunter2@127.0.0.1:%d/rng
      - exec:sh -c 'exit 3' hunter2
    streams: {raw: {format: binary}, text: {format: hex}}
    """
    async with dead_port() as port, daemon_running(config % port) as running:
        for name in ("raw", "text"):
            running.intake.deliver(name, (marker + b"\n") * 4096)
            await running.until(name, lambda status: status.active)
        resources = ("status", "alarms", "stream?name=raw", "stream?name=text")
        answers = str([await get(running, resource) for resource in resources])
    assert "mqtt://127.0.0.1" in answers
    for secret in (marker[:6].decode(), marker[:6].hex(), "keeper", "hunter2"):
        assert secret not in answers


async def test_a_fault_that_lasts_comes_before_a_graver_one_that_has_gone():
    silence = Incident("s", "a", Alarm("silence", "critical", "timeout", 0, 0, "no data"), 1, 1)
    bias = Incident("q", "a", Alarm("quality", "warning", "sign", 9, 1, "biased"), 2, 2)
    async with daemon_running(restore=[silence, bias]) as running:
        both = replace(running.daemon.status("a"), held=("s",))
    assert [alarm["summary"] for alarm in stream_summary(both)["alarms"]] == [
        "biased",
        "an earlier silence has ended, and its alarm is held in case it returns",
    ]
    assert worst_first(both) < worst_first(replace(both, incidents=(silence,)))
