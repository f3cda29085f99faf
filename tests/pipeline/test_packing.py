import json
import subprocess
import sys
from dataclasses import fields, is_dataclass, replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from pydantic import BaseModel

from lossmodel.claims import Claims
from lossmodel.config.models import Model
from lossmodel.findings import Finding
from lossmodel.fitting.candidate import fit_candidate
from lossmodel.pipeline.packing import Unpackable, digest, packed, unpacked
from lossmodel.portfolio.prices import price_segment
from lossmodel.posterior import Chains, Posterior
from lossmodel.severity.families import FAMILIES
from lossmodel.severity.scaled import Scaled
from lossmodel.source import reachable
from tests.support import severity_of

CLAIMS = Claims.of(np.arange(1.0, 5001.0))
VALUES = [
    [None, True, 1, 2**70, 0.1, -np.inf, np.nan, "line\none", b"\0\n"],
    {(1, 2.0): {"a:b": ()}, 3: {4}, date(2026, 1, 31): range(2, 9)},
    [np.float64(0.5), np.int32(7), np.bool_(True), np.array(1.0), np.empty((0, 3)), np.array(["é", ""])],
    [np.arange(24.0).reshape(2, 3, 4).T[::2], np.broadcast_to(np.arange(3), (5, 3))],
    np.array(["2026-03-01", "NaT"], dtype="datetime64[D]"),
    pl.DataFrame({"year": [2025, None], "name": ["a", "b"]}),
    Posterior(np.arange(8.0), np.ones(1), chains=Chains.of(2, 2, 2)),
    Finding(code="a", level="note", message="b"),
    Model.of("gamma", "student_t"),
    FAMILIES["pareto"],
    CLAIMS,
]


def assert_same(found, value):
    assert type(found) is type(value)
    if isinstance(value, pl.DataFrame):
        assert found.equals(value)
    elif isinstance(value, BaseModel):
        assert (found, found.model_fields_set) == (value, value.model_fields_set)
    elif is_dataclass(value):
        for field in fields(value):
            assert_same(getattr(found, field.name), getattr(value, field.name))
    elif isinstance(value, list):
        for one, other in zip(found, value, strict=True):
            assert_same(one, other)
    elif isinstance(value, np.ndarray):
        np.testing.assert_array_equal(found, value, strict=True)
    else:
        np.testing.assert_equal(found, value)


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_a_value_comes_back_the_same(value):
    found = unpacked(packed(value))
    assert_same(found, value)
    assert digest(fit_candidate, found) == digest(fit_candidate, value)


def test_an_attribute_that_a_constructor_derives_comes_back():
    scaled = unpacked(packed(Scaled(severity_of(("pareto", 6, 1.5)), np.array([2.0]))))
    assert scaled.floor == 0 and scaled.mean() == pytest.approx([24])


def test_what_is_shared_comes_back_shared():
    one, pair, loss = unpacked(packed([CLAIMS, ((), CLAIMS), CLAIMS.loss]))
    assert one is pair[1] and loss is one.loss


def test_a_term_that_all_claims_share_is_stored_once():
    assert len(packed(CLAIMS)) < 1.2 * CLAIMS.loss.nbytes
    assert unpacked(packed(CLAIMS)).shared_terms().keys() == CLAIMS.shared_terms().keys()


@pytest.mark.parametrize("name", ["pathlib:Path", "lossmodel.source:Path", "lossmodel.source:reachable"])
def test_only_classes_of_this_package_are_read(name):
    with pytest.raises(ValueError, match="not a class of this package"):
        unpacked(json.dumps({name: [[]]}).encode() + b"\n")


@pytest.mark.parametrize("value", [object(), len, np.array([None])])
def test_what_only_a_pickle_could_hold_is_refused(value):
    with pytest.raises(Unpackable):
        packed([value])


def test_a_digest_sees_every_claim_and_term_but_not_their_rows():
    losses = CLAIMS.loss
    others = [
        Claims.of(np.where(losses == 2500, np.nextafter(2500, 0), losses)),  # a repr would hide it
        Claims.of(losses, threshold=0.5),
        Claims.of(losses, deductible=0.5),
        Claims.of(losses, limit=1e6),
        replace(CLAIMS, segment="other"),
    ]
    assert digest(fit_candidate, CLAIMS) == digest(fit_candidate, Claims.of(losses, row=np.arange(5000)))
    assert len({digest(fit_candidate, one) for one in [CLAIMS, *others]}) == 1 + len(others)
    assert digest(fit_candidate, ["a", "b"], []) != digest(fit_candidate, ["a"], ["b"])
    assert digest(fit_candidate, CLAIMS) != digest(price_segment, CLAIMS)


def test_a_digest_follows_the_code_of_its_step_and_of_its_arguments(monkeypatch):
    before = digest(fit_candidate, CLAIMS)
    for edited in (fit_candidate.__module__, Claims.__module__):
        real = digest.__globals__["code_digest"]
        with monkeypatch.context() as patch:
            changed = {edited: "edited"}
            patch.setitem(digest.__globals__, "code_digest", lambda name: changed.get(name) or real(name))  # noqa: B023
            assert digest(fit_candidate, CLAIMS) != before


def test_fits_do_not_follow_the_code_of_prices_or_reports():
    subjects = {name.split(".")[1] for name in reachable(fit_candidate.__module__) if "." in name}
    assert {"severity", "priors"} <= subjects
    assert not subjects & {"report", "pipeline", "portfolio", "reinsurance", "ingest"}
    assert not [name for name in reachable(price_segment.__module__) if ".report" in name]


def test_what_a_command_loads_before_it_forks_starts_no_threads_of_polars():
    script = f"import sys, {fit_candidate.__module__}; print('polars' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
