import pytest

SNAPSHOTS = """id,as_at,status,amount
A,2020-12-31,open,100
A,2021-12-31,closed,150
A,2022-12-31,open,180
B,2021-12-31,closed,70
B,2020-12-31,open,90
C,2022-12-31,open,40
"""
BY_SNAPSHOT = {"id": "id", "rows": "snapshots", "as_of": "as_at"}
BY_TRANSACTION = {"id": "id", "rows": "transactions"}


def test_the_latest_snapshot_up_to_the_valuation_date_counts(read, losses):
    assert losses(SNAPSHOTS, **BY_SNAPSHOT) == [180, 70, 40]
    book = read(SNAPSHOTS, **BY_SNAPSHOT, valuation=2021)
    assert list(book.segments[0].loss) == [150, 70]
    assert book.reconciliation.set_aside == {"after_valuation": 2, "superseded": 2}


def test_an_earlier_snapshot_never_stands_in_for_the_latest(losses):
    assert losses(SNAPSHOTS, **BY_SNAPSHOT, keep={"status": "closed"}) == [70]
    assert losses(SNAPSHOTS + "A,2023-12-31,closed,\nC,2023-12-31,closed,0\n", **BY_SNAPSHOT) == [70]


def test_two_latest_snapshots_must_agree(losses, refusal):
    assert losses(SNAPSHOTS + "C,2022-12-31,open,40\n", **BY_SNAPSHOT) == [180, 70, 40]
    assert "rows 7, 8: claim 'C'" in refusal(SNAPSHOTS + "C,2022-12-31,open,41\n", **BY_SNAPSHOT)


def test_transactions_are_summed_with_their_reversals(read):
    text = "id,cap,amount\nA,0.3,0.1\nB,,0.1\nA,,0.2\nB,,0.2\nB,,-0.3\nC,,50\nC,,-20\n"
    book = read(text, **BY_TRANSACTION, limit="cap")
    assert list(book.segments[0].loss) == [0.3, 30]
    assert list(book.segments[0].censored) == [True, False]
    assert book.reconciliation.set_aside == {"nil": 3, "merged": 2}
    assert book.set_aside.select("row", "id").rows() == [(3, "B"), (5, "B"), (6, "B")]


def test_transactions_after_the_valuation_date_or_of_another_kind_are_left_out(losses):
    assert losses(SNAPSHOTS, **BY_TRANSACTION, as_of="as_at", valuation="2021-12-31") == [250, 160]
    assert losses(SNAPSHOTS, **BY_TRANSACTION, drop={"status": "CLOSED"}) == [280, 90, 40]


@pytest.mark.parametrize(("setting", "column"), [("date", "as_at"), ("segment", "status")])
def test_a_claims_transactions_must_agree(refusal, setting, column):
    message = refusal(SNAPSHOTS, **BY_TRANSACTION, **{setting: column})
    assert "rows 2, 3, 4" in message and f"differ in {column!r}" in message


def test_a_transaction_with_no_amount_still_gives_its_claims_terms(read):
    book = read("id,cap,amount\nA,50,\nA,,20\nA,,30\nB,50,\n", **BY_TRANSACTION, limit="cap")
    assert list(book.segments[0].censored) == [True]
    assert book.reconciliation.set_aside == {"empty": 1, "merged": 2}


def test_a_transaction_needs_its_id(refusal):
    assert "row 3: 'id' is empty" in refusal("id,amount\nA,5\n ,7\n", **BY_TRANSACTION)


def test_repeated_ids_wait_for_a_rule(losses, refusal):
    assert "rows 2, 3, 4" in refusal(SNAPSHOTS, id="id") and "claims.rows" in refusal(SNAPSHOTS, id="id")
    assert len(losses(SNAPSHOTS, id="id", rows="claims")) == 6


def test_a_column_of_claim_numbers_is_checked_even_if_the_config_omits_it(losses, refusal):
    message = refusal("Claim No.,amount\nSecret,5\nX,9\nSecret,7\n")
    assert "rows 2, 4" in message and "Secret" not in message
    assert losses("Claim No.,amount\n,5\nX,9\n,7\n") == [5, 9, 7]


