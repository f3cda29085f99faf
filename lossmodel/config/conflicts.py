"""Settings that are each valid but do not go together."""

from collections.abc import Iterator

from lossmodel.config.claims import ClaimSettings
from lossmodel.config.effects import size_problems
from lossmodel.config.models import DEFAULT_MODELS, SIGNED_MODELS
from lossmodel.config.origin import Problem
from lossmodel.config.schema import Config, label_key
from lossmodel.config.values import suggestion
from lossmodel.severity.families import FAMILIES


def conflicts(config: Config) -> list[Problem]:
    shared = list(_conflicts(config))
    problems = shared.copy()
    seen: dict[str, str] = {}
    for name in config.segments:
        first = seen.setdefault(label_key(name, config.claims.match_case), name)
        if first != name:
            problems.append(Problem(("segments", name), f"is the same segment as {first!r}. Remove one"))
        own = [problem for problem in _conflicts(config.for_segment(name)) if problem not in shared]
        problems += [Problem(("segments", name, *problem.keys), problem.message) for problem in own]
    return problems


def _conflicts(config: Config) -> Iterator[Problem]:
    if config.experience and not config.claims.date:
        yield Problem(("experience",), "needs claims.date, the column of loss dates or years")
    for key, message in [*_terms(config.claims), *_amounts(config.claims), *_rows(config.claims)]:
        yield Problem(("claims", key), message)
    for place, opinion in enumerate(config.opinions):
        if opinion.quantity == "frequency_trend" and not config.claims.date:
            yield Problem(("opinions", place), "needs claims.date, the column of loss dates or years")
        elif opinion.quantity == "frequency_trend" and config.forecast.frequency == "constant":
            yield Problem(("opinions", place), "has no use with `forecast.frequency: constant`. Remove one")
    if config.forecast.year and not config.claims.date:
        yield Problem(("forecast", "year"), "needs claims.date, the column of loss dates or years")
    deductible, limit = config.forecast.deductible, config.forecast.limit
    if config.claims.basis == "ground_up" and deductible and limit and limit <= deductible:
        message = "caps the whole loss, as claims.basis is ground_up, so nothing would be paid"
        yield Problem(("forecast", "limit"), f"{message}. Add the deductible to it")
    yield from size_problems(config.claims)
    yield from _models(config)


def _terms(claims: ClaimSettings) -> Iterator[tuple[str, str]]:
    if claims.deductible and claims.signed:
        yield "deductible", "has no meaning for signed data. Remove one of the two"
    elif claims.deductible and not claims.basis:
        yield (
            "deductible",
            "needs claims.basis. Add `basis: ground_up` if the amount is the whole loss, "
            "or `basis: payment` if it is what is left after the deductible",
        )
    if claims.threshold is not None and claims.threshold < 0 and not claims.signed:
        yield "threshold", f"is negative ({claims.threshold:g}). Remove it, or add `signed: true`"
    if isinstance(claims.limit, float) and not claims.signed:
        lowest = [0.0]
        if claims.basis != "payment":
            lowest += [term for term in (claims.threshold, claims.deductible) if isinstance(term, float)]
        if claims.limit <= max(lowest):
            yield "limit", f"must be above {max(lowest):g}, found {claims.limit:g}. For no limit, remove it"
    for key in ("trend", "development"):
        if (given := getattr(claims, key)) and not claims.date and getattr(given, "rate", None) != 0:
            yield key, "needs claims.date, the column of loss dates or years"


def _amounts(claims: ClaimSettings) -> Iterator[tuple[str, str]]:
    for key in ("amount", "subtract", "segment"):
        if claims.lines and getattr(claims, key):
            yield key, "does not go with claims.lines, whose columns are the amounts and the segments"
    if claims.lines and claims.rows == "transactions":
        yield "rows", "does not go with claims.lines, which needs one row for each event"
    if {label_key(name) for name in claims.amount} & {label_key(name) for name in claims.subtract}:
        yield "subtract", "names a column that claims.amount adds. Remove it from one of the two"


def _rows(claims: ClaimSettings) -> Iterator[tuple[str, str]]:
    if claims.rows in ("snapshots", "transactions") and not claims.id:
        yield "rows", "needs claims.id, the column that identifies a claim"
    if claims.exclude and not claims.id:
        yield "exclude", "needs claims.id, the column that identifies a claim"
    if claims.rows == "snapshots" and not claims.as_of:
        yield "rows", "needs claims.as_of, the column that dates each snapshot"
    for key in ("valuation", "report_date", "settle_date"):
        if getattr(claims, key) and not (claims.date or (key == "valuation" and claims.as_of)):
            yield key, "needs claims.date, the column of loss dates or years"
    if claims.settled_only and not claims.settle_date:
        yield "settled_only", "needs claims.settle_date, the column of settlement dates"


def _models(config: Config) -> Iterator[Problem]:
    signed = config.claims.signed
    candidates = config.models or (SIGNED_MODELS if signed else DEFAULT_MODELS)
    if config.select is not None and config.select not in candidates:
        hint = suggestion(config.select, candidates)
        message = f"{config.select!r} is not one of the models.{hint} Choose from {', '.join(candidates)}"
        yield Problem(("select",), message)
    allowed = [name for name, family in FAMILIES.items() if family.signed or not signed]
    for name, model in (config.models or {}).items():
        if model.components and not model.free_parameters and any(one.at for one in config.opinions):
            message = (
                "has every parameter fixed, so no opinion of claim size can move it. Remove one of the two"
            )
            yield Problem(("models", name), message)
        for index, component in enumerate(model.components):
            if component.family not in allowed:
                message = f"{component.family} cannot fit signed data. Choose from {', '.join(allowed)}"
                yield Problem(("models", name, "components", index, "family"), message)
