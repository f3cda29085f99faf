"""Exports that overlap, with no column that is called a claim id."""

import numpy as np
import polars as pl
import pytest

from lossmodel.config import config_from
from lossmodel.findings import InputError
from lossmodel.ingest import read_book

RNG = np.random.default_rng(3)
BOOK = pl.DataFrame(
    {
        "Dossier": [f"D-{n}" for n in RNG.permutation(9000)[:300]],
        "day": np.datetime64("2020-01-01") + RNG.integers(365, size=300),
        "amount": RNG.lognormal(7, 1, 300).round(2),
    }
)


@pytest.fixture
def total(tmp_path):
    def total(*exports, **claims):
        for number, export in enumerate(exports):
            export.write_csv(tmp_path / f"{number}.csv")
        config = config_from({"claims": {"file": "*.csv", "amount": "amount"} | claims}, tmp_path)
        return read_book(config).reconciliation.total

    return total


@pytest.mark.parametrize(
    ("columns", "shared"), [(BOOK.columns, 1), (BOOK.columns, 60), (["day", "amount"], 2), (["amount"], 30)]
)
def test_identical_rows_in_two_exports(total, columns, shared):
    exports = BOOK.select(columns)[: 150 + shared], BOOK.select(columns[::-1])[150:]
    with pytest.raises(InputError, match=r"0\.csv, rows? 152.* row 2 of 1\.csv.*claims\.duplicates"):
        total(*exports)
    assert total(*exports, duplicates="drop") == pytest.approx(BOOK["amount"].sum())
    twice = sum(export["amount"].sum() for export in exports)
    assert total(*exports, duplicates="keep") == total(*exports, rows="claims") == pytest.approx(twice)


@pytest.mark.parametrize("claims", [{}, {"date": "day"}])
def test_claims_that_a_later_export_has_revalued(total, claims):
    with pytest.raises(InputError, match="their 'dossier' comes again"):
        total(BOOK[:180], BOOK[150:].with_columns(pl.col("amount") + 10), **claims)


def test_transactions_that_were_exported_twice(total):
    summed = {"id": "Dossier", "rows": "transactions"}
    with pytest.raises(InputError, match="overlap"):
        total(BOOK[:180], BOOK[150:], **summed)
    assert total(BOOK[:180], BOOK[150:], **summed, duplicates="drop") == pytest.approx(BOOK["amount"].sum())


def test_exports_that_were_pasted_into_one_file(total):
    pasted = pl.concat([BOOK[:180], BOOK[150:]])
    with pytest.raises(InputError, match=r"rows 152, 153.* row 182"):
        total(pasted)
    assert total(pasted, duplicates="drop") == pytest.approx(BOOK["amount"].sum())


def test_a_count_of_rows_neither_makes_nor_hides_an_overlap(total):
    def counted(*exports):
        return [export.drop("Dossier").with_row_index("No", 1) for export in exports]

    assert total(*counted(BOOK[:150], BOOK[150:])) == pytest.approx(BOOK["amount"].sum())
    with pytest.raises(InputError, match="overlap"):
        total(*counted(BOOK[:180], BOOK[150:]))


@pytest.mark.parametrize("seed", range(8))
def test_tariffs_and_policies_that_recur_by_chance_are_no_overlap(total, seed):
    rng = np.random.default_rng(seed)
    book = pl.DataFrame(
        {
            "policy": [f"P{n}" for n in rng.integers(20_000, size=1500)],
            "line": rng.choice(["a", "b"], 1500),
            "amount": rng.lognormal(7, 1, 1500).round(-1) + 10,
        }
    )
    for columns in (book.columns, ["line", "amount"], ["amount"]):
        assert total(*book.select(columns).iter_slices(500)) == book["amount"].sum()


def test_equal_payments_within_one_export_stay_when_repeats_are_dropped(total):
    first, second = (pl.DataFrame({"amount": amounts}) for amounts in ([5, 5, 70], [70, 70, 900]))
    assert total(first, second, duplicates="drop") == 5 + 5 + 70 + 70 + 900
