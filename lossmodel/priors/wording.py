"""An expert's view in words, and the same terms of the distribution that stands for it."""

import numpy as np
from scipy import special

from lossmodel.arrays import Floats
from lossmodel.config.statements import Statement, View
from lossmodel.findings import Finding
from lossmodel.formatting import amount, in_full
from lossmodel.priors.distributions import Prior

MOST_MISS = 0.05  # in probability


def _shown(value: float) -> str:
    """With no zeros added, so that a prior that meets a statement reads as it was asked."""
    return in_full(float(f"{value:.4g}"))


def _points(view: View, values: list[float]) -> str:
    if view.between is not None:
        return f"{100 * view.probability:g}% between {_shown(values[0])} and {_shown(values[1])}"
    return ", ".join(
        f"{100 * level:g}% below {_shown(value)}"
        for (level, _), value in zip(view.points, values, strict=True)
    )


def asked(view: View) -> str:
    if isinstance(view, Statement) and view.fixed is not None:
        return f"fixed at {in_full(view.fixed)}"
    if isinstance(view, Statement) and view.table is not None:
        return (
            f"a table of {len(view.table)} values from {amount(min(view.table))} to {amount(max(view.table))}"
        )
    if view.mean is not None and view.sd is not None:
        return f"mean {_shown(view.mean)}, sd {_shown(view.sd)}"
    if view.points:
        return _points(view, [value for _, value in view.points])
    return f"{view.form} with " + " and ".join(
        f"{name} {_shown(value)}" for name, value in getattr(view, view.form)
    )


def achieved(view: View, prior: Prior, draws: Floats | None = None) -> str:
    """Of the view's own distribution or, if given, of draws from the joint prior."""
    if view.points:
        levels = [level for level, _ in view.points]
        return _points(view, list(prior.quantile(levels) if draws is None else np.quantile(draws, levels)))
    mean, sd = (
        (prior.parts[0].ask("mean"), prior.parts[0].ask("std"))
        if draws is None
        else (draws.mean(), draws.std())
    )
    return f"mean {_shown(mean)}, sd {_shown(sd)}"


def missed(subject: str, views: list[View], prior: Prior) -> list[Finding]:
    """Three or more quantiles may suit no distribution of the kind that is fitted to them."""
    findings = []
    for view, part in zip(views, prior.parts, strict=True):
        own = Prior((part,))
        if any(abs(special.ndtr(own.score(value)) - level) > MOST_MISS for level, value in view.points):
            findings.append(
                Finding(
                    code="prior_missed",
                    level="warning",
                    message=f"The prior for {subject} asks for {asked(view)}, but gets "
                    f"{achieved(view, own)}.",
                    remedy="Keep the two quantiles that matter most, or pool two views under experts.",
                )
            )
    return findings
