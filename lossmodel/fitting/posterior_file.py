"""A sampled posterior as a netCDF file that ArviZ opens."""

from threading import Lock

import numpy as np
import xarray as xr

from lossmodel.arrays import Floats
from lossmodel.fitting.fit import Fit, named_parameters
from lossmodel.fitting.search import RUNS

_HDF5 = Lock()  # the library is not safe across threads


def posterior_tree(fit: Fit) -> xr.DataTree:
    """ArviZ's chains are the independent runs; within one, each Markov chain's draws are consecutive."""
    if fit.severity is None or fit.facts.method != "bayes":
        raise ValueError(f"the {fit.facts.method} fit of {fit.facts.model} has no posterior draws")
    coordinates = {"chain": np.arange(RUNS), "draw": np.arange(len(fit.severity) // RUNS)}

    def dataset(variables: dict[str, Floats]) -> xr.Dataset:
        return xr.Dataset(
            {name: (("chain", "draw"), values.reshape(RUNS, -1)) for name, values in variables.items()},
            coordinates,
        )

    posterior = dataset(
        {
            name: values
            for name, values in named_parameters(fit.severity).items()
            if np.ptp(values) > 1e-14 * np.abs(values).max()
        }
    )
    posterior.attrs = {
        "inference_library": "lossmodel",
        "families": " ".join(fit.facts.families),
        "floor": fit.severity.floor,
    }
    for m, amount in enumerate(fit.severity.masses):
        posterior[f"masses.{m}.weight"].attrs["amount"] = amount
    statistics = dataset(
        {"lp": fit.arrays["log_posterior"], "total_log_likelihood": fit.arrays["log_likelihood"]}
    )
    return xr.DataTree.from_dict({"posterior": posterior, "sample_stats": statistics})


def posterior_netcdf(fit: Fit) -> bytes:
    tree = posterior_tree(fit)
    with _HDF5:
        return bytes(tree.to_netcdf(engine="h5netcdf"))
