"""The regression's estimates and findings."""

from dataclasses import replace

import numpy as np
from scipy import special

from lossmodel.arrays import Floats, Ints
from lossmodel.findings import Finding
from lossmodel.forecast.regression.coding import BLANK, Contrast
from lossmodel.forecast.regression.effects import Effects, flat_covariance, maximum_likelihood
from lossmodel.forecast.regression.fit import Regression, Years
from lossmodel.forecast.regression.likelihood import linearise
from lossmodel.forecast.regression.rescaling import Fitted, Rescaling
from lossmodel.forecast.regression.trend import stated_rate, trend_findings
from lossmodel.formatting import amount, counted
from lossmodel.posterior import Posterior
from lossmodel.priors.conflict import conflict_findings
from lossmodel.priors.distributions import Prior
from lossmodel.results import Estimate
from lossmodel.results.charts import Curve
from lossmodel.results.size import Effect, SizeTrend
from lossmodel.risk.estimator import Estimator

Z = float(special.ndtri(0.95))
UNKNOWN_SD = 10.0  # a maximum-likelihood effect with a larger standard error is not given


def effect_results(regression: Regression, effects: Effects, estimator: Estimator) -> list[Effect]:
    if not (contrasts := regression.coding.contrasts()):
        return []
    best = linearise(regression.design, regression.observed, maximum_likelihood, regression.likelihood)
    mode, covariance = maximum_likelihood(best), flat_covariance(best)

    def described(one: Contrast) -> Effect:
        name, places, weights = f"effects.{one.name}", list(one.weights), np.array(list(one.weights.values()))
        draws, value = one.reported(effects.covariates[:, places] @ weights), mode[places] @ weights
        sd = np.sqrt(weights @ covariance[np.ix_(places, places)] @ weights)
        known = sd <= UNKNOWN_SD * np.abs(weights).max()
        low, middle, high = one.reported(value + Z * sd * np.array([-1, 0, 1])) if known else [None] * 3
        return Effect(
            column=one.column,
            kind=regression.kinds[one.column],
            value=one.value,
            claims=one.claims,
            bayes=estimator(name, None, Posterior.of(draws), bounded=True),
            em=Estimate(quantity=name, value=middle, low=low, high=high),
            by_default=one.column not in regression.sample.claims.covariates,
        )

    return [described(one) for one in contrasts]


def effect_findings(regression: Regression, effects: Effects, results: list[Effect]) -> list[Finding]:
    found, claims = [], len(regression.sample.claims)
    for one in results:
        if one.by_default and one.value is None:
            message = (
                f"{one.column!r} explains claim size, so it is used as a covariate: doubling it multiplies a "
                f"claim by {2 ** (one.bayes.value or 0):.2f}."
            )
            remedy = "To leave it out, set claims.terms_as_covariates to false."
            found.append(Finding(code="term_as_covariate", level="note", message=message, remedy=remedy))
        if one.value == BLANK and not one.by_default:
            message = (
                f"{one.column!r} is empty{' or 0' * (one.kind == 'log')} in {one.claims:,} of "
                f"{counted(claims, 'claim')}. They are all kept, as a group with an effect of its own."
            )
            found.append(Finding(code="covariate_empty", level="note", message=message))
    for name in (
        one.name
        for one in regression.coding.numeric
        if not one.sd and one.name in regression.sample.claims.covariates
    ):
        message = f"{name!r} has one value at most in these claims, so its effect cannot be estimated."
        found.append(Finding(code="covariate_constant", level="note", message=message))
    for name in sorted(regression.sample.config.claims.effects.keys() - regression.priors.beliefs.keys()):
        message = (
            f"The prior on the effect {name!r} is not used: no claim has that value, or it is the commonest, "
            "which the others are measured against."
        )
        remedy = "Check its spelling, or state the other values' effects."
        found.append(Finding(code="prior_unused", level="warning", message=message, remedy=remedy))
    for contrast, prior in regression.priors.beliefs.values():
        if isinstance(prior, Prior):
            draws = contrast.reported(effects.covariates @ contrast.vector(regression.risks.width))
            found += conflict_findings(f"the effect {contrast.name!r}", prior.conflict(draws))
    return found


def bend_findings(fitted: Rescaling) -> list[Finding]:
    if (bend := fitted.rating.regression.bend) is None:
        return []
    message = (
        f"The covariates move large claims more than small ones, and the fit allows for it. The effects are "
        f"averages over the claims: on the log scale, the largest claims move {bend.largest:.1f} times as "
        f"far, and a claim of {amount(np.exp(bend.middle))} half as far as those."
    )
    return [Finding(code="large_claims_move_more", level="note", message=message)]


def trend_result(
    fitted: Rescaling, years: Years | None, estimator: Estimator, rng: np.random.Generator
) -> tuple[SizeTrend | None, list[Finding]]:
    """The trend of the whole loss is reported, and tested, whichever one is projected."""
    regression, effects = fitted.plain.regression, fitted.plain.effects
    if years is None:
        return None, []
    trend, whole = regression.sample.config.claims.trend, effects
    if regression.origin or not regression.years:
        regression = replace(regression, years=years, origin=0.0)
        whole = Fitted.of(regression, fitted.target, rng).effects

    def estimate(name: str, drift: Floats) -> Estimate:
        return estimator(name, None, Posterior.of(np.expm1(drift)), bounded=True)

    findings = trend_findings(trend, np.expm1(whole.drift))
    if trend and trend.stated:
        rate = stated_rate(trend)
        known = Estimate(quantity="severity_trend", value=rate, low=rate, high=rate, plug_in=rate)
        remaining, curves = estimate("remaining_trend", whole.drift), _level_curves(regression, whole, None)
        return SizeTrend(basis="stated", rate=known, remaining=remaining, **curves), findings
    return SizeTrend(
        basis="prior" if trend else "estimated",
        rate=estimate("severity_trend", whole.drift),
        excess=estimate("excess_trend", effects.drift) if fitted.plain.regression.origin else None,
        **_level_curves(fitted.plain.regression, effects, fitted.year),
    ), findings


def _level_curves(regression: Regression, effects: Effects, year: int | None) -> dict[str, Curve]:
    likelihood, fit = regression.likelihood, regression.likelihood.residuals
    if fit is None or regression.years is None or effects.yearly is None:
        return {}
    typical = np.median(fit.observed.value) + likelihood.centre @ likelihood.at

    def curve(name: str, years: Ints, logs: Floats) -> Curve:
        low, middle, high = (regression.origin + np.exp(typical + logs)).tolist()
        return Curve(name=name, x=years.tolist(), y=middle, low=low, high=high)

    years = shown = regression.years.years
    weights, levels = likelihood.centre[-len(years) :] * likelihood.weight, effects.path
    if year is not None:
        shown, levels = np.append(years[years < year], year), np.c_[levels[:, years < year], effects.forecast]
    seen = weights > 0.1
    own = effects.yearly.estimates[seen] + np.outer([-Z, 0, Z], weights[seen] ** -0.5)
    level = curve("Level", shown, np.quantile(levels, [0.05, 0.5, 0.95], axis=0))
    return {"level": level, "actual": curve("Each year's claims", years[seen], own)}
