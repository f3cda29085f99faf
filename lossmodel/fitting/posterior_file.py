"""A sampled posterior as a netCDF file that ArviZ opens."""

import io

import h5py
import numpy as np
import xarray as xr

from lossmodel.arrays import Floats
from lossmodel.fitting.fit import Fit, named_parameters
from lossmodel.fitting.search import RUNS

AXES = ("chain", "draw")


def posterior_tree(fit: Fit) -> xr.DataTree:
    """ArviZ's chains are the independent runs; within one, each Markov chain's draws are consecutive."""
    if fit.posterior is None or fit.facts.method != "bayes":
        raise ValueError(f"the {fit.facts.method} fit of {fit.facts.model} has no posterior draws")
    coordinates = {"chain": np.arange(RUNS), "draw": np.arange(len(fit.posterior.draws) // RUNS)}

    def dataset(variables: dict[str, Floats]) -> xr.Dataset:
        return xr.Dataset(
            {name: (AXES, values.reshape(RUNS, -1)) for name, values in variables.items()},
            coordinates,
        )

    posterior = dataset(
        {
            name: values
            for name, values in named_parameters(fit.posterior.draws).items()
            if np.ptp(values) > 1e-14 * np.abs(values).max()
        }
    )
    posterior.attrs = {
        "inference_library": "lossmodel",
        "families": " ".join(fit.facts.families),
        "floor": fit.posterior.draws.floor,
    }
    for m, amount in enumerate(fit.posterior.draws.masses):
        posterior[f"masses.{m}.weight"].attrs["amount"] = amount
    statistics = dataset(
        {"lp": fit.arrays["log_posterior"], "total_log_likelihood": fit.arrays["log_likelihood"]}
    )
    return xr.DataTree.from_dict({"posterior": posterior, "sample_stats": statistics})


def posterior_netcdf(fit: Fit) -> bytes:
    """netCDF-4 is HDF5 with dimension scales. xarray's own writer takes seven times as long."""
    with h5py.File(content := io.BytesIO(), "w", track_order=True) as file:
        for name, node in posterior_tree(fit).children.items():
            group = file.create_group(name, track_order=True)
            group.attrs.update(node.attrs)
            scales = {dimension: group.create_dataset(dimension, data=node[dimension]) for dimension in AXES}
            for dimension, scale in scales.items():
                scale.make_scale(dimension)
            for quantity, draws in node.variables.items():
                if quantity not in scales:
                    stored = group.create_dataset(quantity, data=draws.values)
                    stored.attrs.update(draws.attrs)
                    for axis, scale in zip(stored.dims, scales.values(), strict=True):
                        axis.attach_scale(scale)
    return content.getvalue()
