"""A run folder that commit aed521f wrote, in format 1. Only the folder of its claim file was taken out."""

import json
from pathlib import Path

import numpy as np
import pytest

import lossmodel as lm

FOLDER = Path(__file__).parent / "released"


def assert_within(stored, opened, place=""):
    """Every stored value is still there, under the same name."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_within(value, opened[key], f"{place}.{key}")
    elif isinstance(stored, list):
        for n, (value, other) in enumerate(zip(stored, opened, strict=True)):
            assert_within(value, other, f"{place}.{n}")
    else:
        assert stored == opened, place


def test_it_opens_whole_and_renders(tmp_path):
    results = lm.load_results(FOLDER)
    lm.write_report(results, tmp_path)
    stored = json.loads((FOLDER / "results.json").read_text())
    assert_within(stored, json.loads((tmp_path / "results.json").read_text()))
    assert all(segment.name in (tmp_path / "report.html").read_text() for segment in results.segments)
    fire = results.segments[0]
    assert results.summary().loc[fire.name, "expected_loss"] == fire.money.headline.loss_cost.value


def test_its_config_loads():
    assert lm.load_config(FOLDER / "config.yaml").measures.layers[0].attachment == 10_000


def test_its_posteriors_open_for_arviz():
    for segment in lm.load_results(FOLDER).segments:
        tree = lm.load_posterior(FOLDER / segment.fit().posterior_file, [500.0, 3000.0, 20_000.0])
        stored = segment.fit().estimate("components.0.alpha").value
        assert np.median(tree.posterior["components.0.alpha"]) == pytest.approx(stored, rel=1e-3)
        assert np.isfinite(tree.log_likelihood.to_dataset().to_dataarray()).all()
