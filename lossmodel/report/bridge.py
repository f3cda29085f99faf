"""Why a figure moved between two runs, as steps that add up.

A figure is taken as a product of factors: exposure, trend, opinions, policy terms and model weights. Each
run's results hold enough to measure them. A factor's step is its change in logs times the logarithmic mean of
the two figures, so that the order of the steps does not matter. What is left belongs to the new claims or the
other settings, whichever changed.
"""

import math
from typing import NamedTuple

from lossmodel.report.headline import BAD_YEAR, EXPECTED, Line, Slot
from lossmodel.report.reading import Reading, model_weights, selected_readings
from lossmodel.results import SegmentResult
from lossmodel.results.changes import Cause, Step

type Effects = dict[Cause, float]  # each a change in the log of a figure

ORDER: tuple[Cause, ...] = (
    *("claims", "exposure", "trend", "opinions", "terms", "settings", "programme"),
    *("weights", "version", "noise"),
)


class Pair(NamedTuple):
    then: Line
    now: Line

    @property
    def segments(self) -> tuple[SegmentResult, SegmentResult]:
        assert self.then.segment and self.now.segment
        return self.then.segment, self.now.segment


def bridge(
    pair: Pair, slot: Slot, parts: list[Pair], gross: Pair | None, changed: set[Cause], noise: float
) -> list[Step]:
    """`parts` are the segments that the figure is made of. For a net figure, `gross` is the gross one's."""
    before, after = (_size(line, slot) for line in pair)
    if before == after:
        return []
    amounts: Effects = {}
    if before > 0 and after > 0:
        effects = _together([part for part in parts if all(_size(line, slot) > 0 for line in part)], slot)
        if gross and "programme" in changed:
            effects["programme"] = _log(after, _size(gross.now, slot)) - _log(before, _size(gross.then, slot))
        # New claims revise the trends too.
        measured = changed | ({"trend"} if changed & {"claims", "version"} else set())
        log_mean = (after - before) / math.log(after / before)
        amounts = {
            cause: log_mean * effect for cause, effect in effects.items() if cause in measured and effect
        }
    rest = after - before - sum(amounts.values())
    owner = _owner(changed - ({"programme"} if gross is None else set()), amounts, abs(rest) <= noise)
    amounts[owner] = amounts.get(owner, 0.0) + rest
    return [Step(cause=cause, amount=amounts[cause]) for cause in ORDER if cause in amounts]


def _owner(changed: set[Cause], amounts: Effects, within_noise: bool) -> Cause:
    """Whose the rest is. Claims and settings cannot be told apart without a refit, so they share one step."""
    if "claims" in changed or "settings" in changed:
        return "claims" if "claims" in changed else "settings"
    if within_noise:
        return "noise"
    stated = [cause for cause in ORDER[:-3] if cause in changed]
    if "version" in changed or not stated:
        return "version" if "version" in changed else "noise"
    # One that could not be measured, or else the largest, whose measure is then the least exact.
    return max(stated, key=lambda cause: abs(amounts.get(cause, math.inf)))


def _size(line: Line, slot: Slot) -> float:
    quoted = line.figures[slot].quoted if slot in line.figures else math.nan
    return math.nan if isinstance(quoted, str) else quoted


def _log(top: object, bottom: object) -> float:
    known = isinstance(top, float) and isinstance(bottom, float) and top > 0 and bottom > 0
    return math.log(top / bottom) if known else 0.0  # type: ignore[operator]


def _together(parts: list[Pair], slot: Slot) -> Effects:
    """Each segment's effects, by its share of the figure in the two runs."""
    shares = [_shares([part[side] for part in parts], slot) for side in (0, 1)]
    found: Effects = {}
    for part, old, new in zip(parts, *shares, strict=True):
        for cause, effect in _effects(part, slot).items():
            found[cause] = found.get(cause, 0.0) + effect * (old + new) / 2
    return found


