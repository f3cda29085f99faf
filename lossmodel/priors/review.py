"""What was asked of the priors beside what they achieve, and what the posterior owes to them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from lossmodel.arrays import Floats
from lossmodel.config.baselines import BASELINE_PARAMETERS, Baselines
from lossmodel.config.models import domain_of
from lossmodel.config.statements import View
from lossmodel.findings import Finding
from lossmodel.fitting.fit import named_parameters
from lossmodel.fitting.jobs import Job
from lossmodel.fitting.space import ParameterSpace
from lossmodel.priors.conflict import conflict_findings
from lossmodel.priors.distributions import Prior
from lossmodel.priors.elicitation import stated_prior
from lossmodel.priors.joint import JointPrior
from lossmodel.priors.observables import Observable, pooled_opinions
from lossmodel.priors.wording import achieved, asked, missed
from lossmodel.results import Estimate
from lossmodel.results.charts import Curve
from lossmodel.results.priors import PriorShare, StatedPrior, ViewResult
from lossmodel.risk.figures import Key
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


def other_statements(baselines: Baselines | None, opinions: list, signed: bool) -> list[StatedPrior]:
    """Those that belong to no mixture: on the baselines, and on claims a year."""
    found = []
    for name, baseline in (baselines.chosen if baselines else {}).items():
        for parameter, statement in baseline.priors.items():
            prior = None
            if statement.form not in ("fixed", "table") and not statement.improper:
                prior = stated_prior(
                    statement.views, BASELINE_PARAMETERS[name][parameter], parameter != "median"
                )
            found.append(stated(name, f"parameters.{parameter}", None, statement.views, prior))
    for pool in pooled_opinions(opinions, signed):
        if pool.quantity == "frequency":
            found.append(
                stated(
                    "frequency",
                    "frequency",
                    None,
                    list(pool.views),
                    stated_prior(pool.views, "positive", True),
                )
            )
    return found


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

    def statements(self) -> list[StatedPrior]:
        tilted = named_parameters(self.draws) if self.observables else {}
        return [
            stated(self.name, quantity, None, views, prior, tilted.get(quantity))
            for quantity, views, prior in self._parameters()
        ] + [
            stated(self.name, one.quantity, one.at, list(one.views), one.prior, one.of(self.draws))
            for one in self.observables
        ]

    def findings(self, posterior: Mixture | None) -> list[Finding]:
        """Statements that no distribution met, and those that the claims contradict."""
        priors = [
            (quantity, views, prior) for quantity, views, prior in self._parameters() if prior is not None
        ]
        found = [
            finding
            for quantity, views, prior in priors
            for finding in missed(f"{quantity} of {self.name}", views, prior)
        ]
        if posterior is not None:
            values = named_parameters(posterior)
            for quantity, _, prior in priors:
                found += conflict_findings(f"{quantity} of {self.name}", prior.conflict(values[quantity]))
        for one in self.observables:
            subject = one.quantity if one.at is None else f"{one.quantity} at {one.at:,.10g}"
            found += missed(subject, list(one.views), one.prior)
            if posterior is not None:
                found += conflict_findings(subject, one.prior.conflict(one.of(posterior)))
        return found

    def curves(self, posterior: Mixture) -> dict[str, list[Curve]]:
        """Prior and posterior densities of each stated quantity or, if there is none, of each parameter."""
        before, after = named_parameters(self.draws), named_parameters(posterior)
        names = [quantity for quantity, _, prior in self._parameters() if prior is not None]
        if not names and not self.observables:
            names = [unknown.name for unknown in self.space.free]
        pairs = {name: (before[name], after[name]) for name in names}
        for one in self.observables:
            pairs[one.quantity if one.at is None else f"{one.quantity} at {one.at:,.10g}"] = (
                one.of(self.draws),
                one.of(posterior),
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


def prior_shares(prior: dict[Key, Floats], posterior: dict[Key, Floats]) -> list[PriorShare]:
    """Posterior over prior variance, which for a normal update is the prior's weight in the posterior mean.

    Both are measured in the prior's own normal scores, so the share depends on no scale or unit.
    """
    shares = []
    for (quantity, at), before in prior.items():
        ends = np.quantile(posterior[quantity, at], special.ndtr([-1.0, 1.0]), method="inverted_cdf")
        finite = np.sort(before[np.isfinite(before)])
        if np.isfinite(ends).all() and len(finite) > 1 and finite[0] < finite[-1]:
            # A hundred knots smooth the prior's sampling noise out of a narrow posterior's width.
            places = np.linspace(0, len(finite) - 1, 100).astype(int)
            scores = np.interp(ends, finite[places], special.ndtri((places + 0.5) / len(before)))
            shares.append(
                PriorShare(quantity=quantity, at=at, share=min(float(np.diff(scores)[0] / 2) ** 2, 1.0))
            )
    return shares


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
