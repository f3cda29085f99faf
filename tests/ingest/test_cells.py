from datetime import date

import pytest


def column(*cells, name="amount"):
    return f"ref\t{name}\n" + "".join(f"r\t{cell}\n" for cell in cells)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1,234.50", 1234.5),
        ("1.234,50", 1234.5),
        ("1.234.567", 1234567),
        ("1,234,567", 1234567),
        ("12,34,567.5", 1234567.5),
        ("1\u00a0234,5", 1234.5),
        ("1'234.-", 1234),
        ("1.234.000,-", 1234000),
        ("0,125", 0.125),
        ("0.125", 0.125),
        ("1234,567", 1234.567),
        ("$1,234.50", 1234.5),
        ("1.234,50 €", 1234.5),
        ("CHF 12.5", 12.5),
        ("12,5 kr.", 12.5),
        ("(1,234.50)", -1234.5),
        ("($12)", -12),
        ("£ (12)", -12),
        ("-$12", -12),
        ("12.5-", -12.5),
        ("\u221212", -12),
        ("1.5E+03", 1500),
        ("1,234E+03", 1234),
        (" 12 ", 12),
        ("\uff11\uff12", 12),
    ],
)
def test_amounts_as_ledgers_write_them(losses, cell, value):
    assert losses(column(cell, "7"), signed=True) == [value, 7]


@pytest.mark.parametrize("cell", ["", "-", "n/a", "N/A", "NaN", "NULL", "€ -"])
def test_no_amount(read, cell):
    assert read(column(cell, "7")).reconciliation.set_aside == {"empty": 1}


@pytest.mark.parametrize(
    "cell",
    ["about 5", "5k", "100 CR", "5%", "1,23,4", "1 2", "1.2.3", "--5", "(5", "inf", "1e999", "#DIV/0!"],
)
def test_an_unreadable_amount_stops_the_run_with_its_row(refusal, cell):
    assert f"row 3: {cell!r} in 'amount' is not an amount" in refusal(column("7", cell))


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234), ("25.000", 25, 25000)]
)
def test_amounts_that_read_two_ways_wait_for_the_config(losses, refusal, cell, point, comma):
    text = column("500", cell)
    assert "row 3" in refusal(text) and "claims.decimal" in refusal(text)
    assert losses(text, decimal="point") == [500, point]
    assert losses(text, decimal="comma") == [500, comma]


@pytest.mark.parametrize(("last", "first"), [("2.5", 1.234), ("2,5", 1234), ("1.000.000", 1234)])
def test_one_cell_far_down_settles_the_decimal_mark(losses, last, first):
    assert losses(column(*["1.234"] * 2000, last))[0] == first


def test_a_column_follows_the_decimal_mark_of_its_file(read):
    book = read("amount;excess\n10,5;1.000\n", deductible="excess", basis="payment")
    assert list(book.segments[0].loss) == [1010.5]


def test_two_decimal_marks_in_one_column_are_refused(refusal):
    assert "rows 2, 3" in refusal(column("12.5", "12,5"))
    assert "row 2" in refusal(column("12.5", "12,5"), decimal="comma")


def test_two_currencies_are_refused(losses, refusal):
    assert "EUR and USD" in refusal(column("€5", "$6"))
    assert losses(column("€5", "6 EUR")) == [5, 6]


def dates(*cells):
    return "day\tamount\n" + "".join(f"{cell}\t{11 + 2 * n}\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize(
    "cell",
    [
        *("2020-03-24", "2020/3/24", "20200324", "2020-03-24T23:59:00+01:00", "2020-03-24 00:00:00.000"),
        *("24/03/2020", "3/24/2020", "3/24/2020 1:05 PM", "24.03.2020", "24.3.20", "24-03-2020"),
        *("24 Mar 2020", "24-Mar-20", "March 24th, 2020", "24MAR2020", "24MAR2020:10:00:00", "24. März 2020"),
        *("24 de marzo de 2020", "Tuesday, March 24, 2020", "43914", "43914.75"),
    ],
)
def test_dates_as_people_write_them(read, cell):
    assert read(dates(cell), date="day").segments[0].date.tolist() == [date(2020, 3, 24)]


