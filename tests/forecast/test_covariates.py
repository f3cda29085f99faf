from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from ruamel.yaml import YAML
from scipy import optimize, stats

from lossmodel import analyse, config_from
from lossmodel.findings import InputError
from lossmodel.forecast.regression.bands import SHARES, nearest_swiss_re, swiss_re_curve
from tests.forecast.rated_books import (
    COVARIATES,
    LOGNORMAL,
    REGIONS,
    Rated,
    effects_of,
    fitted,
    limited_mean,
    planned,
)
from tests.support import codes, results_of

RATED = {"covariates": COVARIATES}
BOOK = Rated(deductibles=(500, 1000, 2500), limits=(2e4, 5e4, np.inf))
NAMES = ["value", "age", *(f"region.{name}" for name in REGIONS[1:])]


@pytest.fixture(scope="module")
def frame():
    return BOOK.claims(20_000, np.random.default_rng(1))


@pytest.fixture(scope="module")
def plan(frame):
    return planned(frame, BOOK.terms | RATED)


def columns_of(frame):
    regions = [frame["region"] == name for name in REGIONS[1:]]
    return np.column_stack([np.ones(len(frame)), np.log(frame["value"] / 1e5), frame["age"] - 50, *regions])


def assert_agrees(plan, values, errors):
    for name, value, error in zip(NAMES, values, errors, strict=True):
        own = effects_of(plan, "em")[name]
        low, middle, high = (np.log if "." in name else np.array)([own.low, own.value, own.high])
        assert middle == pytest.approx(value, abs=0.4 * error)
        assert (high - low) / 3.29 == pytest.approx(error, rel=0.1)


def test_effects_agree_with_a_gamma_glm():
    rng = np.random.default_rng(2)
    frame = Rated().risks(5000, rng)
    loss = np.exp(frame["log"].to_numpy()) * rng.gamma(2, 0.5, len(frame))
    glm = sm.GLM(loss, columns_of(frame), sm.families.Gamma(sm.families.links.Log())).fit()
    assert_agrees(planned(frame.with_columns(loss=loss), RATED), glm.params[1:], glm.bse[1:])


def test_effects_agree_with_the_exact_truncated_and_censored_likelihood(frame, plan):
    columns, (value, entry) = columns_of(frame), np.log(frame["loss", "deductible"].to_numpy().T)
    exact = (frame["loss"] < frame["limit"]).fill_null(True).to_numpy()

    def each(parameters):
        normal = stats.norm(columns @ parameters[1:], parameters[0])
        return np.where(exact, normal.logpdf(value), normal.logsf(value)) - normal.logsf(entry)

    best = np.array([1, 8, BOOK.value, BOOK.age, *BOOK.regions[1:]])
    for _ in range(4):
        scores = optimize.approx_fprime(best, each)
        covariance = np.linalg.inv(scores.T @ scores)
        best = best + covariance @ scores.sum(axis=0)
    assert_agrees(plan, best[2:], np.sqrt(np.diag(covariance))[2:])
    assert "term_as_covariate" not in codes(plan.findings)


def test_the_mix_pairs_terms_with_risks_and_counts_unseen_losses(plan):
    reference, severity = fitted(plan)
    assert np.median(severity.draws.layer(1e4, 5e4)) == pytest.approx(BOOK.cost(1e4, 5e4), rel=0.05)
    assert np.median(plan.size.insured(reference, severity).draws.mean()) == pytest.approx(
        BOOK.cost(), rel=0.03
    )
    unseen = replace(BOOK, deductibles=(500,)).claims(20_000, np.random.default_rng(1))
    losses = (1 / plan.size.mixed(reference).point.reaching(plan.size.entries)).sum()
    assert losses == pytest.approx(len(unseen), rel=0.015)


def test_one_risk_and_a_value_never_seen(plan):
    reference, risk = fitted(plan)[0], {"value": 5e5, "age": 50}
    south, moon = (
        plan.size.given(reference, **risk, region=name).draws.var(0.5) for name in ("South", "moon")
    )
    truth = stats.lognorm(1, scale=np.exp(8 + 0.5 * np.log(5) + 0.3))
    assert np.median(south) == pytest.approx(truth.isf(truth.sf(500) / 2), rel=0.05)
    assert np.log(moon).std() > 5 * np.log(south).std()
    with pytest.raises(InputError, match="Did you mean 'value'"):
        plan.size.given(reference, valeu=1)


