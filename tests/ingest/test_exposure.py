from datetime import date, timedelta

import numpy as np
import pytest

from lossmodel.findings import InputError
from tests.portfolio.builders import book_of
from tests.support import codes

CLAIMS = {
    "loss": [5.0, 6.0, 7.0, 9.0],
    "day": ["2020-02-03", "2021-05-06", "2020-08-09", "2021-01-11"],
    "line": ["a", "a", "b", "b"],
}
TABLE = "year,line,cars\n2020,a,100\n2021,a,120\n2020,B,10\n2021,B,30\n"


def exposed(folder, table=TABLE, claims=None, exposure=None, **settings):
    (folder / "cars.csv").write_text(table)
    exposure = {"file": "cars.csv", "amount": "cars", "period": "year", **(exposure or {})}
    claims = {"date": "day", "segment": "line", **(claims or {})}
    return book_of(CLAIMS, folder, claims, exposure=exposure, **settings)[1]


def by_year(exposure):
    return {year: part["amount"].sum() for (year,), part in exposure.cells.group_by("year")}


def test_a_table_by_period_and_segment(tmp_path):
    book = exposed(tmp_path)
    assert (by_year(book.exposure["a"]), by_year(book.exposure["b"])) == (
        {2020: 100, 2021: 120},
        {2020: 10, 2021: 30},
    )
    assert [one.forecast for one in book.exposure.values()] == [120, 30]
    assert book.sources[-1].file == "cars.csv"


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    table = "Exposure report;;\n;;\nYear;Line;Cars\n"
    table += "2020;a;1.100,5\n2021;a;120\n2020;b;10\n2021;b;30\nTotal;;1.260,5\n"
    assert by_year(exposed(tmp_path, table).exposure["a"]) == {2020: 1100.5, 2021: 120}


@pytest.mark.parametrize(("forecast", "expected"), [(300, [240, 60]), ({"B": 7}, [120, 7])])
def test_a_stated_forecast(tmp_path, forecast, expected):
    book = exposed(tmp_path, exposure={"forecast": forecast})
    assert [one.forecast for one in book.exposure.values()] == pytest.approx(expected)


def test_a_year_after_the_window_is_the_forecast_and_no_experience(tmp_path):
    own = exposed(
        tmp_path, TABLE + "2022,a,500\n2022,b,50\n", experience={"from": 2020, "to": 2021}
    ).exposure["a"]
    assert (by_year(own), own.forecast) == ({2020: 100, 2021: 120}, 500)


def test_quarters_of_the_whole_book_are_grossed_up_to_a_year(tmp_path):
    table = "year,cars\n2020,365\n2021Q1,90\n2021Q2,91\n"
    own = exposed(tmp_path, table).exposure["b"]
    assert (by_year(own), own.forecast, own.comparable) == ({2020: 365, 2021: 181}, pytest.approx(365), False)


def test_a_table_without_periods_spans_the_window(tmp_path):
    book = exposed(
        tmp_path, "line,cars\na,200\nb,40\n", exposure={"period": None}, experience={"from": 2020, "to": 2021}
    )
    assert book.exposure["a"].forecast == pytest.approx(100, rel=1e-3)


def test_exposure_with_no_claims_is_flagged(tmp_path):
    assert "exposure_unused" in codes(exposed(tmp_path, TABLE + "2021,c,5\n").findings)


def test_the_claims_filters_apply_to_the_table(tmp_path):
    book = exposed(tmp_path, claims={"segment": [], "keep": {"line": "a"}})
    assert by_year(book.exposure["all"]) == {2020: 100, 2021: 120}


@pytest.mark.parametrize(
    ("table", "exposure", "message"),
    [
        ("year,line,cars\n2020,a,1\n2021,a,1\n", {}, "no exposure for 'b', which has 2 claims"),
        (TABLE.replace("2021,a,120\n", ""), {}, "no exposure for 'a' when .* 2021-05-06"),
        (TABLE.replace("2021,a", "2021Q1,a"), {}, "no exposure for 'a' when .* 2021-05-06"),
        (TABLE.replace("120", "-3"), {}, "cars.csv, row 3: the exposure is empty or negative"),
        (TABLE.replace("120", ""), {}, "cars.csv, row 3: the exposure is empty or negative"),
        (TABLE.replace("120", "many"), {}, "cars.csv, row 3: 'many'"),
        (TABLE.replace("2021,a", "2021-01-01,a"), {}, "row 3: the period is not a year"),
        (TABLE, {"amount": "car"}, "exposure.amount: cars.csv has no column 'car'"),
        (TABLE, {"file": "none.csv"}, "exposure.file: found no file"),
        (TABLE, {"forecast": {"c": 1}}, "exposure.forecast: 'c' names no segment"),
        (TABLE, {"segment": ["line", "year"]}, "exposure.segment: needs one column for each"),
    ],
)
def test_a_table_that_does_not_match_is_refused(tmp_path, table, exposure, message):
    with pytest.raises(InputError, match=message):
        exposed(tmp_path, table, exposure=exposure)


@pytest.mark.parametrize(
    ("days", "years"),
    [
        ([date(2020, 1, 1) + timedelta(n) for n in range(366 + 73)], 1.2),
        ([date(2020, 4, 1), date(2021, 2, 1), date(2022, 9, 1)], 3),
        ([2020] * 5 + [2022] * 5, 3),
        ([f"2020-{month:02}" for month in range(1, 13)] * 100, 1),
        (["2020Q1", "2020Q2", "2020Q3", "2020Q4", "2021Q1"] * 100, 1.25),
    ],
    ids=["ends in March", "few claims", "years", "months", "quarters"],
)
def test_without_a_window_the_dates_give_one(days, years):
    _, book = book_of({"loss": 3 + np.arange(len(days)) % 11, "day": days}, claims={"date": "day"})
    assert book.exposure["all"].cells["amount"].sum() == pytest.approx(years, rel=0.01)
    assert "window_assumed" in codes(book.findings)
