"""The comparison with the last run, on real runs that differ in one known way."""

from pathlib import Path

import numpy as np
import pytest

from lossmodel.report import load_results, write_report
from lossmodel.report.changes import with_changes
from lossmodel.report.settings import config_changes
from lossmodel.report.summary import summary_lines
from tests.report.books import Page, number, sheet_tables
from tests.report.runs import QUICK, insured_fleet
from tests.support import model_of, results_of

RELEASED = Path(__file__).parents[1] / "results" / "released"
LAYER = {"limit": 20_000, "attachment": 10_000}
STEADY = {"forecast": {"frequency": "constant"}, "measures": {"layers": [LAYER]}}


def run(trend=0.0, **settings):
    claims = {"trend": {"rate": trend, "to": 2025}} | settings.pop("claims", {})
    return insured_fleet(claims=claims, **STEADY | settings)


@pytest.fixture(scope="module")
def first():
    return run()


def steps(now, then, quantity="annual_mean"):
    """As shares of the figure then."""
    (move,) = (one for one in with_changes(now, then).changes.moves if one.quantity == quantity)
    assert sum(step.amount for step in move.bridge) == pytest.approx(move.after - move.before)
    return {step.cause: step.amount / move.before for step in move.bridge}


def said(now, then):
    return "\n".join(summary_lines(with_changes(now, then)))


def test_a_first_run_has_nothing_to_compare(first, written):
    assert "There is no earlier run to compare with." in Page(written(first)).text


def test_a_rerun_changes_nothing(first):
    assert "No headline figure moved. The data, the config and the versions are unchanged." in said(
        run(), first
    )


def test_another_seed_is_noise(first):
    again = run(seed=2)
    changes = with_changes(again, first).changes
    assert [(one.name, one.before, one.after) for one in changes.config] == [("seed", "1", "2")]
    assert not changes.data_changed and not any(move.beyond_noise for move in changes.moves)
    assert steps(again, first).keys() == steps(again, first, "annual_var").keys() == {"noise"}


def test_dearer_claims_and_more_exposure_each_get_their_part(first):
    """The figure grows by 1.2 x 1.5, and each factor's part is its share of the log."""
    both = run(scale=1.2, vehicles=1500)
    found = steps(both, first)
    assert found["exposure"] == pytest.approx(0.8 * np.log(1.5) / np.log(1.8), abs=0.01)
    assert found["claims"] == pytest.approx(0.8 * np.log(1.2) / np.log(1.8), abs=0.02)
    assert all(
        words in said(both, first) for words in ("amounts revised by +20.0%", "forecast vehicles +50.0%")
    )


def test_exposure_alone_takes_all_of_the_move_in_the_bad_year(first):
    found = steps(run(vehicles=1500), first, "annual_var")
    assert 0.3 < found.pop("exposure") < 0.5
    assert found.keys() <= {"noise"}


def test_a_stated_trend_is_told_from_dearer_claims(first):
    """The claims lie evenly in 2021 to 2024, so 10% a year to 2025 multiplies them by about 1.1 ^ 2.5."""
    both = run(trend=0.1, scale=1.2)
    found = steps(both, first)
    assert found["trend"] / found["claims"] == pytest.approx(2.5 * np.log(1.1) / np.log(1.2), rel=0.15)
    assert "trend rate from 0% to 10%" in said(both, first)


def test_opinions_are_counted_in_words_and_measured(first):
    views = [{"quantity": "frequency", "between": [140, 145 + n], "who": f"expert {n}"} for n in range(3)]
    both = run(opinions=views, scale=1.2)
    found, effect = steps(both, first), both.segments[0].fit().estimate("frequency").value / 100
    assert effect > 1.2
    assert found["opinions"] / found["claims"] == pytest.approx(np.log(effect) / np.log(1.2), rel=0.15)
    assert "three opinions added" in said(both, first)


def test_a_shift_of_weight_between_models_is_its_own_step():
    """An exponential's claims go to the Gamma, and a lognormal's to the lognormal."""
    rng, models = np.random.default_rng(9), {"light": model_of("gamma"), "heavy": model_of("lognormal")}
    old = rng.exponential(1000, 300)
    then, now = (
        results_of(x, models=models) for x in (old, np.append(old[:30], rng.lognormal(6.5, 1.3, 1500)))
    )
    own = {name: now.segments[0].fit(name).estimate("mean").value for name in models}
    shift = now.segments[0].fit().weights["heavy"] - then.segments[0].fit().weights["heavy"]
    found = steps(now, then, "mean")
    assert shift > 0.8
    assert found["weights"] / sum(found.values()) * np.log1p(sum(found.values())) == pytest.approx(
        shift * np.log(own["heavy"] / own["light"])
    )


