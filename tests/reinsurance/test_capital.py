import numpy as np
import polars as pl
import pytest
from scipy import stats

from lossmodel.aggregate.copulas import Copula
from lossmodel.aggregate.measures import RETURN_LEVELS
from lossmodel.config.programme import Dependence
from lossmodel.reinsurance.simulation import TooManyClaims
from tests.portfolio.builders import assert_is_mean, assert_is_quantile, distribution_of, simulate
from tests.reinsurance.books import book_loss, capital_of, source_of
from tests.support import severity_of

PARETO = severity_of(("pareto", 10.0, 2.5))
TARIFF = severity_of(("lognormal", 900.0, 1.2), weights=[0.5, 0.3, 0.2], masses=[1128, 1204])
TOWER = [
    {"name": "first", "attachment": 20, "limit": 20, "reinstatements": [0, 1], "aggregate_deductible": 5},
    {"name": "second", "attachment": 40, "limit": 60, "reinstatements": [1], "share": 0.8, "premium": 30},
]


def figures(capital, view, quantity, field="predictive"):
    return np.array([getattr(capital.figure(view, quantity, at), field) for at in RETURN_LEVELS], dtype=float)


@pytest.mark.parametrize(
    "sources",
    [
        [(PARETO, 50)],
        [(PARETO, 0.3, 0.5)],
        [(TARIFF, 8, 0.1)],
        [(severity_of(("normal", 100.0, 0.5)), 30)],
        [(severity_of(("lognormal", 1.0, 1.5)), 1e6, 0.01)],
        [(PARETO, 20, 0.05), (severity_of(("gamma", 1.0, 2.0)), 500, 0.01)],
    ],
    ids=["heavy", "rare", "point masses", "narrow", "a million claims", "two segments"],
)
def test_gross_figures_agree_with_the_fft_within_their_errors(sources):
    book = book_loss(*(source_of(*source) for source in sources))
    capital = capital_of(book, years=160_000)
    for quantity, exact in zip(("annual_var", "annual_tvar"), book.independent.predictive, strict=True):
        found, errors = (figures(capital, "gross", quantity, field) for field in ("predictive", "mc_error"))
        assert (np.abs(found - exact) <= 4 * errors + 5e-4 * exact).all()  # the grid has its own tolerance


def test_one_draw_holds_for_a_year_and_gives_the_intervals():
    source = source_of(PARETO, 30, 0.02, spread=0.1)
    book, layer = book_loss(source), {"name": "x", "attachment": 60, "limit": 200}
    capital, exact = capital_of(book, [{"tower": [layer]}], years=160_000), source.layer_cost(60, 260).draws
    (treaty,), worst = capital.treaties, capital.figure("gross", "annual_var", 0.995)
    assert treaty.expected_recovery == pytest.approx(exact.mean(), abs=4 * treaty.mc_error)
    assert [treaty.low, treaty.value, treaty.high] == pytest.approx(
        np.quantile(exact, [0.05, 0.5, 0.95]), rel=0.05
    )
    assert worst.predictive == pytest.approx(book.independent.predictive[0, 3], abs=4 * worst.mc_error)
    each = book.independent.each.draws[:, 0, 3]
    assert [worst.low, worst.value, worst.high] == pytest.approx(
        np.quantile(each, [0.05, 0.5, 0.95]), rel=0.05
    )


@pytest.fixture(scope="module")
def reinsured():
    programme = [
        {"tower": TOWER},
        {"quota_share": {"name": "quota", "share": 0.3}},
        {"stop_loss": {"name": "stop", "attachment": 180, "limit": 40}},
    ]
    return capital_of(book_loss(source_of(PARETO, 20, 0.1)), programme, years=400_000, large_claims=True)


def test_a_programme_agrees_with_a_plain_simulation(reinsured):
    claims, by_year = simulate(PARETO, 20, 100_000, np.random.default_rng(1), 0.1)
    first = np.clip(by_year(np.clip(claims - 20, 0, 20)) - 5, 0, 60)
    second = 0.8 * np.minimum(by_year(np.clip(claims - 40, 0, 60)), 120)
    quota = 0.3 * (by_year(claims) - first - second)
    stop = np.clip(quota / 0.3 * 0.7 - 180, 0, 40)
    factors = np.clip(first - 20, 0, 20) / 20, np.minimum(second / 48, 1), 0 * quota, 0 * stop
    for treaty, paid, factor, most in zip(
        reinsured.treaties, (first, second, quota, stop), factors, (60, 96, None, 40), strict=True
    ):
        assert_is_mean(treaty.expected_recovery, paid)
        assert_is_mean(0.0, paid - treaty.pure_premium * (1 + factor))
        assert_is_mean(treaty.reinstatement_premium, treaty.premium * factor)
        assert_is_mean(treaty.attaches, paid > 0)
        if most:
            assert_is_mean(treaty.exhausts, paid >= most - 1e-9)
            assert_is_mean(treaty.sd**2, (paid - paid.mean()) ** 2)
            assert_is_mean(0.2 * treaty.sd, treaty.loaded_premium * (1 + factor) - paid)
    premiums = reinsured.treaties[0].pure_premium * factors[0] + 30 * factors[1]
    net = by_year(claims) - first - second - quota - stop + premiums
    assert_is_mean(reinsured.figure("net", "annual_mean").predictive, net)
    for level in RETURN_LEVELS:
        var, tvar = (
            reinsured.figure("net", name, level).predictive for name in ("annual_var", "annual_tvar")
        )
        assert_is_quantile(var, level, net)
        assert_is_mean(tvar, var + np.maximum(net - var, 0) / (1 - level))


