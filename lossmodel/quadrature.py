"""The normal scores at which an exact posterior is evaluated, with their trapezoid weights.

The trapezoid rule's error falls exponentially for smooth integrands.
"""

import numpy as np
from scipy.special import ndtri

from lossmodel.arrays import Floats


def _probabilities(scores: Floats) -> Floats:
    weights = np.exp(-0.5 * scores**2)
    return weights / weights.sum()


# For one unknown. They reach 30 sd, so that averages that barely exist still converge, and hold the
# 5%, 50% and 95% points, so that a reported interval needs no interpolation.
_STEPS = 0.0075 * np.arange(-400, 401)
SCORES = ndtri(0.95) * np.sinh(_STEPS) / np.sinh(_STEPS[470])
PROBABILITIES = _probabilities(SCORES) * np.cosh(_STEPS)
PROBABILITIES /= PROBABILITIES.sum()

# For a spread (rows) and, given it, a centre (columns).
ROW_SCORES, COLUMN_SCORES = np.linspace(-8, 8, 129), np.linspace(-8, 8, 25)
ROW_PROBABILITIES, COLUMN_PROBABILITIES = _probabilities(ROW_SCORES), _probabilities(COLUMN_SCORES)