@pytest.mark.parametrize(
    ("cell", "middle"),
    [
        *[(year, date(2021, 7, 2)) for year in ("2021", "2021.0")],
        *[(month, date(2021, 3, 16)) for month in ("2021-03", "202103", "03/2021", "Mar 2021")],
        ("2021Q1", date(2021, 2, 14)),
    ],
)
def test_a_period_stands_at_its_middle(read, cell, middle):
    assert read(dates(cell), date="day").segments[0].date.tolist() == [middle]


def test_dates_that_read_two_ways_wait_for_the_config(read, refusal):
    text = dates("01/01/2020", "03/04/2020")
    assert "row 3" in refusal(text, date="day") and "claims.date_order" in refusal(text, date="day")
    assert read(text, date="day", date_order="dmy").segments[0].date[1] == date(2020, 4, 3)
    assert read(text, date="day", date_order="mdy").segments[0].date[1] == date(2020, 3, 4)
    assert "claims.date_order" in refusal(dates("20-03-24"), date="day")


def test_one_date_settles_the_order(read):
    assert read(dates("03/04/2020", "12/31/2020"), date="day").segments[0].date[0] == date(2020, 3, 4)


@pytest.mark.parametrize("cell", ["soon", "31/02/2020", "12/31/2020", "5", "3024-12-31", "13 marbles 2020"])
def test_an_unreadable_date_stops_the_run_with_its_row(refusal, cell):
    assert f"row 4: {cell!r}" in refusal(dates("30/01/2020", "29/01/2020", cell), date="day")


def days(read, *cells, **claims):
    return read(dates(*cells), date="day", **claims).segments[0].date.tolist()


@pytest.mark.parametrize("cell", ["Jul-24", "JUL24", "July '24"])
def test_a_month_with_a_two_digit_year(read, cell):
    assert days(read, cell) == [date(2024, 7, 16)]


def test_a_day_without_its_year_is_no_month(refusal):
    assert "is not a date" in refusal(dates("24-Jul"), date="day")


@pytest.mark.parametrize(
    ("cells", "years"),
    [
        (["2015/16", "2016/17"], [2015, 2016]),
        (["2015-16"], [2015]),
        (["2015/2016"], [2015]),
        (["FY2009/10", "FY 2010/11"], [2009, 2010]),
        (["FY09/10"], [2009]),
        (["FY2010", "FY11"], [2010, 2011]),
        (["1999/00", "2000/01", "2001/02"], [1999, 2000, 2001]),
        (["2000/01", "2001/02"], [2000, 2001]),
    ],
)
def test_a_financial_year_counts_as_the_year_in_which_it_begins(read, cells, years):
    assert days(read, *cells) == days(read, *map(str, years))


def test_among_months_2000_01_is_a_month(read):
    assert days(read, "2000/01", "2000/02") == [date(2000, 1, 16), date(2000, 2, 15)]
    assert days(read, "2011-12") == days(read, "2011/12", date_order="ymd") == [date(2011, 12, 16)]


def test_a_two_digit_year_is_not_in_the_future(read):
    assert days(read, "24/03/65", "24/03/66") == [date(1965, 3, 24), date(1966, 3, 24)]


@pytest.mark.parametrize(
    "cell",
    [
        *("00/00/00", "0000-00-00", "00000000", "0", "  /  /  ", "00/01/1900", "1/0/1900", "1900-01-01"),
        *("1899-12-30 00:00:00", "0001-01-01", "1753-01-01", "9999-12-31", "31.12.9999", "99999999"),
    ],
)
def test_a_placeholder_is_no_date(read, cell):
    book = read(dates("2020-03-24", cell), {"experience": {"from": 2020, "to": 2020}}, date="day")
    assert book.reconciliation.set_aside == {"no_date": 1}
