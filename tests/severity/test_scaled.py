import numpy as np
import pytest
from scipy import integrate, stats

from lossmodel.severity.bent import Bend
from lossmodel.severity.scaled import Scaled
from lossmodel.severity.tabulated import Tabulated
from tests.support import severity_of

FACTORS, SHARES = np.array([[0.5, 1.0, 3.0]]), np.array([[0.2, 0.5, 0.3]])
AMOUNTS = np.array([600.0, 1000, 5000, 1e5])
RISKS = stats.lognorm(1.2, scale=1000 * FACTORS.T)


@pytest.mark.parametrize("tabulated", [False, True])
def test_a_mix_is_of_risks_that_each_reach_the_floor(tabulated):
    base = severity_of(("lognormal", 1000, 1.2), floor=100)
    mix = Scaled(Tabulated.of(base) if tabulated else base, FACTORS, SHARES, reached=500.0)

    def survival(x):
        return SHARES[0] @ (RISKS.sf(x) / RISKS.sf(500))

    close = {"rel": 3e-4 if tabulated else 1e-7}
    assert mix.reaching(AMOUNTS)[0] == pytest.approx(survival(AMOUNTS), **close)
    assert survival(mix.var(0.99)) == pytest.approx(0.01, **close)
    assert mix.layer(2000, 9000) == pytest.approx(
        integrate.quad(lambda x: survival(x)[0], 2000, 9000)[0], **close
    )
    assert mix.mean() == pytest.approx(
        500 + integrate.quad(lambda x: survival(x)[0], 500, np.inf)[0], **close
    )
    density = SHARES[0] @ (RISKS.pdf(AMOUNTS) / RISKS.sf(500))
    assert np.exp(mix.log_density(AMOUNTS)[0]) == pytest.approx(density, rel=10 * close["rel"])


def test_scaling_the_excess_leaves_the_floor_and_the_tariffs():
    base = severity_of(("lognormal", 1000, 1.2), weights=[0.7, 0.3], floor=500, masses=[1204])
    scaled = Scaled(base, np.array([2.0]))
    smooth = stats.lognorm(1.2, scale=1000).expect(lb=500, conditional=True)
    assert scaled.mean() == pytest.approx(0.7 * (500 + 2 * (smooth - 500)) + 0.3 * 1204)
    assert (scaled.floor, scaled.var(0.3)) == (500, 1204)


@pytest.mark.parametrize("alpha", [0.7, 1.05, 3.0])
def test_a_table_follows_a_narrow_body_and_a_heavy_tail(alpha):
    base = severity_of(("gamma", 1000, 150), ("pareto", 5000, alpha), weights=[0.8, 0.1, 0.1], masses=[50])
    table, amounts = Tabulated.of(base), np.geomspace(1, 1e7, 300)
    assert table.reaching(amounts) == pytest.approx(base.reaching(amounts), rel=5e-4)
    for ends in ((0, 900), (1e4, 1e6), (1e7, 2e7), (1000, np.inf)):
        assert table.layer(*ends) == pytest.approx(base.layer(*ends), rel=5e-4)
    assert table.var(0.995) == pytest.approx(base.var(0.995), rel=5e-4) and table.tail_index() == alpha


def test_a_bent_mix_has_the_figures_of_its_moved_claims():
    bend, moves = Bend(np.log(2000), 1.8), np.log(FACTORS)
    mix = bend.mixed(Tabulated.of(severity_of(("pareto", 1000, 3.0))), moves, SHARES)
    claims = stats.lomax(3, scale=1000).ppf((np.arange(200_000) + 0.5) / 200_000)
    moved = np.array([bend.moved(claims, move) for move in moves[0]])
    assert bend.moved(moved[0], -moves[0, 0]) == pytest.approx(claims, rel=1e-4)
    assert mix.reaching(AMOUNTS[:3])[0] == pytest.approx(
        SHARES[0] @ (moved[..., None] > AMOUNTS[:3]).mean(1), 2e-3
    )
    assert mix.mean() == pytest.approx(SHARES[0] @ moved.mean(axis=1), rel=2e-3)
    assert mix.tail_index() == 3
