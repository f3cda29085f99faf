"""The Bayesian model in PyMC: ordinary prior variables, and the compiled likelihood as a potential."""

from collections.abc import Callable
from threading import RLock
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Apply, Op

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
