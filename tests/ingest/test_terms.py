import numpy as np
import pytest
from numpy.testing import assert_allclose

from lossmodel.config import config_from
from lossmodel.findings import InputError
from lossmodel.ingest import read_book

TERMS = {"deductible": "excess", "limit": "cap"}
GROUND_UP = "excess,cap,amount\n100,1100,1100\n0.1,,0.3\n,unlimited,70\n"
PAYMENTS = "excess,cap,amount\n100,1000,1000\n0.1,,0.2\n,unlimited,70\n"


@pytest.mark.parametrize(("text", "basis"), [(GROUND_UP, "ground_up"), (PAYMENTS, "payment")])
def test_both_bases_give_the_same_claims(read, text, basis):
    (claims,) = read(text, basis=basis, threshold=0.3, **TERMS).segments
    assert list(claims.loss) == [1100, 0.3, 70]
    assert list(claims.truncation) == [100, 0.3, 0.3]
    assert list(claims.strict) == [True, False, False]
    assert list(claims.limit) == [1100, np.inf, np.inf]
    assert list(claims.censored) == [True, False, False]


def test_a_loss_equal_to_its_deductible_is_set_aside(read):
    book = read("amount\n500\n700\n", deductible=500, basis="ground_up")
    assert book.reconciliation.set_aside == {"at_deductible": 1}


@pytest.mark.parametrize(
    ("row", "cause"),
    [("100,900,99", "below its deductible"), ("100,900,901", "above its limit"), ("-1,900,5", "is negative")],
)
def test_amounts_that_contradict_their_terms_stop_the_run(refusal, row, cause):
    message = refusal(f"{GROUND_UP}{row}\n", basis="ground_up", threshold=1000, **TERMS)
    assert "row 5" in message and cause in message


def test_signed_data_keep_zero_and_negative_amounts(read):
    (claims,) = read("amount\n-5\n0\n7\n", signed=True).segments
    assert (list(claims.loss), claims.floor) == ([-5, 0, 7], -np.inf)


def test_the_window_includes_both_ends_and_any_year_that_it_touches(losses):
    text = "day,amount\n2019-12-31,11\n2020-01-01,12\n2021-06-30,13\n2021-07-01,14\n2021,15\n"
    assert losses(text, {"experience": {"from": 2020, "to": "2021-06-30"}}, date="day") == [12, 13, 15]


@pytest.mark.parametrize("way", [{"rate": "10%"}, {"index": {2020: 100, 2021: 110, 2022: 121}}])
def test_inflation_moves_amounts_and_terms_together(read, way):
    text = "year,excess,cap,amount\n2020,200,1000,1000\n2021,0,,100\n2020,0,,99\n"
    book = read(text, date="year", basis="ground_up", threshold=100, trend={"to": 2022, **way}, **TERMS)
    (claims,) = book.segments
    assert_allclose([claims.loss, claims.truncation, claims.limit], [[1210, 110], [242, 110], [1210, np.inf]])
    assert list(claims.censored) == [True, False] and claims.loss[0] == claims.limit[0]
    assert_allclose(book.segments[0].trend, [1.21, 1.1])
    assert (book.reconciliation.total, book.reconciliation.modelled_total) == (1100, 1320)


def test_a_rate_runs_from_the_day_of_the_loss(losses):
    found = losses("day,amount\n2021-01-01,100\n", date="day", trend={"to": "2022-07-02", "rate": 0.21})
    assert_allclose(found, [100 * 1.21 ** (1 + 182 / 365)])


def test_an_index_must_cover_every_year(refusal):
    message = refusal("year,amount\n2022,5\n2019,7\n", date="year", trend={"to": 2022, "index": {2022: 1}})
    assert "row 3: claims.trend.index has no entry for 2019" in message


def test_open_claims_are_developed_up_to_their_limit(read, refusal):
    text = "year,status,amount\n2020,open,110\n2021,Open,120\n2021,closed,130\n2021,open,900\n"
    development = {"status": "status", "open": "open", "factors": {2021: 1.5}}
    book = read(text, date="year", limit=1000, development=development)
    assert list(book.segments[0].loss) == [110, 180, 130, 1000]
    assert (book.reconciliation.censored, book.reconciliation.total) == (1, 1260)
    assert "no entry for 2022" in refusal(text + "2022,open,5\n", date="year", development=development)


def test_a_segment_may_have_its_own_terms(read, refusal):
    text = "line,cap,amount\na,,50\na,,500\nb,50,50\n"
    own = {"claims": {"threshold": None, "limit": "cap"}}
    first, second = read(text, {"segments": {"B": own}}, segment="line", threshold=100).segments
    assert (list(first.loss), first.floor, list(second.censored), second.floor) == ([500], 100, [True], 0)
    assert "segments.c: names no segment" in refusal(text, {"segments": {"c": own}}, segment="line")


def test_a_book_with_every_row_set_aside_says_so(read):
    book = read("amount\n5\n", threshold=10, limit=20, deductible=1, basis="ground_up")
    assert [len(part) for part in book.segments] == [0]
    assert [finding.code for finding in book.findings] == ["no_claims"]


@pytest.mark.parametrize(
    ("file", "settings", "used", "censored"),
    [
        ("danish_2167", {"amount": "Loss", "threshold": 1, "date": "Date"}, 2167, 0),
        ("danish_2492", {"amount": "danish"}, 2492, 0),
        ("secura", {"amount": "size", "threshold": 1_200_000, "date": "year"}, 371, 0),
        ("soa_1991", {"amount": "size", "threshold": 25_000}, 75_789, 0),
        ("liability_limits", {"amount": "Loss", "limit": "Limit"}, 1500, 34),
        ("french_motor", {"amount": "ClaimAmount", "segment": "Region"}, 26_444, 0),
        ("wisconsin_property", {"amount": "Claim"}, 6258, 0),
        ("us_auto", {"amount": "PAID", "segment": "CLASS"}, 6773, 0),
    ],
)
def test_public_files_are_read_whole(public_claims, file, settings, used, censored):
    book = read_book(config_from({"claims": {"file": f"{file}.csv", **settings}}, public_claims))
    assert (book.reconciliation.rows, book.reconciliation.used) == (used, used)
    assert book.reconciliation.censored == censored
    assert all(finding.level == "note" for finding in book.findings)


def test_wisconsin_declared_ground_up_is_refused(public_claims):
    claims = {
        "file": "wisconsin_property.csv",
        "amount": "Claim",
        "deductible": "Deduct",
        "basis": "ground_up",
    }
    with pytest.raises(
        InputError, match=r"rows 3, .* below its deductible in 2,8\d\d of 6,258 .* claims\.basis"
    ):
        read_book(config_from({"claims": claims}, public_claims))
