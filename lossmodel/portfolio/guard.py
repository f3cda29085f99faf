"""A fault in pricing must not lose the fits, or the other segments."""

import logging
from collections.abc import Callable, Iterable

import numpy as np

from lossmodel.findings import Finding, InputError


def guarded[T](subject: str, findings: list[Finding], work: Callable[[], T]) -> T | None:
    try:
        with np.errstate(all="ignore"):  # infinite figures are answers
            return work()
    except InputError:
        raise
    except Exception as error:
        logging.getLogger(__name__).exception("%s failed", subject)  # its text could quote a claim
        message = f"{subject} could not be computed ({type(error).__name__})."
        remedy = (
            "The fits and their figures per claim stand. The fault is in lossmodel; see its standard error."
        )
        findings.append(Finding(code="pricing_failed", level="warning", message=message, remedy=remedy))
        return None


def cacheable(findings: Iterable[Finding]) -> bool:
    """Prices that failed, as for lack of memory, may pass next time."""
    return all(finding.code != "pricing_failed" for finding in findings)
