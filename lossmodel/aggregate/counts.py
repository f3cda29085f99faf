"""The number of claims in a year."""

from dataclasses import dataclass
from typing import Any

import numpy as np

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
        if not np.iscomplexobj(change):
            return np.log1p(-contagion * mean * change) * (-1 / contagion)
        # log(1 + a + bi) from real functions, which NumPy takes several at once.
        a, b, found = -contagion * mean * change.real, -contagion * mean * change.imag, np.empty_like(change)
        np.multiply(np.arctan2(b, 1 + a), -1 / contagion, out=found.imag)
        np.multiply(np.log1p(a * (2 + a) + b * b), -0.5 / contagion, out=found.real)
        return found

    def probability_of_any(self, share: Floats) -> Floats:
        """The probability of at least one claim of a kind that makes up this share of all."""
        return -np.expm1(self.log_generating(-share))
