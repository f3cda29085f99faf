import numpy as np
import polars as pl
import pytest

from lossmodel.config import config_from
from lossmodel.ingest import read_book
from lossmodel.portfolio.study import run_study, study_inputs
from tests.support import codes, results_of


def study_of(**study):
    settings = {
        "claims": {"amount": "loss"},
        "models": {"one": {"components": [{"family": "gamma"}]}},
        "study": study,
    }
    config = config_from(settings)
    book = read_book(config, pl.DataFrame({"loss": np.random.default_rng(1).exponential(1000, 500)}))
    return run_study(*study_inputs(config, book))


def test_precision_grows_as_the_root_of_the_size():
    truth = [{"family": "gamma", "parameters": {"mean": 50, "shape": 1}}]
    rows = {(row.size, row.method): row for row in study_of(sizes=[400, 40_000], repeats=2, truth=truth).rows}
    assert rows.keys() == {
        (size, method) for size in (400, 40_000) for method in ("bayes", "em", "conjugate")
    }
    assert rows[40_000, "conjugate"].interval_width == pytest.approx(2 * 1.645 / 200, rel=0.01)
    for method in ("bayes", "em", "conjugate"):
        small, large = rows[400, method], rows[40_000, method]
        assert small.interval_width / large.interval_width == pytest.approx(10, rel=0.25)
        assert large.error < large.interval_width and large.converged == 2


def test_sizes_beyond_the_claims_are_drawn_from_their_fit():
    study = study_of(sizes=[100, 5000], repeats=1)
    assert {(row.size, row.simulated, row.error is not None) for row in study.rows} == {
        (100, False, False),
        (5000, True, True),
    }
    assert "Larger sizes" in study.source


def test_claims_that_allow_no_study_keep_their_report():
    results = results_of([100.0, 200.0], study={})
    assert results.study is None and "study_skipped" in codes(results.findings)
    assert results.segments[0].fit("exponential", "conjugate").converged
