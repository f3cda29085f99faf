"""What an immature file lacks: claims not yet in it, and the growth of those that are open."""

from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import polars as pl

from lossmodel.arrays import Floats, Ints
from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.config.experience import Experience
from lossmodel.findings import Finding
from lossmodel.forecast.arrivals import Arrivals
from lossmodel.forecast.development import develop, rescaled
from lossmodel.forecast.projection import DelayMix, Projection, loss_years, with_copies
from lossmodel.formatting import listed, percent
from lossmodel.ingest.exposure import Exposure, clipped
from lossmodel.ingest.immature import Immature, immature_years
from lossmodel.ingest.timeline import YEAR, day_number
from lossmodel.posterior import Posterior
from lossmodel.results import Estimate
from lossmodel.results.completion import CompletionResult
from lossmodel.risk.estimator import Estimator

NEGLIGIBLE = 0.005  # a share of the claims or the money
MUCH_UNSEEN = 0.15  # of the money, with a delay longer than any seen


@dataclass(frozen=True)
class Completion:
    claims: Claims  # developed, and without years that look immature
    exposure: Exposure | None  # None with neither dates nor a table
    config: Config | None = None
    undeveloped: Claims | None = None  # as in the file, where that differs
    in_file: Posterior[Floats] | None = None  # `shares`, where some are below 1
    money_in_file: Floats | None = None
    delay: DelayMix | None = None
    size_sd: float = 0.0  # of the log of the latest years' claim size, from the error in their development
    estimates: list[Estimate] = field(default_factory=list)  # which the reported fit lists
    result: CompletionResult | None = None
    findings: list[Finding] = field(default_factory=list)

    @property
    def years(self) -> Ints:
        return np.unique(self.exposure.cells["year"].to_numpy() if self.exposure else []).astype(np.int64)

    @property
    def shares(self) -> Posterior[Floats]:
        """(draws, years): the share of each year's claims in the file, but for stated ones, which the
        exposure holds already."""
        return self.in_file or Posterior.of(np.ones((1, len(self.years))))

    @property
    def money_shares(self) -> Floats:
        return np.ones(len(self.years)) if self.money_in_file is None else self.money_in_file

    def as_at(self, day: date, rng: np.random.Generator) -> "Completion":
        """From what the file held at the end of an earlier day."""
        assert self.exposure and self.config
        claims = self.claims if self.undeveloped is None else self.undeveloped
        return complete(*as_at(claims, self.exposure, self.config, day), self.config, rng)


def complete(
    claims: Claims, exposure: Exposure | None, config: Config, rng: np.random.Generator
) -> Completion:
    """`config` is the segment's own."""
    completion = Completion(claims, exposure, config)
    if exposure is None or exposure.window is None or claims.date is None:
        return completion
    stated = config.claims.development and config.claims.development.factors
    if exposure.valuations and not stated and len(claims):
        completion = _developed(completion, exposure, rng)
    if arrivals := Arrivals.of(completion.claims, exposure, config.claims):
        if arrivals.kind == "report" and not stated:
            completion = replace(completion, findings=_standing_low(claims, exposure, arrivals, config))
        found = Projection.of(completion.claims, exposure.cells, arrivals, config, rng)
        return _projected(completion, found, config)
    own = immature_years([(claims, exposure.cells)], config.reported, sizes=not stated)
    immature = max(own, exposure.immature, key=lambda one: len(one.years))
    return _without(completion, exposure, immature, immature is own)


def as_at(claims: Claims, exposure: Exposure, config: Config, day: date) -> tuple[Claims, Exposure]:
    """A segment's claims and exposure, as a file cut at the end of an earlier day would have shown them."""
    assert claims.date is not None and exposure.window
    start, end = exposure.window
    last, valuations = day_number(day), exposure.valuations
    known = claims.date <= np.datetime64(day)
    if valuations and last < valuations.valued.days[0]:  # the file does not say what was known then
        valuations, exposure = None, replace(exposure, valuations=None)
    if arrivals := Arrivals.of(claims, exposure, config.claims):
        known &= arrivals.by(last)
    if valuations:
        own, valued = valuations.index(claims), valuations.valued.between(-np.inf, last)
        then, now = (valuations.state(own, when)[0] for when in (last, valuations.last))
        claims, seen = rescaled(claims, np.divide(then, now, out=0 * now, where=now > 0), valuations.net)
        covered = int(valued.days[-1]) if valuations.snapshots else min(last, valuations.last)
        known, valuations = known & seen, replace(valuations, valued=valued, last=covered)
    return claims.take(known), replace(
        exposure,
        cells=clipped(exposure.cells, date.min, day),
        window=(start, min(end, day)),
        arrivals=exposure.arrivals and (exposure.arrivals[0], min(exposure.arrivals[1], day)),
        valuations=valuations,
        immature=Immature(),
    )


