"""The page in a real Chromium."""

import asyncio
import re
from contextlib import asynccontextmanager

import aiohttp
import numpy as np
import pytest
import pytest_asyncio
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from playwright.async_api import async_playwright, expect

from rngwatch.analysis.alarms.alarm import Alarm, Cause, quality_alarm
from rngwatch.analysis.models.baseline.file import load
from rngwatch.status import Incident, IncidentEvent
from rngwatch.support.text import encodable
from tests.outputs.web.fleet import (
    HOSTILE_NAMES,
    WORST_FIRST,
    adc,
    mixed_fleet,
    named_fleet,
    tray_running,
)
from tests.outputs.web.test_api import get
from tests.programs import find_program
from tests.running import daemon_running

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=30_000)

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
OWN_NAME = "--host-resolver-rules=MAP rng.test 127.0.0.1"
STICK = "/dev/serial/by-id/usb-Moonbase_Otago_OneRNG_00000001-if00"
IS_WHOLE = "e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight"
PASSED_BACK = ("Content-Type", "WWW-Authenticate")
SHADED_STRETCHES = """(canvas => {
    const {data} = canvas.getContext("2d").getImageData(0, 10, canvas.width, 1);
    const shaded = [...data].filter((_, i) => i % 4 == 3).map(alpha => +(alpha > 20 && alpha < 40));
    return shaded.join("").match(/1{3,}/g)?.length;
})(document.querySelector("#time-charts canvas"))"""
POLL_SOONER = """{
    const later = setTimeout;
    window.setTimeout = (act, ms, ...more) => later(act, ms == 1000 ? 250 : ms, ...more);
}"""
BRIGHTNESS = "getComputedStyle(document.body).backgroundColor.match(/\\d+/).map(Number)[0]"
INKED = """canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height)
    .data.some((red, i, all) => i % 4 == 0 && red > 150 && all[i + 2] < 60 && all[i + 3] > 120)"""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    chromium = find_program("chromium", "chromium")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=chromium, args=[*QUIET, OWN_NAME]
        )
        yield browser
        await browser.close()


@asynccontextmanager
async def visiting(browser, url, **options):
    """No script may fail, break the page's policy, or ask anything of another server."""
    page, problems = await browser.new_page(**options), []
    await page.add_init_script(POLL_SOONER)
    page.on("pageerror", problems.append)
    page.on("console", lambda m: "Content Security Policy" in m.text and problems.append(m.text))
    page.on("request", lambda r: r.url.startswith(url) or problems.append(r.url))
    response = await page.goto(url)
    assert "default-src 'none'" in response.headers["content-security-policy"]
    yield page
    await page.close()
    assert not problems


def row(page, name):
    return page.locator(".row", has=page.get_by_text(name, exact=True))


async def with_entropy_above_one(route):
    stream = await (await route.fetch()).json()
    await route.fulfill(json=stream | {"entropy": {"ctw": 1.0002}, "ideal_entropy": {"ctw": 1}})


async def test_a_fault_is_explained_on_one_screen(browser):
    async with mixed_fleet() as running, visiting(browser, running.url) as page:
        await expect(page.locator(".row .name")).to_have_text(WORST_FIRST)
        labels = ["Critical", "Silent", "Warning", "Unchecked", "Learning", "Healthy"]
        await expect(page.locator(".row .badge")).to_have_text(labels)
        await expect(page.locator("#verdicts")).to_contain_text("repeats the bit 7 before")
        await expect(page.locator("#pictures")).to_contain_text(re.compile(r"lag 7: 5[01]\."))
        await expect(row(page, "echo")).to_contain_text(re.compile(r"Since \d\d:.*since about bit"))
        await expect(page.locator("#evidence-note")).to_be_visible()
        families = page.locator("#families p span:first-child")
        assert await families.evaluate_all(f"all => all.length && all.every({IS_WHOLE})")
        await row(page, "lane").click()
        await expect(page.locator("#pictures")).to_contain_text(re.compile(r"lane 0: (59|60)\."))
        # The stray bar, and the alarm's onset, are drawn in the colour of a warning.
        await expect(page.locator("#time-charts figure").last).not_to_have_class("empty")
        for canvas in (
            page.locator("#pictures canvas").first,
            page.locator("#time-charts canvas").last,
        ):
            await page.wait_for_function(INKED, arg=await canvas.element_handle())

        # What opens by itself has a link, and stays when a worse stream comes.
        await page.get_by_role("link", name="Streams", exact=True).click()
        await expect(page).to_have_url(f"{running.url}/#stream=echo")
        running.intake.deliver("dead", bytes(4096))
        await expect(page.locator(".row .name").first).to_have_text("dead")
        await expect(page.locator("#name")).to_have_text("echo")
        await row(page, "dead").click()
        await expect(page.locator("#pictures")).to_contain_text("every lane: 0%")

        await page.route("**/stream?name=good*", with_entropy_above_one)
        await row(page, "good").click()
        await expect(page.locator("#facts")).to_contain_text("(CTW)1.0000 bits a bit")
        await expect(page.locator("#evidence-note")).to_be_hidden()
        await page.unroute_all(behavior="ignoreErrors")
        running.intake.set_up(False, "unplugged")
        await expect(page.locator("#notices")).to_have_text("Source downby-hand://: unplugged")


