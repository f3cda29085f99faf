import numpy as np
import pytest

HEADER = "ref,year,line,amount\n"
MOTOR = "A,2020,motor,110.5\nB,2021,motor,230\nC,2021,motor,75\n"
FIRE = "D,2020,fire,1000\nE,2022,fire,40.25\n"
CLAIMS = [110.5, 230, 75, 1000, 40.25]
LAYOUTS = {
    "total": (MOTOR + FIRE + "Total,,,1455.75\n", 1),
    "no label": (MOTOR + FIRE + "\n,,,1455.75\n", 1),
    "label in another language": (MOTOR + FIRE + "Gesamtsumme,,,1455.75\n", 1),
    "unknown label": (MOTOR + FIRE + "All lines,,,1455.75\n", 1),
    "rounded": (MOTOR + FIRE + "TOTAL:,-,-,1456\n", 1),
    "on top": ("Grand Total,,,1455.75\n" + MOTOR + FIRE, 1),
    "sorted in among the claims": (MOTOR + ",,Total,1455.75\n" + FIRE, 1),
    "full row": (MOTOR + FIRE + "Total,2022,all,1455.75\n", 1),
    "subtotals": (
        MOTOR + ",,motor Total,415.5\n" + FIRE + ",,fire Total,1040.25\n,,Grand Total,1455.75\n",
        3,
    ),
    "subtotals with their line": (MOTOR + "Subtotal,,motor,415.5\n" + FIRE + "Subtotal,,fire,1040.25\n", 2),
    "subtotals with no label": (MOTOR + ",,motor,415.5\n" + FIRE + ",,fire,1040.25\n,,,1455.75\n", 3),
    "subtotals above": (",,motor,415.5\n" + MOTOR + ",,fire,1040.25\n" + FIRE + "Total,,,1455.75\n", 3),
    "summary below": (MOTOR + FIRE + "Total motor,,,415.5\nTotal fire,,,1040.25\n", 2),
    "statistics below": (MOTOR + FIRE + "Total,,,1455.75\nAverage,,,291.15\nCount,,,5\nMax,,,1000\n", 4),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_total_rows_are_never_claims(read, layout):
    rows, totals = LAYOUTS[layout]
    book = read(HEADER + rows, date="year")
    assert list(book.segments[0].loss) == CLAIMS
    assert book.reconciliation.set_aside == {"total": totals}
    assert book.reconciliation.file_total == 1455.75


def test_a_total_names_no_segment(read):
    text = "line,amount\nmotor,10\nmotor,25\nmotor Total,35\nfire,70\nfire Total,70\nTotal,105\n"
    assert read(text, segment="line").reconciliation.segments == {"fire": 1, "motor": 2}


def test_a_bare_sum_under_a_single_column_is_set_aside_with_a_warning(read):
    book = read("amount\n" + "".join(f"{amount}\n" for amount in [*CLAIMS, 1455.75]))
    assert list(book.segments[0].loss) == CLAIMS
    assert [finding.code for finding in book.findings] == ["doubtful_total"]


@pytest.mark.parametrize("grand", ["", "first", "last"])
@pytest.mark.parametrize("above", [False, True])
def test_subtotals_with_no_label_and_no_blanks_are_set_aside_with_a_warning(read, above, grand):
    rng = np.random.default_rng(0)
    blocks = [rng.lognormal(7, 1, size).round(2).tolist() for size in (40, 1, 3, 200, 2)]
    blocks[0][:2], blocks[3][0], blocks[3][9] = [500, 500], 0, -20
    rows = [one for block in blocks for one in ([sum(block), *block] if above else [*block, sum(block)])]
    whole = [sum(map(sum, blocks))]
    rows = whole * (grand == "first") + rows + whole * (grand == "last")
    book = read("line,amount\n" + "".join(f"motor,{amount:.2f}\n" for amount in rows))
    assert list(book.segments[0].loss) == [one for block in blocks for one in block if one > 0]
    assert "doubtful_total" in {finding.code for finding in book.findings}


@pytest.mark.parametrize("tariffs", [[100], [100, 200], [100, 100, 100, 200, 500], [50, 100, 250, 1000]])
def test_round_amounts_that_add_up_by_chance_stay(read, tariffs):
    for amounts in np.random.default_rng(1).choice(tariffs, (40, 30)):
        assert read("amount\n" + "\n".join(map(str, amounts))).reconciliation.used == 30


def test_subtotals_sorted_away_from_their_claims(losses):
    text = "line,amount\nTotal,145\nfire Total,110\nfire,70\nfire,40\nmotor Total,35\nmotor,25\nmotor,10\n"
    assert losses(text) == [70, 40, 25, 10]


def test_stale_subtotals(losses):
    assert losses("ref,amount\nA,10\nSubtotal,500\nB,25\nSubtotal,600\nGrand total,1100\n") == [10, 25]


def test_small_subtotals_in_a_large_file(read):
    amounts = np.random.default_rng(0).integers(100, 1000, (500, 20))
    text = "".join("".join(f"x,{a}\n" for a in block) + f"Subtotal,{block.sum()}\n" for block in amounts)
    reconciliation = read("ref,amount\n" + text).reconciliation
    assert (reconciliation.set_aside, reconciliation.total) == ({"total": 500}, amounts.sum())


def test_a_total_that_does_not_add_up_is_set_aside_with_a_warning(read):
    book = read(HEADER + MOTOR + FIRE + "Total,,,9000\n")
    assert list(book.segments[0].loss) == CLAIMS
    assert [(finding.code, finding.level) for finding in book.findings] == [("doubtful_total", "warning")]


def test_a_row_that_may_be_a_total_or_a_claim_waits_for_the_config(losses, refusal):
    text = "ref,amount\nA,10\nB,25\nTotal,900\n"
    assert "row 4" in refusal(text) and "claims.total_rows" in refusal(text)
    assert losses(text, total_rows=False) == [10, 25, 900]


@pytest.mark.parametrize(
    "text",
    [
        "amount\n100\n200\n300\n",
        "ref,amount\nA,100\nB,100\nC,200\nD,400\n",
        "kind,amount\nPartial,100\nTotal,100\nPartial,50\nTotal,9000\nTotal,7000\n",
        "ref,cause,year,amount\nA,hail,2020,100\nB,Total loss,,9000\nC,fire,2020,70\n",
        "ref,insured,year,amount\nA,Acme,2020,100\nB,Total SA,2020,9000\nC,Bolt,2020,70\n",
        "ref,cause,year,amount\nA,hail,2020,100\nB,total collapse of the roof,,9000\nC,fire,2020,70\n",
        "ref,year,amount\nA,2020,100\n,,9000\nC,2020,70\n",
        "name,year,amount\nAnn,2020,100\nBob,2020,70\nMax Meier,,9000\n",
        "line,note,amount\na,x,100\na,,110\nb,y,90\nb,z,80\na,,130\n",
        "limit,amount\n900,100\n900,100\n,200\n900,70\n900,15\n",
    ],
)
def test_claims_that_resemble_totals_stay(read, text):
    assert read(text, **({"limit": "limit"} if "limit" in text else {})).reconciliation.set_aside == {}


@pytest.mark.parametrize("share", [1.0003, 0.9, 0.5])
@pytest.mark.parametrize("others", ["", "motor,closed,north"])
@pytest.mark.parametrize("first", [False, True])
def test_a_rounded_or_stale_total_with_no_label_is_never_fitted(read, refusal, share, others, first):
    amounts = np.random.default_rng(2).lognormal(7, 1, 200).round(2)
    rows = [f"C{n},2020,{amount},motor,closed,north\n" for n, amount in enumerate(amounts)]
    rows.insert(0 if first else 200, f",,{share * amounts.sum():.0f},{others or ',,'}\n")
    text = "ref,year,amount,line,status,zone\n" + "".join(rows)
    assert f"row {2 if first else 202}" in refusal(text) and "claims.total_rows" in refusal(text)
    assert read(text, total_rows=False).reconciliation.used == 201
