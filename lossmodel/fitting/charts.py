"""The numbers behind the plots of claim sizes: a few hundred points, however many claims there are."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from lossmodel.arrays import Floats, Ints
from lossmodel.fitting.pareto_tail import Exceedances, threshold_leaving
from lossmodel.fitting.summary import ClaimSummary
from lossmodel.results.charts import Curve
from lossmodel.severity.base import Severity
from lossmodel.severity.mixture import Mixture

DRAWS = 200
LARGEST = 25  # claims that each get a point of their own
BAND = (0.05, 0.95)


@dataclass(frozen=True)
class KaplanMeier:
    """The claims' own survival function, with late entry at deductibles and censoring at limits."""

    amounts: Floats  # the distinct uncensored losses, rising
    reaching: Floats  # P(X >= amount), and last P(X > the largest)

    @classmethod
    def of(cls, summary: ClaimSummary, severity: Severity) -> Self:
        exact, censored, late = summary.sums
        places = np.searchsorted(exact.values, summary.masses.values)
        amounts = np.insert(exact.values, places, summary.masses.values)
        counts = np.insert(exact.counts, places, summary.masses.counts)
        # At risk at x: the claims of at least x, less those that enter above x. A claim censored at x itself
        # may be x or more, so it says nothing of the probability of x.
        change = counts.copy()
        for others, sign in ((censored, 1), (late, -1)):
            last = np.searchsorted(amounts, others.values) - 1
            np.add.at(change, last[last >= 0], sign * others.counts[last >= 0])
        passing = 1 - counts / np.cumsum(change[::-1])[::-1]
        reaching = np.concatenate([[1.0], np.cumprod(passing)])
        # Where every claim at risk ends before the next one enters, the claims cannot say how the two groups
        # compare, and the product would stay at zero. The model bridges the gap.
        gaps = np.flatnonzero(passing[:-1] == 0) + 1
        if len(gaps):
            entries = late.values[np.searchsorted(late.values, amounts[gaps - 1], side="right")]
            bridges = np.exp(severity.log_survival(np.nextafter(entries, -np.inf))).mean(axis=0)
            for start, end, bridge in zip(gaps, [*gaps[1:], len(passing)], bridges, strict=True):
                steps = np.concatenate([[1.0], np.cumprod(passing[start:end])])
                reaching[start : end + 1] = min(max(bridge, 1e-30), reaching[start - 1]) * steps
        return cls(amounts, reaching)

    def at_least(self, x: Floats) -> Floats:
        return self.reaching[np.searchsorted(self.amounts, x)]

    def mean_excess(self, places: Ints, cap: float) -> Floats:
        """E[min(X, cap) - u | X > u], for u the amounts at these rising places."""
        areas = np.add.reduceat(np.diff(self.amounts, append=cap) * self.reaching[1:], places)
        return np.cumsum(areas[::-1])[::-1] / self.reaching[places + 1]


def _rounded(values: Floats, digits: int) -> list:
    return [float(f"{value:.{digits}g}") for value in values.tolist()]


def _curve(name: str, x: Floats, y: Floats) -> Curve:
    return Curve(name=name, x=_rounded(x, 7), y=_rounded(y, 5))


def _banded(name: str, x: Floats, centre: Floats, draws: Floats) -> Curve:
    low, high = np.quantile(draws, BAND, axis=0)
    return Curve(
        name=name, x=_rounded(x, 7), y=_rounded(centre, 5), low=_rounded(low, 4), high=_rounded(high, 4)
    )


