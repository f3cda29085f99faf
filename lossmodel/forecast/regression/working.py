"""The regression's own distribution of claim size, for what is needed before any candidate is fitted."""

from dataclasses import dataclass

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.config.statements import Opinion
from lossmodel.forecast.regression.residuals import Residuals
from lossmodel.severity.bent import Bend

FACTORS = np.linspace(-5, 5, 201)  # logs of those that may stand in for a mix
RISKS = 64


@dataclass(frozen=True)
class Working:
    fit: Residuals
    offset: float  # takes a residual to the reference risk in the forecast year
    floor: float
    origin: float
    bend: Bend | None

    def _logs(self, amounts: Floats | float) -> Floats:
        return np.log(np.maximum(np.subtract(amounts, self.origin), 1e-300))

    def _log_reaching(self, logs: Floats, moves: Floats | float) -> Floats:
        return self.fit.log_survival((self.bend.line(logs) if self.bend else logs) - self.offset - moves)

    def reaching(self, amounts: Floats) -> Floats:
        """P(Y >= y) of the reference risk."""
        return np.exp(self._log_reaching(self._logs(amounts), 0))

    def _mix(self, moves: Floats, shares: Floats) -> tuple[Floats, Floats]:
        """Log amounts, less the origin, and the share of these risks' losses that reach each."""
        lowest, ends = (
            self._logs(self.floor),
            self.fit.grid[[0, -1]] + self.offset + [moves.min(), moves.max()],
        )
        ends = self.bend.middle + np.array([-15, 15]) if self.bend else ends
        logs, moves = np.linspace(max(lowest, ends[0]), ends[1], 600), moves[:, None]
        return logs, shares @ np.exp(self._log_reaching(logs, moves) - self._log_reaching(lowest, moves))

    def entries(self, truncation: Floats, moves: Floats, of_risks: Floats) -> Floats:
        """For each claim, the amount that the whole mix reaches as often as its own risk reached its entry.

        `moves` are the claims' own, and `of_risks` the part of those that is not due to time.
        """
        seen = self._log_reaching(self._logs(truncation), moves) - self._log_reaching(
            self._logs(self.floor), moves
        )
        some, levels = slice(None, None, len(seen) // 50_000 + 1), (np.arange(RISKS) + 0.5) / RISKS
        risks = np.quantile(of_risks[some], levels, weights=np.exp(-seen[some]), method="inverted_cdf")
        logs, reaching = self._mix(risks, np.full(RISKS, 1 / RISKS))
        found = self.origin + np.exp(np.interp(-seen, -np.log(reaching + 1e-300), logs))
        return np.where(truncation > self.floor, np.maximum(found, self.floor), self.floor)

    def stand_in(self, opinion: Opinion, moves: Floats, shares: Floats) -> float:
        """The factor on the reference risk that gives the opinion's figure the value that the mix does."""
        assert opinion.at is not None
        logs, mix = self._mix(moves, shares)
        place = (
            np.searchsorted(-mix, opinion.at - 1)
            if opinion.quantity == "var"
            else np.searchsorted(logs, self._logs(opinion.at))
        )
        # Beyond the few largest claims, the factor is taken as it is there.
        place = np.clip(place, 1, max(int(np.searchsorted(-mix, -5 / len(self.fit.scores))) - 1, 1))
        weights = (
            np.exp(logs) * (logs <= logs[place])
            if opinion.quantity == "limited_mean"
            else logs == logs[place]
        )
        shifts = FACTORS[:, None]
        each = np.exp(
            self._log_reaching(logs - shifts, 0) - self._log_reaching(self._logs(self.floor) - shifts, 0)
        )
        # Under truncation the figure need not rise with the factor everywhere, so the nearest match is taken.
        gaps = np.log(each @ weights / (mix @ weights) + 1e-300)
        crossings = np.flatnonzero(gaps[:-1] * gaps[1:] <= 0)
        if not len(crossings):
            return float(np.exp(shares @ moves))
        k = crossings[np.abs(FACTORS[crossings] - shares @ moves).argmin()]
        return float(np.exp(FACTORS[k] + (FACTORS[1] - FACTORS[0]) * gaps[k] / (gaps[k] - gaps[k + 1] or 1)))