def test_the_largest_claim_has_its_closed_form(reinsured):
    curve = reinsured.occurrence_exceedance[0]
    rates = 20 * stats.lomax.sf(curve.x, 2.5, scale=10)
    assert curve.y == pytest.approx(1 - (1 + 0.1 * rates) ** -10, rel=0.02)


def test_the_tables_bear_out_the_figures(reinsured):
    years, claims = reinsured.year_losses.frame(), reinsured.year_losses.large_claims
    assert (years.columns, years["year"].to_list()) == (
        ["year", "segment", "gross", "net"],
        [*range(1, 400_001)],
    )
    for view in ("gross", "net"):
        found = np.quantile(years[view].to_numpy(), 0.995, method="inverted_cdf")
        assert found == pytest.approx(reinsured.figure(view, "annual_var", 0.995).predictive, rel=1e-3)
    sums = claims.group_by("year").agg(large=pl.col("gross").sum()).join(years, "year")
    assert (sums["large"] <= sums["gross"] + 1e-9).all()
    assert (claims["gross"] > 20).sum() / 400_000 == pytest.approx(20 * 3**-2.5, rel=0.01)
    # Neighbouring years are independent, for whoever adds up several.
    assert abs(stats.spearmanr(years["gross"][1:], years["gross"][:-1]).statistic) < 0.02


def test_a_layer_with_reinstatements_has_the_premium_of_sundts_formula():
    """With the layer's yearly losses C by FFT: E[min(C, 3 L)] / (1 + E[min(C, 2 L) + min(C, L)] / 2 L)."""
    stop_loss = distribution_of(PARETO, 20, slices=((20, 40),)).stop_loss([0, 20, 40, 60])[0]
    limited = stop_loss[0] - stop_loss[1:]
    layer = {"name": "x", "attachment": 20, "limit": 20, "reinstatements": [1, 0.5]}
    (treaty,) = capital_of(book_loss(source_of(PARETO, 20)), [{"tower": [layer]}], years=160_000).treaties
    assert treaty.expected_recovery == pytest.approx(limited[2], abs=4 * treaty.mc_error + 1e-3)
    assert treaty.pure_premium == pytest.approx(limited[2] / (1 + (limited[0] + limited[1]) / 40), rel=2e-3)


def test_the_allocation_of_normal_lines_has_its_closed_form():
    """A line's share is its mean, plus its covariance with the total times phi(z) / (sd (1 - level))."""
    sizes, rates, spearman = (
        np.array([1.0, 3, 0.5]),
        np.array([4e5, 1e5, 2e5]),
        [[1, 0.5, 0], [0.5, 1, -0.2], [0, -0.2, 1]],
    )
    book = book_loss(
        *(
            source_of(severity_of(("gamma", *pair)), rate)
            for *pair, rate in zip(sizes, [4.0] * 3, rates, strict=True)
        )
    )
    capital = capital_of(book, dependence={"rank_correlation": {"b": {"a": 0.5, "c": -0.2}}}, years=400_000)
    sds = sizes * np.sqrt(1.25 * rates)
    covariances = (2 * np.sin(np.pi / 6 * np.array(spearman)) * np.outer(sds, sds)).sum(axis=1)
    rows, z, sd = (
        [row for row in capital.allocation if row.at == 0.99],
        stats.norm.ppf(0.99),
        covariances.sum() ** 0.5,
    )
    # 4,000 years lie beyond the VaR, which leaves each share an error of up to 0.016 of its line's sd.
    for name, loading in (("gross", stats.norm.pdf(z) / 0.01), ("gross_var", z)):
        found = np.array([getattr(row, name) for row in rows])
        assert (found - sizes * rates) / sds == pytest.approx(covariances / sd * loading / sds, abs=0.07)


@pytest.mark.parametrize("alpha", [2.5, 1.3])
def test_the_allocation_adds_up_even_where_a_stop_loss_makes_years_tie(alpha):
    book = book_loss(source_of(severity_of(("pareto", 10.0, alpha)), 5), source_of(TARIFF, 0.2))
    programme = [{"stop_loss": {"name": "s", "attachment": 300, "limit": 3000}}]
    capital = capital_of(book, programme, {"copula": "gumbel", "rank_correlation": 0.3}, years=40_000)
    assert capital.figure("net", "annual_var", 0.9).predictive == pytest.approx(300)
    for level in RETURN_LEVELS:
        for view in ("gross", "net"):
            for column, quantity in ((view, "annual_tvar"), (f"{view}_var", "annual_var")):
                shares = [getattr(row, column) for row in capital.allocation if row.at == level]
                assert sum(shares) == pytest.approx(capital.figure(view, quantity, level).predictive)


