import arviz as az
import matplotlib
import numpy as np
import pytest
import xarray as xr
from scipy import stats

from lossmodel.claims import Claims
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.inference_data import inference_data, load_posterior
from lossmodel.fitting.posterior_file import posterior_netcdf
from lossmodel.severity.average import averaged
from lossmodel.severity.splice import Splice
from tests.support import fit, model_of

matplotlib.use("Agg")


@pytest.fixture(scope="module")
def claims():
    rng = np.random.default_rng(0)
    losses, deductible = np.append(rng.lognormal(7, 1, 400), [1000] * 60), rng.choice([0, 300, 1000], 460)
    return Claims.of(losses[losses > deductible], deductible=deductible[losses > deductible], limit=8000)


@pytest.fixture(scope="module")
def fits(claims):
    return {
        "free": fit(claims, model_of("gamma")),
        "true": fit(claims, model_of(("lognormal", {"sigma": {"fixed": 1}}))),
    }


def test_arviz_scores_compares_and_plots(claims, fits):
    trees = {name: inference_data(one, claims) for name, one in fits.items()}
    for name, tree in trees.items():
        assert az.loo(tree).elpd == pytest.approx(fits[name].facts.score, abs=0.2)
    assert az.compare(trees).index[0] == max(fits, key=lambda name: fits[name].facts.score)
    assert "components.0.median" in az.summary(trees["true"]).index
    az.plot_ppc_dist(trees["true"], kind="ecdf", num_samples=5)


def test_replicates_follow_each_claims_own_terms(claims, fits):
    again = inference_data(fits["true"], claims).posterior_predictive["loss"].values.reshape(-1, len(claims))
    severity = fits["true"].posterior.draws
    smooth, peer = severity.weights[:, 0], stats.lognorm(1, scale=severity.parameters[:, 0, 0])
    assert (again > claims.truncation).all()
    for deductible in (0, 300, 1000):
        own, on_mass = again[:, claims.truncation == deductible], (1 - smooth) * (deductible < 1000)
        wanted = np.array([on_mass, smooth * peer.sf(2000), smooth * peer.sf(8000)])
        found = [np.isclose(own, 1000, rtol=1e-12).mean(), (own > 2000).mean(), (own == 8000).mean()]
        assert found == pytest.approx(
            (wanted / (on_mass + smooth * peer.sf(deductible))).mean(axis=1), abs=0.004
        )


def test_an_average_with_a_splice_has_its_quantiles_and_is_stored_whole(claims, fits, tmp_path):
    rng, members = np.random.default_rng(0), [one.posterior for one in fits.values()]

    def spliced(body):
        return Splice(body, *(rng.uniform(low, 1.1 * low, len(body)) for low in (3000, 0.1, 2000, 0.3)))

    members.append(averaged(members, np.ones(2), 500, rng).map(spliced))
    average = Fit(fits["true"].facts, averaged(members, np.array([0.2, 0.4, 0.4]), 1000, rng), {}, {})
    tree = inference_data(average, claims)
    assert list(az.summary(tree).index) == ["median", "var_90", "var_99"]
    assert np.isfinite(az.loo(tree).elpd)
    (path := tmp_path / "average.nc").write_bytes(posterior_netcdf(average))
    xr.testing.assert_allclose(load_posterior(path, claims), tree)
    assert az.summary(az.from_netcdf(path)).equals(az.summary(tree))


def test_a_stored_posterior_gives_the_same_tree(claims, fits, tmp_path):
    (path := tmp_path / "fit.nc").write_bytes(posterior_netcdf(fits["true"]))
    wanted = inference_data(fits["true"], claims)
    assert load_posterior(path, claims).identical(wanted)

    older = xr.load_datatree(path)  # those of version 0.1 record no fixed parameter
    del older["posterior"].attrs["components.0.sigma"]
    older.to_netcdf(path := tmp_path / "older.nc")
    with pytest.raises(ValueError, match=r"does not record components\.0\.sigma"):
        load_posterior(path, claims)
    assert load_posterior(path, claims, {"components.0.sigma": 1}).log_likelihood.identical(
        wanted.log_likelihood
    )
