import numpy as np
import pytest
from scipy import stats

from lossmodel.priors.distributions import Part

CASES = [
    (Part("Normal", {"mu": 3, "sigma": 2}), stats.norm(3, 2)),
    (Part("LogNormal", {"mu": 1, "sigma": 0.7}), stats.lognorm(0.7, scale=np.e)),
    (Part("Gamma", {"alpha": 2.5, "beta": 4}), stats.gamma(2.5, scale=0.25)),
    (Part("Gamma", {"alpha": 1, "beta": 4}), stats.expon(scale=0.25)),
    (Part("StudentT", {"nu": 3, "mu": 1, "sigma": 5}), stats.t(3, 1, 5)),
    (Part("Uniform", {"lower": 0.5, "upper": 4}), stats.uniform(0.5, 3.5)),
    (Part("Beta", {"alpha": 0.6, "beta": 7}), stats.beta(0.6, 7)),
]


@pytest.mark.parametrize(("part", "peer"), CASES)
def test_each_form_is_scipys(part, peer):
    levels = np.array([0, 1e-9, 0.01, 0.5, 0.8, 1])
    x = np.array([-2, 0, 0.01, 0.4, 0.99, 3, 4, 30])
    asked = {"support": (), "mean": (), "std": (), "logpdf": (x,), "cdf": (x,), "sf": (x,)}
    for method, values in (asked | {"ppf": (levels,), "isf": (levels,)}).items():
        assert part.ask(method, *values) == pytest.approx(getattr(peer, method)(*values), rel=1e-9), method
