"""A sampled posterior as a netCDF file that ArviZ opens."""

import io
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import h5py
import numpy as np

from lossmodel.arrays import Floats
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.search import RUNS
from lossmodel.severity.average import Average
from lossmodel.severity.base import Severity
from lossmodel.severity.families import FAMILIES
from lossmodel.severity.mixture import Mixture
from lossmodel.severity.splice import EACH, Splice

if TYPE_CHECKING:
    import xarray as xr

AXES = ("chain", "draw")
LEVELS = {"median": 0.5, "var_90": 0.9, "var_99": 0.99}
STATISTICS = {"lp": "log_posterior", "total_log_likelihood": "log_likelihood"}


class Group(NamedTuple):
    variables: dict[str, tuple[Floats, dict[str, Any]]]  # by chain and draw, with its attributes
    attrs: dict[str, Any]


def by_run(draws: np.ndarray) -> np.ndarray:
    """ArviZ's chains are the independent runs; within one, each Markov chain's draws are consecutive."""
    runs = min(RUNS, len(draws))
    return draws[: len(draws) // runs * runs].reshape(runs, -1, *draws.shape[1:])


def _rows(severity: Severity, models: list[str]) -> Floats:
    """For each draw: its families' place in `models`, its tail, its weights and its parameters, then NaN."""
    if isinstance(severity, Splice):
        rows = _rows(severity.body, models)
        rows[:, 1:5] = np.column_stack([getattr(severity, name) for name in EACH])
    elif isinstance(severity, Average):
        parts = [_rows(one, models) for one in severity.members]
        rows = np.full((len(severity), max(part.shape[1] for part in parts)), np.nan)
        for m, part in enumerate(parts):
            rows[severity.member == m, : part.shape[1]] = part
    else:
        assert isinstance(severity, Mixture)
        models.append(" ".join(family.name for family in severity.families))
        front = np.tile([len(models) - 1, *[np.nan] * len(EACH)], (len(severity), 1))
        rows = np.hstack([front, severity.weights, severity.parameters.reshape(len(severity), -1)])
    return rows


def _from_rows(group: "xr.DataTree", floor: float) -> Average:
    rows, members = np.asarray(group["rows"]).reshape(-1, group.sizes["column"]), list[Severity]()
    masses, models = np.array(group.attrs["masses"].split(), dtype=float), group.attrs["models"].split(", ")
    present, member = np.unique(rows[:, 0].astype(np.int64), return_inverse=True)
    for m, model in enumerate(present):
        own, families = rows[member == m], tuple(FAMILIES[name] for name in models[model].split())
        ends = np.cumsum([1, len(EACH), len(families) + len(masses), 3 * len(families)])
        _, tail, weights, parameters, _ = (part.copy() for part in np.hsplit(own, ends))
        body = Mixture(families, parameters.reshape(len(own), -1, 3), weights, floor, masses)
        members.append(body if np.isnan(tail).all() else Splice(body, *tail.T))
    return Average(tuple(members), member)


def _groups(fit: Fit) -> dict[str, Group]:
    """A parameter that does not vary is an attribute of the posterior.

    An average's members have no parameters in common, so its posterior holds three quantiles of claim size.
    """
    if fit.posterior is None:
        raise ValueError(f"the {fit.facts.method} fit of {fit.facts.model} has no draws")
    severity = fit.posterior.thinned(len(fit.posterior)).draws
    attrs = {
        "inference_library": "lossmodel",
        "families": " ".join(fit.facts.families),
        "floor": severity.floor,
    }
    posterior, amounts = Group({}, attrs), {f"masses.{m}.weight": x for m, x in enumerate(severity.masses)}
    for name, values in fit.parameters.items():
        draws = values.thinned(len(values)).draws
        if np.ptp(draws) > 1e-14 * np.abs(draws).max():
            posterior.variables[name] = by_run(draws), {"amount": amounts[name]} if name in amounts else {}
        else:
            attrs[name] = draws[0]
    if not posterior.variables:
        posterior.variables.update({name: (by_run(severity.var(p)), {}) for name, p in LEVELS.items()})
    groups = {"posterior": posterior}
    if isinstance(severity, Average | Splice):
        models = list[str]()
        rows = _rows(severity, models)
        known = {"models": ", ".join(models), "masses": " ".join(map(repr, severity.masses.tolist()))}
        groups["severity"] = Group({"rows": (by_run(rows), {})}, known)
    statistics = {
        name: (by_run(fit.arrays[key]), {}) for name, key in STATISTICS.items() if key in fit.arrays
    }  # type: ignore[var-annotated]
    return groups | ({"sample_stats": Group(statistics, {})} if statistics else {})


def _coordinates(group: Group) -> dict[str, Any]:
    shape = next((draws.shape for draws, _ in group.variables.values()), ())
    return {axis: np.arange(length) for axis, length in zip((*AXES, "column"), shape, strict=False)}


def posterior_tree(fit: Fit) -> "xr.DataTree":
    """The fit's parameters, for ArviZ."""
    import xarray as xr  # with pandas it takes half a second, which a run need not spend

    datasets = {
        name: xr.Dataset(
            {key: (list(_coordinates(group)), *variable) for key, variable in group.variables.items()},
            _coordinates(group),
            group.attrs,
        )
        for name, group in _groups(fit).items()
    }
    return xr.DataTree.from_dict(datasets)


def posterior_netcdf(fit: Fit) -> bytes:
    """netCDF-4 is HDF5 with dimension scales. The libraries that lay those out take several times as long."""
    with h5py.File(content := io.BytesIO(), "w", track_order=True) as file:
        for name, group in _groups(fit).items():
            node = file.create_group(name, track_order=True)
            node.attrs.update(group.attrs)
            scales = [node.create_dataset(axis, data=places) for axis, places in _coordinates(group).items()]
            for axis, scale in zip(_coordinates(group), scales, strict=True):
                scale.make_scale(axis)
            for quantity, (draws, attrs) in group.variables.items():
                stored = node.create_dataset(quantity, data=draws)
                stored.attrs.update(attrs)
                for axis, scale in zip(stored.dims, scales, strict=True):
                    axis.attach_scale(scale)
    return content.getvalue()


def stored_severity(tree: "xr.DataTree", fixed: Mapping[str, float]) -> Severity:
    """The draws in a file. `fixed` has the parameters that it does not record."""
    posterior = tree["posterior"].to_dataset()
    if "severity" in tree.children:
        return _from_rows(tree.children["severity"], float(posterior.attrs["floor"]))
    families = tuple(FAMILIES[name] for name in posterior.attrs["families"].split())
    masses = [name for name in map(str, posterior.data_vars) if name.startswith("masses.")]
    count = posterior.sizes["chain"] * posterior.sizes["draw"]
    known = {"components.0.weight": 1.0} if len(families) == 1 else {}
    known |= {
        **fixed,
        **posterior.attrs,
        **{str(name): each.values.ravel() for name, each in posterior.items()},
    }

    def columns(names: list[str]) -> Floats:
        if missing := [name for name in names if name not in known]:
            raise ValueError(f"the file does not record {', '.join(missing)}: give the value in `fixed`")
        return np.column_stack([np.broadcast_to(known[name], count) for name in names]).astype(float)

    parameters = np.ones((count, len(families), 3))
    for k, family in enumerate(families):
        names = [f"components.{k}.{name}" for name in family.parameter_names]
        parameters[:, k, : len(names)] = columns(names)
    weights = columns([*(f"components.{k}.weight" for k in range(len(families))), *masses])
    amounts = np.array([posterior[name].attrs["amount"] for name in masses], dtype=float)
    return Mixture(families, parameters, weights, float(posterior.attrs["floor"]), amounts)