def _shares(lines: list[Line], slot: Slot) -> list[float]:
    """Means add up. What a bad year has beyond its mean adds up in squares, as for independent normals."""
    sizes = [_size(line, slot) for line in lines]
    if slot == BAD_YEAR:
        means = [size * _mean_share(line) for size, line in zip(sizes, lines, strict=True)]
        beyond = [size - mean for size, mean in zip(sizes, means, strict=True)]
        length = math.hypot(*beyond) or 1.0
        sizes = [mean + excess**2 / length for mean, excess in zip(means, beyond, strict=True)]
    whole = sum(sizes)
    return [size / whole for size in sizes]


def _mean_share(line: Line) -> float:
    """The expected loss over the 1-in-200 year."""
    share = _size(line, EXPECTED) / _size(line, BAD_YEAR)
    return share if 0 < share < 1 else 0.0


def _effects(pair: Pair, slot: Slot) -> Effects:
    then, now = pair.segments
    # With n times the claims, the mean grows by n, and the rest of a bad year by about its root.
    by_count = {EXPECTED: 1.0, BAD_YEAR: 0.5 + _mean_share(pair.now) / 2}.get(slot, 0.0)
    old, new = (_factors(line, line.figures[slot], by_count) for line in pair)
    found = {cause: new[cause] - old[cause] for cause in new}
    counts = then.money.frequency, now.money.frequency
    if counts[0] and counts[1] and counts[0].unit == counts[1].unit:
        found["exposure"] = by_count * _log(counts[1].forecast_exposure, counts[0].forecast_exposure)
    levels = _by_model(then, pair.then.figures[slot]) | _by_model(now, pair.now.figures[slot])
    before, after = model_weights(then), model_weights(now)
    found["weights"] = sum((after.get(name, 0) - before.get(name, 0)) * log for name, log in levels.items())
    return found


def _factors(line: Line, figure: Reading, by_count: float) -> Effects:
    """The logs of those that one run measures alone."""
    assert line.segment
    segment = line.segment
    readings = selected_readings(segment)
    growth = sum(
        weight * math.log1p(rate.value)
        for quantity, weight in (("severity_trend", 1.0), ("frequency_trend", by_count))
        if (rate := readings.get((quantity, None))) and isinstance(rate.value, float)
    )
    ground_up = readings.get((figure.quantity, figure.estimate.at))
    opinions = [one for one in segment.priors.shares if (one.quantity, one.at) == figure.key]
    return {
        "trend": growth * _years_ahead(segment),
        "opinions": sum(_log(one.with_opinions, one.without_opinions) for one in opinions),
        "terms": _log(figure.quoted, ground_up.quoted) if ground_up else 0.0,
    }


def _years_ahead(segment: SegmentResult) -> float:
    """From the average claim's year to the forecast year."""
    counts = segment.money.frequency
    years = [(one.year, one.claims) for one in counts.periods if one.year and one.claims] if counts else []
    if not years or not segment.forecast or not segment.forecast.year:
        return 0.0
    return segment.forecast.year - sum(year * n for year, n in years) / sum(n for _, n in years)


def _by_model(segment: SegmentResult, figure: Reading) -> dict[str, float]:
    """The log of each model's own figure over the reported one.

    Only the heavier models have yearly figures. For the others, a limited mean per claim stands in.
    """
    reported, yearly = selected_readings(segment), figure.quantity.startswith("annual_")
    limited = [key for key in reported if key[0] == "limited_mean"][-1:]
    keys = limited if yearly else [(figure.quantity, figure.estimate.at)]
    found = {
        fit.model: _log(one.value, reported[key].value)
        for fit in segment.fits
        for one in fit.estimates
        if fit.method == "bayes" and (key := (one.quantity, one.at)) in keys
    }
    for case in segment.money.what_ifs if yearly else []:
        own = case.loss_cost if figure.quantity == EXPECTED[0] else case.one_in_200
        found[case.case.removeprefix("Model ")] = _log(own, figure.quoted)
    return found
