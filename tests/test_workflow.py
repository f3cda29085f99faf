"""The one order of work, with executors that watch it or spoil it."""

import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from lossmodel.config import config_from
from lossmodel.executor import Executor, Held
from lossmodel.findings import InputError
from lossmodel.fitting.candidate import fit_candidate
from lossmodel.ingest import read_book
from lossmodel.pipeline.cache import CacheFolder
from lossmodel.pipeline.store import Store
from lossmodel.workflow import Workflow
from tests.pipeline.sites import numbers

ONE, OTHER = ({"components": [{"family": family}]} for family in ("lognormal", "gamma"))
FRAME = pl.DataFrame(
    {
        "line": ["fire", "flood"] * 100,
        "loss": np.random.default_rng(0).lognormal(8, 1, 200),
        "year": 2020 + np.arange(200) % 7,
    }
)


class Watching(Executor):
    """`spoil` may change the arguments of a step. Values are pickled, as on the way to a worker and back."""

    storing = "all"

    def __init__(self, spoil):
        self.spoil, self.fitted, self.steps, self.faults = spoil, set(), set(), []

    def compute(self, step, *arguments):
        self.steps.add(step.__name__)
        if step is fit_candidate:
            self.fitted |= {(job.segment, job.name) for job in arguments[0]}
        sent = pickle.loads(pickle.dumps(self.spoil(step, *arguments) or arguments))
        return pickle.loads(pickle.dumps(super().compute(step, *sent)))

    def fault(self, place, failure):
        self.faults.append(failure.traceback)


@pytest.fixture
def run(tmp_path):
    folder = CacheFolder(tmp_path, 10**9)

    def run(frame=FRAME, spoil=lambda *_: None, **settings):
        claims = {"amount": "loss", "segment": "line"} | settings.pop("claims", {})
        config = config_from({"claims": claims, "models": {"one": ONE}} | settings)
        executor = Watching(spoil)
        results = (
            Workflow(config, Held.of(read_book(config, frame)), executor, Store(folder)).results().load()
        )
        assert folder.fault is None
        return results, executor

    return run


def figures(results):
    return numbers(results.model_dump(mode="json"))


def bad_seed(segment, *names):
    def spoil(step, jobs, *_):
        if step is fit_candidate and jobs[0].segment == segment and jobs[0].name in names:
            return [[replace(job, seed=-1) for job in jobs]]
        return None

    return spoil


def test_only_what_changed_is_computed_again(run):
    first, _ = run()
    again, watched = run()
    assert watched.steps == {"plan_segment"} and figures(again) == figures(first)

    _, watched = run(measures={"levels": [0.9]})
    assert not watched.fitted and "price_segment" in watched.steps
    _, watched = run(models={"one": ONE, "other": OTHER})
    assert watched.fitted == {("fire", "other"), ("flood", "other")}
    _, watched = run(FRAME[1:])  # which also moves the other segment's rows
    assert watched.fitted == {("fire", "one")}


def test_cached_segments_give_the_prices_and_totals_of_fresh_ones(run, tmp_path):
    settings = {"claims": {"date": "year"}, "measures": {"layers": [{"limit": 5000, "attachment": 5000}]}}
    fresh, _ = run(**settings)
    assert fresh.totals and fresh.status != "failed"
    for entry in sorted(tmp_path.iterdir())[::2]:
        entry.write_bytes(entry.read_bytes()[:-1])
    assert figures(run(**settings)[0]) == figures(fresh)
    assert figures(run(**settings)[0]) == figures(fresh)


@pytest.mark.slow
@pytest.mark.parametrize("events", [{}, {"event": "storm"}], ids=["pooled", "in events"])
def test_every_feature_passes_through_the_cache(run, events):
    rng, size = np.random.default_rng(1), 900
    storm = np.where(rng.random(size) < 0.3, rng.integers(40, size=size), -1)
    day = np.datetime64("2016-01-01") + np.where(storm < 0, rng.integers(3650, size=size), storm * 90)
    insured, reported = rng.lognormal(0, 0.5, size), day + rng.exponential(200, size).astype(int)
    frame = pl.DataFrame(
        {
            "line": rng.choice(list("abc"), size),
            "loss": np.minimum(insured * rng.lognormal(8, 1, size), 60_000),
            "day": day,
            "reported": reported,
            "storm": [f"S{one}" if one >= 0 else None for one in storm],
            "insured": insured,
            "region": rng.choice(["north", "south"], size),
            "deductible": rng.choice([100.0, 500.0], size),
        }
    ).filter(reported <= np.datetime64("2025-12-31"))
    claims = {
        "date": "day",
        "report_date": "reported",
        "valuation": "2025-12-31",
        "covariates": {"insured": "log", "region": "category"},
        "deductible": "deductible",
        "basis": "payment",
        "limit": 60_000,
        "trend": {"between": [0.0, 0.05]},
    }
    settings = {
        "models": None,
        "measures": {"layers": [{"limit": 20_000, "attachment": 10_000, "aggregate_limit": 40_000}]},
        "programme": [{"tower": [{"name": "first", "attachment": 10_000, "limit": 10_000}]}],
        "simulation": {"years": 2000},
    }
    fresh, watched = run(frame, claims=claims | events, **settings)
    assert fresh.status != "failed" and fresh.capital and not watched.faults
    reported_fit = fresh.segments[0].fit()
    assert all(fresh.segments[0].fit(name).posterior_file for name in reported_fit.weights)
    again, watched = run(frame, claims=claims | events, **settings)
    assert watched.steps == {"plan_segment"} and figures(again) == figures(fresh)


def test_a_fit_that_raises_is_not_called_unconverged_and_is_tried_again(run):
    models = {"one": ONE, "other": OTHER}
    results, watched = run(spoil=bad_seed("flood", "other"), models=models)
    flood = results.segments[1]
    assert results.status == "warnings" and "other" not in {fit.model for fit in flood.fits}
    failures = [finding for finding in flood.findings if finding.code == "fit_failed"]
    assert len(failures) == len(watched.faults) == 2 and "ValueError" in watched.faults[0]
    assert all("fault is in lossmodel" in finding.remedy for finding in failures)
    assert run(models=models)[1].fitted == {("flood", "other")}


@pytest.mark.parametrize(
    ("spoil", "settings"),
    [
        (bad_seed("flood", "one"), {}),
        (bad_seed("flood", "one"), {"models": {"one": ONE, "other": OTHER}, "select": "one"}),
        (lambda step, one, *_: step.__name__ == "plan_segment" and one.claims.segment == "flood" and [0], {}),
    ],
    ids=["every fit", "the pinned fit", "its plan"],
)
def test_a_fault_fails_its_segment_alone_and_blames_no_model(run, spoil, settings):
    results, watched = run(spoil=spoil, **settings)
    assert results.status == "failed" and watched.faults
    assert [segment.selected for segment in results.segments] == ["one", None]
    assert [finding.code for finding in results.segments[1].findings] == ["segment_failed"]


@pytest.mark.parametrize("error", [InputError, OSError, MemoryError])
def test_bad_input_or_a_fault_of_the_machine_stops_the_run(run, error, monkeypatch):
    def fail(job):
        raise error

    monkeypatch.setattr("lossmodel.fitting.jobs.Job.run", fail)
    with pytest.raises(error):
        run()
