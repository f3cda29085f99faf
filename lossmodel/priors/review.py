"""What was asked of the priors beside what they achieve, and what the claims make of each view."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy import special

from lossmodel.arrays import Floats
from lossmodel.config import Config
from lossmodel.config.baselines import BASELINE_PARAMETERS
from lossmodel.config.models import domain_of
from lossmodel.config.statements import Domain, Statement, View
from lossmodel.findings import Finding
from lossmodel.fitting.fit import named_parameters
from lossmodel.fitting.jobs import Job
from lossmodel.fitting.space import ParameterSpace
from lossmodel.formatting import listed
from lossmodel.priors.conflict import conflict_findings
from lossmodel.priors.distributions import Prior
from lossmodel.priors.elicitation import stated_prior
from lossmodel.priors.joint import JointPrior
from lossmodel.priors.observables import Observable, pooled_opinions
from lossmodel.priors.wording import achieved, asked, missed
from lossmodel.results import Estimate
from lossmodel.results.charts import Curve
from lossmodel.results.names import figure_label, in_sentence
from lossmodel.results.priors import StatedPrior, ViewResult
from lossmodel.risk.figures import Key
from lossmodel.severity.base import Severity
from lossmodel.severity.mixture import Mixture

RANGE = np.array([0.05, 0.5, 0.95])
CURVE_POINTS = 41


def _range(values: Floats) -> Floats:
    return np.quantile(values, RANGE, method="inverted_cdf")


def stated(
    model: str,
    quantity: str,
    at: float | None,
    views: list[View],
    prior: Prior | None,
    draws: Floats | None = None,
) -> StatedPrior:
    """`draws` are the joint prior's, where other statements bear on this one. A value has no `prior`."""
    rows = []
    for i, view in enumerate(views):
        own = None if prior is None else Prior((prior.parts[i],))
        low, median, high = (None,) * 3 if own is None else own.quantile(RANGE)
        outcome = "as stated" if own is None else achieved(view, own, draws if len(views) == 1 else None)
        when = None if view.when is None else str(view.when)
        weight = view.weight / sum(other.weight for other in views)
        rows.append(
            ViewResult(
                who=view.who,
                when=when,
                why=view.why,
                weight=weight,
                asked=asked(view),
                achieved=outcome,
                low=low,
                median=median,
                high=high,
            )
        )
    low, median, high = (
        (None,) * 3 if prior is None else prior.quantile(RANGE) if draws is None else _range(draws)
    )
    return StatedPrior(model=model, quantity=quantity, at=at, views=rows, low=low, median=median, high=high)


def after_claims(statement: StatedPrior, prior: Prior, values: Floats) -> StatedPrior:
    """With each expert's standing, given the posterior's draws of the quantity.

    In a linear pool, expert j's posterior weight is the posterior mean of w_j p_j(x) / sum_k w_k p_k(x).
    """
    low, median, high = _range(values)
    logs = np.log(prior.weights)[:, None] + np.array([part.ask("logpdf", values) for part in prior.parts])
    weights = np.nanmean(special.softmax(logs, axis=0), axis=1)
    views = [
        view.model_copy(
            update={
                "weight_after": float(weight) if np.isfinite(weight) else None,
                "overruled": bool(
                    low > (np.inf if view.high is None else view.high)
                    or high < (-np.inf if view.low is None else view.low)
                ),
            }
        )
        for view, weight in zip(statement.views, weights, strict=True)
    ]
    fitted = Estimate(quantity=statement.quantity, at=statement.at, value=median, low=low, high=high)
    return statement.model_copy(update={"views": views, "fitted": fitted})


def statements_outside(config: Config, signed: bool) -> list[StatedPrior]:
    """Those that belong to no mixture: on the baselines, the forecast and a spliced tail."""
    baselines = config.baselines
    found = []
    for name, baseline in (baselines.chosen if baselines else {}).items():
        for parameter, statement in baseline.priors.items():
            prior = None
            if statement.form not in ("fixed", "table") and not statement.improper:
                prior = stated_prior(
                    statement.views, BASELINE_PARAMETERS[name][parameter], parameter != "median"
                )
            found.append(stated(name, f"parameters.{parameter}", None, statement.views, prior))
    return found + [stated(*one[:2], None, *one[2:]) for one in forecast_priors(config, signed)]


def forecast_priors(config: Config, signed: bool) -> list[tuple[str, str, list[View], Prior]]:
    """Each with the part of the model that it bears on, its quantity and its views."""
    found = [
        ("frequency", pool.quantity, list(pool.views), stated_prior(pool.views, pool.domain, conjugate=True))
        for pool in pooled_opinions(config.opinions, signed)
        if pool.at is None
    ]
    terms = config.claims
    others: list[tuple[str, str, Statement, Domain]] = [
        (
            "claim size",
            f"effects.{name}",
            one,
            "real" if terms.covariates.get(name) in ("linear", "log") else "positive",
        )
        for name, one in terms.effects.items()
    ]
    if terms.trend and not terms.trend.stated:
        others.append(("claim size", "severity_trend", terms.trend, "real"))
    if terms.late_claims and terms.late_claims.share:
        others.append(("delay", "late_claims.share", terms.late_claims.share, "share"))
    for name, model in (config.models or {}).items():
        others += [
            (name, "tail.shape", one, "real") for one in (model.tail.priors.values() if model.tail else [])
        ]
    return found + [
        (part, quantity, one.views, stated_prior(one.views, domain))
        for part, quantity, one, domain in others
        if one.fixed is None
    ]


