import numpy as np
import pytest
from scipy import stats

from benchmarks.annual import held_out_errors
from lossmodel.claims import Claims
from lossmodel.forecast.pooling import Member, pool, pooling_findings
from lossmodel.risk.estimator import Estimator, with_best_guess
from tests.portfolio.builders import book_of, concluded, posterior_of
from tests.support import severity_of

EXPONENTIAL = severity_of(("gamma", 1000.0, 1.0))


def members_of(sizes, means, rng, floors=None):
    """Exponential claims, whose mean has an inverse Gamma posterior."""
    members = {}
    for n, (size, mean) in enumerate(zip(sizes, means, strict=True)):
        floor, excess = floors[n] if floors else 0.0, rng.exponential(mean, size)
        best = severity_of(("gamma", excess.mean(), 1.0), floor=floor)
        draws = posterior_of(best, rng)
        draws.parameters[:, 0, 0] = excess.sum() / rng.gamma(size, size=len(draws))
        claims = Claims.of(floor + excess, threshold=floor)
        members[str(n)] = Member(claims, None, with_best_guess(draws, best), None, Estimator({}, len(draws)))
    return members


def test_the_weight_is_learnt_and_is_buhlmanns():
    rng, sizes = np.random.default_rng(1), [10, *[400] * 29]
    means = 1000 * stats.gamma(25, scale=1 / 25).ppf(rng.permutation(np.arange(30) + 0.5) / 30)
    unlike, alike = (pool(members_of(sizes, level, rng), rng) for level in (means, np.full(30, 1000)))
    # Z = n / (n + k), with k the variance within over that between: 1 / 0.2^2.
    assert unlike["0"].severity_weight == pytest.approx(10 / 35, abs=0.1)
    assert unlike["1"].severity_weight == pytest.approx(400 / 425, abs=0.04)
    assert alike["0"].severity_weight < 0.05
    own, pooled = alike["0"].own[0], alike["0"].pooled[0]
    assert pooled.high - pooled.low < (own.high - own.low) / 4


def test_segments_are_compared_at_a_common_floor():
    rng = np.random.default_rng(2)
    pooled = pool(members_of([2000] * 4, [1000] * 4, rng, floors=[0.0, 0.0, 500.0, 2000.0]), rng)
    for one in pooled.values():
        assert one.floor == 2000
        assert one.pooled[0].value == pytest.approx(2000 + 1000 * (1 - np.exp(2 - one.cap / 1000)), rel=0.05)


def regions(folder, **settings):
    """Claims at 10% of exposure, but for two thin regions, one of them with no fit."""
    counts, cars = (
        {"a": 500, "b": 310, "c": 390, "d": 205, "thin": 8, "unfitted": 1},
        [5000, 3000, 4000, 2000, 30, 40],
    )
    (folder / "cars.csv").write_text(
        "region,cars\n" + "".join(f"{name},{n}\n" for name, n in zip(counts, cars, strict=True))
    )
    names = np.repeat(list(counts), list(counts.values()))
    columns = {"loss": np.random.default_rng(3).exponential(1000, len(names)), "region": names}
    exposure = {"file": "cars.csv", "amount": "cars"}
    config, book = book_of(columns, folder, {"segment": "region"}, exposure=exposure, **settings)
    results = concluded(config, book, dict.fromkeys(list(counts)[:-1], EXPONENTIAL), doubt=0.03)
    return {segment.name: segment.money for segment in results.segments}


def test_a_thin_segment_borrows_its_frequency_and_its_own_figures_stay(tmp_path):
    pooled, alone = regions(tmp_path), regions(tmp_path, credibility=False)
    thin, unfitted = pooled["thin"].pooled, pooled["unfitted"].pooled
    assert thin.frequency_weight < 0.2 < pooled["a"].pooled.frequency_weight
    assert thin.own[1].predictive == pytest.approx(8.5, rel=1e-3)
    assert thin.pooled[1].predictive == pytest.approx(3 + 5 * thin.frequency_weight, rel=0.05)
    assert (unfitted.own, unfitted.severity_weight) == ([], 0)
    assert unfitted.pooled[1].predictive == pytest.approx(4, rel=0.1)
    assert pooling_findings(pooled["a"].pooled) == []
    assert [" alone." in pooling_findings(one)[0].message for one in (thin, unfitted)] == [True, False]
    assert {name: money.model_copy(update={"pooled": None}) for name, money in pooled.items()} == alone


@pytest.mark.slow
def test_pooling_beats_separate_and_common_fits_on_french_motor(public_claims):
    errors = held_out_errors(public_claims, share=0.5, seed=0)
    assert errors["pooled"][2] < min(errors["separate"][2], errors["common"][2])
