"""Real runs for the report's tests, kept cheap with quick models. Each is made once."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from lossmodel import analyse
from lossmodel.config import config_from
from lossmodel.report.changes import with_changes
from tests.support import body_and_tail, model_of, results_of

QUICK = {"plain": model_of("lognormal")}
LAYER = {"limit": 200_000, "attachment": 50_000}
# Ana is near the truth, 187,000 for the claims above the deductibles, and Bo far below it.
OPINIONS = [
    {"quantity": "var", "at": 0.99, "between": [150_000, 400_000], "who": "<b>Ana</b>", "why": "=market()"},
    {"quantity": "var", "at": 0.99, "between": [5_000, 10_000], "who": "Bo"},
]
PROGRAMME = [
    {"tower": [{"name": "first", "attachment": 100_000, "limit": 300_000, "reinstatements": [1.0]}]},
    {"quota_share": {"name": "quota", "share": 0.2}},
]


def fleet(last_year=2023, **settings):
    """Two segments with dates, deductibles, limits and a layer. A later `last_year` only adds claims."""
    rng = np.random.default_rng(3)
    loss, deductible = body_and_tail(rng, 1350), rng.choice([250.0, 1000.0], 1350)
    columns = {
        "loss": np.minimum(loss, 400_000),
        "deductible": deductible,
        "year": rng.integers(2016, 2025, 1350),
        "line": rng.choice(["cars", "vans"], 1350, p=[0.7, 0.3]),
    }
    seen = (loss > deductible) & (columns["year"] <= last_year)
    usual = {
        "name": "fleet",
        "currency": "EUR",
        "experience": {"from": 2016, "to": last_year},
        "models": {"mixed": model_of("gamma", "pareto")} | QUICK,
        "measures": {
            "levels": [0.99, 0.995],
            "limits": [100_000],
            "layers": [LAYER],
            "losses": {"prudent": {"kind": "linear", "under": 3, "over": 1}},
        },
    }
    terms = {
        "date": "year",
        "segment": "line",
        "deductible": "deductible",
        "basis": "ground_up",
        "limit": 4e5,
    }
    return results_of({name: values[seen] for name, values in columns.items()}, terms, **usual | settings)


@cache
def book():
    """With two experts on one segment."""
    return fleet(segments={"vans": {"opinions": OPINIONS}})


@cache
def reinsured():
    """A second run: a year later, with a programme, and without the opinions."""
    return with_changes(fleet(2024, programme=PROGRAMME), book())


@cache
def heavy():
    """No dates, and warnings. One segment has no mean, one has, and one has too few claims to fit."""
    rng = np.random.default_rng(4)
    losses = [1000 * rng.pareto(0.6, 300), 1000 * rng.pareto(4, 600), [5.0, 7.0]]
    lines = np.repeat(["wild", "tame", "tiny"], [len(part) for part in losses])
    columns = {"loss": np.concatenate(losses), "line": lines}
    return results_of(columns, {"segment": "line"}, models={"pareto": model_of("pareto")})


@cache
def failed():
    """The one model of the vans gives their claims no probability."""
    hopeless = model_of(("normal", {"mean": {"between": [1, 2], "probability": 1}, "sd": {"fixed": 1e-200}}))
    own = {"vans": {"models": {"hopeless": hopeless.model_dump(exclude_unset=True)}}}
    return fleet(models=QUICK, segments=own)


@cache
def immature():
    """One segment with report dates, a threshold, a stated trend and a sum insured."""
    rng = np.random.default_rng(6)
    occurred = np.datetime64("2018-01-01") + rng.integers(0, 7 * 365, 1200)
    reported, insured = (
        occurred + rng.exponential(250, 1200).astype(int),
        rng.lognormal(13, 1, 1200).round(-3),
    )
    frame = {
        "loss": np.minimum(insured**0.6 * rng.lognormal(1, 1, 1200), insured),
        "occurred": occurred,
        "reported": reported,
        "sum_insured": insured,
        "roof": rng.choice(["tile", "thatch"], 1200),
    }
    terms = {
        "date": "occurred",
        "report_date": "reported",
        "valuation": "2024-12-31",
        "threshold": 1500,
        "limit": "sum_insured",
        "covariates": {"sum_insured": "log", "roof": "category"},
        "trend": {"rate": 0.03, "to": 2025},
    }
    known = {name: values[reported <= np.datetime64("2024-12-31")] for name, values in frame.items()}
    return results_of(known, terms, name="homes", models=QUICK, measures={"layers": [LAYER]})


def regions(count):
    """Segments of unequal size, some of them thin."""
    rng = np.random.default_rng(7)
    sizes = 30 + rng.geometric(1 / 60, count)
    columns = {
        "loss": rng.lognormal(np.repeat(rng.normal(8, 0.5, count), sizes), 1.2),
        "year": rng.integers(2019, 2025, sizes.sum()),
        "region": np.repeat([f"region {n}" for n in range(count)], sizes),
    }
    return results_of(
        columns, {"date": "year", "segment": "region"}, name="regions", currency="GBP", models=QUICK
    )


def insured_fleet(scale=1.0, vehicles=1000.0, **settings):
    """One quick segment with an exposure table, for changing one thing at a time."""
    rng = np.random.default_rng(5)
    frame = pl.DataFrame({"loss": scale * rng.lognormal(8, 1, 400), "year": rng.integers(2021, 2025, 400)})
    with TemporaryDirectory() as folder:
        table = Path(folder) / "exposure.csv"
        pl.DataFrame({"year": range(2021, 2025), "vehicles": 1000.0}).write_csv(table)
        config = {
            "claims": {"amount": "loss", "date": "year"} | settings.pop("claims", {}),
            "exposure": {"file": str(table), "amount": "vehicles", "period": "year", "forecast": vehicles},
            "models": {"plain": {"components": [{"family": "lognormal"}]}},
        }
        results = analyse(config_from(config | settings), frame)
    # The folder's name is no change of settings.
    run = results.run.model_copy(update={"config": results.run.config.replace(folder, "")})
    return results.model_copy(update={"run": run})
