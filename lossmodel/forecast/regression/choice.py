"""Which regression suits a segment: the terms that explain size, what is scaled, and whether it bends."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy import special

from lossmodel.arrays import Floats
from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.config.schema import label_key
from lossmodel.forecast.regression.coding import Numeric, term_names, written_terms
from lossmodel.forecast.regression.fit import EXPLAINS, Regression, Sample, Years
from lossmodel.forecast.regression.residuals import SAMPLE
from lossmodel.severity.bent import Bend

TRIAL = 50_000  # claims that decide whether a deductible or limit explains size
MIDDLES = (0.1, 0.3, 0.5, 0.7, 0.85, 0.95)  # the quantiles of the claims that are tried as a bend's middle
LEAST_GAIN = 6.0  # in log-likelihood, for a bend
LEAST_TO_BEND = 200  # claims


def varying_terms(claims: Claims, config: Config) -> dict[str, Floats]:
    """The deductibles and limits that might explain claim size."""
    settings, found = config.claims, {}
    deductible, limit = term_names(settings)
    taken = {label_key(name) for name in (*settings.covariates, *settings.amount)}
    for name, values in zip((deductible, limit), written_terms(claims, settings), strict=True):
        if settings.terms_as_covariates and label_key(name) not in taken and (values != values[0]).any():
            found[name] = values
    # A limit that is filled in only where it was reached describes the claim, and not the risk.
    if 2 * claims.censored.sum() > np.isfinite(claims.limit).sum():
        found.pop(limit, None)
    return found


def _ranks_differ(without: Regression, name: str) -> bool:
    """The log-rank test of a term against the residuals of a regression without it.

    It compares claims only at amounts that their terms let all of them show, so it assumes no shape.
    """
    values = np.asarray(without.sample.values[name])[without.used]
    seen = fit.observed if (fit := without.likelihood.residuals) else without.observed
    entries = np.full(len(values), -np.inf) if seen.entry is None else seen.entry
    columns = np.array(Numeric.of(name, True, values).columns(values))
    terms, amounts = np.vstack([np.ones(len(values)), columns, columns**2]), seen.value[seen.exact]

    def below(ends: Floats, side: Literal["left", "right"]) -> Floats:
        order = np.argsort(ends)
        sums = np.pad(terms[:, order].cumsum(axis=1), ((0, 0), (1, 0)))
        return sums[:, np.searchsorted(ends[order], amounts, side)]

    at_risk = below(entries, "right") - below(seen.value, "left")
    means, squares = np.split(at_risk[1:] / at_risk[0].clip(1), 2)
    scores, variances = (columns[:, seen.exact] - means).sum(axis=1), (squares - means**2).sum(axis=1)
    return bool((special.chdtrc(1, scores**2 / variances.clip(1)) < EXPLAINS).any())


def plain_regression(sample: Sample, years: Years | None) -> Regression:
    claims, settings = sample.claims, sample.config.claims
    kinds: dict[str, str] = {name: settings.covariates.get(name, "linear") for name in claims.covariates}
    terms, stated = (
        [name for name in sample.values if name not in kinds],
        settings.trend and settings.trend.stated,
    )
    regression = Regression(sample, kinds, None if stated else years)
    without = regression.thinned(TRIAL) if terms else regression
    if terms := [name for name in terms if _ranks_differ(without, name)]:
        trial = replace(without, kinds=kinds | dict.fromkeys(terms, "log"))
        regression = replace(regression, kinds=kinds | dict.fromkeys(filter(trial.explains, terms), "log"))
    # Above a fixed threshold, inflation of a Pareto tail shows only in the count. The scale of the excess is
    # well identified whatever the tail. Covariates and an expert's trend speak of the whole loss.
    whole = regression.kinds or (settings.trend and not stated)
    still = not regression.risks.width and not regression.years
    if still or (not whole and (claims.truncation == claims.floor).all()):
        return replace(regression, origin=claims.floor)
    return regression


def bent_regression(plain: Regression, others: Floats) -> Regression | None:
    """Of the covariates alone, if they move small claims clearly less than large ones.

    `others` are the log scales of time and delay, which move all claims alike. Truncation hides the small
    claims that would tell a bend.
    """
    sample = plain.sample
    if not plain.kinds or sample.claims.truncation.any() or sample.moving.sum() < LEAST_TO_BEND:
        return None
    factors, delays = np.exp(-others), None if sample.delays is None else 0 * sample.delays
    if others.any():
        sample = replace(
            sample, claims=sample.claims.scaled(factors), loss=sample.loss * factors, delays=delays
        )
    whole = replace(plain, sample=sample, years=None)
    trial = whole.thinned(SAMPLE)
    logs = trial.observed.value
    bends = [Bend(middle).averaging_one(logs) for middle in np.quantile(logs, MIDDLES).tolist()]
    gains = (
        np.array([replace(trial, bend=bend).log_likelihoods() for bend in bends]) - trial.log_likelihoods()
    )
    # A bend must help the effects, and not only the spline.
    best = int(gains[:, 0].argmax())
    return replace(whole, bend=bends[best]) if gains[best].min() > LEAST_GAIN else None
