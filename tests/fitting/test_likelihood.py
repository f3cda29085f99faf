import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lossmodel.claims import Claims
from lossmodel.fitting.compression import Compression, exact_log_likelihood
from lossmodel.fitting.gauss import WeightedPoints
from lossmodel.fitting.kernels.em import run_em
from lossmodel.fitting.kernels.likelihood import Work
from lossmodel.fitting.kernels.posterior import log_posterior
from lossmodel.fitting.sampler import Sampler
from lossmodel.fitting.scoring import LooSample
from lossmodel.fitting.search import Search
from lossmodel.fitting.space import ParameterSpace
from lossmodel.fitting.summary import ClaimSummary
from lossmodel.priors.observables import Tilt
from tests.support import body_and_tail, model_of, scipy_log_likelihood, severity_of


def awkward_claims(count=3000, seed=0):
    """Point masses on the threshold, on a deductible and on a limit, among other deductibles and limits."""
    rng = np.random.default_rng(seed)
    loss = np.where(
        rng.random(count) < 0.2, rng.choice([500.0, 2000, 20_000], count), body_and_tail(rng, count)
    )
    deductible = np.where(
        rng.random(count) < 0.7, rng.choice([0, 500, 2000], count), rng.uniform(0, 9000, count)
    )
    limit = rng.choice([20_000, 100_000, np.inf], count)
    seen = (loss >= 500) & (loss > deductible)
    return Claims.of(loss[seen], threshold=500, deductible=deductible[seen], limit=limit[seen])


MIXTURE = severity_of(
    ("gamma", 4000, 2), ("student_t", 9000, 30_000, 2.2), ("burr", 5000, 2, 3), ("pareto", 3000, 2.5),
    weights=[0.5, 0.1, 0.1, 0.1, 0.08, 0.07, 0.05], floor=500.0, masses=[500, 2000, 20_000],
)  # fmt: skip


def test_exact_compressed_and_pointwise_likelihoods_agree_with_scipy():
    claims = awkward_claims()
    summary, wanted = ClaimSummary.of(claims), scipy_log_likelihood(MIXTURE, claims)
    assert list(summary.masses.values) == [500, 2000, 20_000]
    assert exact_log_likelihood(summary, MIXTURE)[0] == pytest.approx(wanted, rel=1e-12)
    assert Compression(summary, summary.fine).log_likelihood(MIXTURE)[0, 0] == pytest.approx(wanted, abs=1e-3)
    few = claims.take(np.arange(500))
    each = LooSample.of(few).log_likelihoods(MIXTURE, exact=True)
    assert each.sum() == pytest.approx(scipy_log_likelihood(MIXTURE, few), rel=1e-12)
    assert LooSample.of(few).log_likelihoods(MIXTURE) == pytest.approx(each, abs=1e-4)  # interpolated


def test_the_number_of_nodes_does_not_grow_with_the_claims():
    for count in (3000, 300_000):
        summary = ClaimSummary.of(awkward_claims(count))
        compression = Compression(summary, summary.fine)
        compression.refine(MIXTURE)
        assert len(compression.nodes.claims) < 200
        assert compression.log_likelihood(MIXTURE)[0, 0] == pytest.approx(
            exact_log_likelihood(summary, MIXTURE)[0], abs=0.05
        )


def test_compression_refines_itself_around_a_narrow_component():
    claims = Claims.of(body_and_tail(np.random.default_rng(1), 100_000))
    summary, narrow = (
        ClaimSummary.of(claims),
        severity_of(("pareto", 8000, 2), ("gamma", 30_000, 5000), weights=[0.9, 0.1]),
    )
    compression, wanted = Compression(summary, summary.fine), scipy_log_likelihood(narrow, claims)
    assert abs(compression.log_likelihood(narrow)[0, 0] - wanted) > 1
    assert compression.refine(narrow)
    assert compression.log_likelihood(narrow)[0, 0] == pytest.approx(wanted, abs=0.05)


