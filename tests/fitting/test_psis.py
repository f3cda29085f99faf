import numpy as np
import pytest
from arviz_stats.base import array_stats

from lossmodel.fitting.psis import smoothed


@pytest.mark.parametrize("draws", [100, 2048])
def test_the_weights_and_pareto_k_are_arvizs(draws):
    log_ratios = np.random.default_rng(0).exponential(np.array([[0.1], [0.5], [0.9], [2]]), (4, draws))
    for ours, theirs in zip(smoothed(log_ratios), array_stats.psislw(-log_ratios), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-8)


def test_equal_ratios_are_reliable_and_too_few_are_not():
    log_weights, k = smoothed(np.full(100, 3.0))
    assert np.exp(log_weights) == pytest.approx(0.01) and k == 0
    assert smoothed(np.arange(10.0))[1] == np.inf
