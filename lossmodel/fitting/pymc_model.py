"""A fit's whole model in PyMC, and its posterior by PyMC's NUTS. A default run imports none of this."""

import logging
import warnings
from threading import RLock
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Apply, Op

from lossmodel.arrays import Floats
from lossmodel.fitting import convergence
from lossmodel.fitting.compression import Compression
from lossmodel.fitting.jobs import Job
from lossmodel.fitting.sampler import Sample
from lossmodel.fitting.search import RUNS, Mode, Runs, Search
from lossmodel.fitting.space import ParameterSpace
from lossmodel.posterior import Chains
from lossmodel.priors.distributions import Prior
from lossmodel.priors.joint import opinions_tilt
from lossmodel.priors.observables import Tilt
from lossmodel.pymc import LossMixture, Tensor, mixture_form
from lossmodel.severity.kernels.elementwise import STEP
from lossmodel.severity.mixture import Mixture

# NUTS cannot turn to the reference for a suspect draw as our chains do, so it has this many times their bins.
FINER = 3
DRAWS = 1024  # of each run, after as many to tune
BATCHES = 16  # of each run, which count as its chains
MOST_DIVERGENT = 0.01

_BUILDING = RLock()  # PyTensor builds graphs with global state


class Opinions(Op):
    """The opinions' log factor, and its gradient by central differences, from a mixture's values."""

    def __init__(self, space: ParameterSpace, tilt: Tilt) -> None:
        self.space, self.tilt = space, tilt

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, list(inputs), [pt.dscalar(), pt.dvector()])

    @np.errstate(all="ignore")
    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        [values], families, summary = inputs, self.space.families, self.space.summary
        sizes = np.abs(values)
        for k, family in enumerate(families):
            sizes[3 * k] = sizes[3 * k + family.signed]  # a location moves by its scale
        rows = values + STEP * np.vstack([0 * sizes, np.diag(sizes), -np.diag(sizes)])
        parameters, weights = (part.copy() for part in np.hsplit(rows, [3 * len(families)]))
        parameters = parameters.reshape(len(rows), -1, 3)
        found = np.full(len(rows), -np.inf)
        if (np.abs(np.log(sizes)) < 200).all():  # a divergent trajectory goes where no quantile is found
            found = self.tilt(Mixture(families, parameters, weights, summary.floor, summary.masses.values))
        ahead, behind = found[1:].reshape(2, -1)
        outputs[0][0] = np.array(found[0])
        outputs[1][0] = np.nan_to_num((ahead - behind) / (2 * STEP * sizes), posinf=0, neginf=0)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Tensor]:
        return [cotangents[0] * outputs[1]]


def _variable(name: str, prior: Prior) -> Tensor:
    if len(prior.parts) == 1:
        return getattr(pm, prior.parts[0].name)(name, **prior.parts[0].arguments)
    experts = [getattr(pm, part.name).dist(**part.arguments) for part in prior.parts]
    ends = [end if np.isfinite(end) else None for end in prior.support]
    transform = None if ends == [None, None] else pm.distributions.transforms.Interval(*ends)
    return pm.Mixture(
        name, np.divide(prior.weights, sum(prior.weights)), experts, default_transform=transform
    )


