"""The published schema, the table of finding codes and the example stay true to the code."""

import ast
import json
import re
import zipfile
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from lossmodel.ingest.ledger import _DOUBTS
from lossmodel.report.schema import results_schema
from lossmodel.report.verdict import GRAVE
from tests.report.books import Page

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "reports" / "example"


def published():
    return json.loads((ROOT / "docs" / "results.schema.json").read_bytes())


def test_the_published_schema_is_current():
    assert published() == results_schema(), (
        "run: python -m lossmodel.report.schema > docs/results.schema.json"
    )


@pytest.mark.parametrize("which", ["heavy", "hostile"])
def test_results_meet_the_schema_and_a_broken_document_does_not(which, request, written):
    document = json.loads((written(request.getfixturevalue(which)) / "results.json").read_bytes())
    del document["segments"][2:]
    validator = Draft202012Validator(results_schema())
    validator.validate(document)
    document["segments"][0]["fits"][0]["estimates"][0]["value"] = "12"
    assert not validator.is_valid(document)


def codes_in_the_source():
    codes = set()
    for path in (ROOT / "lossmodel").rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(call, ast.Call) and ast.unparse(call.func) == "Finding":
                (code,) = (keyword.value for keyword in call.keywords if keyword.arg == "code")
                if ast.unparse(code) == "f'set_aside_{reason}'":
                    codes |= {f"set_aside_{reason}" for reason in _DOUBTS}
                elif isinstance(code, ast.Constant):  # others pass on a code that was made elsewhere
                    codes.add(ast.literal_eval(code))
    return codes


def test_the_manual_lists_exactly_the_finding_codes_that_there_are():
    table = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
    listed = dict(re.findall(r"^\| `(\w+)`( ●)? \|", table, re.MULTILINE))
    assert listed.keys() == codes_in_the_source()
    assert {code for code, mark in listed.items() if mark} == set(GRAVE)


def test_the_manual_s_code_renders_the_example_again(tmp_path, monkeypatch, capsys):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "results.md").read_text("utf-8"), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec(code.replace('"reports/example"', repr(str(EXAMPLE))))
    assert float(capsys.readouterr().out) > 0
    assert Page(tmp_path / "copy").tables["grid"] == Page(EXAMPLE).tables["grid"]


def test_the_example_holds_no_absolute_path():
    with zipfile.ZipFile(EXAMPLE / "report.xlsx") as book:
        texts = [book.read("xl/sharedStrings.xml").decode()]
    texts += [(EXAMPLE / name).read_text(encoding="utf-8") for name in ("report.html", "results.json")]
    assert [set(re.findall(r"- ([^\s\\<]*/motor\.csv)", text)) for text in texts] == [
        {"../../data/motor.csv"}
    ] * 3