def test_a_profile_or_stated_terms_set_the_business(frame, tmp_path):
    risks = BOOK.risks(3000, np.random.default_rng(3)).filter(pl.col("value") > 2e5)
    risks.with_columns(pl.col("limit").replace(np.inf, None), years=1).write_csv(tmp_path / "policies.csv")
    stated = BOOK.risks(40_000, np.random.default_rng(3)).with_columns(deductible=5000.0, limit=1e5)
    for forecast, truth in (
        ({"profile": {"file": "policies.csv", "exposure": "years"}}, risks),
        ({"deductible": 5000, "limit": 1e5}, stated),
    ):
        plan = planned(frame, BOOK.terms | RATED, tmp_path, forecast=forecast)
        insured = plan.size.insured(*fitted(plan)).draws.mean()
        assert np.median(insured) == pytest.approx(BOOK.cost(risks=truth), rel=0.05)
    assert "deductible_below_claims" in codes(
        planned(frame, BOOK.terms, forecast={"deductible": 100}).findings
    )
    risks.drop("age").write_csv(tmp_path / "policies.csv")
    with pytest.raises(InputError, match="no column 'age'"):
        planned(frame, RATED, tmp_path, forecast={"profile": {"file": "policies.csv"}})


def test_a_rare_value_is_pooled_and_empty_cells_are_kept():
    frame = Rated(regions=(0,) * 5).claims(2000, np.random.default_rng(4)).with_row_index()
    first, gap = pl.col("index") == 0, pl.col("index") % 10 == 1
    frame = frame.with_columns(
        region=pl.when(first).then(pl.lit("rare")).otherwise("region"),
        age=pl.when(~gap).then("age"),
        loss=pl.col("loss") * (1 + 19 * first + gap),
    )
    plan = planned(frame, RATED)
    assert effects_of(plan)["region.rare"].value < 1.2 < 3 < effects_of(plan, "em")["region.rare"].value
    assert effects_of(plan)["age.(blank)"].value == pytest.approx(2, rel=0.2)
    assert len(plan.claims) == 2000 and "covariate_empty" in codes(plan.findings)


def test_priors_on_effects_update_as_normals_do():
    frame = Rated().claims(300, np.random.default_rng(5))
    alone = effects_of(planned(frame, RATED))["value"]
    priors = {
        "value": {"mean": 0.4, "sd": alone.sd},
        "region.isles": {"fixed": 2},
        "region.moon": {"fixed": 2},
    }
    both = effects_of(planned(frame, RATED | {"effects": {"value": priors["value"]}}))["value"]
    assert (both.value, both.sd) == pytest.approx(((alone.value + 0.4) / 2, alone.sd / np.sqrt(2)), rel=0.05)
    plan = planned(frame, RATED | {"effects": priors | {"age": {"between": [0.02, 0.03]}}})
    assert effects_of(plan)["region.isles"].value == pytest.approx(2, rel=1e-4)
    assert {"prior_unused", "prior_conflict"} <= codes(plan.findings)
    with pytest.raises(InputError, match="Did you mean 'value'"):
        planned(frame, RATED | {"effects": {"valeu": {"fixed": 1}}})


def test_a_group_with_another_spread_is_named(plan):
    frame = Rated().claims(3000, np.random.default_rng(6))
    residual = pl.col("loss").log() - pl.col("log")
    wider = frame.with_columns(pl.col("loss") * (0.5 * residual * (pl.col("region") == "east")).exp())
    worst = min(planned(wider, RATED).size.summary.checks, key=lambda one: one.p_value)
    assert (worst.group, worst.passes) == ("east", False) and worst.large > worst.expected_large
    assert "spread_differs" not in codes(plan.findings)


def test_a_sum_insured_is_a_covariate_with_bands_and_exposure_curves():
    frame = Rated(value=0.8, age=0, regions=(0,) * 5, sigma=1.3).claims(10_000, np.random.default_rng(7))
    columns = {"loss": np.minimum(frame["loss"], frame["value"]), "value": frame["value"]}
    segment = results_of(columns, {"limit": "value"}, models=LOGNORMAL).segments[0]
    assert segment.fit().estimate("effects.value").value == pytest.approx(0.8, abs=0.04)
    assert segment.fit().estimate("insured_mean").value == pytest.approx(columns["loss"].mean(), rel=0.04)
    assert sum(band.share for band in segment.size.bands) == pytest.approx(1)
    for band in segment.size.bands:
        logs, sums = frame.filter(pl.col("value").is_between(band.low, band.high or np.inf))["log", "value"]
        costs = np.array(
            [limited_mean(logs.to_numpy(), 1.3, share * sums.to_numpy()).mean() for share in SHARES]
        )
        assert band.estimates[0].value == pytest.approx(costs[-1], rel=0.08)
        assert band.exposure_curve.y == pytest.approx(costs / costs[-1], abs=0.03)


def test_a_limit_given_only_where_it_was_reached_is_no_covariate():
    loss = np.random.default_rng(8).lognormal(8, 1, 1000)
    plan = planned({"loss": loss, "cap": pl.Series(np.where(loss > 8000, loss, np.nan))}, {"limit": "cap"})
    assert not effects_of(plan)


