import numpy as np
import pytest

from lossmodel.aggregate.measures import RETURN_LEVELS, total_of
from lossmodel.aggregate.sample import DrawSample
from tests.reinsurance.books import source_of
from tests.support import severity_of

MIXTURE = severity_of(("gamma", 2.0, 3.0), ("student_t", 9.0, 4.0, 2.5), weights=[0.8, 0.2], floor=1.0)


@pytest.mark.parametrize(
    "sources",
    [
        [(severity_of(("pareto", 1.0, 2.0)), 10, 0.05, 0.2)],
        [(severity_of(("lognormal", 1000.0, 1.2)), 5000, 0.003, 0.03)],
        [(MIXTURE, 200, 0.02, 0.1), (severity_of(("burr", 30.0, 1.5, 2.5)), 0.3, 0, 0.2)],
    ],
    ids=["heavy", "many claims", "two segments"],
)
@np.errstate(all="ignore")
def test_the_sample_gives_the_figures_of_all_draws(sources):
    sources = [source_of(*source, seed=seed, draws=1024) for seed, source in enumerate(sources)]
    few, every = (total_of(sources, DrawSample.of(sources, size), RETURN_LEVELS) for size in (256, 1024))
    assert (few.draws, every.draws) == (256, 1024)
    # Sampling costs less than the error that all draws have anyway.
    assert (np.abs(few.predictive[0] - every.predictive[0]) < every.predictive_error[0]).all()
    assert few.predictive_error[0] == pytest.approx(every.predictive_error[0], rel=0.3)
    logs = [np.log(found.each.draws[:, 0]) for found in (few, every)]
    gaps = np.subtract(*(np.quantile(one, [0.05, 0.5, 0.95], axis=0) for one in logs)) / logs[1].std(axis=0)
    assert np.abs(gaps).max() < 0.2  # the 5% point of 1,024 draws has an error of 0.07
    assert (np.isinf(few.each.draws[:, 1]) == np.isinf(every.each.draws[:, 1])).all()


@np.errstate(all="ignore")
def test_the_error_of_the_predictive_var_matches_its_scatter_over_posterior_samples():
    found = []
    for seed in range(30):
        sources = [source_of(severity_of(("pareto", 1.0, 2.5)), 20, 0.02, 0.15, seed)]
        tails = total_of(sources, DrawSample.of(sources), [0.995])
        found.append([tails.predictive[0, 0], tails.predictive_error[0, 0]])
    values, errors = np.transpose(found)
    assert values.std(ddof=1) / errors.mean() == pytest.approx(1, abs=0.4)  # three standard errors
