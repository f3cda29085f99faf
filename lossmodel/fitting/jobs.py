"""One mixture fit as a value: all that it needs, so it can run anywhere and be cached."""

import hashlib
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lossmodel.config.models import Model
from lossmodel.config.statements import Opinion
from lossmodel.fitting.bayes import fit_bayes
from lossmodel.fitting.data import FitData
from lossmodel.fitting.em import fit_em
from lossmodel.fitting.fit import Fit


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

    @property
    def key(self) -> str:
        """Equal for two jobs only if the same code gives them the same fit."""
        settings = (self.segment, self.name, self.method, self.seed, self.model, self.opinions)
        return hashlib.sha256(f"{settings!r} {self.data.fingerprint}".encode()).hexdigest()

    def generator(self) -> np.random.Generator:
        return generator(self.seed, self.segment, self.name, self.method)

    @np.errstate(all="ignore")  # searches pass through overflow, which the likelihood turns into -inf
    def run(self) -> Fit:
        if self.method == "em":
            return fit_em(self.data, self.name, self.model, self.generator())
        return fit_bayes(self.data, self.name, self.model, self.opinions, self.generator())
