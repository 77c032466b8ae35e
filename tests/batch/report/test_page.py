"""The report in a real Chromium."""

from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from rngwatch.batch.report.html import as_html
from tests.programs import find_program

OVERFLOWING = """() => [...document.querySelectorAll("html, table, td, .tray a, h3, dd")]
    .filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.outerHTML)"""
FOOTER = """() => [...document.styleSheets[0].cssRules].filter(rule => rule instanceof CSSPageRule)
    .flatMap(rule => [...rule.cssRules]).find(box => box.name == "bottom-left").style.content"""


@pytest.fixture(scope="module")
def browser_page():
    chromium = find_program("chromium", "chromium")
    with sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        yield browser.new_page(viewport={"width": 390, "height": 800})
        browser.close()


@pytest.fixture
def page(browser_page, tray_report, tmp_path):
    (tmp_path / "report.html").write_text(as_html(tray_report))
    browser_page.goto((tmp_path / "report.html").as_uri())
    return browser_page


def test_names_and_verdicts_come_first_and_fit_a_phone(page):
    tiles = page.locator(".tray a").all_inner_texts()
    assert tiles[4:7] == ["✓ slot-1", "✗ slot-2", "✗ slot-3"]
    rows = page.locator("table").first.locator("tbody tr").all_inner_texts()
    assert all("FAIL" in row and "Next:" in row for row in rows[:7])
    assert page.evaluate(OVERFLOWING) == []


def test_a_unit_links_back_and_only_a_pass_says_what_would_have_been_caught(page):
    page.locator(".tray a", has_text="slot-2").click()
    assert "throughout the run" in page.locator(":target").inner_text()
    page.locator(":target .back").click()
    assert page.locator("tr:target").inner_text().startswith("tray/slot-2")
    assured = page.locator(".unit", has_text="would have been caught").locator("h3 .name")
    assert assured.all_inner_texts() == ["tray/slot-1"]


def test_settings_and_figures_are_explained(page):
    settings = " ".join(page.locator(".settings").inner_text().split())
    assert "Greatest chance of failing a good unit 1 in 1,000,000" in settings
    assert all(title[0].isupper() for title in page.locator(".settings dt").all_inner_texts())
    figures = page.locator(".unit", has_text="is biased").locator(".figures div")
    assert "healthy 176.4 to 352.4" in figures.filter(has_text="Chi-square").inner_text()


def test_each_printed_page_has_the_lot_and_says_if_the_run_is_unfinished(page, tray_report):
    assert page.evaluate(FOOTER) == '"Burn-in report, lot 22\\"07</style>"'
    page.set_content(as_html(replace(tray_report, finished=False)))
    assert "(unfinished)" in page.evaluate(FOOTER)
    assert page.locator("h2").first.inner_text().startswith("Unfinished")
    assert "run the same rngwatch burn-in command" in page.locator(".unfinished").inner_text()
