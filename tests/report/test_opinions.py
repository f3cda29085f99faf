"""What the experts changed, and EM against Bayes in money."""

import numpy as np
import pytest
from scipy import stats

from tests.report.books import Page, number, rounded
from tests.report.runs import fleet
from tests.support import model_of, results_of

CLAIMS = np.random.default_rng(3).normal(50, 10, 25)  # the mean's standard error is 2


def normal_mean(prior):
    model = model_of(("normal", {"mean": prior, "sd": {"fixed": 10}}))
    return results_of(CLAIMS, {"signed": True}, models={"one": model}).segments[0]


def test_a_prior_as_precise_as_the_claims_moves_the_mean_half_way():
    (effect,) = (one for one in normal_mean({"mean": 60, "sd": 2}).priors.shares if one.quantity == "mean")
    assert effect.without_opinions == pytest.approx(CLAIMS.mean(), abs=0.25)
    assert effect.with_opinions == pytest.approx((CLAIMS.mean() + 60) / 2, abs=0.25)


def test_experts_weights_follow_their_marginal_likelihoods():
    centres, weights = np.array([48.0, 54.0, 70.0]), np.array([1, 2, 1])
    views = [
        {"mean": float(mean), "sd": 2, "weight": int(w)} for mean, w in zip(centres, weights, strict=True)
    ]
    statement = normal_mean({"experts": views}).priors.statements[0]
    exact = weights * stats.norm.pdf(CLAIMS.mean(), centres, np.hypot(2, 2))
    assert [view.weight_after for view in statement.views] == pytest.approx(exact / exact.sum(), abs=0.03)
    assert [view.overruled for view in statement.views] == [False, False, True]


def test_experts_on_the_frequency_are_weighed_too():
    rng = np.random.default_rng(1)
    views = [{"quantity": "frequency", "gamma": {"shape": 100, "rate": rate}} for rate in (2.0, 1.6)]
    (segment,) = results_of(
        {"loss": rng.lognormal(8, 1, 220), "year": np.repeat(np.arange(2021, 2025), 55)},
        {"date": "year"},
        models={"plain": model_of("lognormal")},
        forecast={"frequency": "constant"},
        opinions=views,
    ).segments
    exact = np.array([stats.nbinom.pmf(220, 100, rate / (rate + 4)) for rate in (2.0, 1.6)])
    (statement,) = segment.priors.statements
    assert [view.weight_after for view in statement.views] == pytest.approx(exact / exact.sum(), abs=0.05)


def test_without_the_opinions_is_what_a_run_without_them_reports(book, written):
    plain, rows = fleet(), Page(written(book)).records("opinions")
    shown = {(row["Segment"], row["Figure"]): number(row["Without the opinions"]) for row in rows}
    assert shown["vans", "Expected loss"] == rounded(plain.segments[1].money.insured.loss_cost.value)
    assert shown["Whole book", "1-in-200 year"] == rounded(
        plain.capital.figure("gross", "annual_var", 0.995).predictive
    )
    assert not plain.opinion_effects and not any(segment.priors.shares for segment in plain.segments)


def test_an_overruled_expert_has_no_weight_left(book, written):
    ana, bo = Page(written(book)).records("experts")
    assert (ana["Stated weight"], bo["Stated weight"]) == ("50.0%", "50.0%")
    assert (ana["Weight after the claims"], bo["Verdict"]) == (">99.9%", "overruled by the claims")


def test_the_stated_difference_of_em_is_the_largest_in_any_table(book, written):
    page, gaps = Page(written(book)), []
    for place in range(2):
        cases = {row.pop("Case"): row for row in page.records("what_ifs", place)}
        gaps += [
            abs(number(cell) - number(cases["As reported"][name]))
            for name, cell in cases["No priors (EM)"].items()
        ]
    assert f"Their largest difference is {rounded(max(gaps)):,.0f} EUR" in page.text
