"""What an immature file lacks: claims not yet in it, and the growth of those that are open."""

from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import polars as pl

from lossmodel.arrays import Floats, Ints
from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.config.experience import Experience
from lossmodel.config.terms import LateClaims
from lossmodel.findings import Finding
from lossmodel.forecast.arrivals import Arrivals
from lossmodel.forecast.delays import PROPOSALS, Delays, fit_delays
from lossmodel.forecast.development import develop, rescaled
from lossmodel.forecast.projection import LEAST_SHARE, DelayBands, DelayMix, Visibility, claims_in_all
from lossmodel.formatting import listed, percent
from lossmodel.ingest.exposure import Exposure, clipped
from lossmodel.ingest.immature import Immature, immature_years
from lossmodel.ingest.timeline import YEAR, as_date, day_number
from lossmodel.posterior import Posterior
from lossmodel.priors.elicitation import stated_prior
from lossmodel.results import Estimate
from lossmodel.results.charts import Curve
from lossmodel.results.completion import CompletedYear, CompletionResult
from lossmodel.risk.estimator import Estimator

NEGLIGIBLE = 0.005  # a share of the claims or the money
MUCH_UNSEEN = 0.15  # of the money, with a delay longer than any seen
COPIES = 4  # of each draw, so that nothing longer is thinned to them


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
        return _projected(completion, exposure, config, arrivals, rng)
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


def _years_of(claims: Claims) -> Ints:
    return pl.Series(claims.date).dt.year().to_numpy()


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
        claims=completion.claims.take(~np.isin(_years_of(completion.claims), years)),
        exposure=replace(exposure, cells=cells),
        result=CompletionResult(immature_years=years),
        findings=[finding],
    )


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


def _with_expert(delays: Delays, late: LateClaims, rng: np.random.Generator) -> Delays:
    if late.share is None:
        return delays
    if late.share.fixed is not None:
        return delays.with_beyond(np.full(PROPOSALS, late.share.fixed))
    return delays.with_beyond(stated_prior(late.share.views, "share").draw(rng, PROPOSALS))


def _posterior(draws: Floats) -> Posterior[Floats]:
    return Posterior(np.repeat(draws, COPIES, axis=0), draws.mean(axis=0, keepdims=True))


def _projected(
    completion: Completion, exposure: Exposure, config: Config, arrivals: Arrivals, rng: np.random.Generator
) -> Completion:
    claims, late = completion.claims, config.claims.late_claims or LateClaims()
    delays = _with_expert(fit_delays(arrivals, rng), late, rng)
    visible, bands = Visibility.of(exposure.cells, arrivals, delays), DelayBands.of(delays)
    years = visible.years

    def place(of: Claims) -> Ints:
        return np.searchsorted(years, _years_of(of)).clip(max=len(years) - 1)

    # Claims: (draws, years). A stated share overrules, and is part of the exposure already.
    own = (delays.of_a_year(rng) for _ in years)
    held, later = np.transpose(
        [(p @ a, p @ b) for p, a, b in zip(own, visible.held, visible.later, strict=True)], (1, 2, 0)
    )
    stated = np.array([config.reported.get(year, np.nan) for year in years])
    free, year = np.isnan(stated), place(claims)
    held, later = np.where(free, held.clip(LEAST_SHARE, 1), stated), np.where(free, later.clip(0), 1 - stated)
    counts = np.bincount(year, minlength=len(years)).astype(float)
    in_all = claims_in_all(counts, visible.exposure / np.where(free, 1, stated), held, rng)
    to_come = rng.poisson(in_all * later).astype(float)

    # Money: (years, cells), for each claim of the year.
    offset = np.append(np.zeros(len(bands.grid) - 1), np.log(late.size))
    shares = delays.shares.mean(axis=0)
    money = (bands.mean_sizes(claims, delays, years, year) * np.exp(offset)) @ bands.of_cell.T * shares
    later_size = (money * visible.later).sum(axis=1) / (visible.later @ shares).clip(1e-300)
    money_shares = (
        (money * visible.held).sum(axis=1) / money.sum(axis=1) if not claims.signed else held.mean(axis=0)
    )

    raw = claims if completion.undeveloped is None else completion.undeveloped
    known, developed = (np.bincount(place(one), one.loss, len(years)) for one in (raw, claims))
    columns = {
        "year": years,
        "known_claims": np.bincount(place(raw), minlength=len(years)),
        "projected_claims": (in_all * later).mean(axis=0),
        "projected_low": np.quantile(to_come, 0.05, axis=0),
        "projected_high": np.quantile(to_come, 0.95, axis=0),
        "earlier_claims": (in_all * (1 - held - later)).mean(axis=0).clip(0).round(6),
        "share": held.mean(axis=0),
        "known_amount": known,
        "development_amount": developed - known,
        "projected_amount": (in_all * later).mean(axis=0) * later_size,
    }
    result = (completion.result or CompletionResult()).model_copy(
        update=_delay_facts(arrivals, delays, shares if claims.signed else money[-1])
        | {"years": [CompletedYear(**row) for row in pl.DataFrame(columns).to_dicts()]}
        | {"beyond_stated": late.share is not None}
    )
    mix = DelayMix(
        bands.columns[delays.seen.group], bands.grid, offset, _posterior(delays.shares @ bands.of_cell)
    )
    matters = (1 - money_shares.mean() > NEGLIGIBLE) and bands.grid.shape[1] and not claims.signed
    estimator = Estimator(config.measures.losses)
    return replace(
        completion,
        in_file=_posterior(np.where(free, held, 1.0)),
        money_in_file=np.where(free, money_shares.clip(LEAST_SHARE, 1), 1.0),
        delay=mix if matters else None,
        estimates=[estimator.average("unreported_claims", None, Posterior.of(to_come.sum(axis=1)))],
        result=result,
        findings=completion.findings + _beyond_seen(result),
    )


def _delay_facts(arrivals: Arrivals, delays: Delays, money: Floats) -> dict[str, object]:
    shown = min(delays.longest + 2, len(money) - 1)
    # Dates that stand for a period are on average half of it after its start.
    ages = (delays.edges[1 : shown + 1] / YEAR - arrivals.grain / 24).clip(0)
    low, middle, high = np.quantile(delays.shares.cumsum(axis=1)[:, :shown], [0.05, 0.5, 0.95], axis=0)
    of_money = money.cumsum() / money.sum()
    return {
        "delay": arrivals.kind,
        "valuation": as_date(arrivals.end - 1),
        "start": as_date(arrivals.start) if arrivals.start > arrivals.origin.min() else None,
        "curve": Curve(
            name="claims", x=ages.tolist(), y=middle.tolist(), low=low.tolist(), high=high.tolist()
        ),
        "money_curve": Curve(name="money", x=ages.tolist(), y=of_money[:shown].tolist()),
        "longest_delay": float(arrivals.high.max() / YEAR - arrivals.grain / 24),
        "beyond_claims": float(delays.beyond.mean()),
        "beyond_money": float(max(1 - of_money[delays.longest - 1], 0)),
    }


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