@dataclass
class Fitted:
    """Posterior draws of one mixture, and of the reported fit, which the opinions are held against."""

    mixture: Mixture
    reported: Severity
    _values: dict[Key, Floats] = field(default_factory=dict)

    def of(self, observable: Observable) -> Floats:
        if (key := (observable.quantity, observable.at)) not in self._values:
            draws: Any = self.mixture if observable.at is None else self.reported
            self._values[key] = observable.of(draws)
        return self._values[key]


@dataclass(frozen=True)
class ModelPrior:
    """One mixture's joint prior on one segment."""

    name: str
    space: ParameterSpace
    observables: list[Observable]
    draws: Mixture

    @classmethod
    def of(cls, job: Job) -> Self:
        """Raises `Unmet` where the model cannot meet its statements."""
        space = ParameterSpace(job.model, job.data.summary)
        joint = JointPrior.of(space, job.opinions, job.generator())
        return cls(job.name, space, list(joint.tilt.observables), space.severity(joint.positions))

    def _parameters(self) -> list[tuple[str, list[View], Prior | None]]:
        return [
            (
                f"components.{k}.{parameter.name}",
                statement.views,
                None if statement.fixed is not None else stated_prior(statement.views, domain_of(parameter)),
            )
            for k, (component, family) in enumerate(
                zip(self.space.model.components, self.space.families, strict=True)
            )
            for parameter in family.parameters
            if (statement := component.priors.get(parameter.name)) is not None
        ]

    def _stated(
        self, fitted: Fitted | None
    ) -> list[tuple[str, float | None, list[View], Prior | None, Floats | None]]:
        """Each stated quantity with its level, views, prior and posterior draws."""
        parameters = named_parameters(fitted.mixture) if fitted else {}
        return [
            *((name, None, views, prior, parameters.get(name)) for name, views, prior in self._parameters()),
            *(
                (one.quantity, one.at, list(one.views), one.prior, fitted.of(one) if fitted else None)
                for one in self.observables
            ),
        ]

    def statements(self, fitted: Fitted | None = None) -> list[StatedPrior]:
        tilted = named_parameters(self.draws) if self.observables else {}
        joint = {(name, None): draws for name, draws in tilted.items()} | {
            (one.quantity, one.at): one.of(self.draws) for one in self.observables
        }
        found = []
        for quantity, at, views, prior, values in self._stated(fitted):
            own = stated(self.name, quantity, at, views, prior, joint.get((quantity, at)))
            found.append(own if prior is None or values is None else after_claims(own, prior, values))
        return found

    def findings(self, fitted: Fitted | None) -> list[Finding]:
        """Statements that no distribution met, and those that the claims contradict."""
        found = []
        for quantity, at, views, prior, values in self._stated(fitted):
            if prior is not None:
                name = in_sentence(
                    figure_label(quantity, at, [family.name for family in self.space.families])
                )
                subject = f"the {name}" + f" in model {self.name}" * (at is None)
                subject += f" ({listed(who)})" if (who := [view.who for view in views if view.who]) else ""
                found += missed(subject, views, prior)
                found += [] if values is None else conflict_findings(subject, prior.conflict(values))
        return found

    def curves(self, fitted: Fitted) -> dict[str, list[Curve]]:
        """Prior and posterior densities of each stated quantity or, if there is none, of each parameter."""
        before, after = named_parameters(self.draws), named_parameters(fitted.mixture)
        names = [quantity for quantity, _, prior in self._parameters() if prior is not None]
        if not names and not self.observables:
            names = [unknown.name for unknown in self.space.free]
        pairs = {name: (before[name], after[name]) for name in names}
        for one in self.observables:
            pairs[one.quantity if one.at is None else f"{one.quantity} at {one.at:,.10g}"] = (
                one.of(self.draws),
                fitted.of(one),
            )
        return {
            name: [*_density("prior", pair[0]), *_density("posterior", pair[1])]
            for name, pair in pairs.items()
        }


def estimates_of(implied: dict[Key, Floats]) -> list[Estimate]:
    ranges = {key: _range(values) for key, values in implied.items()}
    return [
        Estimate(quantity=quantity, at=at, low=low, value=median, high=high)
        for (quantity, at), (low, median, high) in ranges.items()
    ]


def _density(name: str, draws: Floats) -> list[Curve]:
    """A kernel estimate between the 1% and 99% points, smoothed on the log scale where all are positive."""
    draws = draws[np.isfinite(draws)][:: max(len(draws) // 1000, 1)]
    on_logs = bool(len(draws) and draws.min() > 0)
    line = np.log(draws) if on_logs else draws
    if not len(line) or not (spread := np.subtract(*np.quantile(line, [0.75, 0.25]))) > 0:
        return []
    grid, width = (
        np.linspace(np.quantile(line, 0.01), np.quantile(line, 0.99), CURVE_POINTS),
        0.9 * spread * len(line) ** -0.2,
    )
    heights = np.exp(-0.5 * ((grid[:, None] - line) / width) ** 2).mean(axis=1) / (width * np.sqrt(2 * np.pi))
    x = np.exp(grid) if on_logs else grid
    return [Curve(name=name, x=x.tolist(), y=(heights / x if on_logs else heights).tolist())]