async def test_a_shut_gate_shows_in_the_list_and_among_the_facts(browser, tmp_path):
    fleet = named_fleet(["a"], f"streams: {{a: {{forward: {tmp_path / 'pipe'}}}}}", size=4096)
    async with fleet as running, visiting(browser, running.url) as page:
        await expect(row(page, "a")).to_contain_text("The gate is shut, as nothing reads its pipe.")
        running.intake.deliver("a", bytes(1000))
        await row(page, "a").click()
        await expect(page.locator("#facts")).to_contain_text("GateShuta critical quality alarm")
        await expect(page.locator("#facts")).to_contain_text(re.compile(r"Withheld5\.1.*alarm: 5"))


async def test_raw_samples_are_drawn_beside_their_baseline_which_can_be_saved(browser):
    config = "defaults: {format: binary, bits: 12, learn: 3e6}"
    async with daemon_running(config) as running, visiting(browser, running.url) as page:
        running.intake.deliver("adc/1", adc(2**18) + adc(2**19, spread=58.5, seed=1))
        await expect(page.locator("#verdicts")).to_contain_text("of the way to a warning")
        await expect(row(page, "adc/1")).to_contain_text(re.compile(r"No fault found.*\. Drift"))
        await expect(page.locator("#facts")).to_contain_text(
            re.compile(r"Floor6\.\d\d bits a sample")
        )
        await expect(page.locator("#facts")).to_contain_text(re.compile(r"; baseline: 7\.\d"))
        await expect(page.locator("#facts")).not_to_contain_text("fair bits")
        await page.set_viewport_size({"width": 1280, "height": 800})
        facts = page.locator("#facts > div")
        assert await facts.evaluate_all("all => new Set(all.map(e => e.offsetTop)).size") == 1
        await expect(page.locator("#sample-charts")).to_contain_text(re.compile(r"spread 58\.\d"))
        await expect(page.locator("#bits")).to_be_hidden()
        await page.locator("#sample-charts .plot").last.hover()
        await expect(page.locator("#samples")).to_contain_text(re.compile(r"bit \d: .*%, baseline"))
        async with page.expect_download() as download:
            await page.get_by_text("Save baseline").click()
        assert (await download.value).suggested_filename == "adc_1.baseline"
        assert load(await (await download.value).path()).sample_bits == 12
        running.intake.deliver("adc/1", adc(2**15, spread=30, seed=2))
        await expect(page.locator("#verdicts")).to_contain_text(re.compile(r"at sample 7\d\d,"))


async def test_each_cause_has_a_paragraph_of_its_own(browser):
    causes = [Cause("critical", "sign", 9, 1, text) for text in ("too many ones", "a <b>tone</b>")]
    incident = Incident("id", "a", quality_alarm(causes), 1.0, 2.0)
    async with (
        daemon_running(restore=[incident]) as running,
        visiting(browser, running.url) as page,
    ):
        sentences = page.locator("#verdicts .sentence")
        await expect(sentences).to_contain_text(["Too many ones", "A <b>tone</b>"])


