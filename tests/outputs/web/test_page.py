"""The page in a real Chromium."""

import re
from contextlib import asynccontextmanager

import pytest
import pytest_asyncio
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from playwright.async_api import async_playwright, expect

from rngwatch.analysis.alarms.alarm import Cause, quality_alarm
from rngwatch.analysis.models.baseline.file import load
from rngwatch.status import Incident
from rngwatch.support.text import encodable
from tests.outputs.web.fleet import HOSTILE_NAMES, WORST_FIRST, adc, mixed_fleet, named_fleet
from tests.programs import find_program
from tests.running import daemon_running

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=30_000)

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
BRIGHTNESS = "getComputedStyle(document.body).backgroundColor.match(/\\d+/).map(Number)[0]"
INKED = """canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height)
    .data.some((red, i, all) => i % 4 == 0 && red > 150 && all[i + 2] < 60 && all[i + 3] > 120)"""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    chromium = find_program("chromium", "chromium")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser
        await browser.close()


@asynccontextmanager
async def visiting(browser, url, **options):
    """No script may fail, break the page's policy, or ask anything of another server."""
    page, problems = await browser.new_page(**options), []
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


async def test_a_fault_is_explained_on_one_screen(browser):
    async with mixed_fleet() as running, visiting(browser, running.url) as page:
        await expect(page.locator(".row .name")).to_have_text(WORST_FIRST)
        labels = ["Critical", "Warning", "Silent", "Unchecked", "Learning", "Healthy"]
        await expect(page.locator(".row .badge")).to_have_text(labels)
        await expect(page.locator("#verdicts")).to_contain_text("repeats the bit 7 before")
        await expect(page.locator("#pictures")).to_contain_text(re.compile(r"lag 7: 5[01]\."))
        await row(page, "lane").click()
        await expect(page.locator("#pictures")).to_contain_text(re.compile(r"lane 0: (59|60)\."))
        # The stray bar, and the alarm's onset, are drawn in the colour of a warning.
        await expect(page.locator("#time-charts figure").last).not_to_have_class("empty")
        for canvas in (
            page.locator("#pictures canvas").first,
            page.locator("#time-charts canvas").last,
        ):
            await page.wait_for_function(INKED, arg=await canvas.element_handle())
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
        await expect(row(page, "adc/1")).to_contain_text("No fault found. Drift")
        await expect(page.locator("#facts")).to_contain_text(
            re.compile(r"Floor6\.\d\d bits a sample")
        )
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
        for key in ("Tab", "Enter", "Enter"):  # Cancel has the focus at first.
            await page.keyboard.press(key)
        await expect(page.locator("#reset")).to_be_focused()
        assert running.daemon.status("lane").active
        for key in ("Enter", "Tab", "Enter"):
            await page.keyboard.press(key)
        await expect(page.locator("#past-alarms")).to_contain_text("· reset")
        for key in ("Tab", "Enter", "Tab", "Enter"):
            await page.keyboard.press(key)
        await expect(page.locator("#shown")).to_have_text("No stream matches.")
        assert running.daemon.status("lane") is None
        await page.get_by_role("link", name="History").press("Enter")
        await expect(page.locator("#all-alarms .past")).to_have_count(3)


async def test_hostile_names_stay_text_on_a_dark_phone(browser):
    phone = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
    fits = (
        "[...document.querySelectorAll('html, #pane, .scroller')].every(e => e.scrollWidth <= 360)"
    )
    async with (
        named_fleet(HOSTILE_NAMES) as running,
        visiting(browser, running.url, **phone) as page,
    ):
        for name in HOSTILE_NAMES:
            shown = r"line\nbreak\u001b[2J\u{202e}" if "\n" in name else encodable(name)
            await row(page, shown).click()
            await expect(page.get_by_role("heading", level=1)).to_contain_text(shown)
            await expect(page.locator("#overview")).to_be_hidden()
            assert await page.evaluate(fits)
            await page.get_by_text("All streams").click()
        assert await page.evaluate(fits)
        assert await page.locator("main img").count() == 0
        assert await page.evaluate(BRIGHTNESS) < 50
        await page.emulate_media(color_scheme="light")
        assert await page.evaluate(BRIGHTNESS) > 200


async def test_two_thousand_streams_come_a_hundred_at_a_time_and_all_are_searched(browser):
    named = f"streams: [{', '.join(f'rack/{number}' for number in range(2000))}]"
    async with daemon_running(named) as running, visiting(browser, running.url) as page:
        await expect(page.locator("#shown")).to_have_text("Showing the worst 100 of 2,000.")
        await page.get_by_text("Show more").click()
        await expect(page.locator(".row")).to_have_count(200)
        await page.get_by_label("Search streams").fill("RACK 1999")
        await expect(page.locator(".row .name")).to_have_text(["rack/1999"])
        await page.locator("#only-healthy").click()
        await expect(page.locator(".row")).to_have_count(0)


async def test_it_says_when_the_daemon_is_lost_and_finds_it_again(browser, unused_tcp_port):
    listen, page = f"listen: 127.0.0.1:{unused_tcp_port}", await browser.new_page()
    async with named_fleet(["before"], listen) as running:
        await page.goto(running.url)
        await expect(row(page, "before")).to_be_visible()
    await expect(page.locator("#lost")).to_contain_text("Lost the daemon. What you see is from")
    async with named_fleet(["after"], listen):
        await expect(row(page, "after")).to_be_visible()
        await expect(page.locator("#lost")).to_be_hidden()
        await page.close()


async def test_a_page_on_another_site_cannot_retire(browser):
    attempt = """async url => {
        const headers = {"Content-Type": "application/json"};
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
