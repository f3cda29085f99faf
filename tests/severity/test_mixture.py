from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from lossmodel.severity.families import FAMILIES
from lossmodel.severity.simulation import simulate
from tests.support import TEXTBOOK, severity_of


def logs(low, high):
    return st.floats(np.log(low), np.log(high)).map(np.exp)


@st.composite
def mixtures(draw):
    floor = draw(st.sampled_from([0.0, 50.0]))
    components = []
    for name in draw(st.lists(st.sampled_from(list(FAMILIES)), min_size=1, max_size=3)):
        ranges = [
            (0.5, 8) if parameter.kind == "shape" else (10, 1e4) for parameter in FAMILIES[name].parameters
        ]
        components.append((name, *(draw(logs(*ends)) for ends in ranges)))
    masses = sorted(draw(st.sets(st.sampled_from([50.0, 500.0, 2000.0]))))
    weights = np.array([draw(st.floats(0.05, 1)) for _ in [*components, *masses]])
    return severity_of(*components, weights=list(weights / weights.sum()), floor=floor, masses=masses)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(mixtures(), st.floats(0.01, 0.95))
def test_figures_are_consistent(severity, level):
    var = severity.var(level)[0]
    assert (
        severity.survival(var * (1 + 1e-8))[0]
        <= 1 - level + 1e-9
        <= severity.survival(var * (1 - 1e-8))[0] + 2e-9
    )
    assert severity.predictive_var(level) == pytest.approx(var, rel=1e-8)
    assert severity.tvar(level)[0] >= var
    parts = severity.limited_mean(100.0) + severity.layer(100.0, 700.0) + severity.layer(700.0, 1e5)
    assert parts == pytest.approx(severity.limited_mean(1e5), rel=1e-8)
    assert severity.limited_mean(1e5)[0] <= min(severity.mean()[0], 1e5) * (1 + 1e-12)


def test_point_masses_count_in_every_figure():
    severity = severity_of(("gamma", 1000, 1), weights=[0.6, 0.4], masses=[500])
    below = 0.6 * (1 - np.exp(-0.5))
    assert severity.var(below + 0.01)[0] == severity.var(below + 0.39)[0] == 500
    assert severity.var(0.9)[0] == pytest.approx(1000 * np.log(6))
    assert severity.mean()[0] == pytest.approx(800)
    assert severity.limited_mean(400.0)[0] == pytest.approx(600 * (1 - np.exp(-0.4)) + 160)
    average_var = (
        integrate.quad(
            lambda level: max(500, -1000 * np.log((1 - level) / 0.6)), 0.5, 1, points=[below + 0.4]
        )[0]
        / 0.5
    )
    assert severity.tvar(0.5)[0] == pytest.approx(average_var)


def test_the_predictive_var_pools_distributions_and_not_quantiles():
    two = replace(
        severity_of(("gamma", 1, 1)),
        parameters=np.array([[[1.0, 1, 1]], [[2.0, 1, 1]]]),
        weights=np.ones((2, 1)),
    )
    # (y^2 + y) / 2 = 0.01 with y = exp(-x / 2)
    assert two.predictive_var(0.99) == pytest.approx(-2 * np.log((np.sqrt(1.08) - 1) / 2))


def test_simulation_matches_scipy():
    severity = severity_of(("gamma", 100, 0.5), ("student_t", 300, 200, 2), weights=[0.7, 0.3], floor=20.0)
    parts = stats.gamma(0.5, scale=200), stats.t(2, 300, 200)
    losses = simulate(severity, 200_000, np.random.default_rng(1))
    assert (
        stats.kstest(
            losses,
            lambda x: 1 - 0.7 * parts[0].sf(x) / parts[0].sf(20) - 0.3 * parts[1].sf(x) / parts[1].sf(20),
        ).pvalue
        > 0.001
    )


@pytest.mark.parametrize("name", ["student_t", "normal"])
def test_the_textbook_mixtures(name):
    given, expected = TEXTBOOK[f"{name}_mixture"].values()
    components = [
        (name, *values)
        for values in zip(*(given[key] for key in FAMILIES[name].parameter_names), strict=True)
    ]
    severity = severity_of(*components, weights=given["weights"], floor=-np.inf)

    def sd(of):
        centre = of.mean()[0]
        sides = [
            integrate.quad(lambda x: (x - centre) ** 2 * np.exp(of.log_density([x])[0, 0]), *ends)[0]
            for ends in ((-np.inf, centre), (centre, np.inf))
        ]
        return np.sqrt(sum(sides))

    assert severity.weights[0] == pytest.approx(expected.get("weights", given["weights"]))
    assert severity.mean()[0] == pytest.approx(expected["mean"], rel=1e-12)
    assert sd(severity) ** 2 == pytest.approx(expected["variance"], rel=1e-7)
    assert [severity.var(level)[0] for level in given["probabilities"]] == pytest.approx(
        expected["quantiles"], rel=1e-9
    )
    assert severity.log_density(given["at"])[0] == pytest.approx(expected["logpdf_at"], rel=1e-12)
    if name == "student_t":
        assert [sd(severity_of(one, floor=-np.inf)) for one in components] == pytest.approx(
            expected["component_sd"], rel=1e-7
        )
        assert -np.expm1(severity.log_survival([0])[0, 0]) == pytest.approx(
            expected["mass_below_zero"], rel=1e-6, abs=0
        )
