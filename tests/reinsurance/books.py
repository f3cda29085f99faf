"""Books whose sources are given, not fitted."""

from dataclasses import replace

import numpy as np

from lossmodel.aggregate.copulas import Copula
from lossmodel.aggregate.counts import Counts
from lossmodel.aggregate.measures import RETURN_LEVELS, annual_losses
from lossmodel.aggregate.sources import Source
from lossmodel.aggregate.totals import BookLoss
from lossmodel.config.programme import Dependence, Simulation, Step
from lossmodel.posterior import Posterior
from lossmodel.reinsurance.book_model import BookModel
from lossmodel.reinsurance.capital import by_simulation
from lossmodel.reinsurance.programme import Cover
from lossmodel.risk.estimator import Estimator


def source_of(severity, rate, contagion=0.0, spread=0.0, seed=0, draws=2048):
    """With `spread`, every parameter and the rate have lognormal noise in each draw."""
    rng, point = np.random.default_rng(seed), Counts(np.full(1, float(rate)), np.full(1, float(contagion)))
    rows = np.zeros(draws if spread else 1, np.int64)
    sizes, counts = severity.take(rows), point.take(rows)
    sizes = replace(sizes, parameters=sizes.parameters * rng.lognormal(0, spread, sizes.parameters.shape))
    counts = replace(counts, mean=counts.mean * rng.lognormal(0, spread, len(rows)))
    return Source.of(Posterior(sizes, severity), Posterior(counts, point))


@np.errstate(all="ignore")
def book_loss(*sources):
    years = [annual_losses(one.severity, one.counts, [], RETURN_LEVELS, 1, Estimator())[0] for one in sources]
    return BookLoss(years, [year.sources[0] for year in years])


def covers_of(programme, names):
    steps = map(Step.model_validate, programme)
    return [Cover(step, np.isin(names, step.segments or names)) for step in steps]


@np.errstate(all="ignore")
def capital_of(book, programme=(), dependence=None, seed=0, **settings):
    """The segments are named a, b, c and so on."""
    names, copula = list("abcdefgh"[: len(book.sources)]), None
    if dependence:
        stated = Dependence(**dependence)
        copula = Copula(stated, stated.table(len(names), names.index))
    model = BookModel(names, book.sources, list(range(len(names))), covers_of(programme, names), copula)
    return by_simulation(book, model, "", Simulation(**settings), Estimator(), np.random.default_rng(seed))
