"""This run against the last good one: which figures moved, and what changed."""

import math

from lossmodel.formatting import change, counted, listed
from lossmodel.report.bridge import Pair, bridge
from lossmodel.report.headline import Headlines, Line, Slot, forecast_year, is_insured
from lossmodel.report.reading import Reading, model_weights
from lossmodel.report.settings import config_changes, config_switches
from lossmodel.report.wording import Number
from lossmodel.results import Results, quoting
from lossmodel.results.changes import Cause, Changes, Move, Switch

NOTABLE_WEIGHT = 0.05


def with_changes(results: Results, previous: Results | None) -> Results:
    changes = None if previous is None else _changes(results, previous)
    return results.model_copy(update={"changes": changes})


def _changes(results: Results, previous: Results) -> Changes:
    then, now = Headlines.of(previous), Headlines.of(results)
    earlier = {line.name: line for line in then.segments}
    segments = [Pair(earlier[line.name], line) for line in now.segments if line.name in earlier]
    # Without a programme, the net figures were the gross ones.
    before = {line.view: line for line in then.signed_off}
    book = [Pair(before.get(line.view, before["gross"]), line) for line in now.book if before]
    data_changed = sorted(previous.run.sources.values()) != sorted(results.run.sources.values())
    versions = _switches(previous.run.versions, results.run.versions)

    said = config_changes(previous.run.config, results.run.config)
    other = said.pop(None, [])
    causes = _causes(results, previous, segments, data_changed, versions)
    for cause, words in said.items():
        assert cause is not None
        causes.setdefault(cause, []).extend(words)
    if causes.keys() & {"claims", "settings", "version"}:
        causes |= _learnt(segments)

    moves = []
    for pair in segments + book:
        for slot, (old, new) in _matched(pair).items():
            move = _move(pair.now, old, new)
            if slot in pair.now.leading and move.before is not None and move.after is not None:
                parts = [pair] if pair.now.segment else segments
                gross = book[0] if pair.now.view == "net" else None
                steps = bridge(pair, slot, parts, gross, set(causes), move.noise or 0.0)
                move = move.model_copy(update={"bridge": steps})
            moves.append(move)
    return Changes(
        since=previous.run.created,
        claims_before=previous.claims.used,
        data_changed=data_changed,
        config=config_switches(previous.run.config, results.run.config),
        versions=versions,
        models=_switches(_heaviest(previous), _heaviest(results)),
        moves=moves,
        causes=causes,
        other=other,
    )


def _matched(pair: Pair) -> dict[Slot, tuple[Reading, Reading]]:
    """Figures of the same name. A layer whose terms changed is compared with the one that it replaced."""
    old, new = ({one.name: one for one in line.figures.values()} for line in pair)
    gone = [one for name, one in old.items() if name not in new and one.quantity.endswith("layer")]
    found = {}
    for slot, one in pair.now.figures.items():
        if (same := old.get(one.name)) and same.quantity == one.quantity:
            found[slot] = same, one
        elif gone and gone[0].quantity == one.quantity:
            found[slot] = gone.pop(0), one
    return found


def _finite(number: Number) -> float | None:
    return None if isinstance(number, str) else number


def _move(line: Line, then: Reading, now: Reading) -> Move:
    before, after = _finite(then.quoted), _finite(now.quoted)
    noise = quoting.noise(then.estimate, now.estimate)
    beyond: bool | None
    if before is None or after is None or before == after:
        beyond = before != after
    else:
        beyond = None if noise is None else abs(after - before) > noise
    return Move(
        name=line.name,
        total=line.segment is None,
        quantity=now.quantity,
        at=now.estimate.at,
        statistic=now.statistic,
        terms=now.terms,
        was=None if then.name == now.name else then.name,
        before=before,
        after=after,
        noise=noise,
        beyond_noise=beyond,
    )


def _heaviest(results: Results) -> dict[str, str]:
    return {segment.name: next(iter(model_weights(segment)), "no fit") for segment in results.segments}


def _switches(before: dict[str, str], after: dict[str, str]) -> list[Switch]:
    return [
        Switch(name=name, before=before.get(name), after=after.get(name))
        for name in before | after
        if before.get(name) != after.get(name)
    ]


def _causes(
    results: Results, previous: Results, pairs: list[Pair], data_changed: bool, versions: list[Switch]
) -> dict[Cause, list[str]]:
    """Those that the config does not show."""
    years = forecast_year(previous), forecast_year(results)
    exposure = _exposure(pairs, data_changed)
    rebased = (
        is_insured(results) and not is_insured(previous) and any(one.selected for one in previous.segments)
    )
    found: dict[Cause, list[str]] = {
        "claims": _claims(results, previous, bool(exposure)) if data_changed else [],
        "exposure": exposure,
        "trend": [f"forecast for {years[1]}, not {years[0]}"] * (all(years) and years[0] != years[1]),
        "terms": ["the last run's figures were ground-up"] * rebased,
        "version": [f"{one.name} {one.before or 'absent'} to {one.after or 'absent'}" for one in versions]
        or ["the last run had an earlier method"] * rebased,
    }
    return {cause: words for cause, words in found.items() if words}


def _claims(results: Results, previous: Results, exposure_changed: bool) -> list[str]:
    old, new = previous.claims, results.claims
    more = new.used - old.used
    found = [f"{counted(abs(more), 'claim')} {'more' if more > 0 else 'fewer'}"] if more else []
    if not more and not math.isclose(old.total, new.total):
        found.append(
            "amounts revised" + (f" by {change(new.total / old.total - 1)}" if old.total > 0 else "")
        )
    for verb, one, other in (("added", new, old), ("gone", old, new)):
        if names := [name for name in one.segments if name not in other.segments]:
            found.append(f"segment{'s' * (len(names) > 1)} {listed(names)} {verb}")
    return found or ["the files differ"] * (not exposure_changed)


def _exposure(pairs: list[Pair], data_changed: bool) -> list[str]:
    both = [
        (old, new)
        for then, now in (pair.segments for pair in pairs)
        if (old := then.money.frequency) and (new := now.money.frequency) and old.unit == new.unit != "years"
    ]
    if any(old.forecast_exposure != new.forecast_exposure for old, new in both):
        before, after = (sum(one.forecast_exposure for one in side) for side in zip(*both, strict=True))
        return [f"forecast {both[0][1].unit} {change(after / before - 1)}"]
    # The latest year's exposure is left out: it grows as the year goes on.
    revised = any(
        one.year == other.year and not math.isclose(one.exposure, other.exposure, rel_tol=1e-3)
        for old, new in both
        for one, other in zip(old.periods[:-1] or old.periods, new.periods, strict=False)
    )
    return ["past exposure revised"] * (revised and data_changed)


def _learnt(pairs: list[Pair]) -> dict[Cause, list[str]]:
    """The largest shifts of a model's weight, in the costliest segments."""
    found = []
    for pair in sorted(pairs, key=lambda pair: -pair.now.stake):
        old, new = map(model_weights, pair.segments)
        shifts = {name: abs(new.get(name, 0) - old.get(name, 0)) for name in new | old} if old and new else {}
        if shifts and shifts[name := max(shifts, key=shifts.__getitem__)] >= NOTABLE_WEIGHT:
            place = f" in {pair.now.name}" * (len(pairs) > 1)
            found.append(f"{name} {old.get(name, 0):.0%} to {new.get(name, 0):.0%}{place}")
    return {"weights": found} if found else {}
