"""Real runs' reports as Chromium shows them: on a laptop, on a phone and on paper."""

import re
import shutil
import subprocess

import pytest
from playwright.sync_api import sync_playwright

from lossmodel.pipeline.folders import new_draft
from lossmodel.report import write_report
from tests.report import runs
from tests.report.books import HOSTILE, number, rounded

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
A4_TEXT = {"width": 703, "height": 1009}  # CSS pixels between the printed margins
RUNS = [
    "book",
    "reinsured",
    "heavy",
    "failed",
]  # an opinion; a second run with a programme; warnings; a failure
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture
def opened(browser):
    """Opens a page offline, and afterwards checks that it logged nothing and asked only for pages."""
    context, noise = browser.new_context(offline=True), []

    def open_page(folder, screen=LAPTOP, name="report.html"):
        page = context.new_page()
        page.set_viewport_size(screen)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: noise.append(what))
        page.on("request", lambda request: request.is_navigation_request() or noise.append(request.url))
        page.goto((folder / name).as_uri())
        return page

    yield open_page
    context.close()
    assert noise == []


def bottom(locator):
    box = locator.bounding_box()
    return box["y"] + box["height"]


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")


def printed(page, folder):
    """The text of each page of the PDF."""
    if shutil.which("pdftotext") is None:
        pytest.skip("needs pdftotext on PATH")
    page.pdf(path=folder / "report.pdf", prefer_css_page_size=True)
    text = subprocess.run(
        ["pdftotext", "-layout", folder / "report.pdf", "-"], capture_output=True, check=True
    )
    return text.stdout.decode().split("\f")[:-1]


def test_a_laptop_screen_holds_the_figures_the_picture_and_the_bridge(reinsured, written, opened):
    page = opened(written(reinsured))
    for part in (".status", ".keys", "figure", ".record", "[data-table=bridge]"):
        assert bottom(page.locator(f"#summary {part}")) < LAPTOP["height"]
    capital = reinsured.capital
    wanted = [
        *(capital.figure(view, "annual_mean").value for view in ("gross", "net")),
        *(capital.figure(view, "annual_var", 0.995).predictive for view in ("gross", "net")),
    ]
    assert [*map(number, page.locator(".key b").all_inner_texts())] == [*map(rounded, wanted)]
    for words in page.locator(".key").all_inner_texts():
        assert all(part in words for part in ("EUR", "2025", "insured", "90% range", "Gross", "Net"))


@pytest.mark.parametrize("which", RUNS)
def test_a_phone_shows_the_answer_first_and_cuts_nothing_off(which, request, written, opened):
    page = opened(written(request.getfixturevalue(which)), PHONE)
    assert bottom(page.locator("#summary .key, #summary p.excuse").last) < PHONE["height"]
    unfold(page)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    ends = page.locator("nav a").evaluate_all("links => links.map(one => one.getBoundingClientRect().right)")
    assert max(ends) <= PHONE["width"]


def test_a_scrolled_table_keeps_the_name_of_each_row(book, written, opened):
    page = opened(written(book), PHONE)
    table = page.locator("[data-table=annual]").first
    assert (
        table.evaluate("table => (table.parentElement.scrollLeft = 1000, table.parentElement.scrollLeft)") > 0
    )
    names = table.locator("tbody th")
    assert 0 <= names.first.bounding_box()["x"] < 20
    assert len(set(names.all_inner_texts())) == names.count()


def test_links_land_below_the_menu_and_so_does_the_keyboard(book, written, opened):
    page = opened(written(book))
    menu = bottom(page.locator("nav"))
    page.locator("#segments").get_by_role("link", name="vans").click()
    heading = page.locator(".segment h2", has_text="vans")
    assert menu <= heading.bounding_box()["y"] < 120
    heading.click()
    assert menu <= heading.bounding_box()["y"] < 120
    for _ in range(25):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate("document.activeElement.getBoundingClientRect().bottom") > menu + 10


