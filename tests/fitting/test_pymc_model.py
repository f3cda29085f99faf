import subprocess
import sys
from dataclasses import replace

import numpy as np
import pymc as pm
import pytest
from pymc.model.transform.conditioning import remove_value_transforms

from lossmodel.claims import Claims
from lossmodel.config.statements import Opinion
from lossmodel.fitting.compression import Compression
from lossmodel.fitting.convergence import precision
from lossmodel.fitting.data import FitData
from lossmodel.fitting.jobs import Job
from lossmodel.fitting.kernels.posterior import log_posterior
from lossmodel.fitting.pymc_model import build_model, to_pymc
from lossmodel.fitting.sampler import Sampler
from lossmodel.fitting.space import ParameterSpace
from lossmodel.fitting.summary import ClaimSummary
from lossmodel.priors.joint import opinions_tilt
from tests.support import body_and_tail, model_of

pytestmark = pytest.mark.filterwarnings("ignore:Numba will use object mode")
TAIL = Opinion(quantity="var", at=0.99, between=(5e4, 4e5))


def test_the_sampler_targets_the_pymc_model():
    rng = np.random.default_rng(3)
    losses = np.concatenate([body_and_tail(rng, 300), [1000] * 40, [5000] * 30])
    deductible = rng.choice([0, 1000, 1500], len(losses))
    seen = losses > deductible
    summary = ClaimSummary.of(Claims.of(losses[seen], deductible=deductible[seen], limit=4e4))
    experts = {"experts": [{"between": [2, 4], "weight": 3}, {"mean": 8, "sd": 2}]}
    bounded, narrow = {"between": [0.5, 4], "probability": 1}, {"mean": {"mean": 3000, "sd": 900}}
    model = model_of(("gamma", {"shape": bounded}), ("student_t", {"df": experts}), ("normal", narrow))
    space, compression = ParameterSpace(model, summary), Compression(summary, summary.fine)
    with np.errstate(all="ignore"):
        tilt = opinions_tilt(space, [TAIL], rng)
    positions = rng.normal(0, 0.5, (4, space.size))
    positions[0, 5:7] = 0, -4.2  # above the ceiling
    assert compression.log_likelihood(space.severity(positions))[0, 1] > 1
    target = Sampler(space, compression, tilt, rng).target()
    ours = np.array([log_posterior(one, target)[0] for one in positions]) + tilt(space.severity(positions))

    def point(position):
        return {name: values[0] for name, values in space.variables(space.severity(position)).items()}

    def free_values(position):
        return np.hstack([values[:-1] if values.ndim else values for values in point(position).values()])

    plain = remove_value_transforms(build_model(space, compression, tilt))
    log_density, gradient = plain.compile_logp(mode="FAST_COMPILE"), plain.compile_dlogp(mode="FAST_COMPILE")
    steps = 1e-6 * np.eye(space.size)
    jacobians = [
        np.linalg.slogdet([(free_values(one + step) - free_values(one - step)) / 2e-6 for step in steps])[1]
        for one in positions
    ]
    assert np.ptp(ours - [log_density(point(one)) for one in positions] - jacobians) < 1e-5
    ahead, behind = (point(positions[1] + sign * 1e-5) for sign in (1, -1))
    move = np.hstack([ahead[name] - behind[name] for name in map(str, plain.value_vars)])
    assert gradient(point(positions[1])) @ move == pytest.approx(
        log_density(ahead) - log_density(behind), rel=1e-5
    )


def test_a_default_run_loads_neither_pymc_nor_arviz():
    script = """
import sys, numpy, polars, lossmodel
from lossmodel.config import config_from
frame = polars.DataFrame({"loss": numpy.random.default_rng(0).lognormal(8, 1, 100)})
assert lossmodel.analyse(config_from({"claims": {"amount": "loss"}}), frame).segments[0].fit().converged
import lossmodel.fitting.posterior_file
assert not (loaded := {"pymc", "pytensor", "arviz_stats", "xarray"} & set(sys.modules)), loaded
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.fixture(scope="module")
def job():
    rng = np.random.default_rng(4)
    # Components that overlap more can swap roles, and NUTS does not move between such modes.
    losses = np.append(rng.gamma(2, 2000, 1700), rng.lognormal(11, 1, 300))
    deductible = rng.choice([0, 500, 1500], 2000)
    claims = Claims.of(losses[losses > deductible], deductible=deductible[losses > deductible], limit=250_000)
    return Job(
        "all",
        "two",
        "bayes",
        model_of("gamma", ("lognormal", {"median": {"between": [2e4, 2e5]}})),
        FitData.of(claims),
        1,
    )


@pytest.mark.slow
def test_nuts_and_our_sampler_give_the_same_posterior(job):
    fits = [replace(job, sampler=sampler).run() for sampler in ("population", "nuts")]
    assert all(fit.facts.converged for fit in fits)
    assert fits[0].facts.score == pytest.approx(fits[1].facts.score, abs=0.5)
    for name in fits[0].parameters:
        ours, theirs = (fit.parameters[name] for fit in fits)
        error = np.sqrt(sum(1 / precision(one.draws, one.chains).ess for one in (ours, theirs)))
        for level in (0.05, 0.5, 0.95):
            below = (theirs.draws < np.quantile(ours.draws, level)).mean()
            assert below == pytest.approx(level, abs=4 * np.sqrt(level * (1 - level)) * error), name


@pytest.mark.slow
def test_pymc_samples_and_predicts_from_the_model_of_a_job(job):
    with to_pymc(job):
        tree = pm.sample(
            200, tune=300, chains=2, cores=1, random_seed=1, quiet=True, compute_convergence_checks=False
        )
        predicted = pm.sample_posterior_predictive(tree, random_seed=1, progressbar=False)
    ours = job.run().parameters["components.0.mean"].draws
    assert tree.posterior["components.0.mean"].mean() == pytest.approx(ours.mean(), abs=0.5 * ours.std())
    assert predicted.posterior_predictive["claims"].min() > 0
