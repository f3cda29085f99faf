"""Whether the scale regression is right: its calibration, its peers' answers, and the Belgian fires.

Usage: python -m benchmarks.covariates [calibration | peers | belgian]...

`peers` needs lifelines, which holds pandas back: LIFELINES_PYTHON may name the Python of another environment.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
import statsmodels.api as sm
from scipy.special import logsumexp

from lossmodel import analyse
from lossmodel.config import config_from
from tests.forecast.rated_books import COVARIATES, REGIONS, Rated, effects_of, fitted, planned

BOOKS, LOSSES, LAYER = 300, 1000, (10_000, 50_000)
TERMS = {"deductibles": (500, 1000, 2500), "limits": (20_000, 50_000, np.inf)}
LIFELINES = """
import json, sys, lifelines, pandas
frame = pandas.DataFrame(json.load(sys.stdin))
fit = lifelines.LogNormalAFTFitter().fit(frame, "loss", "exact", entry_col="deductible")
print(fit.summary.loc["mu_", ["coef", "se(coef)"]].T.to_json())
"""


def calibration() -> None:
    """Each book has effects of its own. The regions' are drawn from the model's prior."""
    print("| Terms | Slopes | Relativities | Layer | Insured mean |\n|---|---|---|---|---|")
    for name, terms in {
        "None": {},
        "Threshold": {"threshold": 2000},
        "Deductibles and limits": TERMS,
    }.items():
        inside = defaultdict(list)
        for seed in range(BOOKS):
            rng = np.random.default_rng(seed)
            regions = rng.normal(0, min(rng.exponential(0.5), 1), len(REGIONS))
            value, age, sigma = rng.normal(0.4, 0.2), rng.normal(0, 0.01), rng.uniform(0.7, 1.4)
            book = Rated(value, age, tuple(regions - regions[0]), sigma=sigma, **terms)
            plan = planned(book.claims(LOSSES, rng), book.terms | {"covariates": COVARIATES})
            (reference, severity), effects = fitted(plan), effects_of(plan)
            base = next(n for n, region in enumerate(REGIONS) if _is_base(effects.get(f"region.{region}")))
            ratios = {
                f"region.{one}": np.exp(own - regions[base])
                for one, own in zip(REGIONS, regions, strict=True)
            }
            for kind, truths in (("slopes", {"value": value, "age": age}), ("relativities", ratios)):
                found = [(effects[key], truth) for key, truth in truths.items() if key in effects]
                inside[kind] += [one.low < truth < one.high for one, truth in found if not _is_base(one)]
            insured = plan.size.insured(reference, severity)
            for kind, draws, truth in (
                ("layer", severity.draws.layer(*LAYER), book.cost(*LAYER)),
                ("insured", insured.draws.mean(), book.cost()),
            ):
                inside[kind].append(0.05 < np.mean(draws < truth) < 0.95)
        print(f"| {name} |", *(f"{np.mean(each):.0%} |" for each in inside.values()), flush=True)


def _is_base(estimate) -> bool:
    return estimate is not None and estimate.low == estimate.high


def _columns(frame: pl.DataFrame) -> pl.DataFrame:
    regions = {f"region.{name}": (pl.col("region") == name).cast(float) for name in REGIONS[1:]}
    return frame.select(pl.col("value").log(), "age", **regions)


def _compare(name: str, plan, theirs: dict[str, tuple[float, float]]) -> None:
    gaps, widths = [], []
    for key, own in effects_of(plan, "em").items():
        if key in theirs:
            low, value, high = (np.log if "." in key else np.array)([own.low, own.value, own.high])
            gaps.append(abs(value - theirs[key][0]) / theirs[key][1])
            widths.append((high - low) / 3.29 / theirs[key][1])
    print(f"| {name} | {max(gaps):.2f} | {min(widths):.2f} to {max(widths):.2f} |")


def peers() -> None:
    print("| Peer | Largest gap, in its standard errors | Our standard errors over its |\n|---|---|---|")
    rng = np.random.default_rng(1)
    frame = Rated().risks(5000, rng)
    frame = frame.with_columns(loss=np.exp(frame["log"].to_numpy()) * rng.gamma(2, 0.5, len(frame)))
    columns = _columns(frame)
    family = sm.families.Gamma(sm.families.links.Log())
    glm = sm.GLM(frame["loss"].to_numpy(), sm.add_constant(columns.to_numpy()), family).fit()
    theirs = dict(zip(columns.columns, zip(glm.params[1:], glm.bse[1:], strict=True), strict=True))
    _compare("statsmodels, Gamma GLM", planned(frame, {"covariates": COVARIATES}), theirs)

    book = Rated(**TERMS)
    frame = book.claims(5000, rng)
    exact = (pl.col("loss") < pl.col("limit")).fill_null(True)
    table = _columns(frame).hstack(frame.select("loss", "deductible", exact=exact)).to_dict(as_series=False)
    command = [os.environ.get("LIFELINES_PYTHON", sys.executable), "-I", "-c", LIFELINES]
    answer = subprocess.run(command, input=json.dumps(table), text=True, stdout=subprocess.PIPE, check=True)
    theirs = {key: tuple(row.values()) for key, row in json.loads(answer.stdout).items()}
    plan = planned(frame, book.terms | {"covariates": COVARIATES})
    _compare("lifelines, lognormal with deductibles and limits", plan, theirs)


def belgian() -> None:
    frame = pl.read_csv(Path(os.environ["LOSSMODEL_PUBLIC_CLAIMS"]) / "belgian_fire.csv")
    claims, loss = {"amount": "ClaimCost", "limit": "SumInsured"}, frame["ClaimCost"].to_numpy()
    marks, folds = np.sort(loss)[[-51, -21, -6]], np.random.default_rng(1).permutation(len(frame)) % 5
    print(f"The claims average {loss.mean():.0f}. 50, 20 and 5 lie above {marks.round().tolist()}.")
    print("| Covariates | Insured mean | Expected above each | Held-out log score |\n|---|---|---|---|")
    for name, own in {
        "None": {"terms_as_covariates": False},
        "Sum insured (the default)": {},
        "Sum insured and building type": {"covariates": {"BuildType": "category"}},
    }.items():
        mean = (
            analyse(config_from({"claims": claims | own}), frame).segments[0].fit().estimate("insured_mean")
        )
        plan, reference = _reported(frame, claims | own)
        insured = plan.size.insured(reference, plan.size.apply(reference, plan.generator("forecast")))
        counts = ", ".join(f"{len(loss) * insured.draws.survival(mark).mean():.1f}" for mark in marks)
        score = sum(
            _score(frame.filter(folds != k), frame.filter(folds == k), claims | own) for k in range(5)
        )
        print(f"| {name} | {mean.value:.0f} ({mean.low:.0f} to {mean.high:.0f}) | {counts} | {score:,.0f} |")


def _reported(frame: pl.DataFrame, claims: dict):
    plan = planned(frame, claims, models=None)
    return plan, plan.combined([job.run() for job in plan.jobs if job.method == "bayes"]).reported.posterior


def _score(known: pl.DataFrame, held_out: pl.DataFrame, claims: dict) -> float:
    plan, reference = _reported(known, claims)
    reference, total = reference.thinned(128), 0.0
    # Sums insured within a fifth of each other are asked for together.
    held_out = held_out.with_columns(((5 * pl.col("SumInsured").log()).round() / 5).exp())
    names = plan.size.mix.coding.names
    for group in held_out.partition_by(names) if names else [held_out]:
        one = plan.size.given(reference, **{name: group[name][0] for name in names})
        total += (
            logsumexp(one.draws.log_density(group["ClaimCost"].to_numpy()), axis=0) - np.log(len(one))
        ).sum()
    return total


if __name__ == "__main__":
    for part in sys.argv[1:] or ("calibration", "peers", "belgian"):
        {"calibration": calibration, "peers": peers, "belgian": belgian}[part]()
