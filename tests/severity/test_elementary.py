import numba
import numpy as np

from lossmodel.severity.families.elementary import LEAST
from lossmodel.severity.kernels.vectorised import exp_of_negative, log_of_positive


def compiled(function):
    return numba.njit(error_model="numpy")(lambda values: np.array([function(value) for value in values]))


def test_the_exponential_matches_numpys_to_the_last_bits():
    x = np.append(-np.geomspace(1e-18, -LEAST, 100_000), np.random.default_rng(0).uniform(LEAST, 0, 100_000))
    each = compiled(exp_of_negative)
    np.testing.assert_array_max_ulp(each(x), np.exp(x), 3)
    np.testing.assert_equal(each(np.array([0.0, -750, -1e300, -np.inf, np.nan])), [1, 0, 0, 0, np.nan])


def test_the_logarithm_matches_numpys_to_the_last_bits():
    near = np.geomspace(1e-16, 0.9, 50_000)
    x, each = (
        np.concatenate([np.geomspace(1e-307, 1e308, 100_000), 1 + near, 1 - near]),
        compiled(log_of_positive),
    )
    np.testing.assert_array_max_ulp(each(x), np.log(x), 3)
    np.testing.assert_equal(each(np.array([1.0, 0, np.inf, np.nan])), [0, -np.inf, np.inf, np.nan])
