"""The number of claims in a year."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from lossmodel.arrays import Floats, Ints


@dataclass(frozen=True)
class Counts:
    """Negative binomial for each draw, with variance mean + contagion * mean^2. No contagion is Poisson."""

    mean: Floats
    contagion: Floats

    def __len__(self) -> int:
        return len(self.mean)

    def take(self, draws: Ints) -> "Counts":
        return Counts(self.mean[draws], self.contagion[draws])

    def log_generating(self, change: Any) -> Any:
        """log E[(1 + change)^N], for real or complex values whose first axis is the draws."""
        mean, contagion = (part.reshape(-1, *[1] * (change.ndim - 1)) for part in (self.mean, self.contagion))
        if not self.contagion.any():
            return mean * change
        contagion = np.maximum(contagion, 1e-12)
        return special.log1p(-contagion * mean * change) * (-1 / contagion)

    def probability_of_any(self, share: Floats) -> Floats:
        """The probability of at least one claim of a kind that makes up this share of all."""
        return -np.expm1(self.log_generating(-share))
