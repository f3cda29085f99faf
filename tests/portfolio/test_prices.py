from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from lossmodel.aggregate.measures import layer_tails
from lossmodel.aggregate.sample import DrawSample
from lossmodel.aggregate.sampled_year import SampledYear
from lossmodel.claims import Claims
from lossmodel.config.measures import Layer
from lossmodel.forecast.frequency import fit_frequency
from lossmodel.posterior import Posterior
from lossmodel.reinsurance.layers import Pricer
from lossmodel.results import Results
from lossmodel.risk.estimator import Estimator
from tests.portfolio.builders import assert_is_mean, assert_is_quantile, book_of, concluded, posterior_of
from tests.reinsurance.books import source_of
from tests.support import codes, model_of, results_of, severity_of

TRUE = stats.lognorm(1.2, scale=1000)
LOGNORMAL = severity_of(("lognormal", 1000.0, 1.2))
# Steady books, whose rate has a Gamma posterior.
DATED = {"date": "year", "trend": {"rate": 0}}
STEADY = {"experience": {"from": 2011, "to": 2020}, "forecast": {"frequency": "constant"}}
TREATY = {"limit": 6000, "attachment": 4000, "aggregate_deductible": 5000, "aggregate_limit": 12_000}
LAYERS = [
    {"limit": 6000, "attachment": 4000},
    {"limit": 990_000, "attachment": 10_000},
    {"limit": 996_000, "attachment": 4000},
    TREATY,
]


def claims_of(counts):
    lines = np.repeat(list(counts), list(counts.values()))
    return {
        "loss": TRUE.rvs(len(lines), np.random.default_rng(1)),
        "year": 2011 + np.arange(len(lines)) % 10,
        "line": lines,
    }


def priced(counts, severities, claims=None, **settings):
    claims = {**DATED, "segment": "line", **(claims or {})}
    return concluded(*book_of(claims_of(counts), claims=claims, **STEADY, **settings), severities)


@pytest.fixture(scope="module")
def layered():
    return priced({"a": 200}, {"a": LOGNORMAL}, measures={"layers": LAYERS})


def test_a_layer_has_its_textbook_figures(layered):
    price, rate = layered.segments[0].money.layers[0], stats.gamma(200.5, scale=0.1)
    cost, losses = integrate.quad(TRUE.sf, 4000, 10_000)[0], claims_of({"a": 200})["loss"]
    assert (price.per_claim.value, price.attaches.value, price.exhausts.value) == pytest.approx(
        (cost, TRUE.sf(4000), TRUE.sf(10_000))
    )
    assert [price.per_year.low, price.per_year.high] == pytest.approx(cost * rate.ppf([0.05, 0.95]), rel=1e-3)
    assert price.loss_on_line.predictive == pytest.approx(cost * rate.mean() / 6000, rel=1e-3)
    assert price.exhausts_in_year.predictive == pytest.approx(
        1 - (1 + TRUE.sf(10_000) / 10) ** -200.5, rel=1e-3
    )
    burnt = np.clip(losses - 4000, 0, 6000)
    assert (price.burning_per_claim, price.burning_per_year) == pytest.approx(
        (burnt.mean(), burnt.sum() / 10)
    )
    by_year = np.clip(burnt.reshape(-1, 10).sum(axis=0) - 5000, 0, 12_000)
    assert layered.segments[0].money.layers[3].burning_per_year == pytest.approx(by_year.mean())


def test_adjacent_layers_add_up_and_those_beyond_the_claims_are_marked(layered):
    lower, upper, both, _ = layered.segments[0].money.layers
    for figure in ("per_claim", "per_year"):
        parts = [getattr(price, figure).predictive for price in (lower, upper, both)]
        assert parts[0] + parts[1] == pytest.approx(parts[2], rel=1e-9)
    assert [lower.extrapolated, upper.extrapolated, upper.per_year.extrapolated] == [False, True, True]


