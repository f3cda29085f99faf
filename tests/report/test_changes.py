import numpy as np
import pytest

from lossmodel.report import load_results, write_report
from lossmodel.report.changes import with_changes
from lossmodel.report.summary import summary_lines
from tests.report.books import Page, renamed, with_segment
from tests.support import model_of, results_of

LOSSES = np.random.default_rng(5).lognormal(8, 1, 400)


def run(losses=LOSSES, **settings):
    return results_of(losses, models={"lognormal": model_of("lognormal")}, **settings)


@pytest.fixture(scope="module")
def first():
    return run()


def test_a_first_run_has_nothing_to_compare(first, tmp_path):
    write_report(with_changes(first, None), tmp_path)
    assert "There is no earlier run to compare with." in Page(tmp_path).text


def test_a_rerun_changes_nothing(first):
    summary = "\n".join(summary_lines(with_changes(run(), first)))
    assert "No headline figure moved. Data unchanged. Config unchanged. Versions unchanged." in summary


def test_another_seed_is_a_change_of_config_within_noise(first):
    changes = with_changes(run(seed=2), first).changes
    assert [(one.name, one.before, one.after) for one in changes.config] == [("seed", "1", "2")]
    assert not changes.data_changed
    assert [(move.before != move.after, move.beyond_noise) for move in changes.moves] == [(True, False)] * 2


def test_dearer_claims_are_a_change_of_data_beyond_noise(first, tmp_path):
    results = with_changes(run(1.2 * LOSSES), first)
    assert (results.changes.data_changed, results.changes.config) == (True, [])
    assert [move.after / move.before for move in results.changes.moves] == pytest.approx([1.2, 1.2], rel=0.02)
    write_report(results, tmp_path)
    page = Page(tmp_path)
    assert "2 of 2 headline figures moved by more than Monte Carlo noise. Data changed" in page.text
    assert {row["Verdict"] for row in page.records("moves")} == {"beyond noise"}
    assert load_results(tmp_path).changes == results.changes


def test_versions_segments_and_models_are_named(book):
    old = book.run.model_copy(update={"versions": book.run.versions | {"pymc": "5.0"}})
    earlier = with_segment(renamed(book, ["cars", "bikes"]), selected="plain").model_copy(update={"run": old})
    summary = "\n".join(summary_lines(with_changes(book, earlier)))
    assert (
        "Versions changed (pymc). New segments: vans. Segments gone: bikes. Another model selected: cars."
        in summary
    )


def test_a_mean_that_became_infinite_is_a_move(heavy):
    segments = {segment.name: segment for segment in heavy.segments}
    then, now = (
        renamed(heavy.model_copy(update={"segments": [segments[name]]}), ["x"]) for name in ("tame", "wild")
    )
    move = with_changes(now, then).changes.moves[0]
    assert (move.quantity, move.after, move.beyond_noise) == ("mean", None, True)


@pytest.mark.slow
def test_seeds_alone_seldom_pass_for_a_real_move():
    runs = [run(seed=seed) for seed in range(40)]
    moves = [
        move
        for now, then in zip(runs[::2], runs[1::2], strict=True)
        for move in with_changes(now, then).changes.moves
    ]
    assert sum(move.beyond_noise for move in moves) <= 2
    assert 0.5 < np.std([3 * (move.after - move.before) / move.noise for move in moves]) < 1.6