def test_swiss_re_curves_have_their_shares_of_total_losses():
    """The share of total losses is G'(1) / G'(0) = 1 / g: 23.7%, 13.0%, 3.3% and 0.65% for Y1 to Y4."""
    for c, share in {1.5: 0.237, 2: 0.130, 3: 0.0327, 4: 0.00647}.items():
        start, before = swiss_re_curve(c, np.array([1e-7, 1 - 1e-7]))
        assert (1 - before) / start == pytest.approx(share, rel=0.005)
        assert nearest_swiss_re(swiss_re_curve(c, SHARES)) == c


@pytest.mark.parametrize("seed", range(40))
def test_odd_small_books_get_finite_scales(seed):
    rng = np.random.default_rng(seed)
    terms = {
        "deductibles": (0, 1000)[seed % 2 :],
        "limits": (5000, np.inf),
        "threshold": 1000 * (seed % 3 == 0),
    }
    book = Rated(rng.normal(), sigma=rng.choice([0.01, 1, 4]), growth=rng.normal(0, 0.1), **terms)
    frame = book.claims(rng.choice([4, 15, 60]), rng).with_columns((pl.col("loss") / 500).ceil() * 500)
    claims = book.terms | (RATED if seed % 5 else {}) | ({"date": "year"} if seed % 4 else {})
    size = planned(frame, claims).size
    assert np.isfinite([size.claims.loss, size.entries]).all() and size.claims.floor <= size.floor
    assert (size.claims.loss >= size.claims.truncation).all()
    assert all(one.low <= one.value <= one.high for one in size.estimates)


def test_an_opinion_is_of_the_whole_mix():
    """The reference risk's VaR is a third of the mix's. The factor between them is itself an estimate."""
    book = Rated(value=1.0)
    risks = book.risks(40_000, np.random.default_rng(9))
    truth = optimize.brentq(lambda x: stats.norm(risks["log"]).sf(np.log(x)).mean() - 0.01, 1e3, 1e7)
    opinion = {"quantity": "var", "at": 0.99, "between": [0.98 * truth, 1.02 * truth]}
    plan = planned(book.claims(1000, np.random.default_rng(9)), RATED, opinions=[opinion])
    assert np.median(fitted(plan)[1].draws.var(0.99)) == pytest.approx(truth, rel=0.1)


def test_risks_that_move_large_claims_more_are_priced_by_those():
    """Log claims fan out from 1: their sd grows with the risk's size, as that of fires does."""

    def losses(size, rng):
        return np.exp(np.exp(0.15 * size) * rng.gamma(6, 0.5, len(size)))

    rng = np.random.default_rng(10)
    size = rng.standard_normal(20_000)
    plan = planned({"loss": losses(size, rng), "size": size}, {"covariates": {"size": "linear"}})
    assert "large_claims_move_more" in codes(plan.findings)
    assert effects_of(plan)["size"].value == pytest.approx(0.15 * 3, rel=0.1)
    reference, scales = fitted(plan)[0], plan.size.mix.scales
    for own in (-1.5, 1.5):
        move, levels = scales.effects.point[0] * (own - size.mean()) / size.std(), (0.1, 0.5, 0.95)
        moved = scales.bend.moved(np.quantile(plan.claims.loss, levels), move)
        assert moved == pytest.approx(np.quantile(losses(np.full(200_000, own), rng), levels), rel=0.15)
        one = plan.size.given(reference, size=own).point
        assert one.var(0.95) == pytest.approx(scales.bend.moved(reference.point.var(0.95), move), rel=0.002)


@pytest.mark.parametrize("slope", [0, 0.3])
def test_a_deductible_is_told_from_the_shape_of_the_claims(slope):
    """Each deductible cuts off one mode, so the claims above it look like a larger copy of the others."""
    rng, count = np.random.default_rng(11), 40_000
    deductible = rng.choice([100, 1500, 10_000], count)
    loss = np.where(
        rng.random(count) < 0.93, rng.lognormal(7, 0.8, count), 8000 * (1 + rng.pareto(1.8, count))
    )
    loss *= (deductible / 1500) ** slope
    columns = {"loss": loss[loss > deductible], "deductible": deductible[loss > deductible]}
    terms = {"deductible": "deductible", "basis": "ground_up"}
    assert ("deductible" in effects_of(planned(columns, terms))) == bool(slope)
    stated = effects_of(planned(columns, terms | {"covariates": {"deductible": "log"}}))
    assert stated["deductible"].value == pytest.approx(slope, abs=0.03)


def test_the_manuals_example_runs(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "covariates.md").read_text()
    settings = YAML(typ="safe").load(page.split("```yaml")[1].split("```")[0])
    Rated().claims(500, np.random.default_rng(12)).write_csv(tmp_path / "claims.csv")
    fit = analyse(config_from(settings | {"models": LOGNORMAL}, tmp_path)).segments[0].fit()
    assert 1.1 < fit.estimate("effects.region.south").value < 1.6
    assert fit.severity.given(value=2_000_000, region="south").ppf(0.99) > 2 * fit.severity.ppf(0.99)
