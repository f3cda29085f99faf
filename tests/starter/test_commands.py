import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
import xlsxwriter

from lossmodel.commands.check import check
from lossmodel.commands.init import init
from lossmodel.config import load_config
from lossmodel.findings import InputError
from lossmodel.ingest import read_book

CONFIG = Path("lossmodel.yaml")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drafted(text, name="claims.csv"):
    Path(name).write_text(text, encoding="utf-8")
    init(Path(name))
    return load_config(CONFIG)


def test_init_writes_a_sample_that_checks_without_the_heavy_libraries():
    init()
    script = """
import atexit, sys
from lossmodel.cli import main
heavy = {"pymc", "prefect", "numba", "pandas"}
atexit.register(lambda: print(sorted(heavy & set(sys.modules)), file=sys.stderr))
main()
"""
    command = [sys.executable, "-c", script, "check", "lossmodel.yaml", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    document = json.loads(done.stdout)
    assert list(document) == ["format", "claims"]
    assert document["claims"]["rows"] == document["claims"]["used"] > 4000
    assert done.stderr == "[]\n"


@pytest.mark.parametrize("name", ["lossmodel.yaml", "motor.csv"])
def test_init_overwrites_nothing(name):
    Path(name).write_text("mine")
    with pytest.raises(InputError, match="is here already"):
        init()
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [(name, "mine")]


def test_init_finds_the_columns_and_guesses_no_basis():
    claims = drafted(
        "Listing\nClaim No;Name;Report Date;Loss Date;Paid;Total Incurred;Excess;Policy Limit\n"
        "1;Secret;20.02.2020;15.01.2020;10,5;1.200,5;100;5000\n"
        "2;Secret;21.03.2020;16.01.2020;0;5.000;100;5000\n"
    ).claims
    assert (claims.amount, claims.date, claims.id) == (["Total Incurred"], "Loss Date", "Claim No")
    assert (claims.limit, claims.deductible) == ("Policy Limit", None)
    assert "# deductible: Excess" in CONFIG.read_text() and "Secret" not in CONFIG.read_text()


def test_init_leaves_out_a_guess_that_the_claims_contradict(capsys):
    config = drafted("date,limit,amount\n03/04/2020,100,500\n")
    assert (config.claims.date, config.claims.limit) == (None, None)
    assert "claims.date_order" in capsys.readouterr().out
    assert read_book(config).reconciliation.used == 1


def test_init_says_what_must_be_settled():
    with pytest.raises(InputError, match=r"claims\.decimal"):
        drafted("ref,amount\na,1.234\n")
    CONFIG.write_text(CONFIG.read_text().replace("# decimal", "decimal"))
    assert read_book(load_config(CONFIG)).reconciliation.total == 1234


@pytest.mark.parametrize("column", ["a: #b", "null", "[x]", "'q\\", "net\nloss", "Größe \u2028 €", "yes"])
def test_init_keeps_names_as_text(column):
    config = drafted(f'"{column}"\n5\n70\n', name="*a #1 [b].csv")
    assert read_book(config).reconciliation.total == 75


def test_init_takes_the_longest_sheet():
    with xlsxwriter.Workbook("claims.xlsx") as workbook:
        workbook.add_worksheet("Summary").write_column("A1", ["amount", 75])
        workbook.add_worksheet("Detail").write_column("A1", ["amount", 5, 70])
    init(Path("claims.xlsx"))
    assert read_book(load_config(CONFIG)).reconciliation.used == 2


def test_init_takes_every_sheet_with_the_same_columns_and_names_the_others(capsys):
    with xlsxwriter.Workbook("claims.xlsx") as workbook:
        for title, amounts in {"2021": [5, 70], "2022": [900], "Summary": [975]}.items():
            sheet = workbook.add_worksheet(title)
            sheet.write_column("A1", ["line", *["motor"] * len(amounts)])
            sheet.write_column("B1", ["amount", *amounts])
    init(Path("claims.xlsx"))
    assert read_book(load_config(CONFIG)).reconciliation.total == 975
    assert 'sheet: "2021" (2 rows), "2022" (1 row). Not read: Summary (1 row).' in capsys.readouterr().out


@pytest.mark.parametrize(
    ("header", "amount", "day"),
    [
        ("extractDate,dateOfLoss,Amount Demanded,Amount Settled", "Amount Settled", "dateOfLoss"),
        ("RunDate,Date,Claimed Amount,Paid", "Paid", "Date"),
        ("Date Closed,When,Reserve Amount,Payment", "Payment", "When"),
        ("ReporDate,AccDate,SumInsured,Paid to date", "Paid to date", "AccDate"),
    ],
)
def test_init_chooses_the_loss_and_its_date_and_names_their_rivals(capsys, header, amount, day):
    claims = drafted(f"{header}\n2021-05-01,2020-02-03,900,50\n2021-05-02,2020-11-30,7000,50\n").claims
    assert (claims.amount, claims.date) == ([amount], day)
    printed = capsys.readouterr().out
    assert all(name in printed for name in header.split(","))


def test_init_offers_the_other_columns_as_lines_that_work(capsys):
    drafted(
        "Loss date,Notified,Closed on,Status,Sum insured,Excess,Recoveries,Paid (£000)\n"
        "2020-02-03,2020-02-10,2020-06-01,closed,9000,100,20,1.5\n"
        "2020-11-30,2020-12-01,2020-12-24,closed,8000,100,0,2.5\n"
    )
    offered = ["report_date", "settle_date", "keep", "covariates", "deductible", "subtract"]
    printed, text = capsys.readouterr().out, CONFIG.read_text(encoding="utf-8")
    assert all(f"  {key}: " in printed for key in offered)
    for key in [*offered, "basis"]:
        text = text.replace(f"# {key}: ", f"{key}: ")
    CONFIG.write_text(text, encoding="utf-8")
    (claims,) = read_book(load_config(CONFIG)).segments
    assert (list(claims.loss), list(claims.covariates["Sum insured"])) == ([1480, 2500], [9000, 8000])


def test_init_takes_the_total_of_several_lines_and_offers_the_lines(capsys):
    assert drafted("Fire,Theft,Both\n10,5,15\n0,7,7\n30,0,30\n").claims.amount == ["Both"]
    assert "lines: [Fire, Theft]" in capsys.readouterr().out


PUBLIC = {
    **dict.fromkeys(["danish_2167", "liability_limits"], "Loss"),
    **dict.fromkeys(["secura", "soa_1991"], "size"),
    **{"danish_2492": "danish", "french_motor": "ClaimAmount", "wisconsin_property": "Claim"},
    **{"us_auto": "PAID", "australian_injury": "AggClaim", "belgian_fire": "ClaimCost"},
    **{"french_marine": "ClaimCharge", "danish_lines": "Total", "chicago_liability": "paid"},
    **{"us_hurricanes": "damage", "nz_catastrophes": "OriginalCost"},
}


@pytest.mark.parametrize("file", PUBLIC)
def test_init_on_the_public_files(public_claims, file):
    init(path := public_claims / f"{file}.csv")
    with path.open() as rows:
        amounts = [amount for row in csv.DictReader(rows) if (amount := float(row[PUBLIC[file]] or 0)) > 0]
    found = read_book(load_config(CONFIG)).reconciliation
    assert (found.used, found.total) == (len(amounts), pytest.approx(sum(amounts), rel=1e-12))


def test_check_prints_the_reconciliation_and_keeps_labels_as_text(capsys):
    Path("claims.csv").write_text("line,amount\n[/bold],1500.5\n[/bold],0\n")
    CONFIG.write_text("currency: '[red]'\nclaims: {file: claims.csv, amount: amount, segment: line}")
    check(CONFIG, set_aside=Path("aside.csv"))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"Rows Amount, [red]", "Nil 1 0.00", "Claims used 1 1,500.50", "[/bold] 1"} <= set(lines)
    assert "claims.csv,3,nil" in Path("aside.csv").read_text()
    with pytest.raises(InputError, match="Name a new file"):
        check(CONFIG, set_aside=Path("claims.csv"))


