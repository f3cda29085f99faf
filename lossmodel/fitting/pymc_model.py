"""The Bayesian model in PyMC: ordinary prior variables, and the compiled likelihood as a potential."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from threading import RLock
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import constant_fold
from pytensor.graph import Apply, Op
from pytensor.tensor.random.op import RandomVariable

from lossmodel.arrays import Floats
from lossmodel.fitting.compression import Compression
from lossmodel.fitting.space import ParameterSpace
from lossmodel.priors.distributions import Prior
from lossmodel.priors.observables import Tilt
from lossmodel.severity.mixture import Mixture

# PyTensor builds graphs with global state, and a compiled function keeps its arguments in itself.
_BUILDING = RLock()


class KernelTerm(Op):
    """A function of a severity, as a function of its parameters (components, 3) and weights."""

    def __init__(self, space: ParameterSpace, term: Callable[[Mixture], Floats]) -> None:
        self.space, self.term = space, term

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, [pt.as_tensor(value) for value in inputs], [pt.dscalar()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        parameters, weights = (np.array([value], dtype=float) for value in inputs)
        summary = self.space.summary
        severity = Mixture(self.space.families, parameters, weights, summary.floor, summary.masses.values)
        outputs[0][0] = np.array(self.term(severity)[0])


def _variable(name: str, prior: Prior) -> pt.TensorVariable:
    if len(prior.parts) == 1:
        return getattr(pm, prior.parts[0].name)(name, **prior.parts[0].arguments)
    experts = [getattr(pm, part.name).dist(**part.arguments) for part in prior.parts]
    return pm.Mixture(name, np.divide(prior.weights, sum(prior.weights)), experts, default_transform=None)


def build_model(space: ParameterSpace, compression: Compression, tilt: Tilt) -> pm.Model:
    with _BUILDING, pm.Model(model=None) as model:
        parameters = space.layout.origin.tolist()
        for unknown in space.free:
            parameters[unknown.component][unknown.place] = _variable(unknown.name, unknown.prior)
        components, masses = len(space.families), len(space.summary.masses)
        if space.model.weights is None and components > 1:
            weights = pm.Dirichlet("weights", np.ones(components))
        else:
            weights = pt.as_tensor(space.layout.known_weights if components > 1 else np.ones(1))
        if masses:
            shares = pm.Dirichlet("masses", np.ones(masses + 1))  # the last is the components' together
            weights = pt.concatenate([weights * shares[-1], shares[:-1]])
        mixture = pt.stacklists(parameters), weights
        pm.Potential("likelihood", KernelTerm(space, compression.penalised)(*mixture))
        if tilt.observables:
            pm.Potential("opinions", KernelTerm(space, tilt)(*mixture))
    return model


def _compiled(inputs: list[pt.TensorVariable], density: pt.TensorVariable) -> Callable[..., Floats]:
    # Given no folder for the source that it writes, PyTensor leaves temporary files behind on every run.
    sources = pytensor.config.generated_src_dir or str(pytensor.config.base_compiledir / "sources")
    with pytensor.config.change_flags(generated_src_dir=sources):
        function = pm.compile(inputs, density.sum(axis=1) if density.ndim == 2 else density, mode="NUMBA")
        function(*(np.ones((1,) * given.ndim) for given in inputs))  # numba compiles at the first call
    lock = RLock()

    def call(*values: Floats) -> Floats:
        with lock:
            return function(*values)

    return call


@cache
def _log_density(distribution: RandomVariable, arguments: int) -> Callable[..., Floats]:
    """PyMC's log density for (draws, variables), summed over the variables.

    Its arguments are inputs, so it is compiled once for each kind of distribution and not for each model.
    """
    value, given = pt.dmatrix("value"), [pt.dvector(f"argument_{i}") for i in range(arguments)]
    _, variable = distribution(*given, rng=pt.random.shared_rng(seed=0), return_next_rng=True)
    return _compiled([value, *given], pm.logp(variable, value))


class LogPrior:
    """The log density of a PyMC model's free variables, for a whole population of draws at once."""

    def __init__(self, model: pm.Model) -> None:
        groups = defaultdict(list)
        self._terms: list[tuple[Callable[..., Floats], list[str], list[Floats]]] = []
        with _BUILDING:
            for variable in model.free_RVs:
                if isinstance(variable.owner.op, RandomVariable):
                    groups[variable.owner.op, variable.name if variable.ndim else None].append(variable)
                else:  # a pool of experts
                    value = pt.dmatrix("value")
                    self._terms.append((_compiled([value], pm.logp(variable, value)), [variable.name], []))
            for (distribution, _), variables in groups.items():
                given = [constant_fold(distribution.dist_params(variable.owner)) for variable in variables]
                arguments = [np.hstack(column).astype(float) for column in zip(*given, strict=True)]
                names = [variable.name for variable in variables]
                self._terms.append((_log_density(distribution, len(arguments)), names, arguments))

    def __call__(self, values: dict[str, Floats]) -> Floats:
        return sum(  # type: ignore[return-value]
            density(np.column_stack([values[name] for name in names]), *given)
            for density, names, given in self._terms
        )
