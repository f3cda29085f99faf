"""Whether only the scale moves: each group of claims should be as spread about the regression as the rest."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from lossmodel.arrays import Floats, Ints
from lossmodel.findings import Finding
from lossmodel.forecast.regression.coding import BLANK
from lossmodel.forecast.regression.fit import Regression
from lossmodel.forecast.regression.residuals import SAMPLE, Residuals
from lossmodel.formatting import amount, listed
from lossmodel.results.size import GroupCheck

LEAST = 30  # claims in a group
FALSE_ALARMS = 0.01  # over all groups together
MATERIAL = 0.1  # in the log of the ratio of spreads
LARGE = 0.1  # the share of claims that count as large


def check_groups(regression: Regression) -> list[GroupCheck]:
    """A score test of each group's spread, less what a move of its location would explain."""
    if (fit := regression.likelihood.residuals) is None or not regression.kinds:
        return []
    line = fit.grid - fit.observed.value.mean()
    spread, shift = -fit.martingale(1 + line * fit.slope, line * fit.hazard), fit.scores
    spread = spread - shift * (spread @ shift) / (shift @ shift)
    spread -= spread.mean()
    information, (large, expected) = float(spread.var()), _large_claims(fit)
    found: list[dict[str, Any]] = []
    for column, labels, codes in _groups(regression):
        sums = [np.bincount(codes, each, len(labels)) for each in (None, spread, large, expected)]
        for label, count, score, actual, wanted in zip(labels, *sums, strict=False):
            if LEAST <= count <= len(codes) - LEAST:
                z = score / np.sqrt(information * count * (1 - count / len(codes)))
                # The score for log sd is about information * (ratio^2 - 1) / 2.
                ratio = np.sqrt(max(1 + 2 * score / (information * count), 0.01))
                fields = {"claims": count, "spread": ratio, "large": actual, "expected_large": wanted}
                found.append(
                    fields | {"column": column, "group": label, "p_value": 2 * special.ndtr(-abs(z))}
                )
    return [
        GroupCheck(
            **one, passes=one["p_value"] > FALSE_ALARMS / len(found) or abs(np.log(one["spread"])) < MATERIAL
        )
        for one in found
    ]


def _large_claims(fit: Residuals) -> tuple[Floats, Floats]:
    """For each claim, whether it is large, and the hazard of that which it ran."""
    start = fit.grid >= np.quantile(fit.observed.value[:: len(fit.scores) // SAMPLE + 1], 1 - LARGE)
    edge = int(start.argmax())
    large = fit.observed.exact & (fit.observed.value >= fit.grid[edge])
    # Given that it was seen, a claim is large and exact with probability (S(edge) - S(limit)) / S(entry).
    entry = fit.grid[:1] if fit.observed.entry is None else fit.observed.entry
    ends = (
        np.maximum(entry, fit.grid[edge]),
        fit.grid[-1:] if fit.observed.limit is None else fit.observed.limit,
    )
    above, beyond = (np.exp(fit.log_survival(end) - fit.log_survival(entry)) for end in ends)
    return large.astype(float), np.broadcast_to((above - beyond).clip(0), large.shape)


def _groups(regression: Regression) -> Iterator[tuple[str, list[str], Ints]]:
    """A category's values, and the thirds of a numeric column."""
    for factor, codes in zip(regression.coding.pooled, regression.design.codes, strict=False):
        yield factor.name, list(factor.labels), codes
    for one in regression.coding.numeric:
        values = np.asarray(regression.sample.values[one.name])[regression.used]
        known = np.isfinite(values) & ((values > 0) | (not one.logged))
        if len(some := (values[known])[:: len(values) // SAMPLE + 1]):
            cuts = np.unique(np.quantile(some, [1 / 3, 2 / 3], method="lower"))
            labels = [
                f"up to {amount(cuts[0])}",
                *(f"{amount(cuts[0])} to {amount(cut)}" for cut in cuts[1:]),
            ]
            codes = np.where(known, sum(values > cut for cut in cuts), len(cuts) + 1)
            yield one.name, [*labels, f"above {amount(cuts[-1])}", BLANK], codes


def check_findings(checks: list[GroupCheck]) -> list[Finding]:
    """The values of a category are cell text, so they stay in the table."""
    failing = [one for one in checks if not one.passes]
    if not failing:
        return []
    ratios, columns = (
        [one.spread or 1.0 for one in failing],
        list(dict.fromkeys(one.column for one in failing)),
    )
    return [
        Finding(
            code="spread_differs",
            level="warning",
            message=f"Claims differ by {listed([repr(name) for name in columns])} in more than scale: in "
            f"{len(failing)} of {len(checks)} groups, the spread of log claim size is up to "
            f"{max(ratios, key=lambda ratio: abs(np.log(ratio))):.2f} times the book's. The figures for one "
            "risk, a band or a changed mix understate the tail of the wider groups.",
            remedy="See the check by group, and make the groups that fail segments of their own.",
        )
    ]