def config_as_at(config: Config, day: date) -> Config:
    """The config that reads the file as it stood at the end of an earlier day. Control totals are dropped."""
    experience = (config.experience or Experience()).model_copy(update={"end": day})
    claims = config.claims.model_copy(update={"valuation": day, "control": None})
    reported = {year: share for year, share in config.reported.items() if year <= day.year}
    return config.model_copy(update={"claims": claims, "experience": experience, "reported": reported})


def _without(completion: Completion, exposure: Exposure, immature: Immature, own: bool) -> Completion:
    assert completion.config
    years = [year for year in immature.years if year not in completion.config.reported]
    cells = exposure.cells.filter(~pl.col("year").is_in(years))
    if cells.height in (0, exposure.cells.height):
        return completion
    signs = [f"{percent(immature.count)} of the claims"] * (immature.count < 1)
    signs += [f"a typical claim {percent(immature.size)} of the size"] * (immature.size < 1)
    finding = Finding(
        code="last_period_low",
        level="warning",
        message=f"{listed([str(year) for year in years], 4)} {'look' if years[1:] else 'looks'} immature: "
        f"{'' if own else 'over the whole book, '}{immature.years[-1]} has {' and '.join(signs)} that "
        "earlier years suggest. The forecast is from those alone, so it misses any real change since.",
        remedy="Name claims.report_date, or claims.settle_date with settled_only, or state shares under "
        "`reported` and factors under claims.development. If the fall is real, add "
        f"`reported: {{{years[-1]}: 100%}}`.",
    )
    return replace(
        completion,
        claims=completion.claims.take(~np.isin(loss_years(completion.claims), years)),
        exposure=replace(exposure, cells=cells),
        result=CompletionResult(immature_years=years),
        findings=[finding],
    )


def _standing_low(claims: Claims, exposure: Exposure, arrivals: Arrivals, config: Config) -> list[Finding]:
    """Report dates do not show growth. Claims reported as quickly as the last year's should be as large."""
    latest = arrivals.origin > arrivals.origin.max() - YEAR
    quick = claims.take(arrivals.high <= np.median(arrivals.high[latest]))
    immature = immature_years([(quick, exposure.cells)], config.reported, counts=False)
    if not immature.years:
        return []
    finding = Finding(
        code="amounts_immature",
        level="warning",
        message=f"The amounts of {listed([str(year) for year in immature.years], 4)} look immature: the last "
        f"year's typical claim is {percent(immature.size)} of what earlier years suggest for claims reported "
        "as quickly. If open claims are yet to grow, claim size and its trend are too low.",
        remedy="Export snapshots or transactions, state claims.development, or use claims.settled_only.",
    )
    return [finding]


def _developed(completion: Completion, exposure: Exposure, rng: np.random.Generator) -> Completion:
    assert exposure.valuations
    found, findings = develop(completion.claims, exposure.valuations, rng), []
    if found.open_claims and not found.steps:
        finding = Finding(
            code="not_developed",
            level="warning" if exposure.valuations.has_status else "note",
            message=f"The history is too short to show how open claims grow, so {found.open_claims:,} claims "
            "that may be open are taken as they stand.",
            remedy="Export earlier snapshots or transactions too, or state claims.development.factors.",
        )
        findings.append(finding)
    return replace(
        completion,
        claims=found.claims,
        undeveloped=completion.claims,
        size_sd=found.size_sd,
        result=CompletionResult(open_claims=found.open_claims, development=found.steps),
        findings=findings,
    )


def _projected(completion: Completion, found: Projection, config: Config) -> Completion:
    """A stated share is part of the exposure already."""
    claims, free = completion.claims, ~np.isin(found.visible.years, list(config.reported))
    undeveloped = claims if completion.undeveloped is None else completion.undeveloped
    result = found.described(completion.result or CompletionResult(), undeveloped, claims)
    matters = found.money_shares.mean() < 1 - NEGLIGIBLE and found.bands.grid.size and not claims.signed
    unreported = Posterior.of(found.to_come.sum(axis=1))
    return replace(
        completion,
        in_file=with_copies(np.where(free, found.held, 1.0)),
        money_in_file=np.where(free, found.money_shares, 1.0),
        delay=found.mix() if matters else None,
        estimates=[Estimator(config.measures.losses).average("unreported_claims", None, unreported)],
        result=result,
        findings=completion.findings + _beyond_seen(result),
    )


def _beyond_seen(result: CompletionResult) -> list[Finding]:
    if result.beyond_stated or not result.beyond_claims or (result.beyond_money or 0) < 2 * NEGLIGIBLE:
        return []
    finding = Finding(
        code="delays_extrapolated",
        level="warning" if (result.beyond_money or 0) > MUCH_UNSEEN else "note",
        message=f"{percent(result.beyond_claims)} of the claims and {percent(result.beyond_money or 0)} of "
        f"the money rest on delays longer than any seen, which is {result.longest_delay:.1f} years.",
        remedy="State that part under claims.late_claims, or export earlier years too.",
    )
    return [finding]
