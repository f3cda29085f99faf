import numpy as np
import pytest
from scipy import stats

from benchmarks.credibility import held_out_errors
from lossmodel.forecast.pooling import Collective, Scale
from lossmodel.portfolio.credibility import _nearest
from tests.portfolio.builders import book_of, concluded
from tests.support import codes, model_of, results_of, severity_of

EXPONENTIAL = severity_of(("gamma", 1000.0, 1.0))
SCALE = Scale(spread=0.4, unlike=2.5, common_error=0.0)
LOGNORMAL = {"one": model_of("lognormal")}


def pooled_normals(centres, sds, rng):
    collective = Collective.of(list(zip(centres, np.square(sds), strict=True)), SCALE, 2000, rng)
    return [collective.shrunk(rng.normal(*own, 2000), rng) for own in zip(centres, sds, strict=True)]


def test_the_weight_is_learnt_and_is_buhlmanns():
    rng, sizes = np.random.default_rng(1), np.array([10, *[400] * 99])
    levels = np.append(0, stats.norm.ppf((np.arange(99) + 0.5) / 99, 0, np.hypot(0.2, 0.05)))
    unlike, alike = (pooled_normals(own, sizes**-0.5, rng) for own in (levels, rng.normal(0, sizes**-0.5)))
    # Z = n / (n + k), with k the variance within over that between: 1 / 0.2^2.
    assert unlike[0][1] == pytest.approx(10 / 35, abs=0.1)
    assert unlike[1][1] == pytest.approx(400 / 425, abs=0.04)
    assert alike[0][1] < 0.05


def test_pooled_intervals_cover_the_true_levels_and_err_less():
    rng, covered, errors = np.random.default_rng(2), [], []
    for _ in range(20):
        truth, sds = rng.normal(0, 0.2, 20), rng.choice([0.05, 0.3], 20)
        own = rng.normal(truth, sds)
        draws = np.array([one for one, _ in pooled_normals(own, sds, rng)])
        low, high = np.quantile(draws, [0.05, 0.95], axis=1)
        covered.append((low < truth) & (truth < high))
        errors.append([draws.mean(axis=1) - truth, own - truth])
    pooled, separate = np.square(errors).mean(axis=(0, 2))
    assert 0.85 < np.mean(covered) < 0.95
    assert pooled < 0.5 * separate


def test_an_unlike_line_stays_apart_and_does_not_keep_the_others_apart():
    rng = np.random.default_rng(3)
    (glass, weight), (_, other), *_ = pooled_normals([-3, *rng.normal(0, 0.15, 30)], np.full(31, 0.15), rng)
    assert np.median(glass) == pytest.approx(-3, abs=0.03) and weight > 0.98
    assert other < 0.4


def test_segments_share_the_error_of_what_they_borrow():
    (first, _), (second, _), *_ = pooled_normals(np.zeros(12), np.full(12, 1.0), np.random.default_rng(4))
    assert np.corrcoef(first, second)[0, 1] > 0.3


def test_the_nearest_draws_follow_the_pooled_ones_and_few_repeat():
    rng = np.random.default_rng(6)
    own, pooled = (
        {name: rng.normal(mean, sd, 2048) for name in ("tail", "level")} for mean, sd in ((0, 1), (0.3, 0.6))
    )
    rows = _nearest(own, pooled, 2048)
    assert stats.kstest(own["tail"][rows], stats.norm(0.3, 0.6).cdf).statistic < 0.04
    # Importance sampling would reach 1,090, and the single nearest draws about 600.
    assert 2048**2 / np.square(np.bincount(rows)).sum() > 900


def test_a_thin_segments_prices_borrow_from_like_ones_only():
    rng, sizes = np.random.default_rng(5), {"thin": 12, "glass": 12, **dict.fromkeys("abcdef", 400)}
    names = np.repeat(list(sizes), list(sizes.values()))
    columns = {"loss": rng.lognormal(np.where(names == "glass", 4, 8), 1), "line": names}
    asked = {"models": LOGNORMAL, "measures": {"layers": [{"attachment": 10_000, "limit": 20_000}]}}
    pooled, alone = (
        {one.name: one for one in results_of(columns, {"segment": "line"}, credibility=on, **asked).segments}
        for on in (True, False)
    )
    ours, own = (book["thin"].money.layers[0].per_claim for book in (pooled, alone))
    true = severity_of(("lognormal", np.exp(8), 1)).layer(10_000, 30_000)[0]
    assert ours.low < true < ours.high and ours.high - ours.low < 0.5 * (own.high - own.low)
    glass = [book["glass"].fit().estimate("var", 0.5).value for book in (pooled, alone)]
    assert glass[0] == pytest.approx(glass[1], rel=0.15)
    assert alone["thin"].money.pooled is None


def test_segments_are_compared_at_a_common_floor():
    rng, floors = np.random.default_rng(2), {"a": 0, "b": 0, "c": 500, "d": 2000}
    columns = {
        "loss": np.repeat(list(floors.values()), 2000) + rng.exponential(1000, 8000),
        "line": np.repeat(list(floors), 2000),
    }
    own = {name: {"claims": {"threshold": floor}} for name, floor in floors.items() if floor}
    for segment in results_of(
        columns, {"segment": "line"}, models={"one": model_of("gamma")}, segments=own
    ).segments:
        one = segment.money.pooled
        assert one.floor == 2000
        assert one.pooled[0].value == pytest.approx(2000 + 1000 * (1 - np.exp(2 - one.cap / 1000)), rel=0.05)


def regions(folder, **settings):
    """Claims at 10% of exposure, but for two thin regions, one of them with no fit."""
    counts = {"a": 500, "b": 310, "c": 390, "d": 205, "thin": 8, "unfitted": 1}
    cars = zip(counts, [5000, 3000, 4000, 2000, 30, 40], strict=True)
    (folder / "cars.csv").write_text("region,cars\n" + "".join(f"{name},{n}\n" for name, n in cars))
    names = np.repeat(list(counts), list(counts.values()))
    columns = {"loss": np.random.default_rng(3).exponential(1000, len(names)), "region": names}
    exposure = {"file": "cars.csv", "amount": "cars"}
    config, book = book_of(columns, folder, {"segment": "region"}, exposure=exposure, **settings)
    results = concluded(config, book, dict.fromkeys(list(counts)[:-1], EXPONENTIAL), doubt=0.03)
    return {segment.name: segment for segment in results.segments}


def test_a_thin_segments_headline_borrows_its_frequency(tmp_path):
    pooled, alone = regions(tmp_path), regions(tmp_path, credibility=False)
    thin, unfitted = pooled["thin"].money.pooled, pooled["unfitted"].money.pooled
    assert thin.frequency_weight < pooled["a"].money.pooled.frequency_weight
    assert thin.own[1].predictive == pytest.approx(alone["thin"].money.headline.frequency.predictive)
    assert thin.own[1].predictive == pytest.approx(8.5, rel=1e-3)
    assert pooled["thin"].money.headline.frequency.value == thin.pooled[1].value
    assert 3 < thin.pooled[1].value < 4  # the book's rate gives 3
    assert (unfitted.own, unfitted.severity_weight) == ([], 0)
    assert unfitted.pooled[1].value == pytest.approx(4, rel=0.1)
    assert ["pooling_moves" in codes(pooled[name].findings) for name in ("a", "thin")] == [False, True]


@pytest.mark.slow
def test_the_pooled_headline_beats_separate_fits_on_french_motor(public_claims):
    errors = held_out_errors(public_claims, share=0.2, seed=0)
    assert (errors["pooled"] < errors["separate"]).all()
