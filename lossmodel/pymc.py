"""`LossMixture`: a mixture of the severity families as a PyMC distribution, for models of your own."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pymc.distributions.dist_math import check_parameters
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import register_funcify_and_cache_key

from lossmodel.arrays import Floats
from lossmodel.config.models import require_known
from lossmodel.severity.families import FAMILIES, Family
from lossmodel.severity.kernels.components import codes_of
from lossmodel.severity.kernels.elementwise import FLOOR_OF_LOGS, elementwise_slopes, elementwise_terms
from lossmodel.severity.mixture import Mixture
from lossmodel.source import source_digest

__all__ = ["LossMixture"]

type Tensor = Any
type Component = tuple[str, Mapping[str, Any]]  # a family's name, and its parameters by name


class Terms(Op):
    """The components' log densities or log survivals above the floor, by the formulas that every fit uses.

    The gradient is derived from those same formulas, since the survivals have none in closed form.
    """

    __props__ = ("families", "survival", "floor")

    def __init__(self, families: tuple[str, ...], survival: bool, floor: float) -> None:
        self.families, self.survival, self.floor = families, survival, floor

    def function(self) -> Callable[..., Floats]:
        """It runs as it stands, and numba can compile it."""
        codes, survival, floor = (
            codes_of([FAMILIES[name] for name in self.families]),
            self.survival,
            self.floor,
        )

        def terms(table: Floats) -> Floats:
            return elementwise_terms(codes.copy(), survival, floor, table.copy())

        return terms

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, list(inputs), [pt.dmatrix()])

    def infer_shape(self, *given: Any) -> list:
        return [(len(self.families), given[-1][0][0])]

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        outputs[0][0] = self.function()(*inputs)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Tensor]:
        return [Slopes(self.families, self.survival, self.floor)(inputs[0], cotangents[0])]


class Slopes(Terms):
    def function(self) -> Callable[..., Floats]:
        families, survival, floor = [FAMILIES[name] for name in self.families], self.survival, self.floor
        codes, signed = codes_of(families), np.array([family.signed for family in families], dtype=np.int64)

        def slopes(table: Floats, weights: Floats) -> Floats:
            return elementwise_slopes(
                codes.copy(), signed.copy(), survival, floor, table.copy(), weights.copy()
            )

        return slopes

    def infer_shape(self, *given: Any) -> list:
        return [given[-1][0]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Tensor]:
        raise NotImplementedError("LossMixture has no second derivatives")


@register_funcify_and_cache_key(Terms)
def _compiled(op: Terms, **_: Any) -> tuple[Callable[..., Floats], str]:
    """PyTensor keeps what it compiles under this key, so the key names the kernels' sources too."""
    key = hashlib.sha256(f"{op} {source_digest(__name__)}".encode()).hexdigest()
    return numba.njit(op.function()), key


@dataclass(frozen=True)
class Form:
    """What is known of a mixture when the model is built.

    Its methods take `parameters`, three for each component, and `weights`, each along the last axis.
    """

    families: tuple[Family, ...]
    floor: float
    masses: tuple[float, ...]

    def terms(self, x: Tensor, parameters: Tensor, survival: bool = False) -> Tensor:
        """Each component's own log density or log survival, along a last axis."""
        amounts = pt.shape_padright(pt.cast(x, "float64"))
        table = _joined(amounts, parameters)
        names = tuple(family.name for family in self.families)
        flat: Tensor = Terms(names, survival, self.floor)(table.reshape((-1, 1 + 3 * len(names))))
        return flat.T.reshape((*tuple(table.shape)[:-1], len(names)))

    def log_reaching(self, x: Tensor, parameters: Tensor, weights: Tensor, strict: bool = False) -> Tensor:
        """log P(X >= x), or log P(X > x) if `strict`."""
        terms, amounts, masses = self.terms(x, parameters, True), pt.shape_padright(x), np.array(self.masses)
        if self.masses:
            above = pt.switch(amounts < masses if strict else amounts <= masses, 0.0, FLOOR_OF_LOGS)
            terms = _joined(terms, above)
        return pt.logsumexp(pt.log(weights) + terms, axis=-1)

    def logp(
        self,
        x: Tensor,
        deductible: Tensor,
        limit: Tensor,
        counts: Tensor,
        parameters: Tensor,
        weights: Tensor,
    ) -> Tensor:
        count = len(self.families)
        found = pt.logsumexp(pt.log(weights[..., :count]) + self.terms(x, parameters), axis=-1)
        if self.masses:
            on = pt.eq(pt.shape_padright(x), np.array(self.masses))
            found = pt.switch(
                on.any(axis=-1), pt.switch(on, pt.log(weights[..., count:]), 0).sum(axis=-1), found
            )
        if not _always(limit, np.inf):
            found = pt.switch(x < limit, found, self.log_reaching(limit, parameters, weights))
        if not _always(deductible, -np.inf):
            found -= self.log_reaching(deductible, parameters, weights, strict=True)
        possible = (x >= self.floor) & (x > deductible) & (x <= limit) & (found > FLOOR_OF_LOGS / 2)
        least = np.ravel([[-np.inf if family.signed else 0, 0, 0] for family in self.families])
        return check_parameters(
            pt.switch(possible, counts * found, -np.inf),
            parameters > least,
            weights >= 0,
            pt.abs(weights.sum(axis=-1) - 1) < 1e-5,
            msg="all parameters but locations > 0, weights >= 0 and adding up to 1",
        )

    def logcdf(self, x: Tensor, deductible: Tensor, limit: Tensor, _: Tensor, *mixture: Tensor) -> Tensor:
        beyond, seen = (self.log_reaching(each, mixture[0], mixture[1], True) for each in (x, deductible))
        return pt.switch(x < limit, pt.log1mexp(pt.minimum(beyond - seen, 0)), 0.0)

    def random(self, *given: Any, rng: np.random.Generator, size: Any = None) -> Floats:
        """By inversion."""
        shapes = [*map(np.shape, given[:3]), *(np.shape(each)[:-1] for each in given[3:])]
        shape = np.broadcast_shapes(*shapes) if size is None else tuple(size)
        deductible, limit = (np.broadcast_to(each, shape).ravel() for each in given[:2])
        parameters, weights = (
            np.broadcast_to(each, (*shape, each.shape[-1])).reshape(len(limit), -1).copy()
            for each in given[3:]
        )
        severity = Mixture(
            self.families, parameters.reshape(len(limit), -1, 3), weights, self.floor, np.array(self.masses)
        )
        seen = np.where(deductible < self.floor, 1.0, severity.survival(np.maximum(deductible, -1e300)))
        return np.minimum(severity.var(1 - seen * rng.random(len(limit))), limit).reshape(shape)

    def support_point(
        self, rv: Tensor, size: Tensor, deductible: Tensor, limit: Tensor, *rest: Any
    ) -> Tensor:
        low, typical = pt.maximum(deductible, self.floor), rest[1][..., 0]
        return pt.zeros_like(rv) + pt.minimum(pt.switch(pt.isinf(low), typical, low + pt.abs(typical)), limit)


