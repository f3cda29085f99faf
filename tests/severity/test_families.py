"""Each family against mpmath, in relative terms and far into its tail."""

import mpmath as mp
import numpy as np
import pytest

from lossmodel.claims import Claims
from lossmodel.fitting.compression import exact_log_likelihood
from lossmodel.fitting.summary import ClaimSummary
from lossmodel.severity.families import FAMILIES
from tests.support import severity_of

mp.mp.dps = 60


def t_density(z, df):
    return (1 + z * z / df) ** (-(df + 1) / 2) / (mp.sqrt(df) * mp.beta(df / 2, 0.5))


def t_survival(z, df):
    half = mp.betainc(df / 2, 0.5, 0, df / (df + z * z), regularized=True) / 2
    return half if z >= 0 else 1 - half


def exact(family, x, floor, a, b, c=None):
    """Density and survival before the cut at the floor."""
    if family == "gamma":
        z = x * b / a
        return z ** (b - 1) * mp.exp(-z) / mp.gamma(b) * b / a, mp.gammainc(b, z, regularized=True)
    if family == "student_t":
        return t_density((x - a) / b, c) / b, t_survival((x - a) / b, c)
    if family == "normal":
        return mp.npdf(x, a, b), mp.ncdf((a - x) / b)
    if family == "lognormal":
        return mp.npdf(mp.log(x / a) / b) / (b * x), mp.ncdf(-mp.log(x / a) / b)
    if family == "log_student_t":
        return t_density(mp.log(x / a) / b, c) / (b * x), t_survival(mp.log(x / a) / b, c)
    if family == "pareto":
        return b / a * (1 + (x - floor) / a) ** (-b - 1), (1 + (x - floor) / a) ** -b
    base = 1 + (x / a) ** b
    return c / x * (x / a) ** b * base ** (-c / b - 1), base ** (-c / b)


CASES = [
    ("gamma", 2, 2),
    ("gamma", 30, 0.05),
    ("gamma", 100, 900),
    ("student_t", 5, 2, 2),
    ("student_t", -40, 3, 0.7),
    ("student_t", 160, 2, 400),
    ("lognormal", 10, 0.3),
    ("lognormal", 0.01, 3),
    ("pareto", 7, 0.9),
    ("pareto", 7, 1),
    ("pareto", 1000, 40),
    ("burr", 3, 50, 1.4),
    ("burr", 30, 0.4, 6),
    ("burr", 5, 2, 0.8),
    ("log_student_t", 10, 0.7, 4),
    ("normal", 3, 2),
    ("normal", -100, 5),
]
FLOOR = 0.5


def test_every_family_has_a_case():
    assert {case[0] for case in CASES} == set(FAMILIES)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_density_and_survival(case):
    family, *parameters = case
    x = np.array([0.5001, 1, 2.9, 10, 99, 161, 800, 1e4, 1e9, 1e30])
    severity, given = severity_of(case, floor=FLOOR), [mp.mpf(value) for value in parameters]
    reach = exact(family, mp.mpf(FLOOR), FLOOR, *given)[1]
    wanted = np.array(
        [[float(mp.log(v / reach)) for v in exact(family, mp.mpf(one), FLOOR, *given)] for one in x]
    )
    # An absolute error in a log is a relative one in the value.
    np.testing.assert_allclose(severity.log_density(x)[0], wanted[:, 0], rtol=1e-11, atol=1e-10)
    np.testing.assert_allclose(severity.log_survival(x)[0], wanted[:, 1], rtol=1e-11, atol=1e-10)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_quantiles_and_layers(case):
    family, *parameters = case
    severity, given = severity_of(case, floor=FLOOR), [mp.mpf(value) for value in parameters]
    with mp.workdps(25):
        reach = exact(family, mp.mpf(FLOOR), FLOOR, *given)[1]

        def survival(x):
            return exact(family, mp.mpf(x), FLOOR, *given)[1] / reach

        levels = [0.01, 0.5, 0.99, 1 - 2.0**-20]
        marks = [float(severity.var(level)[0]) for level in levels]
        for level, mark in zip(levels, marks, strict=True):
            assert float(survival(mark)) == pytest.approx(1 - level, rel=1e-8)
        for low, high in [(FLOOR, marks[1]), (marks[1], marks[2]), (marks[2], marks[3])]:
            wanted = mp.quad(
                survival,
                np.union1d(np.geomspace(low, high, 12), np.linspace(low, high, 30)).tolist(),
                method="gauss-legendre",
                maxdegree=3,
            )
            assert severity.layer(low, high)[0] == pytest.approx(float(wanted), rel=1e-7)


@pytest.mark.parametrize("shape", [1e-6, 1e-9, 6e-15])
def test_a_gamma_with_a_tiny_shape_keeps_its_survival_above_a_threshold(shape):
    severity, z = severity_of(("gamma", 60_000 * shape, shape), floor=25_000), [25_200, 50_000, 400_000]
    exact = [mp.gammainc(shape, x / 60_000) / mp.gammainc(shape, 25_000 / 60_000) for x in z]
    assert severity.reaching(z)[0] == pytest.approx([float(one) for one in exact], rel=1e-6)


def test_a_gamma_censored_far_out_has_a_finite_likelihood():
    exact_losses = np.array([0.5, 1, 2, 3, 4])
    claims = Claims.of([*exact_losses, 900], limit=800)
    wanted = (np.log(exact_losses) - exact_losses).sum() + np.log(801) - 800
    assert exact_log_likelihood(ClaimSummary.of(claims), severity_of(("gamma", 2, 2)))[0] == pytest.approx(
        wanted, rel=1e-13
    )


def test_a_student_t_a_billion_scales_out():
    severity = severity_of(("student_t", 0, 1, 2), floor=-np.inf)
    assert np.exp(severity.log_survival([1e9])[0, 0]) == pytest.approx(0.5e-18, rel=1e-12, abs=0)
    assert np.exp(severity.log_density([1e9])[0, 0]) == pytest.approx(1e-27, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("case", "mean"),
    [
        (("gamma", 7, 0.3), 7),
        (("lognormal", 2, 1.5), 2 * np.exp(1.125)),
        (("pareto", 6, 1.5), 12),
        (("burr", 3, 2, 4), 3 * np.pi / 4),
        (("normal", 0, 2), 2 * np.sqrt(2 / np.pi)),
        (("student_t", 0, 5, 2), 5 * np.sqrt(2)),
        (("pareto", 6, 1), np.inf),
        (("burr", 3, 2, 0.99), np.inf),
        (("student_t", 0, 5, 1), np.inf),
        (("log_student_t", 1, 0.1, 1000), np.inf),
    ],
    ids=str,
)
def test_means_follow_the_formula(case, mean):
    severity = severity_of(case)
    assert severity.mean()[0] == pytest.approx(mean, rel=1e-12)
    assert np.isfinite(severity.tvar(0.9)[0]) == severity.has_mean()[0] == np.isfinite(mean)
