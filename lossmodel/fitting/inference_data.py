"""A posterior with its claims, as the DataTree that ArviZ takes."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from lossmodel.arrays import Floats
from lossmodel.claims import Claims
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.posterior_file import AXES, by_run, posterior_tree, stored_severity
from lossmodel.fitting.scoring import LooSample
from lossmodel.posterior import spread_over
from lossmodel.severity.base import Severity

MOST_CLAIMS = 30_000  # whose log-likelihoods for 2,048 draws take half a gigabyte
MOST_PREDICTED = 10_000_000  # claims in all draws together


def _replicated(severity: Severity, claims: Claims, entry: Floats, rng: np.random.Generator) -> Floats:
    """(draws, claims): each claim again under its own terms, by inverting the cumulative hazard on a grid."""
    low, centre, high = np.quantile(claims.loss, [0.25, 0.5, 0.75])
    steps = (high - low or abs(centre) or 1.0) * np.geomspace(1e-6, 1e9, 300)
    floor, jumps = severity.floor, [severity.masses, np.nextafter(severity.masses, np.inf), severity.kinks]
    ends = [[floor], floor + steps] if np.isfinite(floor) else [centre - steps, centre + steps]
    grid = np.unique(np.concatenate([*ends, *jumps, np.quantile(claims.loss, np.linspace(0, 1, 101))]))
    hazards = np.maximum.accumulate(np.minimum(-severity.log_reaching(grid), 1e300), axis=1)
    losses = [
        np.interp(np.interp(entry, grid, hazard) + rng.standard_exponential(len(entry)), hazard, grid)
        for hazard in hazards
    ]
    return np.minimum(losses, claims.limit)


@np.errstate(all="ignore")
def _with_claims(tree: xr.DataTree, severity: Severity, claims: Claims) -> xr.DataTree:
    if claims.loss.min() < severity.floor:
        raise ValueError(
            f"a claim lies below the fit's floor of {severity.floor:,.10g}: give those it was fitted to"
        )
    rows = np.sort(np.argsort(claims.loss, kind="stable")[::-1][spread_over(len(claims), MOST_CLAIMS)])
    if len(rows) < len(claims):
        message = (
            f"only {len(rows):,} of the {len(claims):,} claims are included, so ArviZ's ELPD is of those"
        )
        warnings.warn(message, stacklevel=2)
        claims = claims.take(rows)
    each, draws = LooSample.whole(claims), by_run(np.arange(len(severity)))

    def dataset(values: Floats, every: int) -> xr.Dataset:
        places = {"chain": np.arange(len(draws)), "draw": np.arange(draws.shape[1])[::every], "claim": rows}
        return xr.Dataset({"loss": ((*AXES, "claim"), values.reshape(len(draws), -1, len(rows)))}, places)

    every = draws.size * len(rows) // MOST_PREDICTED + 1
    again = _replicated(
        severity.take(draws[:, ::every].ravel()), claims, each.entry, np.random.default_rng(0)
    )
    terms = {"truncation": claims.truncation, "limit": claims.limit, "censored": claims.censored}
    tree["log_likelihood"] = dataset(each.log_likelihoods(severity.take(draws.ravel()), exact=True), 1)
    tree["posterior_predictive"] = dataset(again, every)
    tree["observed_data"] = xr.Dataset({"loss": ("claim", claims.loss)}, {"claim": rows})
    tree["constant_data"] = xr.Dataset({name: ("claim", one) for name, one in terms.items()}, {"claim": rows})
    return tree


def inference_data(fit: Fit, claims: Claims) -> xr.DataTree:
    """The fit's draws, with each claim's log-likelihood and its replicates under them."""
    tree = posterior_tree(fit)
    assert fit.posterior is not None
    return _with_claims(tree, fit.posterior.thinned(len(fit.posterior)).draws, claims)


def load_posterior(
    path: str | Path, claims: Claims | ArrayLike, fixed: Mapping[str, float] | None = None
) -> xr.DataTree:
    """A run's stored posterior, with the claims that it was fitted to.

    Plain amounts are taken to have no terms but the fit's floor. `fixed` gives, by name, fixed parameters
    that the file does not record.
    """
    tree = xr.load_datatree(path, engine="h5netcdf")
    severity = stored_severity(tree, fixed or {})
    if not isinstance(claims, Claims):
        signed = severity.floor < 0
        claims = Claims.of(claims, threshold=severity.floor or None, signed=signed)
    return _with_claims(tree, severity, claims)
