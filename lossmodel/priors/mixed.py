"""An opinion of a mix of risks, which is not the reference risk that a candidate describes."""

import numpy as np

from lossmodel.config.statements import Opinion
from lossmodel.severity.base import Severity
from lossmodel.severity.scaled import Scaled


class OpinionOfMix(Opinion):
    """One risk stands in for the mix: that which has the same value of this figure."""

    factor: float
    reached: float | None

    def subject(self, reference: Severity) -> Severity:
        return Scaled(reference, np.full(len(reference), self.factor), None, self.reached)