async def test_the_keyboard_alone_finds_resets_and_retires(browser):
    async with mixed_fleet() as running, visiting(browser, running.url) as page:
        await expect(page.locator(".row")).to_have_count(6)
        await page.keyboard.type("/lan")
        await expect(page.locator(".row")).to_have_count(1)
        await page.keyboard.press("ArrowDown")
        await expect(row(page, "lane")).to_be_focused()
        await page.keyboard.press("Enter")
        await expect(page.locator("#name")).to_have_text("lane")
        await expect(page.locator("#reset")).to_be_enabled()
        for key in ("Tab", "Enter", "Enter"):  # Cancel has the focus at first.
            await page.keyboard.press(key)
        await expect(page.locator("#reset")).to_be_focused()
        assert running.daemon.status("lane").active
        for key in ("Enter", "Tab", "Enter"):
            await page.keyboard.press(key)
        await expect(page.locator("#past-alarms")).to_contain_text("· reset")
        held = asyncio.Queue()
        await page.route("**/retire*", held.put)
        for key in ("Tab", "Enter", "Tab", "Enter"):
            await page.keyboard.press(key)
        await expect(page.locator("#confirm-go")).to_have_text("Retiring…")
        await (await held.get()).continue_()
        await expect(page.locator("#done")).to_have_text("“lane” was retired.")
        await expect(page.locator("#pane")).to_be_focused()
        await expect(page.locator("#shown")).to_have_text("No stream matches.")
        assert running.daemon.status("lane") is None
        await page.get_by_role("link", name="History").press("Enter")
        await expect(page.locator("#all-alarms .past")).to_have_count(3)


async def test_hostile_names_stay_text_on_a_dark_phone(browser):
    phone = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
    fits = (
        "[...document.querySelectorAll('html, #pane, .scroller')].every(e => e.scrollWidth <= 360)"
    )
    names = [*HOSTILE_NAMES, "ラック\u3000a\xa0b\u200cc", STICK]
    async with (
        named_fleet(names) as running,
        visiting(browser, running.url, **phone) as page,
    ):
        for name in names:
            shown = r"line\nbreak\u001b[2J\u{202e}" if "\n" in name else encodable(name)
            await row(page, shown).click()
            await expect(page.get_by_role("heading", level=1)).to_contain_text(shown)
            await expect(page.locator("#overview")).to_be_hidden()
            assert await page.evaluate(fits)
            await page.get_by_text("All streams").click()
            await expect(row(page, shown)).to_be_focused()
        assert await page.evaluate(fits)
        assert await row(page, STICK).locator(".name").evaluate(IS_WHOLE)
        assert await page.locator("main img").count() == 0
        assert await page.evaluate(BRIGHTNESS) < 50
        await page.emulate_media(color_scheme="light")
        assert await page.evaluate(BRIGHTNESS) > 200


async def test_two_thousand_streams_come_a_hundred_at_a_time_and_all_are_searched(browser):
    names = [f"räck {rack}/slot {slot}" for rack in range(20) for slot in range(100)]
    config = f"streams: [{', '.join(names)}]"
    async with daemon_running(config) as running, visiting(browser, running.url) as page:
        await expect(page.locator("#shown")).to_have_text("Showing the worst 100 of 2,000.")
        await page.get_by_text("Show more").first.click()
        await expect(page.locator(".row")).to_have_count(200)
        await expect(page.locator("#reset")).to_be_enabled()
        await page.locator(".row").first.focus()
        for _ in range(2):
            await page.keyboard.press("Tab")
        await expect(page.locator("#reset")).to_be_focused()
        await page.keyboard.type("/RACK 3/slot 7\n")
        await expect(page.locator("#name")).to_have_text("räck 3/slot 7")
        await page.locator("#search").fill("unchecked 19/slot 99")
        await page.locator("#only-healthy").click()
        await page.reload()
        await expect(page.locator("#shown")).to_have_text("No stream matches.")
        await page.locator("#only-healthy").click()
        await expect(page.locator(".row .name")).to_have_text(["räck 19/slot 99"])


