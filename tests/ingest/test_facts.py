"""Report and settlement dates, events and covariates, in untidy files."""

from datetime import date

import numpy as np
import pytest

from lossmodel.claims import NO_EVENT
from lossmodel.config import config_from
from lossmodel.config.source import SideSource
from lossmodel.ingest.rows import term
from lossmodel.ingest.side import SideTable

DATES = {"date": "loss", "report_date": "told", "settle_date": "closed"}


def dated(*rows):
    return "loss;told;closed;amount\n" + "".join(f"{row};{11 + 2 * n}\n" for n, row in enumerate(rows))


def test_later_dates_follow_the_order_of_the_loss_dates(read):
    text = dated("24/03/2020;01/04/2020 09:30;05/06/2020", "25/03/2020;02/04/2020;31/12/9999")
    claims = read(text, **DATES).segments[0]
    assert claims.reported.tolist() == [date(2020, 4, 1), date(2020, 4, 2)]
    assert claims.settled.tolist() == [date(2020, 6, 5), None]


@pytest.mark.parametrize("cell", ["", "-", "n/a", "00/00/0000", "open", "Pending"])
def test_ways_to_say_that_a_claim_is_not_settled(read, cell):
    text = dated("2020-03-24;2020-03-24;2020-03-24", f"2020-03-25;2020-04-01;{cell}")
    assert read(text, **DATES).segments[0].settled.tolist() == [date(2020, 3, 24), None]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2020-03-24;2020-03-23;", "'told' is before 'loss'"),
        ("2020-03-24;;2019-12", "'closed' is before 'loss'"),
        ("2020-03-24;2020-05-01;2020-04-30", "'closed' is before 'told'"),
        ("2020-03-24;soon;", "'soon' in 'told' is not a date"),
    ],
)
def test_impossible_dates_are_refused_unless_the_row_is_left_out(read, refusal, row, cause):
    text = dated("2020-03-24;2020-03;2020", row)
    assert f"row 3: {cause}" in refusal(text, **DATES)
    assert read(text, **DATES, drop={"amount": 13}).reconciliation.used == 1


def test_events_across_segments_in_any_spelling(read):
    codes = ["Lothar", " LOTHAR", "7", "7.0", "", "n/a", "-", "0", "None", "Non-cat"]
    text = "line,storm,amount\n" + "".join(f"{'ab'[n % 2]},{code},{n + 1}\n" for n, code in enumerate(codes))
    a, b = read(text, segment="line", event="storm").segments
    assert list(a.event) == list(b.event)
    assert a.event[0] != a.event[1] and list(a.event == NO_EVENT) == [False, False, True, True, True]


def test_an_event_that_lasts_for_years_is_named(read):
    book = read("year,cat,amount\n2019,Y,5\n2020,,6\n2021,Y,7\n", date="year", event="cat")
    assert any(found.code == "lasting_event" and "rows 2, 4" in found.message for found in book.findings)


COVARIATES = {"insured": "log", "age": "linear", "zone": "category"}


def test_covariates_are_read_as_amounts_and_labels_are(read):
    text = "insured;age;zone;amount\n1.200.000 €;0;North;5,5\n0;-2,5;north ;6\nn/a;;;7\n1.500;41;North;8\n"
    found = read(text, covariates=COVARIATES).segments[0].covariates
    np.testing.assert_array_equal(found["insured"], [1_200_000, np.nan, np.nan, 1500])
    np.testing.assert_array_equal(found["age"], [0, -2.5, np.nan, 41])
    assert (found["zone"].labels, list(found["zone"].codes)) == (("North",), [0, 0, -1, 0])


@pytest.mark.parametrize(
    ("row", "cause"),
    [("-5,30", "'insured' is negative"), ("5,young", "'young' in 'age'"), ("inf,3", "'inf'")],
)
def test_impossible_covariates_are_refused(refusal, row, cause):
    text = f"insured,age,zone,amount\n9,30,a,5\n{row},a,6\n"
    assert f"row 3: {cause}" in refusal(text, covariates=COVARIATES)


def test_a_table_beside_the_claims_is_read_as_they_are(tmp_path):
    text = "Book\n\nYear;Sum insured;Policy years\n2020;1.200.000;0,5\n2021;90.000;2\nTotal;;2,5\nA note\n"
    (tmp_path / "policies.csv").write_bytes(text.encode("utf-16"))
    source = SideSource(file=str(tmp_path / "policies.csv"))
    table = SideTable(config_from({"claims": {"amount": "x"}}), ("exposure",), source, "policy_years")
    rows = table.rows(date="year", covariates={"sum insured": "log"})
    assert rows.select("amount", term("sum insured")).rows() == [(0.5, 1_200_000), (2, 90_000)]
