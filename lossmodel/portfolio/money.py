"""From a segment's selected fit to its prices."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from lossmodel.findings import Finding
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.jobs import generator
from lossmodel.portfolio.plan import Plan
from lossmodel.portfolio.prices import Outlook, Priced, price_segment
from lossmodel.portfolio.what_if import what_if
from lossmodel.results import FitResult, SegmentResult
from lossmodel.results.annual import ONE_IN_200, Money


@dataclass(frozen=True)
class Segment:
    """All that a segment's own claims say."""

    result: SegmentResult
    outlook: Outlook | None = None


def with_prices(plan: Plan, result: SegmentResult, selected: Fit | None, others: Iterable[Fit]) -> Segment:
    """`others` are the cases of the sensitivity table, which is made only where there are yearly figures."""
    if selected is None or selected.severity is None or selected.plug_in is None:
        return Segment(result)
    config, history, failures = plan.config, plan.history, list[Finding]()
    rng = generator(config.seed, result.name, "frequency")
    work = partial(price_segment, config, plan.claims, history, selected.severity, selected.plug_in, rng)
    priced = guarded("The prices", failures, work) or Priced()
    money = priced.money
    if history and priced.outlook and (year := priced.outlook.year):
        again = partial(what_if, config, history, year.layer_costs)
        cases = guarded("The sensitivities", failures, lambda: [again(other, rng) for other in others])
        money = money.model_copy(update={"what_ifs": cases or []})
    own, levels = result.fit(), {*config.measures.levels, ONE_IN_200}
    changes = {
        "money": money,
        "fits": [_with_yearly(fit, money, levels) if fit is own else fit for fit in result.fits],
        "findings": result.findings + priced.findings + failures,
    }
    return Segment(result.model_copy(update=changes), priced.outlook)


def guarded[T](subject: str, findings: list[Finding], work: Callable[[], T]) -> T | None:
    """A fault in pricing must not lose the fits, or the other segments."""
    try:
        with np.errstate(all="ignore"):  # infinite figures are answers
            return work()
    except Exception as error:
        logging.getLogger(__name__).debug("%s failed", subject, exc_info=True)
        message = f"{subject} could not be computed ({type(error).__name__}: {error})."
        remedy = "The fits and their figures per claim stand. Pin another model with `select`."
        findings.append(Finding(code="pricing_failed", level="warning", message=message, remedy=remedy))
        return None


def lasting(findings: Iterable[Finding]) -> bool:
    """Prices that failed, as for lack of memory, may pass next time."""
    return all(finding.code != "pricing_failed" for finding in findings)


def _with_yearly(fit: FitResult, money: Money, levels: set[float]) -> FitResult:
    """The selected fit lists the yearly figures too."""
    if money.headline is None:
        return fit
    added = [money.headline.frequency, money.headline.loss_cost]
    added += [one for gross in money.annual[:1] for one in (*gross.var, *gross.tvar) if one.at in levels]
    ess = min(filter(None, [fit.ess, *(one.ess for one in added)]), default=None)
    return fit.model_copy(update={"estimates": fit.estimates + added, "ess": ess})
