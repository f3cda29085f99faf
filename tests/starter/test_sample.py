import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

from lossmodel import analyse
from lossmodel.config import load_config
from lossmodel.ingest import read_book
from lossmodel.starter.sample import TRUTH, sample_book

ROOT = Path(__file__).parents[2]


def survival(line, x):
    """The true severity, written out from the families' definitions."""
    formulas = {
        "gamma": lambda x, mean, shape: stats.gamma.sf(x * shape / mean, shape),
        "student_t": lambda x, location, scale, df: stats.t.sf((x - location) / scale, df),
        "pareto": lambda x, scale, alpha: (1 + (x - line["floor"]) / scale) ** -alpha,
    }
    total = 0
    for component in line["components"]:
        formula = formulas[component["family"]]
        parameters = {name: value for name, value in component.items() if name not in ("family", "weight")}
        total += component["weight"] * formula(x, **parameters) / formula(line["floor"], **parameters)
    return total


def test_the_committed_book_is_the_one_that_the_code_makes():
    assert_frame_equal(pl.read_csv(ROOT / "data/motor.csv", try_parse_dates=True), sample_book())
    assert json.loads((ROOT / "data/motor_truth.json").read_text()) == TRUTH


@pytest.mark.parametrize("index", range(3))
def test_the_claims_follow_their_true_parameters(index):
    claims = read_book(load_config(ROOT / "configs/motor.yaml")).segments[index]
    line = TRUTH[claims.segment]
    assert claims.floor == line["floor"]
    years = (claims.date - np.datetime64("2027-07-02")).astype("timedelta64[D]").astype(float) / 365.25
    today = claims.scaled((1 + line["severity_trend"]) ** -years)
    uniforms = survival(line, today.loss) / survival(line, today.truncation)
    assert stats.kstest(uniforms, "uniform").pvalue > 0.01
    losses = line["frequency"] * ((1 + line["frequency_trend"]) ** np.arange(-10, 0)).sum()
    expected = losses * survival(line, np.array(line["deductibles"])).mean()
    assert abs(len(claims) - expected) < 3 * np.sqrt(expected)


@pytest.mark.slow
def test_the_true_trends_and_frequencies_are_recovered():
    for segment in analyse(load_config(ROOT / "configs/motor.yaml")).segments:
        for quantity in ("severity_trend", "frequency_trend", "frequency"):
            found = segment.fit().estimate(quantity)
            assert found.low < TRUTH[segment.name][quantity] < found.high
        assert segment.forecast.track_record.passes
