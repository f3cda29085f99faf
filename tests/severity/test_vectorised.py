import numba
import numpy as np

from lossmodel.severity.kernels.vectorised import LEAST, exp_of_negative


@numba.njit(error_model="numpy")
def each(values):
    return np.array([exp_of_negative(value) for value in values])


def test_the_exponential_matches_numpys_to_the_last_bits():
    x = np.append(-np.geomspace(1e-18, -LEAST, 100_000), np.random.default_rng(0).uniform(LEAST, 0, 100_000))
    np.testing.assert_array_max_ulp(each(x), np.exp(x), 3)
    np.testing.assert_equal(each(np.array([0.0, -750, -1e300, -np.inf, np.nan])), [1, 0, 0, 0, np.nan])
