"""A model's parameter space on one segment: the coordinates that optimisers and the sampler move in."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import log_ndtr, logit

from lossmodel.arrays import Floats, Ints
from lossmodel.config.models import Model, domain_of
from lossmodel.fitting.kernels.likelihood import Layout, place_each
from lossmodel.fitting.summary import ClaimSummary
from lossmodel.priors.distributions import Prior, weak_prior
from lossmodel.priors.elicitation import stated_prior
from lossmodel.severity.families import FAMILIES
from lossmodel.severity.kernels.components import codes_of
from lossmodel.severity.mixture import Mixture


@dataclass(frozen=True)
class FreeParameter:
    """A free parameter."""

    name: str
    component: int
    place: int  # among its family's parameters
    prior: Prior


class ParameterSpace:
    """Positions are laid out as `lossmodel.fitting.kernels.likelihood` describes."""

    def __init__(self, model: Model, summary: ClaimSummary) -> None:
        self.model, self.summary = model, summary
        self.families = tuple(FAMILIES[component.family] for component in model.components)
        self.free: list[FreeParameter] = []
        shape = (len(self.families), 3)
        slot, origin, spread = np.full(shape, -1, dtype=np.int64), np.ones(shape), np.zeros(shape)
        for k, (component, family) in enumerate(zip(model.components, self.families, strict=True)):
            for p, parameter in enumerate(family.parameters):
                statement = component.priors.get(parameter.name)
                if statement is not None and statement.fixed is not None:
                    origin[k, p] = statement.fixed
                    continue
                prior = weak = weak_prior(parameter, summary.median, summary.spread)
                if statement is not None:
                    prior = stated_prior(statement.views, domain_of(parameter))
                slot[k, p], (low, high) = len(self.free), prior.support
                if np.isfinite(high):
                    origin[k, p], spread[k, p] = low, low - high
                elif np.isfinite(low):
                    origin[k, p] = (prior if parameter.kind == "location" else weak).quantile(0.5)
                else:
                    origin[k, p], spread[k, p] = summary.median, summary.spread
                self.free.append(FreeParameter(f"components.{k}.{parameter.name}", k, p, prior))
        known = np.array(model.weights or [], dtype=float)
        self.layout = Layout(
            codes_of(self.families), slot, origin, spread, known / (known.sum() or 1), len(self.free)
        )
        self.size = model.free_parameters + len(summary.masses)
        self._free = slot >= 0
        self._twins = self._exchangeable()

    def _exchangeable(self) -> list[list[int]]:
        """Groups of components that nothing but the data tells apart."""
        weights: list = self.model.weights or [None] * len(self.families)
        described = list(zip(self.model.components, weights, strict=True))
        groups: dict[int, list[int]] = {}
        for k, description in enumerate(described):
            if self._free[k].any():
                groups.setdefault(described.index(description), []).append(k)
        return [group for group in groups.values() if len(group) > 1]

    def severity(self, positions: Floats) -> Mixture:
        masses = self.summary.masses.values
        parameters, weights = place_each(
            np.ascontiguousarray(np.atleast_2d(positions)), self.layout, len(masses)
        )
        return Mixture(self.families, parameters, weights, self.summary.floor, masses)

    def free_values(self, parameters: Floats) -> Floats:
        """(..., free), picked from (..., components, 3)."""
        return parameters[..., self._free]

    def coordinates(self, values: Floats) -> Floats:
        """The free parameters' part of a position, from their values."""
        origin, spread = self.layout.origin[self._free], self.layout.spread[self._free]
        with np.errstate(divide="ignore", invalid="ignore"):
            within = np.clip((origin - values) / spread, 1e-9, 1 - 1e-9)
            positive = np.log(np.maximum(values / origin, 1e-20))
            return np.select(
                [spread > 0, spread < 0], [np.arcsinh((values - origin) / spread), logit(within)], positive
            )

    def _with_shares(self, coordinates: Floats, shares: Floats) -> Floats:
        """Whole positions, in which each point mass has its share of the claims."""
        ratios = [np.log(shares[:, :-1] / shares[:, -1:])] if self.model.weights is None else []
        on_masses = np.log(self.summary.masses.counts / self.summary.fine.exact.counts.sum())
        return np.hstack([coordinates, *ratios, np.tile(on_masses, (len(shares), 1))])

    def starts(self, parameters: Floats, shares: Floats) -> Floats:
        start = self.coordinates(self.free_values(parameters))
        # A start outside a bounded parameter's range would sit where its slope vanishes.
        return self._with_shares(
            np.where(self.layout.spread[self._free] < 0, np.clip(start, -2, 2), start), shares
        )

    def at_scores(self, scores: Floats) -> Floats:
        """Positions that follow the prior if the scores (draws, free + components) are standard normal."""
        values = np.reshape(
            [one.prior.at_scores(own) for one, own in zip(self.free, scores.T, strict=False)],
            (-1, len(scores)),
        )
        exponentials = -log_ndtr(scores[:, len(self.free) :])  # whose shares are uniform on the simplex
        return self._with_shares(self.coordinates(values.T), exponentials)

    def prior_table(self) -> Floats:
        """The priors as `Target.priors` lays them out."""
        rows = [
            (one.component, one.place, *part.form.row(weight))
            for one in self.free
            for part, weight in zip(one.prior.parts, one.prior.weights, strict=True)
        ]
        return np.array(rows, dtype=float).reshape(-1, 10)

    def variables(self, severity: Mixture) -> dict[str, Floats]:
        """The draws of the PyMC model's free variables."""
        components = severity.weights[:, : len(self.families)]
        smooth = components.sum(axis=1, keepdims=True)
        found = {one.name: severity.parameters[:, one.component, one.place] for one in self.free}
        if self.model.weights is None and len(self.families) > 1:
            found["weights"] = components / smooth
        if len(severity.masses):
            found["masses"] = np.hstack([severity.mass_weights, smooth])
        return found

    def positions(self, variables: dict[str, Floats]) -> Floats:
        """The inverse of `variables`, each of which is (draws, its size) here."""
        own = [self.coordinates(np.hstack([variables[one.name] for one in self.free]))] if self.free else []
        shares = [variables[name] for name in ("weights", "masses") if name in variables]
        return np.hstack([*own, *(np.log(each[:, :-1] / each[:, -1:]) for each in shares)])

    @cached_property
    def prior_range(self) -> Floats:
        """(3, free): each prior's median, with the points one sd to each side, as coordinates."""
        quantiles = np.array([unknown.prior.quantile([0.159, 0.5, 0.841]) for unknown in self.free])
        return np.clip(self.coordinates(quantiles.reshape(-1, 3).T), -50, 50)

    def unidentified(self, positions: Floats) -> list[str]:
        """The free parameters whose draws keep over half of their prior's width."""
        prior, posterior = (
            self.prior_range,
            np.quantile(positions[:, : len(self.free)], [0.159, 0.841], axis=0),
        )
        wide = posterior[1] - posterior[0] > 0.5 * (prior[2] - prior[0])
        return [unknown.name for unknown, flagged in zip(self.free, wide, strict=True) if flagged]

    def _keys(self, group: list[int]) -> list[int]:
        """Exchangeable components are ordered by the coordinate of their first free parameter."""
        return [self.layout.slot[k][self._free[k]][0] for k in group]

    def order(self) -> Ints:
        """(pairs, 2): the coordinates that rise once a position is relabelled."""
        pairs = [pair for group in self._twins for pair in pairwise(self._keys(group))]
        return np.array(pairs, dtype=np.int64).reshape(-1, 2)

    def relabelled(self, positions: Floats) -> Floats:
        """The same mixtures with their exchangeable components in order."""
        order = np.tile(np.arange(len(self.families)), (len(positions), 1))
        for group in self._twins:
            order[:, group] = np.array(group)[positions[:, self._keys(group)].argsort(axis=1)]
        return self._reordered(positions, order) if self._twins else positions

    def matched_to_priors(self, position: Floats) -> Floats:
        """The same mixture, with components that differ only in their priors labelled as those suggest."""
        layout, parameters = self.layout, self.severity(position).parameters[0]
        misfit = np.zeros((len(self.families),) * 2)  # of each place to each component
        for one in self.free:
            misfit[one.component] -= np.maximum(one.prior.log_density(parameters[:, one.place]), -1e6)
        known = layout.known_weights if len(layout.known_weights) else np.zeros(len(misfit))
        kinds = np.column_stack([layout.codes, known, self._free, layout.origin, layout.spread])
        misfit[(kinds[:, None] != kinds).any(axis=2)] = np.inf
        return self.relabelled(self._reordered(position[None], linear_sum_assignment(misfit)[1][None]))[0]

    def _reordered(self, positions: Floats, order: Ints) -> Floats:
        """`order` is (positions, components)."""
        result, first, rows = positions.copy(), len(self.free), np.arange(len(positions))[:, None]
        result[:, :first] = positions[rows, self.layout.slot[order][:, self._free]]
        if self.model.weights is None:
            shares = slice(first, first + len(self.families) - 1)
            ratios = np.column_stack([positions[:, shares], np.zeros(len(positions))])[rows, order]
            result[:, shares] = ratios[:, :-1] - ratios[:, -1:]
        return result
