"""The manual's examples run."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from itertools import product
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
from tests.forecast.rated_books import Rated
from tests.pipeline.sites import KERNELS
from tests.support import body_and_tail, model_of, results_of

ROOT = Path(__file__).parents[1]
PAGES = [*(ROOT / folder / "README.md" for folder in (".", "data", "reports")), *ROOT.glob("docs/*.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def settings_of(page):
    return [YAML(typ="safe").load(block) for block in blocks(page, "yaml")]


def run_commands(block, folder):
    environment = os.environ | {"PREFECT_HOME": str(folder), "LOSSMODEL_CACHE": str(folder / "cache")}
    environment["NUMBA_CACHE_DIR"] = str(KERNELS)
    for program, *arguments in map(shlex.split, block.splitlines()):
        command = [Path(sys.executable).with_name(program), *arguments]
        subprocess.run(command, cwd=folder, env=environment, check=True)


def run_python(page, **names):
    exec("\n".join(blocks(page, "python")), names)
    return names


def amounts_in_row(page, label):
    [cells] = re.findall(rf"^\| {label} \|(.*)", (ROOT / "docs" / page).read_text(), re.M)
    return [float(amount.replace(",", "")) for amount in re.findall(r"[\d,]+", cells)]


def test_every_page_with_an_example_is_read_by_a_test():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    with_examples = [page.name for page in PAGES if re.search("```(yaml|python)\n[^#]", page.read_text())]
    assert [name for name in with_examples if f'"{name}"' not in tests] == []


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
    for block in blocks("start.md", "sh"):
        (tmp_path / "lossmodel.yaml").unlink(missing_ok=True)
        run_commands(block, tmp_path)
    assert 'id="study"' in next(tmp_path.glob("reports/*/*/report.html")).read_text(encoding="utf-8")
    assert len([*tmp_path.glob("reports/*/*/study.json")]) == 1


@pytest.mark.slow
def test_the_quarterly_case_reaches_its_decision(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "data" / "motor.csv", tmp_path)
    [settings], [run, _] = blocks("quarterly.md", "yaml"), blocks("quarterly.md", "sh")
    for valuation in ("2026-09-30", "2026-12-31"):
        (tmp_path / "capital.yaml").write_text(settings.replace("2026-09-30", valuation))
        run_commands(run, tmp_path)
    names = run_python("quarterly.md")
    december = names["december"]
    assert december.status == "ok"

    for segment in december.segments:
        record, latest = segment.forecast.track_record, segment.backtest[-1]
        assert record.passes and record.years == 7 and latest.median < latest.actual < latest.high
        assert segment.name == "own_damage" or record.score < 0.75 * record.rules["last_five"]
        # The page has two figures, and the ends of a range are simulated.
        found = [latest.actual, latest.median, latest.low, latest.high]
        assert found == pytest.approx(amounts_in_row("quarterly.md", segment.name), rel=0.1)

    # The Monte Carlo error is 0.3% of a mean and 0.8% of a 1-in-200 year, in the page's run and in this
    # one. Each tolerance is four standard errors of their difference.
    moves = {(move.name, move.quantity): move for move in december.changes.moves}
    figures = {"Expected loss": ("annual_mean", 0.017), "1-in-200 year": ("annual_var", 0.045)}
    for (label, (quantity, tolerance)), view in product(figures.items(), ("gross", "net")):
        move, shown = (
            moves[f"Whole book, {view}", quantity],
            amounts_in_row("quarterly.md", f"{label}, {view}"),
        )
        assert [move.before, move.after] == pytest.approx(shown, rel=tolerance)
    rise = moves["Whole book, gross", "annual_mean"]
    steps = {step.cause: step.amount for step in rise.bridge}
    assert rise.beyond_noise and steps["claims"] > 0 and steps["trend"] > 0

    assert names["needed"] == pytest.approx(2_200_000, abs=280_000)
    assert 0 < 2_600_000 - names["needed"] < names["stress"]
    assert names["shares"]["bodily_injury"] == pytest.approx(0.6, abs=0.07)


def test_the_least_config_and_the_schedule(tmp_path):
    sample_book().write_csv(tmp_path / "claims.csv")
    [least], [schedule] = settings_of("start.md"), settings_of("scheduling.md")
    config = config_from(least | schedule, tmp_path)
    assert read_book(config).reconciliation.used == sample_book().height
    assert config.schedule.timezone == "Europe/Madrid"


def test_the_claims_page(tmp_path):
    files, policies, terms, rows, warehouse = settings_of("claims.md")
    assert "${CLAIMS_PASSWORD}" in config_from(warehouse).as_yaml()
    usual = {"loss_date": "2026-02-01", "booked": "2026-03-01", "line": "bodily_injury", "kind": "indemnity"}
    usual |= {"branch": "north", "status": "closed", "paid": 20_000, "reserve": 0}
    usual |= {"excess": 1000, "policy_limit": 50_000}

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

    table({"paid": 50_000}).write_csv(tmp_path / "one.csv")
    claims = policies["claims"] | {"file": "one.csv", "amount": "paid"}
    [one] = read_book(config_from({"claims": claims}, tmp_path)).segments
    assert (one.loss[0], one.censored[0], one.truncation[0]) == pytest.approx((51_000, True, 1000))


def with_own_damage(settings, folder):
    """The segment's results, for 10,000 vehicles a year whose claims are settled on the day."""
    claims = sample_book().filter(line="own_damage")
    claims.with_columns(paid="incurred", closed="loss_date").write_csv(folder / "claims.csv")
    pl.DataFrame({"year": range(2017, 2027), "vehicle_years": 10_000}).write_csv(folder / "exposure.csv")
    return analyse(config_from(settings | {"models": {"one": model_of("burr")}}, folder)).segments[0]


def test_the_annual_page(tmp_path):
    [settings] = settings_of("annual.md")
    money = with_own_damage(settings, tmp_path).money
    assert money.layers[1].per_year.value < money.layers[0].per_year.value
    assert len(money.limit_factors) == 3


def test_the_experience_page(tmp_path):
    window, exposure, settled = settings_of("experience.md")
    settings = window | exposure | settled | {"forecast": {"frequency": "constant"}}
    years = sample_book().filter(line="own_damage")["loss_date"].dt.year()
    yearly = (~years.is_in([2018, 2019])).sum() / 8
    # A fifth more vehicles, and late claims of 1% to 5%.
    assert 1.0 < with_own_damage(settings, tmp_path).money.headline.frequency.value / (1.2 * yearly) < 1.05


def test_the_forecast_page(tmp_path):
    [settings] = settings_of("forecast.md")
    segment = with_own_damage(settings, tmp_path)
    assert segment.forecast.year == 2028 and -0.03 < segment.fit().estimate("frequency_trend").value < 0.01


def test_the_covariates_page_prices_one_risk(tmp_path):
    [settings] = settings_of("covariates.md")
    Rated().claims(500, np.random.default_rng(12)).write_csv(tmp_path / "claims.csv")
    results = analyse(config_from(settings | {"models": {"one": model_of("lognormal")}}, tmp_path))
    names = run_python("covariates.md", results=results)
    assert names["var"] > names["fit"].severity.ppf(0.99)


@pytest.mark.slow
def test_the_pymc_page():
    assert run_python("pymc.md")["trace"].posterior["effect"].shape == (2, 300)


def test_the_python_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_python("python.md")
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


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
