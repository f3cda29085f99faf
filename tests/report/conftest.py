import numpy as np
import pytest

from lossmodel.report import write_report
from lossmodel.report.changes import with_changes
from tests.report.books import HOSTILE, renamed
from tests.support import body_and_tail, model_of, results_of


@pytest.fixture(scope="session")
def book():
    """Two segments with dates, deductibles, limits, a layer and an expert's statement."""
    rng = np.random.default_rng(3)
    loss, deductible = body_and_tail(rng, 900), rng.choice([250.0, 1000.0], 900)
    columns = {
        "loss": np.minimum(loss, 400_000),
        "deductible": deductible,
        "year": rng.integers(2020, 2025, 900),
        "line": rng.choice(["cars", "vans"], 900, p=[0.7, 0.3]),
    }
    terms = {
        "date": "year",
        "segment": "line",
        "deductible": "deductible",
        "basis": "ground_up",
        "limit": 4e5,
    }
    alpha = {"between": [1.5, 4], "probability": 0.9, "who": "<b>Ana</b>", "why": "=market()"}
    return results_of(
        {name: values[loss > deductible] for name, values in columns.items()},
        terms,
        name="fleet",
        currency="EUR",
        experience={"from": 2020, "to": 2024},
        models={"mixed": model_of("gamma", ("pareto", {"alpha": alpha})), "plain": model_of("lognormal")},
        measures={
            "levels": [0.99, 0.995],
            "limits": [100_000],
            "layers": [{"limit": 200_000, "attachment": 50_000}],
            "losses": {"prudent": {"kind": "linear", "under": 3, "over": 1}},
        },
    )


@pytest.fixture(scope="session")
def heavy():
    """No dates. One segment has no mean, one has, and one has too few claims to fit."""
    rng = np.random.default_rng(4)
    losses = [1000 * rng.pareto(0.6, 300), 1000 * rng.pareto(4, 600), [5.0, 7.0]]
    lines = np.repeat(["wild", "tame", "tiny"], [len(part) for part in losses])
    columns = {"loss": np.concatenate(losses), "line": lines}
    return results_of(columns, {"segment": "line"}, models={"pareto": model_of("pareto")})


@pytest.fixture(scope="session")
def hostile(book):
    return with_changes(renamed(book, HOSTILE), renamed(book, HOSTILE[:-1]))


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """The folder of some results' files, written once."""
    folders = {}

    def folder_of(results):
        if id(results) not in folders:
            folders[id(results)] = results, tmp_path_factory.mktemp("report")
            write_report(*folders[id(results)])
        return folders[id(results)][1]

    return folder_of
