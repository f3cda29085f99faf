"""The report as Chromium shows it."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from lossmodel.report import write_report
from tests.report.books import HOSTILE, renamed

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
A4_TEXT_WIDTH = 703  # CSS pixels between the printed margins
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture
def opened(browser):
    """Opens a report offline, and afterwards checks that it logged and asked for nothing."""
    context, noise = browser.new_context(offline=True), []

    def open_report(folder, width=1280):
        page, address = context.new_page(), (folder / "report.html").as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: noise.append(what))
        page.on("request", lambda request: request.url == address or noise.append(request.url))
        page.goto(address)
        return page

    yield open_report
    context.close()
    assert noise == []


def test_status_figures_findings_and_changes_share_a_laptop_screen(book, written, opened):
    page = opened(written(book))
    for part in (".status", ".facts", ".grid", "h3:text('Findings')", "h3:text('Since the last good run')"):
        box = page.locator(f"#summary {part}").bounding_box()
        assert box["y"] + box["height"] < 800


def test_names_stay_text_and_nothing_is_wider_than_a_phone(hostile, written, opened):
    page = opened(written(hostile), width=375)
    assert page.locator(".segment > summary h2").all_inner_texts() == HOSTILE
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_no_table_is_cut_off_on_a4_and_folded_topics_are_printed(book, written, opened):
    page = opened(written(book), width=A4_TEXT_WIDTH)
    assert not page.locator("[data-table=convergence]").first.is_visible()
    page.emulate_media(media="print")
    assert page.locator("[data-table=convergence]").first.evaluate("table => table.checkVisibility()")
    too_wide = "tables => tables.filter(one => one.offsetWidth > innerWidth).map(one => one.dataset.table)"
    assert page.locator("table").evaluate_all(too_wide) == []


@pytest.mark.slow
def test_a_hundred_segments_stay_small_and_one_click_away(book, tmp_path, opened):
    write_report(renamed(book, [f"region {n}" for n in range(100)]), tmp_path)
    assert all(path.stat().st_size < 20e6 for path in tmp_path.iterdir())
    page = opened(tmp_path)
    assert page.locator("#summary .grid tbody tr").count() == 8
    assert page.locator(".segment[open]").count() == 0
    page.locator("#segments .grid").get_by_text("region 73", exact=True).click()
    assert page.locator(".segment[open] h2").all_inner_texts() == ["region 73"]
    assert 0 < page.locator(".segment[open] figure").first.bounding_box()["y"] < 800
