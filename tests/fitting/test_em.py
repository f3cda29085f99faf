import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.mixture import GaussianMixture

from lossmodel.claims import Claims
from tests.support import body_and_tail, codes, fit, model_of, scipy_log_likelihood


def public(folder, name, column, threshold=None):
    losses = pl.read_csv(folder / f"{name}.csv", infer_schema_length=None)[column].to_numpy()
    return Claims.of(losses[losses >= (threshold or 0)], threshold=threshold)


@pytest.mark.parametrize(
    ("name", "column", "threshold", "families", "reference"),
    [
        ("danish_2167", "Loss", 1, ("gamma", "student_t"), -3330.7),
        ("danish_2492", "danish", None, ("gamma", "student_t"), -3956.4),
        ("danish_2492", "danish", None, ("burr", "burr"), -3786.5),
        ("secura", "size", 1_200_000, ("gamma", "student_t"), -5501.5),
        ("soa_1991", "size", 25_000, ("gamma", "student_t"), -855564.7),
        ("us_auto", "PAID", None, ("gamma", "student_t"), -57134.0),
    ],
)
def test_em_reaches_the_reference_log_likelihoods(
    public_claims, name, column, threshold, families, reference
):
    claims = public(public_claims, name, column, threshold)
    found = fit(claims, model_of(*families), "em")
    assert found.facts.converged
    assert reference <= found.facts.log_likelihood < reference + 5  # far higher would be a collapse
    assert scipy_log_likelihood(found.posterior.point, claims) == pytest.approx(
        found.facts.log_likelihood, abs=1e-5
    )
    assert abs(found.facts.compression.error) < 0.1


@pytest.mark.parametrize(
    ("threshold", "count", "xi", "beta"), [(10, 109, 0.497, 6.975), (20, 36, 0.684, 9.635)]
)
def test_the_danish_pareto_tails(public_claims, threshold, count, xi, beta):
    claims = public(public_claims, "danish_2167", "Loss", threshold)
    scale, alpha, _ = fit(claims, model_of("pareto"), "em").posterior.point.parameters[0, 0]
    assert (len(claims), 1 / alpha, scale / alpha) == pytest.approx((count, xi, beta), abs=6e-4)


def test_em_agrees_with_scikit_learn_on_two_normals():
    rng = np.random.default_rng(1)
    x = np.concatenate([rng.normal(0, 1, 1000), rng.normal(1, 0.5, 2000)])
    found = fit(Claims.of(x, signed=True), model_of("normal", "normal"), "em")
    peer = GaussianMixture(2, tol=1e-12, reg_covar=0, max_iter=10_000, random_state=0).fit(x[:, None])
    order = peer.means_[:, 0].argsort()
    assert found.facts.log_likelihood == pytest.approx(peer.score(x[:, None]) * len(x), abs=1e-4)
    assert found.facts.bic == pytest.approx(peer.bic(x[:, None]), abs=1e-3)
    assert found.facts.aic == pytest.approx(peer.aic(x[:, None]), abs=1e-3)
    assert found.posterior.point.weights[0] == pytest.approx(peer.weights_[order], abs=1e-3)
    assert found.posterior.point.parameters[0, :, 0] == pytest.approx(peer.means_[order, 0], abs=1e-3)
    assert found.posterior.point.parameters[0, :, 1] ** 2 == pytest.approx(
        peer.covariances_[order, 0, 0], abs=1e-3
    )


@pytest.mark.parametrize("count", [400, 40_000])
def test_the_bootstrap_matches_theory_under_deductibles_and_limits(count):
    rng = np.random.default_rng(2)
    deductible = rng.choice([0, 1000, 6000], count)
    claims = Claims.of(deductible + rng.exponential(2000, count), deductible=deductible, limit=9000)
    found = fit(claims, model_of(("gamma", {"shape": {"fixed": 1}})), "em")
    events = (~claims.censored).sum()
    assert found.posterior.point.parameters[0, 0, 0] == pytest.approx(
        (claims.loss - deductible).sum() / events, rel=1e-5
    )
    # 200 replicates give an sd to 5%, and the optimism of one parameter to 0.1.
    assert np.log(found.posterior.draws.parameters[:, 0, 0]).std() == pytest.approx(events**-0.5, rel=0.2)
    assert found.facts.log_likelihood - found.facts.held_out_score == pytest.approx(1, abs=0.4)


def test_small_ties_collapse_no_component():
    rng = np.random.default_rng(3)
    losses = np.concatenate([body_and_tail(rng, 500), [30_000] * 8, [2000] * 9])
    claims = Claims.of(losses)
    found = fit(claims, model_of("gamma", "gamma", "normal", "student_t"), "em")
    truth = np.log(
        0.9 * stats.gamma.pdf(losses, 2, scale=2000) + 0.1 * stats.lomax.pdf(losses, 2, scale=60_000)
    ).sum()
    assert len(found.posterior.point.masses) == 0
    assert truth < found.facts.log_likelihood < truth + 40
    assert codes(found.facts.findings) == {"narrow_component"}


def test_a_truly_tight_cluster_is_not_mistaken_for_a_collapse():
    rng = np.random.default_rng(4)
    losses = np.concatenate([rng.lognormal(7, 1, 4000), rng.normal(20_000, 50, 1000)])
    assert fit(Claims.of(losses), model_of("lognormal", "normal"), "em").posterior.point.parameters[
        0, 1, :2
    ] == pytest.approx([20_000, 50], abs=5)


def test_em_labels_components_as_their_priors_do():
    rng = np.random.default_rng(5)
    claims = Claims.of(np.concatenate([rng.normal(100, 5, 500), rng.normal(200, 5, 500)]))
    model = model_of(
        ("normal", {"mean": {"mean": 190, "sd": 20}}), ("normal", {"mean": {"mean": 110, "sd": 20}})
    )
    for seed in range(4):
        assert fit(claims, model, "em", seed).posterior.point.parameters[0, :, 0] == pytest.approx(
            [200, 100], abs=1
        )