@dataclass(frozen=True)
class _Charts:
    summary: ClaimSummary
    severity: Severity
    mixture: Mixture  # whose components are drawn
    claims: KaplanMeier
    largest: float  # censored or not

    @property
    def on_logs(self) -> bool:
        return bool(np.isfinite(self.summary.floor) and self.claims.amounts[0] > 0)

    def spaced(self, low: float, high: float, count: int) -> Floats:
        return np.geomspace(low, high, count) if self.on_logs else np.linspace(low, high, count)

    def shown(self) -> Ints:
        """The claims to draw: the largest, and the rest spread along both axes."""
        amounts, reaching = self.claims.amounts, self.claims.reaching[:-1]
        by_size = np.searchsorted(amounts, self.spaced(self.summary.quantile_grid[2], amounts[-1], 50))
        by_probability = len(amounts) - 1 - np.searchsorted(reaching[::-1], np.geomspace(reaching[-1], 1, 30))
        top = np.arange(len(amounts) - LARGEST, len(amounts))
        return np.unique(np.clip(np.concatenate([by_size, by_probability, top]), 0, len(amounts) - 1))

    def survival(self) -> dict[str, list[Curve]]:
        """The survival curves, and the QQ plot, which is the same curves read from the other axis."""
        places, masses = self.shown(), self.severity.masses
        amounts, low, high = self.claims.amounts[places], self.claims.amounts[places[0]], self.largest
        end = high * (high / low) ** 0.06 if self.on_logs else high + 0.06 * (high - low)
        steps = np.concatenate([masses, np.nextafter(masses, -np.inf)])
        x = np.union1d(np.append(self.spaced(low, end, 50), self.summary.quantile_grid[25::50]), steps)
        each = np.exp(self.severity.log_survival(x))
        survival = [
            _curve("Claims (Kaplan-Meier)", amounts, self.claims.reaching[places]),
            _banded("Model, with 90% band", x, each.mean(axis=0), each),
        ]
        middles = (self.claims.reaching[places] + self.claims.reaching[places + 1]) / 2
        expected = self._quantiles(x, each.mean(axis=0), middles)
        known = np.isfinite(expected)
        return {"survival": survival, "qq": [_curve("Claims", expected[known], amounts[known])]}

    def _quantiles(self, x: Floats, survival: Floats, probabilities: Floats) -> Floats:
        """Predictive quantiles, interpolated in a grid that is first widened far beyond the claims."""
        reach, floor = np.geomspace(1e-2, 1e6, 32), self.summary.floor
        below = floor + (x[0] - floor) / (1 + reach) if self.on_logs else x[0] - np.ptp(x) * reach
        outer = np.concatenate([below[::-1], x[-1] + np.ptp(x) * reach])
        beyond = np.exp(self.severity.log_survival(outer)).mean(axis=0)
        grid, above = (
            np.insert(ends, len(reach), middle) for ends, middle in ((outer, x), (beyond, survival))
        )
        odds = np.maximum.accumulate(-special.logit(np.clip(np.nan_to_num(above), 1e-300, 1 - 1e-16)))
        line = np.log(grid) if self.on_logs else grid
        found = np.interp(-special.logit(probabilities), odds, line, left=np.nan, right=np.nan)
        return np.exp(found) if self.on_logs else found

    def density(self) -> dict[str, list[Curve]]:
        """Per unit of log amount where amounts are positive, so that areas on a log axis are shares."""
        quantile_grid = self.summary.quantile_grid
        low, high = (
            (quantile_grid[2], quantile_grid[-1]) if self.on_logs else (quantile_grid[5], quantile_grid[-6])
        )
        low, high = (low, high) if low < high else (quantile_grid[0], quantile_grid[-1])
        x = np.union1d(self.spaced(low, high, 90), np.clip(quantile_grid[20::40], low, high))
        logs = np.array([self._component(k, x) for k in range(len(self.mixture.families))])
        parts = np.exp(logs) * (x if self.on_logs else 1)
        edges = self.spaced(low, high, int(np.clip(2 * len(self.summary.sums.exact) ** (1 / 3), 5, 48)) + 1)
        bars = self._shares(edges) / np.diff(np.log(edges) if self.on_logs else edges)
        model = np.exp(self.severity.log_density(x)).mean(axis=0) * (x if self.on_logs else 1)
        curves = [_curve("Claims", edges, np.append(bars, bars[-1])), _curve("Model", x, model)]
        if len(parts) == 1:
            return {"density": curves}
        owned = special.softmax(logs, axis=0)
        return {
            "density": [*curves, *(_curve(f"components.{k}", x, part) for k, part in enumerate(parts))],
            "ownership": [_curve(f"components.{k}", x, np.round(part, 4)) for k, part in enumerate(owned)],
        }

    def _component(self, k: int, x: Floats) -> Floats:
        """The log of the posterior mean of its weight times its density."""
        whole = self.mixture
        alone = Mixture(
            whole.families[k : k + 1],
            whole.parameters[:, k : k + 1].copy(),
            np.ones((len(whole), 1)),
            whole.floor,
        )
        logs = np.nan_to_num(alone.log_density(x), nan=-1e300, neginf=-1e300)
        return special.logsumexp(logs, axis=0, b=whole.weights[:, k, None] / len(whole))

    def _shares(self, edges: Floats) -> Floats:
        """The claims' share in each bin, less the point masses, which have no density."""
        closed = np.append(edges[:-1], np.nextafter(edges[-1], np.inf))
        masses = self.severity.masses
        on_masses = self.claims.at_least(masses) - self.claims.at_least(np.nextafter(masses, np.inf))
        return np.maximum(
            -np.diff(self.claims.at_least(closed)) - np.histogram(masses, closed, weights=on_masses)[0], 0
        )

    def tail_index(self) -> dict[str, list[Curve]]:
        """Hill's estimate of the Pareto shape, and the generalised Pareto's, by threshold."""
        if not self.on_logs or not (ladder := Exceedances.ladder(self.summary)):
            return {}
        exact, censored, late = self.summary.fine
        x = np.unique(threshold_leaving(exact, np.geomspace(4, exact.counts.sum() / 2, 30)))
        # Maximum likelihood for a Pareto above x, with censoring and late entry.
        logs = [
            np.log(np.maximum(part.values / x[:, None], 1)) @ part.counts for part in (exact, censored, late)
        ]
        count = (exact.values > x[:, None]) @ exact.counts
        total = logs[0] + logs[1] - logs[2]
        ends = total / special.gammaincinv(count, np.array(BAND)[::-1, None])
        hill = Curve(
            name="Claims, with 90% band",
            x=_rounded(x, 7),
            y=_rounded(total / count, 4),
            low=_rounded(ends[0], 4),
            high=_rounded(ends[1], 4),
        )
        grids = [claims.posterior(np.zeros_like) for claims in ladder]
        shapes = np.array([grid.draw(DRAWS, np.random.default_rng(0))[:, 0] for grid in grids]).T
        thresholds = np.array([claims.threshold for claims in ladder])
        stability = _banded("Claims, with 90% band", thresholds, np.median(shapes, axis=0), shapes)
        return {"hill": [hill], "threshold_stability": [stability]}

    def mean_excess(self) -> dict[str, list[Curve]]:
        """With claims capped at the largest: that is finite for any tail, and known despite censoring."""
        amounts = self.claims.amounts
        last = max(len(amounts) - 5, len(amounts) // 2)  # an average of fewer claims is only noise
        sizes = np.linspace(self.summary.quantile_grid[2], amounts[last], 24)
        places = np.unique(np.minimum(np.searchsorted(amounts, sizes), last))
        severity, x = self.severity.thinned(DRAWS // 2), amounts[places]
        excess = np.column_stack([severity.layer(size, self.largest) for size in x])
        above = np.exp(severity.log_survival(x))
        model = _banded("Model, with 90% band", x, excess.mean(axis=0) / above.mean(axis=0), excess / above)
        return {"mean_excess": [_curve("Claims", x, self.claims.mean_excess(places, self.largest)), model]}


@np.errstate(all="ignore")  # densities underflow far from their component
def claim_charts(summary: ClaimSummary, posterior: Severity, mixture: Mixture) -> dict[str, list[Curve]]:
    """The claims' curve comes first in each chart, then the model's, then the components'."""
    severity = posterior.thinned(DRAWS)
    claims = KaplanMeier.of(summary, severity)
    charts = _Charts(
        summary,
        severity,
        mixture.thinned(DRAWS),
        claims,
        float(summary.sums.censored.values.max(initial=claims.amounts[-1])),
    )
    return charts.density() | charts.survival() | charts.mean_excess() | charts.tail_index()
