import numpy as np
import pytest
from scipy import stats

from lossmodel.claims import Claims
from lossmodel.config.statements import Opinion
from lossmodel.fitting.space import ParameterSpace
from lossmodel.fitting.summary import ClaimSummary
from lossmodel.priors.joint import JointPrior
from tests.support import model_of


@np.errstate(all="ignore")
def test_thirty_opinions_of_one_curve_are_each_reproduced():
    curve, levels = stats.lognorm(1.3, scale=3000), 1 - np.geomspace(0.005, 0.5, 30)
    opinions = [
        Opinion(quantity="var", at=p, between=(curve.ppf(p) / 1.6, curve.ppf(p) * 1.6)) for p in levels
    ]
    space = ParameterSpace(model_of("lognormal"), ClaimSummary.of(Claims.of(curve.rvs(200, random_state=0))))
    median, sigma, _ = (
        space.severity(JointPrior.of(space, opinions, np.random.default_rng(0)).positions).parameters[:, 0].T
    )
    for opinion in opinions:
        var = stats.lognorm.ppf(opinion.at, sigma, scale=median)
        assert [(var < end).mean() for end in opinion.between] == pytest.approx([0.05, 0.95], abs=0.02)
