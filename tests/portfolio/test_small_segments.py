"""Books with segments that are too small for a model, and with deductibles that hide most losses."""

import numpy as np
import pytest

from lossmodel import write_report
from tests.support import codes, model_of, results_of

MODELS = {"lognormal": model_of("lognormal")}
LOSSES = np.random.default_rng(0).lognormal(8, 1, 600)


def with_small(amounts, **settings):
    lines = ["a", "b"] * 300 + ["small"] * len(amounts)
    columns = {"loss": [*LOSSES, *amounts], "line": lines, "year": np.arange(len(lines)) % 5 + 2022}
    return results_of(columns, {"date": "year", "segment": "line"}, models=MODELS, **settings)


@pytest.mark.parametrize("amounts", [[900.0, 2500.0], [0.0]])
def test_an_immaterial_segment_leaves_the_book_its_programme(amounts, tmp_path):
    quota = {"quota_share": {"name": "quota", "share": 0.3}, "segments": ["a", "b", "small"]}
    results = with_small(amounts, programme=[quota], simulation={"years": 10_000})
    assert "left_out_of_total" in codes(results.findings)
    gross, net = (results.capital.figure(view, "annual_mean").predictive for view in ("gross", "net"))
    assert (gross, net / gross) == (pytest.approx(LOSSES.sum() / 5, rel=0.1), pytest.approx(0.7, rel=0.01))
    write_report(results, tmp_path)


def test_a_few_large_claims_are_not_left_out():
    results = with_small([4e5, 9e5])
    assert results.capital is None and "no_total" in codes(results.findings)


@pytest.mark.parametrize(("deductible", "warned"), [(2000, False), (30_000, True)])
def test_a_frequency_that_is_mostly_unseen_is_called_an_extrapolation(deductible, warned):
    losses = np.random.default_rng(1).lognormal(8, 1, 10_000)
    terms = np.where(np.arange(10_000) < 300, 100, deductible)
    seen = losses > terms
    columns = {"loss": losses[seen], "excess": terms[seen], "year": np.arange(seen.sum()) % 5 + 2022}
    settings = {"date": "year", "deductible": "excess", "basis": "ground_up"}
    assert (
        "few_losses_seen" in codes(results_of(columns, settings, models=MODELS).segments[0].findings)
    ) == warned


def test_too_few_claims_for_a_named_splice_are_priced_on_its_body():
    spliced = model_of("lognormal").model_dump(exclude_unset=True) | {"tail": "generalised_pareto"}
    named, pinned, plain = (
        results_of(LOSSES[:15], **settings).segments[0]
        for settings in ({"models": {"lognormal": spliced}}, {"select": "spliced"}, {"models": MODELS})
    )
    assert "too_few_for_tail" in codes(named.findings) & codes(pinned.findings)
    assert named.fit().estimate("var", 0.99) == plain.fit().estimate("var", 0.99)
    assert pinned.selected == "average"