async def test_an_outage_hides_no_quality_alarm_in_the_history(browser):
    silence = Alarm("silence", "critical", "timeout", 0, 0, "no data")
    biased = Alarm("quality", "warning", "sign", 9, 1, "too many ones")
    async with (
        named_fleet(["a"]) as running,
        visiting(browser, running.url) as page,
    ):
        for time, alarm in enumerate([biased, *[silence] * 250], 1):
            incident = Incident(str(time), "a", alarm, time, time, time + 1)
            running.daemon.history.notify(IncidentEvent("cleared", incident, time + 1))
        await page.get_by_text("All 251 alarms").click()
        shown, alarms = page.locator("#history-shown"), page.locator("#all-alarms .past")
        await expect(shown).to_have_text("Showing the newest 100 of 251 alarms.")
        await page.locator("#history-more").click()
        await expect(alarms).to_have_count(200)
        await page.get_by_role("button", name="1 quality").click()
        await expect(alarms).to_have_text([re.compile("Too many ones")])
        await page.get_by_label("Search alarms").fill("critical")
        await expect(alarms).to_have_count(0)


async def test_a_stream_that_is_slow_and_then_comes_and_goes_is_told_as_it_was(browser):
    config = "defaults: {format: binary, silence_timeout: 0.5, min_rate: %s, hold: %s}"
    noise = np.random.default_rng(0).bytes

    async def sending(until):
        task = asyncio.ensure_future(until)
        while not task.done():
            running.intake.deliver("a", noise(512))
            await asyncio.sleep(0.05)
        return task.result()

    async with daemon_running(config % (1e9, 0)) as running, visiting(browser, running.url) as page:
        await sending(running.until("a", lambda status: status.active and status.entropy))
        onset = running.daemon.status("a").active[0].onset
        await sending(expect(page.locator("#state")).to_have_text("Too slow"))
        entropy = page.locator("#time-charts .readout").nth(1)
        await sending(expect(entropy).to_have_text(re.compile(r"[01]\.\d{4}")))
        assert running.daemon.status("a").active[0].onset == onset
        assert (await get(running, "stream?name=a"))["min_rate"] == 1e9

        await running.daemon.reload(running.config(config % (1, 0)))
        await sending(running.until("a", lambda status: not status.active))
        await running.daemon.reload(running.config(config % (1, 60)))
        await sending(asyncio.sleep(1))
        await expect(row(page, "a")).to_contain_text(re.compile("Again since .*No data for"))
        [[_, cleared], [returned, _]] = (await get(running, "stream?name=a"))["alarms"][0]["spans"]
        assert returned - cleared > 1
        await page.wait_for_function(f"() => {SHADED_STRETCHES} == 2")
        await sending(
            expect(page.locator("#verdicts")).to_contain_text("An earlier silence has ended")
        )
        await expect(page.locator("#state")).to_have_text("Recovering")
        running.intake.deliver("a", bytes(512))
        await sending(expect(row(page, "a")).to_contain_text(re.compile("Critical.*is stuck")))
        await expect(row(page, "a")).not_to_contain_text("silence")


async def test_without_the_daemon_nothing_is_known_or_can_be_done(browser, unused_tcp_port):
    listen, page = f"listen: 127.0.0.1:{unused_tcp_port}", await browser.new_page()
    async with named_fleet(["good"], listen, size=4096) as running:
        await page.goto(running.url)
        await expect(page.locator("#state")).to_have_text("Healthy")
        running.intake.deliver("dead", bytes(4096))
        await expect(row(page, "dead")).to_contain_text("Critical")
        await page.locator("#retire").click()
    await expect(page.locator("#lost")).to_contain_text("Lost the daemon. Nothing is known since")
    await expect(page.locator("#confirm-go")).to_be_disabled()
    await page.keyboard.press("Escape")
    await expect(page.locator(".row .badge, #state")).to_have_text(["Unknown"] * 3)
    assert not re.search("Healthy|arriving|1\\shealthy", await page.locator("main").inner_text())
    await row(page, "dead").click()
    await expect(page.locator("#name")).to_have_text("dead")
    await expect(page.locator("#verdicts")).to_contain_text(re.compile("as critical at .*is stuck"))
    await expect(page.locator("#record")).to_be_hidden()
    await expect(page.locator("#retire")).to_be_disabled()
    async with named_fleet(["dead"], listen):
        await expect(page.locator("#retire")).to_be_enabled()
        await expect(page.locator("#lost")).to_be_hidden()
        await page.close()