@pytest.mark.parametrize("command", ["check", "priors"])
def test_a_name_that_the_terminal_cannot_show_is_escaped(command, monkeypatch):
    Path("claims.csv").write_text("line,paid\nZürich,100\nZürich,250\n", encoding="utf-8")
    CONFIG.write_text("claims: {file: claims.csv, amount: paid, segment: line}")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    program = Path(sys.executable).with_name("lossmodel")
    assert rb"Z\xfcrich" in subprocess.run([program, command, CONFIG], capture_output=True, check=True).stdout


def test_check_stops_on_priors_that_a_run_would_stop_on():
    Path("claims.csv").write_text("paid\n" + "".join(f"{100 + n**2.5:.1f}\n" for n in range(40)))
    CONFIG.write_text("""
claims: {file: claims.csv, amount: paid}
models: {m: {components: [{family: lognormal}]}}
opinions:
  - {quantity: var, at: 50%, between: [90_000, 100_000]}
  - {quantity: var, at: 99%, between: [900, 1000]}
""")
    with pytest.raises(InputError, match="cannot hold together"):
        check(CONFIG)


def test_check_prints_the_next_runs(capsys):
    Path("claims.csv").write_text("paid\n5\n")
    CONFIG.write_text("claims: {file: claims.csv, amount: paid}\nschedule: {cron: '30 6 * * *'}")
    check(CONFIG)
    assert capsys.readouterr().out.count("06:30") == 3
