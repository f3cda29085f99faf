"""From claims to the reported fit, as a caller of `analyse` sees it."""

import numpy as np
import pytest
from scipy import integrate, stats

from benchmarks import public_books
from lossmodel.claims import Claims
from lossmodel.fitting.gauss import WeightedPoints
from lossmodel.fitting.scoring import LooSample
from lossmodel.fitting.tail_check import check_tail, top_layers
from lossmodel.fitting.ties import point_masses
from tests.support import body_and_tail, codes, model_of, results_of, severity_of

BODY_AND_TAIL = {"mixed": model_of("gamma", "pareto")}


def test_a_light_tail_fails_the_check_and_gets_no_weight():
    losses = body_and_tail(np.random.default_rng(1), 5000)
    models = {"light": model_of("gamma", "gamma"), **BODY_AND_TAIL, "rich": model_of("gamma", "burr")}
    [segment] = results_of(losses, models=models).segments
    assert segment.selected == "average" and segment.fit().weights["light"] < 0.05
    assert segment.fit().fits_tail and not segment.fit("light").fits_tail
    assert {model for spread in segment.spreads for model in spread.models} == {"mixed", "rich"}
    assert segment.fit().estimate("var", 0.99).mc_error < 0.05 * segment.fit().estimate("var", 0.99).sd
    [pinned] = results_of(losses, models=models, select="light").segments
    assert pinned.selected == "light" and "tail_misfit" in codes(pinned.findings)


def test_the_tail_check_seldom_fails_the_truth_under_deductibles_and_limits():
    truth, failures, ratios = severity_of(("pareto", 10_000, 1.5)), [], []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        deductible = rng.choice([0, 5000, 30_000], 1000)
        losses = deductible + (10_000 + deductible) * rng.pareto(1.5, 1000)
        claims = Claims.of(losses, deductible=deductible, limit=rng.choice([200_000, np.inf], 1000))
        tests = check_tail(top_layers(claims, np.empty(0)), truth)
        failures.append(not all(test.passes for test in tests))
        ratios.append([test.actual / test.expected for test in tests[:2]])
    assert np.mean(failures) < 0.07  # seven tests, each at 0.5% on both sides
    assert np.mean(ratios, axis=0) == pytest.approx(1, abs=0.04)


def test_the_scoresheet_stands_for_the_whole_book():
    claims = Claims.of(body_and_tail(np.random.default_rng(2), 200_000))
    loo_sample = LooSample.of(claims)
    models = severity_of(("lognormal", 4000, 1.2)), severity_of(("burr", 3000, 2, 1.2))
    gaps = models[0].log_density(claims.loss)[0] - models[1].log_density(claims.loss)[0]
    assert len(loo_sample.loss) < 700 and loo_sample.weight.sum() == len(claims)
    assert loo_sample.paired_error(*(loo_sample.log_likelihoods(one)[0] for one in models)) == pytest.approx(
        gaps.std() * len(gaps) ** 0.5, rel=0.03
    )


def test_an_even_grid_of_rounded_amounts_has_no_point_masses():
    rounded = np.ceil(np.random.default_rng(3).gamma(3, 5, 20_000))
    assert not len(point_masses(WeightedPoints.of(rounded)))


@pytest.mark.parametrize("basis", ["ground_up", "payment"])
def test_layer_costs_are_recovered_under_deductibles_and_limits(basis):
    rng = np.random.default_rng(4)
    loss, deductible = body_and_tail(rng, 300_000), rng.choice([0, 5000, 250_000], 300_000, p=[0.1, 0.2, 0.7])
    limit, seen = rng.choice([500_000, 1_000_000], 300_000), loss > deductible
    shift = deductible if basis == "payment" else 0
    columns = {
        "loss": (np.minimum(loss, limit) - shift)[seen],
        "deductible": deductible[seen],
        "limit": (limit - shift)[seen],
    }
    layers = [(0, 5000), (5000, 245_000), (250_000, 250_000), (500_000, 500_000)]
    [segment] = results_of(
        columns,
        {"deductible": "deductible", "limit": "limit", "basis": basis},
        models=BODY_AND_TAIL,
        measures={"layers": [{"attachment": attachment, "limit": width} for attachment, width in layers]},
    ).segments
    for attachment, width in layers:
        true = integrate.quad(
            lambda x: 0.9 * stats.gamma.sf(x, 2, scale=2000) + 0.1 * stats.lomax.sf(x, 2, scale=60_000),
            attachment,
            attachment + width,
        )[0]
        found = segment.fit().estimate("layer", (attachment, width))
        assert abs(found.value - true) < 3 * found.sd < 0.35 * true


