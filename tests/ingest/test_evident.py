import numpy as np
import polars as pl
import pytest

from lossmodel.config import config_from
from lossmodel.ingest import read_book
from lossmodel.ingest.evident import evident_limit, evident_threshold
from tests.support import codes

LOSSES = np.random.default_rng(3).lognormal(9, 1.2, 2000).round(2)
SHOWN = np.minimum(LOSSES[LOSSES >= 5000], 60_000)


def read(columns, **claims):
    return read_book(config_from({"claims": {"amount": "paid", **claims}}), pl.DataFrame(columns))


def test_terms_that_the_file_shows_are_as_if_stated():
    book, (stated,) = read({"paid": SHOWN}), read({"paid": SHOWN}, threshold=5000, limit=60_000).segments
    assert {"limit_assumed", "threshold_assumed"} <= set(codes(book.findings))
    for term in ("loss", "truncation", "strict", "limit", "censored"):
        assert np.array_equal(getattr(book.segments[0], term), getattr(stated, term))


@pytest.mark.parametrize(
    "settings", [{"threshold": None, "limit": None}, {"evident": []}, {"threshold": 0, "limit": 1e9}]
)
def test_the_config_overrules(settings):
    (claims,) = read({"paid": SHOWN}, **settings).segments
    assert (claims.floor, claims.censored.any()) == (0, False)


def test_a_limit_on_payments_lies_above_each_deductible():
    excess = np.resize([500.0, 2000.0], len(LOSSES))
    frame = pl.DataFrame({"paid": np.minimum(LOSSES - excess, 60_000), "excess": excess})
    (claims,) = read(frame, deductible="excess", basis="payment").segments
    assert set(claims.loss[claims.censored]) == {60_500, 62_000}
    assert set(claims.truncation) == {500, 2000}


def test_a_small_segment_takes_the_terms_of_its_book():
    book = read({"paid": [7000.0, 60_000.0, *SHOWN], "line": ["a"] * 2 + ["b"] * len(SHOWN)}, segment="line")
    assert (book.segments[0].floor, book.segments[0].censored.tolist()) == (5000, [False, True])


ORDINARY = {
    "lognormal": lambda rng, n: rng.lognormal(8, 1.4, n),
    "gamma": lambda rng, n: rng.gamma(2, 500, n),
    "lomax": lambda rng, n: 1000 * rng.pareto(1.5, n),
    "narrow": lambda rng, n: rng.normal(1000, 50, n).round(),
    "rounded": lambda rng, n: np.ceil(rng.lognormal(7, 1.2, n) / 100) * 100,
    "mixture": lambda rng, n: np.where(rng.random(n) < 0.7, rng.lognormal(7, 0.5, n), rng.lognormal(9, 1, n)),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_books_seldom_show_terms(name):
    rng = np.random.default_rng(0)
    books = [ORDINARY[name](rng, n) for n in (50, 300, 3000) for _ in range(50)]
    assert np.mean([bool(evident_threshold(book) or evident_limit(book)) for book in books]) < 0.02


@pytest.mark.parametrize(("share", "sigma"), [(0.2, 0.2), (0.3, 0.3), (0.4, 0.1)])
def test_a_cluster_of_small_claims_is_seldom_a_threshold(share, sigma):
    rng = np.random.default_rng(0)
    books = [
        np.where(rng.random(n) < share, rng.lognormal(6.3, sigma, n), rng.lognormal(10, 1.2, n))
        for n in (40, 60, 100, 150)
        for _ in range(50)
    ]
    assert np.mean([bool(evident_threshold(book)) for book in books]) < 0.1