@pytest.mark.parametrize("has_password", [True, False])
async def test_it_acts_through_a_proxy_that_rewrites_host(browser, tmp_path, has_password):
    async def forward(request):
        headers = {key: value for key, value in request.headers.items() if key != "Host"}
        url = running.url + request.raw_path.removeprefix("/rng")
        async with aiohttp.request(
            request.method, url, headers=headers, data=await request.read() or None
        ) as answer:
            kept = {k: v for k, v in answer.headers.items() if k in PASSED_BACK}
            return web.Response(status=answer.status, headers=kept, body=await answer.read())

    proxy = web.Application()
    proxy.router.add_route("*", "/rng/{path:.*}", forward)
    (tmp_path / "password").write_text("sesame")
    config = f"password_file: {tmp_path / 'password'}" * has_password
    async with named_fleet(["a"], config) as running, Server(proxy) as server:
        page = await browser.new_page()
        await page.goto(f"http://me:sesame@rng.test:{server.port}/rng/")
        await page.locator("#reset").click()
        await page.locator("#confirm-go").click()
        if has_password:
            await expect(page.locator("#done")).to_contain_text("was reset")
        else:
            await expect(page.locator("#confirm-error")).to_contain_text("a password_file")
        assert running.daemon.status("a").progress.bits == (0 if has_password else 128)
        await page.close()


async def test_a_page_on_another_site_cannot_retire(browser):
    attempt = """async url => {
        const headers = {"Content-Type": "application/json", "X-Requested-With": "rngwatch"};
        const request = {method: "POST", body: '{"name": "a"}', headers};
        await Promise.allSettled(["cors", "no-cors"].map(mode => fetch(url, {...request, mode})));
    }"""

    async def blank(_):
        return web.Response(text="<p>elsewhere", content_type="text/html")

    elsewhere = web.Application()
    elsewhere.router.add_get("/", blank)
    async with named_fleet(["a"]) as running, Server(elsewhere) as server:
        page = await browser.new_page()
        for origin, survives in ((str(server.make_url("/")), True), (running.url, False)):
            await page.goto(origin)
            await page.evaluate(attempt, f"{running.url}/api/v1/retire")
            assert bool(running.daemon.status("a")) == survives
        await page.close()


@pytest.mark.parametrize(("width", "ending"), [(1300, "Finished"), (390, "Unfinished")])
async def test_a_burn_in_shows_its_tray_and_ends_in_its_result(browser, tmp_path, width, ending):
    async with (
        tray_running(tmp_path) as (url, daemon, tray),
        visiting(browser, url, viewport={"width": width, "height": 800}) as page,
    ):
        await expect(page.locator(".unit bdi")).to_have_text(["<b>stuck", "absent", "good"])
        await expect(page.locator(".unit .badge")).to_have_text(["Failed", "Unheard", "Running"])
        await expect(page.locator(".row .badge")).to_have_text(["Failed", "Unheard", "Running"])
        await expect(page.locator("#tray-progress")).to_contain_text(
            re.compile("about 59 min.* left")
        )
        await expect(page.locator("#plan")).to_contain_text("Planned length of the test")
        assert await page.locator("#pane").evaluate("e => e.scrollWidth <= e.clientWidth")
        await page.locator(".unit a").first.click()
        await page.click("#reset")
        await expect(page.locator("#confirm-text")).to_contain_text("has failed still fails")
        await page.click("#confirm-go")
        await expect(page.locator("#verdicts")).to_contain_text(
            re.compile("failed.* burn-in", re.I)
        )
        await expect(page.locator("#state")).to_have_text("Failed")
        assert daemon.status("<b>stuck").state == "alarm"
        if ending == "Finished":
            tray.elapsed = tray.plan.seconds
            daemon.config.sources[0].source.intake.deliver(
                "good", np.random.default_rng(1).bytes(99)
            )
        else:
            daemon.stop()
        await expect(page.locator("#connection")).to_have_text(ending)
        last = "Passed" if ending == "Finished" else "Inconclusive"
        await expect(page.locator(".unit .badge")).to_have_text(["Failed", "Inconclusive", last])
        await expect(page.locator("#tray-progress")).to_contain_text("report.html")
        await page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        await expect(page.locator("#lost")).to_be_hidden()
