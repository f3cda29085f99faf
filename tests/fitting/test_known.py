"""A config whose model has every parameter fixed."""

import numpy as np
import pytest
from scipy import stats

from lossmodel import InputError, write_report
from tests.support import results_of

CURVE = stats.lognorm(1.2, scale=3000)
FIXED = {"family": "lognormal", "priors": {"median": {"fixed": 3000}, "sigma": {"fixed": 1.2}}}
MODELS = {"known": {"components": [FIXED]}}
LOSSES = CURVE.rvs(600, random_state=0)


def test_every_segment_is_priced_on_the_curve_with_its_own_frequency(tmp_path):
    columns = {"loss": LOSSES, "year": np.arange(600) % 5 + 2022, "line": np.repeat([*"abc"], 200)}
    results = results_of(columns, {"date": "year", "segment": "line", "trend": {"rate": 0}}, models=MODELS)
    for segment, losses in zip(results.segments, np.split(LOSSES, 3), strict=True):
        fit, var = segment.fit(), segment.fit().estimate("var", 0.99)
        assert (var.low, var.high, var.predictive) == pytest.approx([CURVE.ppf(0.99)] * 3, rel=1e-3)
        assert fit.log_likelihood == pytest.approx(CURVE.logpdf(losses).sum())
        assert fit.estimate("annual_mean").value == pytest.approx(40 * CURVE.mean(), rel=0.03)
    write_report(results, tmp_path)


def test_an_opinion_that_could_not_move_it_is_refused():
    with pytest.raises(InputError, match="every parameter fixed"):
        results_of(LOSSES, models=MODELS, opinions=[{"quantity": "var", "at": 0.99, "between": [4e4, 6e4]}])
