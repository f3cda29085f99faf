import numpy as np
import pytest

from lossmodel.fitting.tail_check import STEPS, _amount_probabilities


def panjer(rates, top):
    """A compound Poisson distribution function, where `rates[n]` counts claims of n + 1 steps."""
    probabilities, weighted = [np.exp(-rates.sum())], rates * np.arange(1, STEPS + 1)
    for total in range(1, top + 1):
        earlier = probabilities[: -STEPS - 1 : -1]
        probabilities.append(weighted[: len(earlier)] @ earlier / total)
    return np.cumsum(probabilities)


@pytest.mark.parametrize(("claims", "actual"), [(0.3, 0), (2, 1), (4, 40), (45, 500), (45, 20), (5, 900)])
def test_a_layers_total_follows_panjers_recursion(claims, actual):
    """One draw expects far more claims than the others, and must not wrap round onto them."""
    reaching = np.outer(claims * np.array([0.7, 1, 1.3, 9]), np.linspace(1, 0.4, STEPS))
    below = np.mean([panjer(-np.diff(row, append=0), actual) for row in reaching], axis=0)
    expected = below[actual], 1 - below[actual - 1] if actual else 1
    assert _amount_probabilities(reaching, actual) == pytest.approx(expected, abs=1e-7)