def test_predictive_figures_of_every_view_agree_with_simulation(layered):
    rng = np.random.default_rng(2)
    year = np.repeat(np.arange(100_000), rng.poisson(rng.gamma(200.5, 0.1, 100_000)))
    losses = TRUE.rvs(len(year), rng)
    gross, in_layer = (np.bincount(year, part) for part in (losses, np.clip(losses - 4000, 0, 6000)))
    paid, annual = np.clip(in_layer - 5000, 0, 12_000), layered.segments[0].money.annual
    assert [(one.view, one.layer) for one in annual[-2:]] == [("ceded", 3), ("net", 3)]
    for found, years in zip(
        [*annual[:3], *annual[-2:]], [gross, in_layer, gross - in_layer, paid, gross - paid], strict=True
    ):
        assert_is_mean(found.mean.predictive, years)
        assert found.numerical_error < 1e-3
        for var, tvar in zip(found.var, found.tvar, strict=True):
            assert_is_quantile(var.predictive, var.at, years)
            assert_is_mean(
                tvar.predictive, var.predictive + np.maximum(years - var.predictive, 0) / (1 - var.at)
            )
        curve = found.exceedance[0]
        assert_is_mean(curve.y[20], years > curve.x[20])
    assert annual[0].var[-1].predictive > annual[0].var[-1].plug_in


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.floats(0.6, 4), st.lists(st.integers(1, 10_000), min_size=3, max_size=6, unique=True))
def test_limit_factors_rise_and_are_concave(alpha, limits):
    best = severity_of(("pareto", 100.0, alpha), weights=[0.8, 0.2], masses=[250.0])
    severity = Posterior(posterior_of(best, np.random.default_rng(3), 0.1), best)
    pricer = Pricer(Claims.of([1.0, 500.0]), 2, severity, None, Estimator())
    factors = pricer.limit_factors(sorted(limits))
    for figure in ("predictive", "plug_in"):
        values = [getattr(one.factor, figure) for one in factors]
        slopes = np.diff(values) / np.diff(sorted(limits))
        assert values[0] == 1
        assert all(first >= second > 0 for first, second in pairwise(slopes))


@pytest.mark.parametrize("terms", [{}, {"aggregate_limit": 2000}])
def test_before_any_clamp_net_lies_between_gross_and_gross_less_the_most_recovered(terms):
    source, layer = (
        source_of(severity_of(("pareto", 1000.0, 2.0)), 1, spread=0.3),
        Layer(limit=1000, attachment=1000, **terms),
    )
    year = SampledYear.of([source], DrawSample.of([source]), [0.9, 0.99, 0.995], layer.ends)
    whole, (_, _, rest, net) = year.tails(), layer_tails(source, year, layer)
    for figure in (lambda one: one.predictive[0], lambda one: np.median(one.each.draws[:, 0], axis=0)):
        assert (figure(net) < figure(whole)).all()
        assert (figure(net) >= 0.999 * figure(rest)).all()
        assert (figure(net) >= 0.999 * figure(whole) - terms.get("aggregate_limit", np.inf)).all()


def test_a_layer_below_the_floor_gets_no_price():
    money = (
        priced({"a": 200}, {"a": LOGNORMAL}, {"threshold": 5000}, measures={"layers": LAYERS[:2]})
        .segments[0]
        .money
    )
    assert [price.attachment for price in money.layers] == [10_000]
    assert min(factor.limit for factor in money.limit_factors) >= 5000


def test_without_a_mean_the_loss_cost_is_infinite_and_the_var_is_not():
    results = priced({"a": 50}, {"a": severity_of(("pareto", 1000.0, 0.9))}, measures={"layers": LAYERS[:1]})
    money = results.segments[0].money
    gross, ceded, net = money.annual
    for figure in (gross.mean, gross.tvar[0], net.mean, net.tvar[-1]):
        assert (figure.value, figure.predictive, figure.p_infinite) == (None, None, 1)
    assert money.headline.one_in_200.predictive > ceded.tvar[-1].predictive > 0
    assert Results.model_validate_json(results.model_dump_json()) == results


def test_totals_are_those_of_one_large_segment_and_of_added_quantiles():
    results = priced({"a": 30, "b": 70}, dict.fromkeys("ab", LOGNORMAL), measures={"layers": LAYERS[:1]})
    independent, together = results.totals
    headlines = [segment.money.headline for segment in results.segments]
    # Gamma rates add up: shapes 30.5 and 70.5 give 101.
    rng = np.random.default_rng(4)
    year = np.repeat(np.arange(200_000), rng.poisson(rng.gamma(101, 0.1, 200_000)))
    years = np.bincount(year, TRUE.rvs(len(year), rng))
    for var in independent.annual.var:
        assert_is_quantile(var.predictive, var.at, years)
    assert together.headline.one_in_200.predictive == pytest.approx(
        sum(one.one_in_200.predictive for one in headlines)
    )
    assert together.headline.layer_costs[0].predictive == pytest.approx(
        sum(one.layer_costs[0].predictive for one in headlines)
    )
    assert together.annual.exceedance[0].x[-1] == pytest.approx(together.annual.var[-1].predictive, rel=1e-3)
    assert (independent.dependence, together.dependence) == ("independent", "comonotonic")


def test_a_total_that_lacks_a_segment_is_not_given():
    results = priced({"a": 30, "b": 70}, {"a": LOGNORMAL})
    assert results.totals == []
    assert [finding.message[-6:] for finding in results.findings if finding.code == "no_total"] == ["for b."]