def build_model(space: ParameterSpace, compression: Compression, tilt: Tilt) -> pm.Model:
    """The observed variable `claims` holds the compressed claims, each with the count that it stands for."""
    summary, (exact, censored, truncated) = space.summary, compression.sums
    with _BUILDING, pm.Model(model=None) as model:
        parameters = space.layout.origin.tolist()
        for one in space.free:
            parameters[one.component][one.place] = _variable(one.name, one.prior)
        components = [
            (family.name, dict(zip(family.parameter_names, own, strict=False)))
            for family, own in zip(space.families, parameters, strict=True)
        ]
        if space.model.weights is None and len(components) > 1:
            weights = pm.Dirichlet("weights", np.ones(len(components)))
        else:
            weights = pt.as_tensor(space.layout.known_weights if len(components) > 1 else np.ones(1))
        if len(masses := summary.masses):
            shares = pm.Dirichlet("masses", np.ones(len(masses) + 1))  # the last is the components' together
            weights = pt.concatenate([weights * shares[-1], shares[:-1]])
        # A node of a Gauss rule that fell on a point mass would be taken for it.
        nodes = np.where(
            np.isin(exact.values, masses.values), np.nextafter(exact.values, np.inf), exact.values
        )
        limits = np.append(np.full(len(exact) + len(masses), np.inf), censored.values)
        LossMixture(
            "claims",
            components,
            weights,
            threshold=summary.floor,
            masses=masses.values,
            limit=limits if len(censored) else np.inf,
            counts=np.concatenate([exact.counts, masses.counts, censored.counts]),
            observed=np.concatenate([nodes, masses.values, censored.values]),
        )
        form, values, weights = mixture_form(components, weights, summary.floor, masses.values)
        if len(truncated):
            reach = form.log_reaching(pt.as_tensor(truncated.values), values, weights)
            pm.Potential("deductibles", -(truncated.counts * reach).sum())
        excess = pt.maximum(form.terms(nodes, values).T - compression.nodes.log_ceiling, 0)
        pm.Potential("ceiling", -compression.nodes.stiffness * (excess**2).sum())
        if tilt:
            pm.Potential(
                "opinions", Opinions(space, tilt).make_node(pt.concatenate([values, weights])).outputs[0]
            )
    return model


def _start(space: ParameterSpace, mode: Mode) -> dict[Any, Any]:
    return {name: values[0] for name, values in space.variables(space.severity(mode.position)).items()}


def model_at_modes(
    space: ParameterSpace, compression: Compression, tilt: Tilt, runs: Runs
) -> tuple[pm.Model, list[Mode]]:
    """The model on nodes that are right at these modes. A mixture's chains start at the highest."""
    if modes := Search(space, compression).finished(runs):
        compression.coarsen(FINER)
        compression.refine(space.severity(np.array([mode.position for mode in modes])))
    model = build_model(space, compression, tilt)
    if modes and len(space.families) > 1:  # or each chain would label the components its own way
        for name, value in _start(space, modes[0]).items():
            model.set_initval(model[name], value)
    return model, modes


@np.errstate(all="ignore")
def to_pymc(job: Job) -> pm.Model:
    """The job's priors, opinions and claims, as a model that `pm.sample` takes."""
    summary = job.data.summary
    space = ParameterSpace(job.model, summary)
    tilt = opinions_tilt(space, job.opinions, job.generator())
    return model_at_modes(space, Compression(summary, summary.fine), tilt, job.modes(space))[0]


def sample_by_nuts(
    space: ParameterSpace, compression: Compression, tilt: Tilt, runs: Runs, rng: np.random.Generator
) -> Sample | None:
    """One chain for each run, from that run's best mode. NUTS seldom changes mode, and R-hat shows that."""
    model, modes = model_at_modes(space, compression, tilt, runs)
    if not modes:
        return None
    with _BUILDING, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Numba will use object mode")
        logging.getLogger("pymc").setLevel(logging.ERROR)
        tree = pm.sample(
            DRAWS,
            tune=DRAWS,
            chains=RUNS,
            cores=1,
            nuts_sampler="pymc",
            target_accept=0.9,
            initvals=[_start(space, (found or modes)[0]) for found in runs],
            random_seed=rng,
            quiet=True,
            compute_convergence_checks=False,
            model=model,
        )
    drawn = {
        name: values.values.reshape(RUNS * DRAWS, -1) for name, values in tree.posterior.data_vars.items()
    }
    positions = space.relabelled(space.positions(drawn))
    run, step = np.divmod(np.arange(RUNS * DRAWS), DRAWS)
    chains, severity = Chains(run, run * BATCHES + step * BATCHES // DRAWS, step), space.severity(positions)
    found = convergence.worst(convergence.fixed_figures(severity, space.summary), chains)
    if tree.sample_stats["diverging"].mean() > MOST_DIVERGENT:  # the chains miss a part of the posterior
        found = convergence.Convergence(found.r_hat, 0.0, np.nan)
    log_posterior: Floats = tree.sample_stats["lp"].values.ravel()
    log_likelihood = compression.log_likelihood(severity)[:, 0].copy()
    return Sample(positions, chains, log_posterior, log_likelihood, found, modes[0].position)