def test_a_sharp_edge_between_nodes_sets_no_false_record():
    claims = Claims.of(np.random.default_rng(1).lognormal(8, 1, 100_000))
    summary, body = ClaimSummary.of(claims), ("lognormal", np.exp(8), 1)
    space, compression = (
        ParameterSpace(model_of("lognormal", "burr"), summary),
        Compression(summary, summary.fine),
    )
    best = compression.penalised(severity_of(body))[0]
    edges = [
        severity_of(body, ("burr", 0.995 * node, 1000, 5), weights=[0.997, 0.003])
        for node in compression.sums.exact.values
    ]
    cheat = max(edges, key=lambda edge: compression.penalised(edge)[0])
    true = exact_log_likelihood(summary, cheat)[0]
    assert compression.penalised(cheat)[0] > best + 5 > true

    def sampled(reference):
        chains = Sampler(space, Compression(summary, reference), Tilt(), np.random.default_rng(0))
        position = space.starts(cheat.parameters, cheat.weights)[0]
        return log_posterior(position, chains.target()._replace(suspect=best + 1))[1]

    assert sampled(summary.sums) == pytest.approx(true, abs=0.1)
    # This edge is 0.1% wide, narrower than the fine compression's own bins, which therefore err a little too.
    # They must still take away all but a hundredth of the false gain, and leave no record.
    assert sampled(summary.fine) == pytest.approx(true, abs=0.01 * (compression.penalised(cheat)[0] - true))
    assert sampled(summary.fine) < best


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.lists(st.floats(-50, 50), min_size=1, max_size=300), st.booleans())
def test_gauss_rules_keep_seven_moments(values, positive):
    counted = WeightedPoints.of(np.exp(np.array(values) / 10) if positive else np.array([-51.0, *values]))
    rule = counted.compressed(counted.edges(4))
    line = np.log if positive else lambda x: x / 10
    assert (rule.counts >= 0).all() and counted.values[0] <= rule.values[0] <= rule.values[
        -1
    ] <= counted.values[-1]
    for power in range(8):
        assert rule.counts @ line(rule.values) ** power == pytest.approx(
            counted.counts @ line(counted.values) ** power, rel=1e-8, abs=1e-6
        )


@pytest.mark.parametrize("weights", [None, [0.5, 0.2, 0.3]])
def test_no_em_step_lowers_the_likelihood_and_em_ends_where_the_gradient_vanishes(weights):
    summary = ClaimSummary.of(awkward_claims())
    space, compression = (
        ParameterSpace(model_of("gamma", "student_t", "lognormal", weights=weights), summary),
        Compression(summary, summary.fine),
    )
    position, work = np.random.default_rng(2).normal(0, 0.5, space.size), Work.of(3, compression.nodes)
    path = [run_em(position, space.layout, compression.nodes, work, 1, 0.0) for _ in range(300)]
    assert np.diff(path).min() > -1e-7
    assert path[-1] > path[0] + 10
    run_em(position, space.layout, compression.nodes, work, 20_000, 1e-9)
    assert np.abs(Search(space, compression, priors=False).gradient(position)).max() < 0.05


def test_the_gradient_matches_differences_of_scipys_likelihood():
    claims = awkward_claims(600)
    summary = ClaimSummary.of(claims)
    space = ParameterSpace(
        model_of("gamma", ("student_t", {"df": {"between": [1, 9], "probability": 1}})), summary
    )
    position, steps = np.random.default_rng(3).normal(0, 0.3, space.size), 1e-5 * np.eye(space.size)
    wanted = [
        (
            scipy_log_likelihood(space.severity(position + step), claims)
            - scipy_log_likelihood(space.severity(position - step), claims)
        )
        / 2e-5
        for step in steps
    ]
    assert Search(space, Compression(summary, summary.fine), priors=False).gradient(
        position
    ) == pytest.approx(wanted, abs=0.01)


def test_claims_that_their_terms_would_hide_are_refused():
    with pytest.raises(ValueError, match="above its deductible"):
        Claims.of([100, 500], deductible=100)