def test_a_fault_in_one_segment_spares_the_others(monkeypatch):
    def faulty(completion, *others):
        return 1 / 0 if len(completion.claims) == 30 else fit_frequency(completion, *others)

    monkeypatch.setattr("lossmodel.portfolio.segment.fit_frequency", faulty)
    results = priced({"a": 30, "b": 70}, dict.fromkeys("ab", LOGNORMAL))
    assert codes(results.segments[0].findings) == {"pricing_failed"}
    assert results.segments[1].money.headline.frequency.predictive == pytest.approx(7.05, rel=1e-3)
    assert (results.totals, results.status) == ([], "warnings")


def test_with_neither_dates_nor_exposure_figures_stay_per_claim():
    results = concluded(*book_of(claims_of({"a": 50}), measures={"layers": LAYERS[:1]}), {"all": LOGNORMAL})
    money = results.segments[0].money
    assert (money.headline, money.annual, money.layers[0].per_year) == (None, [], None)
    assert (codes(results.findings), results.status) == ({"per_claim_only"}, "ok")


def test_signed_amounts_have_a_loss_cost_but_no_distribution():
    columns = {"loss": np.linspace(-5, 9, 40), "year": 2011 + np.arange(40) % 10}
    config, book = book_of(columns, claims={**DATED, "signed": True}, **STEADY)
    (segment,) = concluded(config, book, {"all": severity_of(("normal", 2.0, 4.0))}).segments
    assert segment.money.headline.loss_cost.predictive == pytest.approx(2 * 4.05, rel=1e-3)
    assert (segment.money.annual, codes(segment.findings)) == ([], {"signed_amounts"})


def test_the_selected_fit_lists_the_yearly_figures_with_the_configs_losses():
    measures = {"levels": [0.95], "losses": {"prudent": {"kind": "linear", "under": 19, "over": 1}}}
    results = results_of(
        claims_of({"a": 400}),
        DATED,
        **STEADY,
        models={"one": model_of("lognormal")},
        measures=measures,
    )
    fit, rng = results.segments[0].fit(), np.random.default_rng(5)
    median, sigma = (fit.estimate(f"components.0.{name}").plug_in for name in ("median", "sigma"))
    year = np.repeat(np.arange(50_000), rng.poisson(fit.estimate("frequency").plug_in, 50_000))
    years = np.bincount(year, rng.lognormal(np.log(median), sigma, len(year)))
    assert_is_quantile(fit.estimate("annual_var", 0.95).plug_in, 0.95, years)
    for key in (("frequency", None), ("annual_var", 0.95), ("annual_tvar", 0.95), ("annual_var", 0.995)):
        found = fit.estimate(*key)
        assert found.point_estimates["prudent"] == found.high
        assert fit.ess <= found.ess


def test_each_case_of_the_sensitivity_matches_a_run_of_that_case():
    columns, pareto = claims_of({"a": 120}), model_of("pareto")
    settings = {**STEADY, "measures": {"layers": [LAYERS[0], TREATY]}}
    sure = model_of(("lognormal", {"sigma": {"between": [1.35, 1.45]}}))

    def money(models, columns=columns, **more):
        return results_of(columns, DATED, models=models, **settings, **more).segments[0].money

    cases = {one.case: one for one in money({"one": sure, "other": pareto}, select="one").what_ifs}
    rest = {name: np.delete(values, columns["loss"].argmax()) for name, values in columns.items()}
    for case, run in {
        "Model other": money({"other": pareto}),
        "No priors (EM)": money({"weak": model_of("lognormal")}),
        "Without the largest claim": money({"one": sure}, rest),
    }.items():
        found, own = cases.pop(case), run.headline
        for value, estimate, wanted in (
            (found.frequency, own.frequency, own.frequency.predictive),
            (found.loss_cost, own.loss_cost, own.loss_cost.value),
            (found.one_in_200, own.one_in_200, own.one_in_200.predictive),
            (*found.layer_costs, own.layer_costs[0], own.layer_costs[0].predictive),
        ):
            assert value == pytest.approx(wanted, abs=0.1 * (estimate.high - estimate.low))
    assert not cases


def test_a_large_books_total_from_fewer_draws_is_the_same_within_its_error(monkeypatch):
    book = book_of(claims_of(dict.fromkeys("abc", 100)), claims={**DATED, "segment": "line"}, **STEADY)
    every = concluded(*book, dict.fromkeys("abc", LOGNORMAL), doubt=0.1).totals
    monkeypatch.setattr("lossmodel.portfolio.together.MANY", 2)
    for few, whole in zip(
        concluded(*book, dict.fromkeys("abc", LOGNORMAL), doubt=0.1).totals, every, strict=True
    ):
        found, wanted = few.headline.one_in_200, whole.headline.one_in_200
        assert found.ess <= 512 < wanted.ess
        assert found.value == pytest.approx(wanted.value, abs=3 * found.mc_error)
