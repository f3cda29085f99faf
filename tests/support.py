"""Builders and independent SciPy computations that several test files share."""

import json
from pathlib import Path

import numpy as np
import polars as pl
from scipy import stats

from lossmodel.config import config_from
from lossmodel.config.models import Model
from lossmodel.fitting.data import FitData
from lossmodel.fitting.jobs import Job
from lossmodel.severity.families import FAMILIES
from lossmodel.severity.mixture import Mixture
from lossmodel.workflow import analyse

TEXTBOOK = json.loads((Path(__file__).parent / "textbook.json").read_text())


def severity_of(*components, weights=None, floor=0.0, masses=()):
    """Each component is a family's name and its parameters."""
    parameters = np.array([[(*values, 1.0)[:3] for _, *values in components]], dtype=float)
    shares = np.array([weights or [1 / len(components)] * len(components)], dtype=float)
    return Mixture(
        tuple(FAMILIES[name] for name, *_ in components), parameters, shares, floor, np.array(masses, float)
    )


def in_scipy(family, a, b, c, floor):
    return {
        "gamma": lambda: stats.gamma(b, scale=a / b),
        "student_t": lambda: stats.t(c, a, b),
        "lognormal": lambda: stats.lognorm(b, scale=a),
        "pareto": lambda: stats.lomax(b, floor, a),
        "burr": lambda: stats.burr12(b, c / b, scale=a),
        "normal": lambda: stats.norm(a, b),
    }[family]()


def scipy_log_likelihood(severity, claims):
    """The first draw's, claim by claim."""
    floor, k = severity.floor, len(severity.families)
    parts = [
        in_scipy(family.name, *values, floor)
        for family, values in zip(severity.families, severity.parameters[0], strict=True)
    ]
    shares, on_masses = severity.weights[0, :k], severity.weights[0, k:]

    def mixed(method, x):
        return sum(
            share * getattr(part, method)(x) / part.sf(floor)
            for share, part in zip(shares, parts, strict=True)
        )

    x, d = claims.loss[:, None], claims.truncation[:, None]
    at_mass = (x == severity.masses) @ on_masses
    reached = mixed("sf", claims.loss) + (severity.masses >= x) @ on_masses
    seen = (
        mixed("sf", claims.truncation)
        + np.where(claims.strict[:, None], severity.masses > d, severity.masses >= d) @ on_masses
    )
    return np.log(
        np.where(claims.censored, reached, np.where(at_mass > 0, at_mass, mixed("pdf", claims.loss))) / seen
    ).sum()


def model_of(*families, weights=None):
    """A family is a name, or a name and its priors."""
    components = [{"family": f} if isinstance(f, str) else {"family": f[0], "priors": f[1]} for f in families]
    return Model.model_validate({"components": components, "weights": weights})


def fit(claims, model, method="bayes", seed=1, opinions=()):
    return Job("all", "model", method, model, FitData.of(claims), seed, tuple(opinions)).run()


def results_of(columns, claims=None, **settings):
    """The whole analysis of a frame whose amounts are in `loss`."""
    frame = pl.DataFrame(columns if isinstance(columns, dict) else {"loss": columns})
    if "models" in settings:
        settings["models"] = {
            name: Model.model_validate(model).model_dump(exclude_unset=True)
            for name, model in settings["models"].items()
        }
    return analyse(config_from({"claims": {"amount": "loss", **(claims or {})}, **settings}), frame)


def body_and_tail(rng, count):
    """90% Gamma(mean 4,000, shape 2) and 10% Pareto(scale 60,000, alpha 2)."""
    return np.where(rng.random(count) < 0.9, rng.gamma(2, 2000, count), 60_000 * rng.pareto(2, count))


def codes(findings):
    return {finding.code for finding in findings}