def _joined(*parts: Tensor) -> Tensor:
    """Along the last axis; the others broadcast."""
    axes = max(part.ndim for part in parts)
    return pt.concat_with_broadcast([pt.atleast_Nd(part, n=axes) for part in parts], axis=-1)


def _always(tensor: Tensor, value: float) -> bool:
    return bool(pt.get_underlying_scalar_constant_value(tensor, raise_not_constant=False) == value)


def mixture_form(
    components: Sequence[Component], w: Any, threshold: float, masses: ArrayLike
) -> tuple[Form, Tensor, Tensor]:
    """The form of a mixture, its parameters and its weights."""
    amounts, values = np.asarray(masses, dtype=float), []
    for name, parameters in components:
        require_known(name, FAMILIES, "a family")
        names = FAMILIES[name].parameter_names
        if set(parameters) != set(names):
            raise ValueError(f"{name} takes {', '.join(names)}, but was given {', '.join(parameters)}")
        if threshold < 0 and not FAMILIES[name].signed:
            raise ValueError(f"{name} is for positive amounts, so the threshold must be 0 or more")
        values += [*(parameters[each] for each in names), 1.0][:3]
    if (np.diff(amounts) <= 0).any() or (amounts < threshold).any():
        raise ValueError("the point masses must rise, from the threshold on")
    count = len(components) + len(amounts)
    weights = pt.as_tensor([1.0] if w is None else w)
    if not components or not weights.ndim or weights.type.shape[-1] not in (None, count):
        raise ValueError(f"give a component, and in w a weight for each component and point mass: {count}")
    form = Form(tuple(FAMILIES[name] for name, _ in components), float(threshold), tuple(amounts.tolist()))
    stacked = pt.stack(pt.broadcast_arrays(*(pt.cast(each, "float64") for each in values)), axis=-1)
    return form, stacked, pt.cast(weights, "float64")


class LossMixture:
    """A ground-up loss from a mixture of families, as it is seen above a deductible and up to a limit.

    `LossMixture("loss", [("gamma", {"mean": m, "shape": 2}), ("pareto", {...})], w, observed=x)` adds it to
    the current model, and `LossMixture.dist(...)` gives it without one. A parameter may be a number, a PyMC
    variable, or an array with a value for each claim.

    Args:
        components: Each component's family, and its parameters by name.
        w: Along the last axis, the shares of the components and then of the point masses, among the losses
            that reach the threshold. One component alone needs none.
        threshold: The least loss, at which every component is cut off. `-np.inf` for signed amounts.
        masses: The amounts of point masses, rising.
        deductible: Only losses above it are seen. One for all claims, or one for each.
        limit: A loss that reaches it is censored, and is observed as equal to it.
        counts: How many claims each observed amount stands for. It multiplies the log density.

    Other keywords, such as `observed`, `shape` and `dims`, are PyMC's.
    """

    def __new__(cls, name: str, components: Sequence[Component], w: Any = None, **terms: Any) -> Tensor:
        return cls._made(lambda *values, **more: pm.CustomDist(name, *values, **more), components, w, **terms)

    @classmethod
    def dist(cls, components: Sequence[Component], w: Any = None, **terms: Any) -> Tensor:
        return cls._made(pm.CustomDist.dist, components, w, **terms)

    @staticmethod
    def _made(
        maker: Callable[..., Tensor],
        components: Sequence[Component],
        w: Any,
        threshold: float = 0.0,
        masses: ArrayLike = (),
        deductible: Any = -np.inf,
        limit: Any = np.inf,
        counts: Any = 1.0,
        **more: Any,
    ) -> Tensor:
        form, *values = mixture_form(components, w, threshold, masses)
        methods = {name: getattr(form, name) for name in ("logp", "logcdf", "random", "support_point")}
        terms = (pt.cast(each, "float64") for each in (deductible, limit, counts))
        return maker(
            *terms, *values, class_name="LossMixture", signature="(),(),(),(p),(k)->()", **methods, **more
        )