def test_what_exists_follows_from_the_formula_and_not_from_the_years():
    book = book_loss(source_of(severity_of(("pareto", 10.0, 0.95)), 3), source_of(PARETO, 3))
    quota = {"quota_share": {"name": "quota", "share": 0.5}}
    capital = capital_of(book, [{"tower": TOWER}, quota], years=20_000)
    assert [one.expected_recovery is None for one in capital.treaties] == [False, False, True]
    for view in ("gross", "net"):
        assert capital.figure(view, "annual_mean").absent["value"] == "infinite"
        assert np.isnan(figures(capital, view, "annual_tvar")).all()
        assert (figures(capital, view, "annual_var") > 0).all()
    passed_on = capital_of(
        book, [{"quota_share": {"name": "all", "share": 1}, "segments": ["a"]}], years=20_000
    )
    assert passed_on.figure("net", "annual_mean").predictive == pytest.approx(3 * 10 / 1.5)


@pytest.mark.parametrize(
    ("copula", "joint"),
    [({"copula": "gaussian"}, 0.092), ({"copula": "t", "df": 4}, 0.249), ({"copula": "gumbel"}, 0.354)],
)
def test_years_have_the_stated_rank_correlation_and_the_copulas_joint_tail(copula, joint):
    """`joint` is P(one's 1-in-100 year | the other's), by SciPy's distribution functions and Gumbel's."""
    book = book_loss(source_of(PARETO, 20, spread=0.1), source_of(TARIFF, 30, 0.1, spread=0.1, seed=1))
    years = capital_of(book, dependence=copula | {"rank_correlation": 0.4}, years=160_000).year_losses.gross
    assert stats.spearmanr(*years).statistic == pytest.approx(0.4, abs=0.01)
    worst = years > np.quantile(years, 0.99, axis=1, keepdims=True)
    assert worst[1, worst[0]].mean() == pytest.approx(joint, abs=0.04)


@pytest.mark.parametrize("copula", [{"copula": "gaussian"}, {"copula": "t", "df": 1}, {"copula": "gumbel"}])
@pytest.mark.parametrize("spearman", [0, 0.8, 1])
def test_every_copula_covers_its_whole_range(copula, spearman):
    stated = Dependence(rank_correlation=spearman, **copula)
    sample = Copula(stated, stated.table(3, int)).sample(40_000, np.random.default_rng(0))
    assert stats.spearmanr(sample[0], sample[2]).statistic == pytest.approx(spearman, abs=0.025)


def test_claims_move_with_their_years_and_full_dependence_adds_the_vars():
    book = book_loss(source_of(PARETO, 4), source_of(PARETO, 6))
    capital = capital_of(book, [{"tower": TOWER}], {"rank_correlation": 1}, years=160_000, large_claims=True)
    worst, (ends,) = (
        capital.figure("gross", "annual_var", 0.995),
        [one for one in capital.ranges if one.at == 0.995],
    )
    assert ends.independent < worst.predictive == pytest.approx(ends.comonotonic, abs=4 * worst.mc_error)
    large = capital.year_losses.large_claims.group_by("year", "segment").agg(large=pl.col("gross").sum())
    assert (
        large.join(capital.year_losses.frame(), ["year", "segment"])
        .select((pl.col("large") <= pl.col("gross") + 1e-9).all())
        .item()
    )


def test_years_are_added_until_the_error_is_reached_and_a_seed_repeats_them():
    book = book_loss(source_of(PARETO, 20))
    rough, fine, again = (capital_of(book, error=error) for error in (0.02, 0.002, 0.002))
    assert rough.years < fine.years and fine.simulation_error < 0.003
    assert fine == again


def test_a_layer_that_a_million_claims_reach_is_not_simulated():
    with pytest.raises(TooManyClaims):
        capital_of(
            book_loss(source_of(PARETO, 1e6)), [{"tower": [{"name": "x", "attachment": 0, "limit": 1}]}]
        )


@pytest.mark.slow
@pytest.mark.parametrize("spread", [0, 0.1])
def test_the_stated_errors_match_the_scatter_over_seeds(spread):
    """Each seed has its own posterior draws and its own years. 30 give a scatter to within 13%."""
    found = []
    for seed in range(30):
        book = book_loss(source_of(severity_of(("pareto", 10.0, 3.0)), 20, 0.05, spread, seed))
        capital = capital_of(book, [{"tower": TOWER}], seed=seed, years=40_000)
        chosen = [
            capital.figure(view, name, 0.995)
            for view in ("gross", "net")
            for name in ("annual_var", "annual_tvar")
        ]
        found.append([(one.predictive, one.mc_error) for one in chosen])
        found[-1] += [(one.expected_recovery, one.mc_error) for one in capital.treaties]
    values, errors = np.transpose(found)
    assert values.std(axis=1, ddof=1) / np.sqrt((errors**2).mean(axis=1)) == pytest.approx(1, abs=0.45)