@pytest.mark.parametrize(
    "which", [RUNS[1], *(pytest.param(one, marks=pytest.mark.slow) for one in RUNS if one != RUNS[1])]
)
def test_paper_has_the_summary_first_every_section_and_a_name_on_each_page(
    which, request, written, opened, tmp_path
):
    results = request.getfixturevalue(which)
    page = opened(written(results), A4_TEXT)
    page.emulate_media(media="print")
    tables = page.locator("table")
    assert tables.evaluate_all("all => all.filter(one => !one.checkVisibility()).length") == 0
    assert (
        tables.evaluate_all(
            "all => all.filter(one => one.offsetWidth > innerWidth).map(one => one.dataset.table)"
        )
        == []
    )
    sheets = printed(page, tmp_path)
    assert all(
        words in sheets[0] for words in ("Needs your attention", "Since the last good run", "CURRENCY")
    )
    assert all(re.match(rf"\s*{results.run.name}: .* Run of \d{{4}}-", sheet) for sheet in sheets)
    assert min(len(sheet.split()) for sheet in sheets[:-1]) > 100
    names = "|".join(segment.name for segment in results.segments)
    detail = [sheet for sheet in sheets if re.search("Layer costs|Claim sizes that|Convergence and", sheet)]
    assert detail and all(re.search(rf"({names}) +[\d,]+ claims", sheet) for sheet in detail)


def test_warnings_and_failures_say_so_above_any_figure(heavy, failed, written, opened):
    page = opened(written(heavy))
    assert page.locator(".status b").inner_text() == "Usable with warnings"
    assert "wild" in page.locator("#summary .concerns li.warning").first.inner_text()
    page = opened(written(failed))
    assert page.locator(".status").inner_text().startswith("Do not use vans: ")
    assert page.locator(".key").count() == 0
    assert page.locator("p.excuse").inner_text() == "No total: it would lack vans."


def test_an_overruled_expert_is_one_click_from_the_first_screen(book, written, opened):
    page = opened(written(book))
    assert "The claims overrule Bo" in page.locator("#summary .concerns").inner_text()
    page.get_by_role("link", name="Models and experts").click()
    for key in ("models", "gaps", "opinions"):
        assert 0 < page.locator(f"[data-table={key}]").bounding_box()["y"] < LAPTOP["height"]
    assert "overruled" in page.locator("[data-table=experts] tr", has_text="Bo").inner_text()


def test_names_stay_text(hostile, written, opened):
    page = opened(written(hostile), PHONE)
    assert sorted(page.locator("#segments tbody th a").all_inner_texts()) == sorted(HOSTILE)
    assert page.locator("script, img").count() == 0
    unfold(page)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_the_index_and_the_report_lead_to_each_other_and_to_every_file(heavy, tmp_path, opened):
    with new_draft(tmp_path) as draft:
        write_report(heavy, draft.path, index="../index.html")
        folder = draft.publish(heavy.status, "902 claims, 2 warnings")
    page = opened(tmp_path, PHONE, "index.html")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert page.locator("td a").all_inner_texts() == ["report.html", "report.xlsx", "estimates.csv"]
    page.locator("#last-good").click()
    links = page.locator(".files a").evaluate_all("all => all.map(one => one.getAttribute('href'))")
    assert {"report.xlsx", "estimates.csv"} <= set(links) and all((folder / link).is_file() for link in links)
    page.get_by_role("link", name="All runs").click()
    assert page.url == (tmp_path / "index.html").as_uri()


@pytest.mark.slow
def test_a_hundred_segments_are_ranked_on_a_small_page_and_each_is_a_click_away(tmp_path, opened):
    results = runs.regions(100)
    write_report(results, tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 3e6
    warned = {one.name for one in results.segments if any(found.level == "warning" for found in one.findings)}
    for screen in (LAPTOP, PHONE):
        page = opened(tmp_path, screen)
        assert bottom(page.locator(".key").last) < screen["height"]
        rows = page.locator("#segments tbody tr:not(.total)")
        costs = [*map(number, rows.locator("td:nth-child(2) b").all_inner_texts())]
        assert len(costs) == 100 and costs == sorted(costs, reverse=True)
        assert set(rows.filter(has=page.locator(".level")).locator("a").all_inner_texts()) == warned != set()
        rows.get_by_text("region 73", exact=True).click()
        assert page.locator(".segment h2").inner_text().startswith("region 73 ")
        assert page.evaluate("document.documentElement.scrollWidth") == screen["width"]
        assert all("region 73" in sheet for sheet in printed(page, tmp_path))
        page.get_by_role("link", name="All segments").click()
    sheets = printed(page, tmp_path)
    assert "1-in-200 year" in sheets[0] and "prints separately" in " ".join(" ".join(sheets).split())
    assert all(re.search(rf"region {n}\b", "".join(sheets)) for n in range(100))
