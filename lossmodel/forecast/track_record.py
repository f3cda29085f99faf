"""Judges forecasts of past years: against what happened, and against a spreadsheet's rules of thumb."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from lossmodel.arrays import Floats
from lossmodel.findings import Finding
from lossmodel.formatting import percent
from lossmodel.results.forecast import BacktestYear, Outcome, Rule, TrackRecord

LEVELS = np.arange(1, 20) / 20  # of the pinball loss
SIGNIFICANT = 0.01
FAR = 0.01  # beyond this probability, simulated years are too few to place an outcome
IMMATERIAL = 0.02  # a miss of this share counts for one sd at most, however large the book
WORST = 5.0  # the largest normal score that one year counts for


def outcome(actual: float, simulated: Floats) -> dict[str, float]:
    """The fields of an `Outcome`."""
    low, median, high = np.quantile(simulated, [0.05, 0.5, 0.95], method="inverted_cdf")
    percentile = (np.mean(simulated < actual) + np.mean(simulated <= actual)) / 2
    if not FAR <= percentile <= 1 - FAR:
        # Carry the normal score on, in proportion to the distance on the log scale.
        edge = FAR if percentile < FAR else 1 - FAR
        with np.errstate(all="ignore"):
            distance = np.log(actual / median) / np.log(np.quantile(simulated, edge) / median)
        score = special.ndtri(edge) * (max(distance, 1) if np.isfinite(distance) else 1)
        percentile = special.ndtr(score.clip(-WORST, WORST))
    return {"actual": actual, "median": median, "low": low, "high": high, "percentile": percentile}


def pinball(quantiles: Floats, actual: float) -> float:
    """The mean pinball loss of quantiles at `LEVELS`, which is about half the CRPS."""
    return float(np.maximum(LEVELS * (actual - quantiles), (LEVELS - 1) * (actual - quantiles)).mean())


def student_t(design: Floats, values: Floats) -> Floats:
    """Quantiles of least squares' prediction for the last row of `design`, which has no value."""
    past, ahead = design[:-1], design[-1]
    inverse, df = np.linalg.pinv(past), len(values) - design.shape[1]
    variance = ((values - past @ inverse @ values) ** 2).sum() / df * (1 + ((ahead @ inverse) ** 2).sum())
    return ahead @ inverse @ values + special.stdtrit(df, LEVELS) * np.sqrt(variance)


def rules_of_thumb(years: Floats, logs: Floats, year: float) -> dict[Rule, Floats]:
    """Each rule's quantiles for `year`, from the log totals of three earlier years or more."""
    line = np.vander(np.append(years - year, 0), 2, increasing=True)
    return {
        "all_years": student_t(line[:, :1], logs),
        "last_five": student_t(line[-6:, :1], logs[-5:]),
        "trend_line": student_t(line, logs),
    }


def _coverage(outcomes: Sequence[Outcome]) -> float:
    return float(np.mean([one.inside for one in outcomes]))


def track_record(years: Sequence[BacktestYear]) -> TrackRecord:
    """A sound forecast's percentiles are independent and uniform. The tests are of bias and scatter."""
    misses = [abs(one.actual / one.median - 1) if one.median else np.inf for one in years]
    most = np.divide(misses, IMMATERIAL)
    scores = special.ndtri([one.percentile for one in years]).clip(-most, most)
    biased = 2 * special.ndtr(-abs(scores.sum()) / np.sqrt(len(scores)))
    p_value = min(2 * min(biased, special.chdtrc(len(scores), scores @ scores)), 1)
    layers = [layer for one in years for layer in one.layers]
    return TrackRecord(
        years=len(years),
        coverage=_coverage(years),
        count_coverage=_coverage([one.count for one in years if one.count]),
        layer_coverage=_coverage(layers) if layers else None,
        score=np.array([one.score for one in years], dtype=float).mean(),
        rules={
            rule: np.array([one.rules[rule] for one in years], dtype=float).mean() for rule in years[0].rules
        },
        p_value=p_value,
        passes=p_value >= SIGNIFICANT,
    )


def failure(years: Sequence[BacktestYear], record: TrackRecord) -> list[Finding]:
    if record.passes:
        return []
    worst = max(years, key=lambda one: abs(one.percentile - 0.5))
    above, inside = sum(one.percentile > 0.5 for one in years), sum(one.inside for one in years)
    size = f"{percent(worst.actual / worst.median)} of" if worst.median else "above"
    return [
        Finding(
            code="backtest_failed",
            level="warning",
            message=f"The forecast fails its backtest. Of {len(years)} past years, the total was inside the "
            f"90% interval in {inside} and above the median in {above}. The worst is {worst.year}, at {size} "
            "the median forecast.",
            remedy="Find what changed in that year: the exposure, the terms, or how complete the file is. "
            "Until then, do not use the yearly figures.",
        )
    ]