def test_a_new_aggregate_deductible_moves_its_layer(first):
    changed = run(measures={"layers": [LAYER | {"aggregate_deductible": 30_000}]})
    (move,) = (one for one in with_changes(changed, first).changes.moves if one.quantity == "annual_layer")
    assert move.after < move.before - 20_000 and move.beyond_noise and move.was == "Layer 20,000 xs 10,000"
    words = said(changed, first)
    assert (
        "layer 1 aggregate deductible from 0 to 30,000" in words and "No headline figure moved" not in words
    )


def test_a_new_policy_limit_is_a_change_of_terms(first):
    found = steps(run(forecast={"frequency": "constant", "limit": 5000}), first)
    # E[min(X, 5000)] / E[X] is 0.63 for a lognormal(8, 1).
    assert found.pop("terms") == pytest.approx(-0.37, abs=0.06)
    assert found.keys() <= {"noise"}


def test_the_bridge_on_the_page_adds_up_from_one_headline_to_the_next(book, reinsured, written):
    page = Page(written(reinsured))
    rows = page.records("bridge")
    assert [row["Step"] for row in rows if row["Step"] != "Model weights"] == [
        *("Last good run", "New claims", "Trend", "Opinions", "Programme", "This run")
    ]
    assert "two opinions removed in vans" in page.text
    for heading, view, key in [
        ("Expected loss, gross", "gross", ("annual_mean",)),
        ("1-in-200 year, net", "net", ("annual_var", 0.995)),
    ]:
        *parts, total = (number(row[heading]) for row in rows)
        assert sum(parts) == total
        then, now = (one.capital.figure(view, *key) for one in (book, reinsured))
        wanted = (then.predictive, now.predictive) if key[1:] else (then.value, now.value)
        assert (parts[0], total) == pytest.approx(wanted, rel=0.005)
        *exact, end = (
            row[heading].value for row in sheet_tables(written(reinsured))["Why the figures moved, per year"]
        )
        assert sum(exact) == pytest.approx(end, rel=1e-12)
    assert load_results(written(reinsured)).changes == reinsured.changes


def test_a_book_without_dates_is_bridged_per_claim():
    losses = np.random.default_rng(5).lognormal(8, 1, 400)
    then, now = (results_of(scale * losses, models=QUICK) for scale in (1, 1.2))
    assert steps(now, then, "mean") == pytest.approx({"claims": 0.2}, abs=0.02)


def test_a_figure_that_became_infinite_moved_and_has_no_bridge(heavy, tmp_path):
    named = {one.name: one.model_copy(update={"name": "x"}) for one in heavy.segments}
    then, now = (heavy.model_copy(update={"segments": [named[name]]}) for name in ("tame", "wild"))
    results = with_changes(now, then)
    move = results.changes.moves[0]
    assert (move.quantity, move.after, move.beyond_noise, move.bridge) == ("mean", None, True, [])
    write_report(results, tmp_path)
    assert Page(tmp_path).records("bridge")[-1]["Mean"] == "infinite"


def test_a_released_run_renders_and_can_be_the_last_run(book, tmp_path):
    released = load_results(next(RELEASED.rglob("results.json")))
    write_report(released, tmp_path)
    assert "Ground-up" in Page(tmp_path).text
    results = with_changes(book, released)
    assert "the last run's figures were ground-up" in results.changes.causes["terms"]
    write_report(results, tmp_path)


@pytest.mark.parametrize(
    ("before", "after", "changes"),
    [
        ("", "forecast: {frequency: moving}", {}),
        ("", "segments: {a.b: {claims: {threshold: 5.0}}}", {"settings": ["threshold set to 5 in a.b"]}),
        (
            "opinions: [{quantity: frequency, mean: 1, who: A}, {quantity: frequency, mean: 2, who: B}]",
            "opinions: [{quantity: frequency, mean: 3, who: B}]",
            {"opinions": ["one opinion revised", "one opinion removed"]},
        ),
        (
            "programme: [{tower: [{limit: 1.0, reinstatements: [1.0]}]}]",
            "programme: [{tower: [{limit: 1.0, reinstatements: []}]}]",
            {"programme": ["programme 1 tower 1 reinstatements changed"]},
        ),
        (
            "programme: [{tower: [{limit: 1.0}]}]",
            "programme: [{tower: [{limit: 1.0, reinstatements: []}]}]",
            {"programme": ["programme 1 tower 1 reinstatements added"]},
        ),
    ],
)
def test_settings_are_named_in_words(before, after, changes):
    assert config_changes(*(f"claims: {{amount: loss}}\n{text}" for text in (before, after))) == changes


@pytest.mark.slow
def test_seeds_alone_seldom_pass_for_a_real_move():
    each = [run(seed=seed) for seed in range(30)]
    pairs = zip(each[::2], each[1::2], strict=True)
    moves = [move for now, then in pairs for move in with_changes(now, then).changes.moves]
    assert sum(move.beyond_noise for move in moves) <= 2
    assert 0.5 < np.std([3 * (move.after - move.before) / move.noise for move in moves]) < 1.6
