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


@pytest.mark.parametrize(
    ("file", "amount"),
    [
        *[("danish_2167", "Loss"), ("danish_2492", "danish"), ("secura", "size"), ("soa_1991", "size")],
        *[("liability_limits", "Loss"), ("french_motor", "ClaimAmount"), ("wisconsin_property", "Claim")],
        ("us_auto", "PAID"),
    ],
)
def test_init_on_the_public_files(public_claims, file, amount):
    init(public_claims / f"{file}.csv")
    assert load_config(CONFIG).claims.amount == [amount]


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
