"""One mixture fit as a value: all that it needs, so it can run anywhere and be cached."""

import hashlib
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Literal

import numpy as np

from lossmodel.config.models import Model
from lossmodel.config.statements import Opinion
from lossmodel.fitting.bayes import fit_bayes
from lossmodel.fitting.checked import compile_kernels
from lossmodel.fitting.compression import Compression
from lossmodel.fitting.data import FitData
from lossmodel.fitting.em import fit_em
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.known import fit_known
from lossmodel.fitting.search import Runs, Search
from lossmodel.fitting.space import ParameterSpace


def generator(seed: int, *names: str) -> np.random.Generator:
    """Randomness that depends on the seed and these names alone, so one segment never moves another's fit."""
    return np.random.default_rng([seed, int.from_bytes(hashlib.sha256(repr(names).encode()).digest())])


@dataclass(frozen=True)
class Job:
    segment: str
    name: str
    method: Literal["bayes", "em"]
    model: Model
    data: FitData
    seed: int
    opinions: tuple[Opinion, ...] = ()
    sampler: Literal["population", "nuts"] = "population"
    # Searches for modes that are already made. A job shares them with its copies, which saves the other
    # method the time; the fit is the same either way.
    searches: dict[str, Runs] = field(default_factory=dict, compare=False, repr=False)

    @property
    def key(self) -> str:
        """Equal for two jobs only if the same code gives them the same fit."""
        settings = (self.segment, self.name, self.method, self.seed, self.model, self.opinions, self.sampler)
        return hashlib.sha256(f"{settings!r} {self.data.fingerprint}".encode()).hexdigest()

    def generator(self) -> np.random.Generator:
        return generator(self.seed, self.segment, self.name, self.method)

    def modes(self, space: ParameterSpace) -> Runs:
        """The posterior's, but for the opinions."""
        if (key := replace(self, method="bayes", opinions=(), sampler="population").key) not in self.searches:
            search = Search(space, Compression(space.summary, space.summary.fine))
            self.searches[key] = search.explore(generator(self.seed, self.segment, self.name, "search"))
        return self.searches[key]

    @np.errstate(all="ignore")  # searches pass through overflow, which the likelihood turns into -inf
    def run(self) -> Fit:
        compile_kernels()
        started, space = perf_counter(), ParameterSpace(self.model, self.data.summary)
        if not space.size:
            return fit_known(self.data, self.name, space, self.method)
        # A stated prior could keep the search away from the likelihood's highest mode.
        stated = any(component.priors for component in self.model.components)
        runs = None if stated and self.method == "em" else self.modes(space)
        searched = perf_counter() - started
        if self.method == "em":
            fit = fit_em(self.data, self.name, space, runs, self.generator())
        else:
            fit = fit_bayes(
                self.data, self.name, space, runs or [], self.opinions, self.sampler, self.generator()
            )
        return replace(fit, facts=fit.facts.model_copy(update={"seconds": fit.facts.seconds + searched}))
