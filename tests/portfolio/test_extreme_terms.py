"""Terms under which every loss is paid the same amount, or nothing."""

import numpy as np
import pytest
from scipy import stats

from lossmodel import InputError
from tests.support import codes, model_of, results_of

CLAIMS = {"loss": 1000 + np.random.default_rng(0).gamma(4, 100, 500), "year": np.arange(500) % 5 + 2022}


def priced(claims=None, **terms):
    settings = {"models": {"gamma": model_of("gamma")}, "forecast": {"frequency": "constant", **terms}}
    return results_of(CLAIMS, {"date": "year", "threshold": 1000, **(claims or {})}, **settings).segments[0]


def test_a_limit_under_the_threshold_makes_the_year_a_count():
    year = priced(limit=500).fit().estimate("insured_annual_var", 0.995)
    assert year.value == pytest.approx(500 * stats.poisson(100).ppf(0.995), rel=0.02)


def test_a_deductible_that_no_loss_reaches_leaves_nothing_to_pay():
    segment = priced(deductible=1e6)
    assert "pricing_failed" not in codes(segment.findings)
    assert segment.fit().estimate("insured_annual_mean").value == 0


def test_a_ground_up_limit_under_the_deductible_is_refused():
    with pytest.raises(InputError, match=r"forecast\.limit"):
        priced({"deductible": 100, "basis": "ground_up"}, deductible=5000, limit=4000)
