"""The manual's examples run."""

import os
import re
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from ruamel.yaml import YAML

from lossmodel import analyse, config_from, load_config
from lossmodel.cli import app
from lossmodel.ingest import read_book
from lossmodel.notebook.reference import api_page
from lossmodel.starter.sample import sample_book
from tests.support import body_and_tail, results_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def settings_of(page):
    return [YAML(typ="safe").load(block) for block in blocks(page, "yaml")]


def test_every_page_with_a_config_has_its_test():
    with_configs = {page.name for page in PAGES if re.search("```yaml\n[^#]", page.read_text())}
    assert with_configs == {"start.md", "claims.md", "priors.md", "annual.md", "scheduling.md"}


def test_every_lossmodel_command_parses_and_every_script_exists():
    text = "\n".join(page.read_text() for page in PAGES)
    commands = re.findall(
        r"^(?:\$ |.*uv run |.*bin/)?lossmodel ([a-z]+(?: [^>#\n]*)?)",
        "\n".join(re.findall(r"```(?:sh|console|cron)\n(.*?)```", text, re.S)),
        re.M,
    )
    assert len(commands) >= 10
    for command in commands:
        app.parse_args(shlex.split(command), exit_on_error=False)
    assert all((ROOT / script).exists() for script in re.findall(r"python (\S+\.py)", text))
    assert all(map(find_spec, re.findall(r"python -m ([\w.]+)", text)))


@pytest.mark.slow
def test_the_first_run_page(tmp_path):
    sample_book().write_csv(tmp_path / "claims.csv")
    environment = os.environ | {"PREFECT_HOME": str(tmp_path), "LOSSMODEL_CACHE": str(tmp_path / "cache")}
    for block in blocks("start.md", "sh"):
        (tmp_path / "lossmodel.yaml").unlink(missing_ok=True)
        for program, *arguments in map(shlex.split, block.splitlines()):
            command = [Path(sys.executable).with_name(program), *arguments]
            subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert 'id="study"' in next(tmp_path.glob("reports/*/*/report.html")).read_text(encoding="utf-8")
    assert len([*tmp_path.glob("reports/*/*/study.json")]) == 1


def test_the_least_config_and_the_schedule(tmp_path):
    sample_book().write_csv(tmp_path / "claims.csv")
    [least], [schedule] = settings_of("start.md"), settings_of("scheduling.md")
    config = config_from(least | schedule, tmp_path)
    assert read_book(config).reconciliation.used == sample_book().height
    assert config.schedule.timezone == "Europe/Madrid"


def test_the_claims_page(tmp_path):
    files, rows, terms, warehouse = settings_of("claims.md")
    assert "${CLAIMS_PASSWORD}" in config_from(warehouse).as_yaml()
    usual = {"loss_date": "2026-02-01", "booked": "2026-03-01", "line": "bodily_injury", "kind": "indemnity"}
    usual |= {"branch": "north", "status": "closed", "paid": 20_000, "reserve": 0}

    def table(*claims):
        return pl.DataFrame([usual | claim for claim in claims])

    table({"claim_no": "C-1041"}, {"claim_no": "C-2210"}, {"claim_no": "C-1"}).write_excel(
        tmp_path / "2025.xlsx"
    )
    (tmp_path / "exports").mkdir()
    table(
        {"claim_no": "C-1", "kind": "recovery", "paid": -5000},
        {"claim_no": "C-1", "booked": "2026-07-01"},
        {"claim_no": "C-2", "status": "open", "reserve": 5000},
        {"claim_no": "C-3", "branch": "test"},
        {"claim_no": "C-4", "status": "reopened", "paid": 100},
    ).write_csv(tmp_path / "exports" / "2026.csv")
    claims = files["claims"] | rows["claims"] | terms["claims"]
    book = read_book(config_from(terms | {"claims": claims}, tmp_path))
    # From 1 February 2026 to the middle of 2027.
    assert sorted(book.segments[0].loss) == pytest.approx(np.array([15_000, 40_000]) * 1.07**1.414, rel=1e-3)


def test_the_annual_page(tmp_path):
    sample_book().filter(line="own_damage").write_csv(tmp_path / "claims.csv")
    exposure = {"year": range(2017, 2027), "line": "own_damage", "vehicle_years": 10_000}
    pl.DataFrame(exposure).write_csv(tmp_path / "exposure.csv")
    [settings] = settings_of("annual.md")
    results = analyse(
        config_from(settings | {"models": {"one": {"components": [{"family": "burr"}]}}}, tmp_path)
    )
    money = results.segments[0].money
    assert money.headline.frequency.value == pytest.approx(1.2 * results.claims.used / 9.8, rel=0.01)
    assert money.layers[1].per_year.value < money.layers[0].per_year.value
    assert len(money.limit_factors) == 3


def test_the_python_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    assert names["layer"].predictive == pytest.approx(names["costs"].mean())
    assert names["var"].low < np.exp(8 + 1.2 * 2.326) < names["var"].high
    assert (tmp_path / "report.html").exists()


def test_the_api_reference_is_current():
    assert (ROOT / "docs" / "api.md").read_text() == api_page()


def test_the_tail_page():
    [settings] = settings_of("tail.md")
    fit = results_of(body_and_tail(np.random.default_rng(1), 1000), **settings).segments[0].fit()
    assert fit.weights["lognormal_with_tail"] > 0.9 and fit.fits_tail


def test_the_priors_page():
    settings = {}
    for block in settings_of("priors.md"):
        settings |= block
    results = results_of(body_and_tail(np.random.default_rng(1), 1000), **settings)
    [segment] = results.segments
    assert segment.fit().converged and len(results.study.rows) == 6
    assert {fit.model for fit in segment.fits} == {"body_and_tail", *settings["baselines"]}
    assert None not in segment.fit().estimate("var", 0.99).point_estimates.values()
    assert len(segment.priors.statements) == 9


@pytest.mark.parametrize("name", ["two_student_t", "two_normals"])
def test_the_textbook_configs_recover_their_truth(name):
    config = load_config(ROOT / "configs" / f"{name}.yaml")
    fit = analyse(config.model_copy(update={"study": None})).segments[0].fit()
    for k, component in enumerate(config.study.truth):
        for parameter, true in component.parameters.items():
            found = fit.estimate(f"components.{k}.{parameter}")
            assert abs(found.value - true) < 3.5 * found.sd


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
