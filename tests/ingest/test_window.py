"""The observation window, against the rate at which the claims were drawn."""

import numpy as np
import polars as pl
import pytest

from lossmodel.config import config_from
from lossmodel.findings import InputError
from lossmodel.ingest import read_book
from tests.support import codes


def days(rate, first, last, seed=0):
    start, end = np.datetime64(f"{first}", "D"), np.datetime64(f"{last}-12-31"[:10])
    length = (end - start).astype(int) + 1
    offsets = np.random.default_rng(seed).integers(length, size=round(rate * length / 365.25))
    return [str(day) for day in start + offsets.astype("timedelta64[D]")]


def read(dates, top=None, claims=None, **columns):
    amounts = np.random.default_rng(1).lognormal(7, 1, len(dates))
    frame = pl.DataFrame({"paid": amounts, "day": dates, **columns})
    settings = {"amount": "paid", "date": "day", **(claims or {})}
    return read_book(config_from({"claims": settings, **(top or {})}), frame)


def rate(book, place=0):
    claims = book.segments[place]
    return len(claims) / book.exposure[claims.segment].cells["amount"].sum()


@pytest.mark.parametrize(
    "strays",
    [
        ["2012-05-06"],
        ["2019-03-04", "2021-02-01"],
        ["1970-01-01"] * 80,
        ["2064-05-06"],
        ["1999-01-05", "2035-01-01"],
    ],
    ids=["ten years early", "stragglers", "placeholders", "far future", "both ends"],
)
def test_stray_dates_do_not_stretch_the_window(strays):
    book = read(strays + days(300, 2022, 2024))
    assert rate(book) == pytest.approx(300 + len(strays) / 3, rel=0.01)
    assert "row" in next(one.message for one in book.findings if one.code == "stray_dates")
    assert book.segments[0].date.min() >= np.datetime64("2022-01-01")


def test_a_stray_among_bare_years_is_not_trended_from_its_date():
    book = read([1990] + [2022, 2023, 2024] * 50, claims={"trend": {"rate": "10%", "to": 2025}})
    assert rate(book) == pytest.approx(151 / 3)
    assert book.segments[0].trend.max() == pytest.approx(1.1**3)


def cut_by_report_date(mean_delay):
    occurred = np.array(days(1000, 2010, 2024), dtype="datetime64[D]")
    reported = occurred + np.random.default_rng(2).exponential(mean_delay, len(occurred)).astype(
        "timedelta64[D]"
    )
    kept = (reported >= np.datetime64("2022-01-01")) & (reported <= np.datetime64("2024-12-31"))
    return occurred[kept]


def test_the_stragglers_of_a_file_cut_by_report_date_stand_in_for_its_unreported_claims():
    assert rate(read(cut_by_report_date(30))) == pytest.approx(1000, rel=0.04)


def test_many_stragglers_stop_the_run():
    with pytest.raises(InputError, match=r"rows .*experience.from.*claims.report_date"):
        read(cut_by_report_date(200))


@pytest.mark.parametrize("left", [[], ["2019-06-01"]], ids=["empty", "nearly empty"])
def test_missing_years_stop_the_run_until_they_are_skipped(left):
    dates = days(40, 2014, 2017) + left + days(40, 2021, 2024)
    with pytest.raises(InputError, match=r"skip: \[2018, 2019, 2020\]"):
        read(dates)
    assert rate(read(dates, {"experience": {"skip": [2018, 2019, 2020]}})) == pytest.approx(40)
    quiet = read(dates, {"experience": {"quiet": [2018, 2019, 2020]}})
    assert rate(quiet) == pytest.approx(len(dates) / 11)


def test_a_missing_financial_year_stops_the_run():
    with pytest.raises(InputError, match=r"skip: \[2019, 2020\]"):
        read(days(200, 2016, "2019-06-30") + days(200, "2020-07-01", 2023))


@pytest.mark.parametrize("yearly", [0.3, 1, 3, 8])
def test_the_empty_years_of_a_rare_line_count(yearly):
    for seed in range(8):
        book = read(days(yearly, 2000, 2024, seed), {"experience": {"from": 2000, "to": 2024}})
        assert book.exposure["all"].cells["amount"].sum() == pytest.approx(25)


def test_storms_and_seasons_are_not_gaps():
    storm = days(3, 2010, 2024) + ["2017-09-10"] * 300 + ["2017-09-11"] * 200
    assert rate(read(storm)) == pytest.approx(len(storm) / 15)
    hail = [day for year in (2022, 2023, 2024) for day in days(900, f"{year}-05-01", f"{year}-08-31", year)]
    assert rate(read(hail)) == pytest.approx(len(hail) / 3)


def test_a_growing_book_keeps_its_first_years():
    dates = [day for n in range(8) for day in days(5 * 2**n, 2017 + n, 2017 + n, n)]
    assert "stray_dates" not in codes(read(dates).findings)


@pytest.mark.parametrize("window", [{"from": 2012, "to": 2024}, {"from": 2020, "to": 2027}])
def test_a_stated_window_is_narrowed_to_the_file(window):
    book = read(days(200, 2020, 2024), {"experience": window})
    assert rate(book) == pytest.approx(200, rel=0.01)
    assert [one.level for one in book.findings if one.code == "window_narrowed"] == ["warning"]


def test_an_exposure_table_is_narrowed_to_the_file(tmp_path):
    (tmp_path / "cars.csv").write_text("year,cars\n" + "".join(f"{year},10\n" for year in range(2015, 2026)))
    table = {"file": str(tmp_path / "cars.csv"), "amount": "cars", "period": "year"}
    assert rate(read(days(200, 2020, 2024), {"exposure": table})) == pytest.approx(20, rel=0.01)


def test_a_segment_counts_from_its_launch_and_a_rare_one_from_the_start():
    parts = {"new": days(200, "2023-07-01", 2024), "old": days(100, 2018, 2024), "rare": days(1, 2021, 2024)}
    lines = [name for name, dates in parts.items() for _ in dates]
    book = read([day for dates in parts.values() for day in dates], claims={"segment": "line"}, line=lines)
    assert [rate(book, n) for n in range(3)] == pytest.approx([200, 100, 4 / 7], rel=0.02)
    assert "segment_launched" in codes(book.findings)


def test_claims_without_a_date_count():
    book = read([None, *days(100, 2022, 2024)])
    assert rate(book) == pytest.approx(301 / 3)
    assert not np.isnat(book.segments[0].date).any()
    assert read(pl.Series([None] * 40, dtype=pl.String)).segments[0].date is None


def test_what_was_not_known_at_the_valuation_date_is_set_aside():
    dates = {"told": ["2023-02-01", "2024-02-01", "2024-04-01"], "shut": ["2024-03-01", "2024-03-01", None]}
    settings = {"valuation": 2023, "report_date": "told", "settle_date": "shut"}
    book = read(["2023-01-01", "2023-12-01", "2024-03-01"], claims=settings, **dates)
    assert book.reconciliation.set_aside == {"after_valuation": 2}
    assert np.isnat(book.segments[0].settled).all()


def test_a_slip_in_a_report_date_does_not_become_the_valuation_date():
    dates = days(100, 2022, 2024)
    with pytest.raises(InputError, match=r"row 1: reported long after.*claims.valuation"):
        read(dates, claims={"report_date": "told"}, told=["2042-01-01", *dates[1:]])
