"""Signs, currencies and units."""

import pytest

LEDGER = "id,kind,amount,recovery\nA,P,100,\nA,R,100,\nA,P,120,15.5\nB,P,50,0\n"


def test_reversals_by_a_code_and_recoveries_in_their_own_column(read, losses):
    summed = {"id": "id", "rows": "transactions", "negate": {"kind": "r"}}
    assert losses(LEDGER, **summed) == [120, 50]
    book = read(LEDGER + "Total,,170,15.5\n", **summed, subtract="recovery", control={"total": 154.5})
    assert list(book.segments[0].loss) == [104.5, 50]
    assert read(LEDGER, negate={"kind": "rev"}).findings[0].code == "unmatched_value"


def test_recoveries_that_are_negative_already_are_not_subtracted(refusal):
    assert "row 2: 'back' is negative already" in refusal("amount,back\n100,-30\n50,0\n", subtract="back")


@pytest.mark.parametrize(
    "text",
    [
        "Currency,amount\nEUR,5\nGBP,70\n",
        "Währung,amount\nEuro,5\nPfund,70\n",
        "x,amount\n€,5\n£,70\n",
        "x,amount\nAUD,5\nNZD,70\n",
        "x,amount\n,A$5\n,NZ$70\n",
    ],
)
def test_two_currencies_are_never_added_up(losses, refusal, text):
    assert "claims.one_currency" in refusal(text)
    assert losses(text, one_currency=True) == [5, 70]


def test_a_filter_chooses_one_currency(losses):
    assert losses("ccy,amount\nEUR,€5\nGBP,£70\n", keep={"ccy": "EUR"}) == [5]


def test_currencies_in_headers(losses, refusal):
    assert "EUR and USD" in refusal("paid_eur,reserve_usd\n1,2\n", amount=["paid_eur", "reserve_usd"])
    assert losses("currency,Paid (EUR)\nEUR,5\nGBP,70\n", amount="Paid (EUR)") == [5, 70]
    assert losses("currency,amount\nAUD,$5\naud ,$70\n,1\n") == [5, 70, 1]


@pytest.mark.parametrize(
    ("title", "header", "factor"),
    [
        *[("", name, 1e3) for name in ("Paid (£000)", "Paid £'000", "Paid ($000s)", "paid_thousands")],
        *[("", name, 1e3) for name in ("Paid 000s", "Paid (k€)", "Paid kEUR", "Schaden TEUR", "Paid x 1000")],
        *[("", name, 1e6) for name in ("Loss ($m)", "Loss, EUR m", "Loss (millions)", "Schaden in Mio. €")],
        ("", "Loss (US$ bn)", 1e9),
        ("All amounts in thousands of euros", "Paid", 1e3),
        ("Large losses (£m)", "Paid", 1e6),
    ],
)
def test_money_in_thousands_waits_for_the_config(losses, refusal, title, header, factor):
    text = f"{title}\nref;{header}\nA;1.001\nB;2.5\n"
    assert "claims.units" in refusal(text, amount=header)
    assert losses(text, amount=header, units="ones") == [1001 * factor / 1000, 2.5 * factor]
    assert losses(text, amount=header, units="as_written") == [1.001, 2.5]


@pytest.mark.parametrize(
    ("title", "header"),
    [
        *[(title, "Paid") for title in ("Claims over £100,000", "Over $1m", "Above 2 million", "Year 2000")],
        *[(title, "Paid") for title in ("Claims above 100 000", "Run at 10:00:00.000", "Thousand Oaks")],
        *[("", name) for name in ("Paid 2000", "Capped at 1 million", "Paid xs 250k", "Paid (DKK)", "Mill")],
    ],
)
def test_headings_that_name_no_unit(losses, title, header):
    assert losses(f"{title}\nref;{header}\nA;5\n", amount=header) == [5]


def test_columns_in_different_units_meet_in_ones(read):
    book = read("amount,Limit (000)\n1001,1.001\n5,2.5\n", limit="Limit (000)", units="ones")
    assert list(book.segments[0].censored) == [True, False]


def test_a_sum_insured_in_thousands_is_multiplied_out(read):
    (claims,) = read("amount,Insured (£000)\n5,2.5\n", covariates={"Insured (£000)": "log"}).segments
    assert list(claims.covariates["Insured (£000)"]) == [2500]


def test_a_unit_in_the_row_under_the_header(losses, refusal):
    text = "ref,amount\n,£000\nA,1.5\n"
    assert "claims.units" in refusal(text)
    assert losses(text, units="ones") == [1500]