def test_the_unit_and_the_order_of_rows_change_nothing():
    rng = np.random.default_rng(5)
    losses, models = 500 + body_and_tail(rng, 1000), {"mixed": model_of("gamma", "student_t")}
    found = [
        results_of(rng.permutation(losses) * unit, {"threshold": 500 * unit}, models=models, seed=seed)
        .segments[0]
        .fit()
        .estimate("var", 0.99)
        for seed, unit in enumerate((1, 100, 1e-6))
    ]
    for other, unit in zip(found[1:], (100, 1e-6), strict=True):
        assert other.value / unit == pytest.approx(found[0].value, abs=4 * 2**0.5 * found[0].mc_error)


def test_infinite_means_are_reported_with_their_probability():
    losses = 1000 * np.random.default_rng(6).pareto(0.8, 1500)
    model = model_of(("pareto", {"scale": {"fixed": 1450}, "alpha": {"gamma": {"shape": 2, "rate": 1}}}))
    [segment] = results_of(losses, models={"heavy": model}, measures={"limits": [1e6]}).segments
    posterior = stats.gamma(1502, scale=1 / (1 + np.log1p(losses / 1450).sum()))
    for fit, probability in ((segment.fit(), posterior.cdf(1)), (segment.fit(method="em"), 1)):
        for infinite in (fit.estimate("mean"), fit.estimate("tvar", 0.99)):
            assert infinite.value is None and infinite.predictive is None
            assert infinite.p_infinite == pytest.approx(probability, abs=0.02)
        limited = integrate.quad(stats.lomax(posterior.median(), scale=1450).sf, 0, 1e6, limit=200)[0]
        assert fit.estimate("limited_mean", 1e6).value == pytest.approx(limited, rel=0.01)
    assert segment.fit().estimate("mean").point_estimates["squared"] is None
    assert "infinite_mean" in codes(segment.findings)


def test_segments_too_thin_to_fit_say_why_and_the_rest_go_on():
    books = {"none": [0.0], "one": [700.0], "equal": [250.0] * 40, "five": [120, 480, 900, 1500, 7000]}
    lines = [name for name, losses in books.items() for _ in losses]
    results = results_of({"loss": np.concatenate(list(books.values())), "line": lines}, {"segment": "line"})
    segments = {segment.name: segment for segment in results.segments}
    assert results.status == "warnings"
    for name in ("none", "one", "equal"):
        assert segments[name].selected is None and "too_few_claims" in codes(segments[name].findings)
    assert segments["five"].fit().converged and "thin_segment" in codes(segments["five"].findings)


@pytest.mark.slow
@pytest.mark.parametrize("count", [5, 30])
def test_thin_segments_get_honest_intervals(count):
    rng, truth = np.random.default_rng(7), stats.lognorm.ppf(0.99, 1.5)
    columns = {"loss": rng.lognormal(0, 1.5, 30 * count), "book": np.repeat(np.arange(30), count)}
    found = [one.fit().estimate("var", 0.99) for one in results_of(columns, {"segment": "book"}).segments]
    assert sum(var.low < truth < (var.high or np.inf) for var in found) >= stats.binom.ppf(0.001, 30, 0.9)


def test_a_figure_below_the_floor_is_refused():
    losses = 1000 + body_and_tail(np.random.default_rng(8), 300)
    measures = {"limits": [500, 5000], "layers": [{"attachment": 0, "limit": 2000}]}
    [segment] = results_of(
        losses, {"threshold": 1000}, models={"one": model_of("pareto")}, measures=measures
    ).segments
    assert [one.at for one in segment.fit().estimates if one.quantity in ("limited_mean", "layer")] == [5000]
    assert "below_floor" in codes(segment.findings)


@pytest.mark.parametrize("largest", [30_000, 3e7])
def test_sensitivity_equals_a_fit_without_the_largest_claim(largest):
    losses, models = np.random.default_rng(9).lognormal(7, 1, 100), {"one": model_of("lognormal")}
    [segment] = results_of(np.append(losses, largest), models=models).segments
    refit = results_of(losses, models=models).segments[0].fit().estimate("var", 0.99)
    [found] = [one for one in segment.sensitivity if (one.quantity, one.at) == ("var", 0.99)]
    assert found.without_largest == pytest.approx(refit.value, abs=0.2 * refit.sd)
    assert segment.fit().estimate("var", 0.99).value > refit.value + 0.5 * refit.sd


@pytest.mark.slow
@pytest.mark.parametrize("book", public_books.BOOKS)
def test_every_public_book_ends_with_a_converged_model_whose_tail_fits(public_claims, book):
    fit = public_books.segment_of(public_claims, book).fit()
    assert fit.converged and fit.r_hat <= 1.01 and fit.ess >= 400
    assert fit.fits_tail
