"""The pages on capital run, and say what comes out."""

import re
import shutil

import pytest

import lossmodel as lm
from tests.support import model_of
from tests.test_docs import ROOT, blocks, settings_of


def test_the_capital_page_and_the_commented_config(tmp_path):
    [settings] = settings_of("capital.md")
    commented = lm.load_config(ROOT / "configs" / "tower.yaml")
    book = {key: commented.model_dump(mode="json", by_alias=True)[key] for key in ("claims", "experience")}
    settings["simulation"]["years"] = 20_000
    config = lm.config_from(settings | book | {"models": {"one": model_of("lognormal")}})
    names = {"lm": lm, "config": config}
    exec("\n".join(blocks("capital.md", "python")), names)
    capital = names["results"].capital
    assert [treaty.name for treaty in capital.treaties] == ["first", "second", "quota", "stop"]
    assert names["years"].height == 3 * 20_000
    assert names["claims"].columns == ["year", "event", "segment", "gross", "net", "claims"]
    (ends,) = (one for one in capital.ranges if one.at == 0.995)
    assert ends.independent < capital.figure("gross", "annual_var", 0.995).predictive < ends.comonotonic
    capital.year_losses.write(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"year_losses.parquet", "large_claims.parquet"}


@pytest.mark.slow
def test_the_worked_case_reaches_its_decision(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "data" / "motor.csv", tmp_path)
    (tmp_path / "tower.yaml").write_text(*blocks("tower.md", "yaml"))
    names = {}
    exec("\n".join(blocks("tower.md", "python")), names)
    first, second = names["both"].treaties
    assert first.high < first.premium and second.low < second.premium < second.high
    assert names["cost_of_capital"]["second"] < 0.1 < names["cost_of_capital"]["first"]
    page = (ROOT / "docs" / "tower.md").read_text()
    for treaty in (first, second):
        shown = re.findall(rf"\| {treaty.name} \| ([\d,]+) \|", page)[0]
        assert treaty.expected_recovery == pytest.approx(float(shown.replace(",", "")), rel=0.15)