def test_the_amount_may_be_a_sum_of_columns(read, refusal):
    book = read("ref,paid,reserve\nA,0.1,0.2\nB,5,-\nC,,\n", amount=["paid", "reserve"])
    assert (list(book.segments[0].loss), book.reconciliation.set_aside) == ([0.3, 5], {"empty": 1})
    assert "row 2: 'x' in 'reserve'" in refusal("paid,reserve\n1,x\n", amount=["paid", "reserve"])


MIXED = """id,name,year,line,amount
1,Secret,2020,motor,500
2,Secret,2020,motor,0
3,Secret,2020,motor,-30
4,Secret,2020,motor,n/a
5,Secret,2020,fire,99
6,Secret,2015,motor,700
7,Secret,,motor,800
=8,Secret,2020,motor,9000
9,Secret,2020,test,oops
10,Secret,2021,motor,100
"""
EVERYTHING = {
    "top": {"experience": {"from": 2017, "to": 2026}},
    "id": "id",
    "date": "year",
    "segment": "line",
    "threshold": 100,
    "drop": {"line": ["test"]},
    "exclude": [{"ids": ["=8"], "reason": "@fraud"}],
}


def test_every_row_and_unit_of_money_is_accounted_for(read):
    book = read(MIXED, **EVERYTHING)
    assert book.reconciliation.lines() == [
        ("Rows read", 10, 11169),
        ("Filtered out", 1, 0),
        ("Excluded: @fraud", 1, 9000),
        ("No amount", 1, None),
        ("No date", 1, 800),
        ("Outside the experience window", 1, 700),
        ("Nil", 1, 0),
        ("Negative", 1, -30),
        ("Below the threshold", 1, 99),
        ("Claims used", 2, 600),
    ]
    assert [(part.segment, len(part)) for part in book.segments] == [("fire", 0), ("motor", 2)]


def test_rows_set_aside_go_to_a_file_without_names_or_formulas(read, tmp_path):
    book = read(MIXED, **EVERYTHING)
    book.write_set_aside(tmp_path / "aside.csv")
    lines = (tmp_path / "aside.csv").read_text().splitlines()
    assert (lines[0], len(lines)) == ("file,row,reason,amount,id,note", 9)
    assert "claims.csv,4,negative,-30.0,3," in lines
    assert "claims.csv,9,excluded,9000.0,'=8,'@fraud" in lines
    assert "Secret" not in "".join(lines) + repr(book)


def test_a_control_total(read, refusal):
    text = "ref,amount\nA,10.1\nB,0\nC,-2\nD,20.2\nTotal,28.3\n"
    assert read(text, control={"total": 28.3, "rows": 4}).reconciliation.control_total == 28.3
    assert (
        read(text, control={"total": 30, "rows": 2, "of": "used", "tolerance": 0.5}).reconciliation.used == 2
    )
    message = refusal(text, control={"total": 28.31, "rows": 5})
    assert "a difference of -0.01" in message and "claims.control.rows" in message


def test_misspelt_filters_and_exclusions_do_not_pass_in_silence(read, refusal):
    assert "Did you mean 'closed'?" in refusal(SNAPSHOTS, keep={"status": "closd"})
    assert "no row has the id 'Z'" in refusal(SNAPSHOTS, **BY_SNAPSHOT, exclude=[{"ids": "Z", "reason": "x"}])
    assert [finding.code for finding in read(SNAPSHOTS, drop={"status": "opn"}).findings] == [
        "unmatched_value"
    ]


def test_segment_names(read):
    text = "line,zone,amount\nMotor,1,5\nmotor ,1.0,7\nMotor,,9\n,2,4\n"
    assert read(text, segment="line").reconciliation.segments == {"(blank)": 1, "Motor": 3}
    assert read(text, segment="line", match_case=True).reconciliation.segments["motor"] == 1
    both = read(text, segment=["line", "zone"]).reconciliation.segments
    assert both == {"(blank) / 2": 1, "Motor / (blank)": 1, "Motor / 1": 2}


def test_many_segments_each_get_their_own_claims(read):
    book = read("line,amount\n" + "".join(f"s{n % 40:02},{n}\n" for n in range(80)), segment="line")
    assert [list(part.loss) for part in book.segments] == [[40], *([n, n + 40] for n in range(1, 40))]
