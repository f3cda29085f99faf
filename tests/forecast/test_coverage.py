import numpy as np
import polars as pl
import pytest
from scipy import stats

from lossmodel import analyse
from lossmodel.config import config_from

BOOKS, RATE, INFLATION = 100, 80, 1.05
TRUE = stats.lognorm(1.3, scale=2000)  # in the money of 2020


def covers(seed):
    """Whether the 90% interval holds the true yearly cost of the losses above the book's floor."""
    rng = np.random.default_rng(seed)
    years = np.repeat(np.arange(2013, 2021), rng.poisson(RATE, 8))
    losses = TRUE.rvs(len(years), rng) / INFLATION ** (2020 - years)
    deductibles, limits = rng.choice([250, 1000, 2500], len(years)), rng.choice([2e4, 1e5], len(years))
    columns = {"loss": np.minimum(losses, limits), "year": years, "deductible": deductibles, "limit": limits}
    terms = {"date": "year", "deductible": "deductible", "basis": "ground_up", "limit": "limit"}
    settings = {
        "claims": {"amount": "loss", **terms, "trend": {"rate": "5%", "to": 2020}},
        "experience": {"from": 2013, "to": 2020},
        "forecast": {"frequency": "constant"},
        "models": {"lognormal": {"components": [{"family": "lognormal"}]}},
        "seed": seed,
    }
    (segment,) = analyse(config_from(settings), pl.DataFrame(columns).filter(losses > deductibles)).segments
    cost = segment.money.headline.loss_cost
    return cost.low < RATE * TRUE.expect(lb=segment.floor) < cost.high


@pytest.mark.slow
def test_intervals_cover_the_yearly_loss_cost_under_deductibles_limits_and_inflation():
    covered = sum(map(covers, range(BOOKS)))
    print(f"{covered} of {BOOKS} intervals cover the truth")
    assert 82 <= covered <= 97
